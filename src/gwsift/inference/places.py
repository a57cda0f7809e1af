"""Places: where in a scene a signal may lie, and which parts it would stand in for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gwsift.inference.account import Account, Cluster
from gwsift.priors.part import Part
from gwsift.priors.signal import Family, inspiral_family
from gwsift.strain.segment import Span
from gwsift.strain.tiles import NARROW, Tiles

# Seconds from its loud tiles within which a signal peaks, and an inspiral passes their frequency.
PEAK, PASSING = (-0.1, 0.15), (-0.5, 0.5)
# Seconds before and after its peak in which a merger's own tiles lie.
BODY = (-0.3, 0.12)
# The pieces of one signal are at most this many times as loud as the suspect that is being weighed.
LOUDER = 1.3
# Hz. A merger's loud tiles lie below this.
HIGHEST = 600.0
# A track with this many atoms a second fills enough of its band to hide a heavy merger.
DENSE = 15.0


@dataclass(frozen=True)
class Place:
    """A ``suspect``, or else an expected signal, and the window in which a signal would peak."""

    window: Span | None
    suspect: Cluster | None
    span: Span

    @classmethod
    def expected(cls, window: Span) -> "Place":
        return cls(window, None, _shifted(window, BODY))

    @classmethod
    def of(cls, suspect: Cluster, account: Account) -> "Place":
        """A suspect may be a piece of a chirp, or lie on one, so its neighbours count too."""
        near, most = (
            _shifted(suspect.span, (BODY[0] / 2, -BODY[0])),
            LOUDER * suspect.tiles.loudest(),
        )
        pieces = [
            part.tiles
            for part in account.parts[suspect.detector]
            if not (part.long or suspect.core.long or part in suspect.parts)
            and part.overlaps(near)
            and part.tiles.loudest() < most
        ]
        tiles = Tiles.joined([suspect.tiles, *pieces])
        return cls(_window(suspect.core, tiles), suspect, suspect.span)

    @property
    def may_be_one(self) -> bool:
        """Whether a signal may be all that is here. A tone that does not rise can only hide one."""
        return not (self.suspect and self.suspect.core.long and not _rises(self.suspect.tiles))

    def parts(self, account: Account) -> set[Part]:
        """The suspect's parts, and all others near the window that could be a piece of a signal.

        One that is much louder has been weighed already, and stays the glitch that it is.
        """
        own = set(self.suspect.parts if self.suspect else ())
        if self.window is None:
            return own
        near = _shifted(self.window, BODY)
        most = LOUDER * self.suspect.tiles.loudest() if self.suspect else np.inf
        return own | {
            part
            for parts in account.parts.values()
            for part in parts
            if part.overlaps(near) and (part.wave or not part.long or _rises(part.tiles))
            if part.wave or part.tiles.loudest() < most
        }

    def searches(self, account: Account) -> Iterator[tuple[Family, Span]]:
        """The families that may lie here, each with its window. Two of a kind never coincide."""
        if self.window is None:
            return
        priors, (start, end) = account.scene.priors, _shifted(self.window, BODY)
        here = {self.suspect.detector} if self.suspect else set(account.fits)
        near = [
            one
            for one in account.all_signals
            if start < one.time < end and here <= set(one.waveforms)
        ]
        chirp = any(one.chirps and one.kind != "inspiral" for one in near)
        if chirp and not self.suspect:
            return  # The expected signal is known already.
        for family in priors.families:
            if not (chirp and family.shapes.free_phase) and all(
                s.kind != family.name for s in near
            ):
                yield family, self.window
        if self.suspect and self.may_be_one:
            tiles = self.suspect.tiles
            tile = tiles.take((tiles.q >= NARROW) & (tiles.frequency < HIGHEST)).top()
            if tile.snr.size and (inspiral := inspiral_family(float(tile.frequency[0]))):
                yield inspiral, _shifted((tile.time[0], tile.time[0]), PASSING)


def _shifted(span: Span, by: Span) -> Span:
    return float(span[0] + by[0]), float(span[1] + by[1])


def _rises(tiles: Tiles) -> bool:
    weights = tiles.snr**2
    (time, both), (_, pitch) = np.cov(tiles.time, np.log(tiles.frequency), aweights=weights, ddof=0)
    return bool(both > 0.4 * np.sqrt(time * pitch))


def _window(core: Part, tiles: Tiles) -> Span | None:
    """Where a merger or a supernova would peak that made a transient, or hid in it."""
    low = tiles.take(tiles.frequency < HIGHEST)
    if not core.long:
        tiles = low if low.snr.size else tiles
        times = np.clip(tiles.time, *(tiles.top().time + np.array([-0.4, 0.4])))
        return _shifted((times.min(), times.max()), PEAK)
    if low.snr.size > 2 and _rises(low):
        return low.time.max() - 0.3, low.time.max() + 0.3
    start, end = core.span
    return core.span if low.snr.size and len(core.atoms) > DENSE * (end - start) else None
