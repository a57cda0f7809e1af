"""Finding scenes: the spans of time in which some detector holds something to explain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gwsift.inference.block import Block
from gwsift.inference.signals import Signal
from gwsift.models.groups import Group
from gwsift.priors import learned
from gwsift.priors.louder_noise import HOPELESS
from gwsift.priors.signal import Family
from gwsift.priors.track import SCATTERING
from gwsift.strain.band import Band
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import COARSE, NARROW, Tiles

# The log odds above which something is a glitch. `scripts/calibrate_threshold.py` measures the
# share of simulated mergers that pass each value, and of real glitches that do not.
THRESHOLD = 10.0
# SNR of a scene's loudest tile from the given frequency, in Hz, up. Lower down tiles are fewer,
# and need less to be as rare. Gaussian noise gives such a tile about once in two days.
FOUND, CROWDED = 6.9, 300.0
# The quick search nearly always sees all but this much of a tile's SNR.
COARSENESS = 1.4
# SNR of a tile that may seed a part. Noise reaches it about once a minute. Less is as rare among
# the few tiles of the arches' band, and among those that touch a part.
SEED, LOW_SEED = 5.3, 5.0
# Scattered light comes in trains: within so many seconds of two low transients, a `SEED` is enough
# for another.
TRAIN = 12.0
# Seconds by which a scene reaches beyond each trigger, and beyond one so loud that its ringing in
# the whitening filter gives triggers too.
REACH, RINGING, RINGS = 0.2, 2.0, 150.0
# A trigger above this SNR often has faint companions within so many seconds.
LOUD, COMPANIONS = 8.0, 1.0
# Seconds. A longer scene is cut where it is quietest, which bounds the work on each.
LONGEST = 6.0
# Seconds of data that are fitted on each side of a scene, and of one that may hold a track.
MARGIN, TRACK_MARGIN = 0.25, 1.75
# Seconds of the scene before that are fitted too, and as many over which the rest fades.
OVERLAP = 0.3
# Seconds of data on each side that templates may reach.
CONTEXT = 8.0
# Seconds by which a named merger's peak, and a named glitch, may miss the time given.
SIGNAL_SLACK, GLITCH_SLACK = 0.1, 0.25
# Seconds before and after its peak in which a glitch is fitted together with a merger.
MERGER = (0.6, 0.25)


class NamedGlitch(NamedTuple):
    """A time at which the user says that a detector, or else some detector, has a glitch."""

    time: float
    detector: str = ""
    band: Band | None = None

    def holds(self, tiles: Tiles) -> np.ndarray:
        """Which tiles lie at its time and in its band."""
        (low, high), (starts, ends) = self.band or (0, np.inf), tiles.spans().T
        near = (starts < self.time + GLITCH_SLACK) & (ends > self.time - GLITCH_SLACK)
        return near & (tiles.frequency > low) & (tiles.frequency < high)

    def covers(self, detector: str, tiles: Tiles) -> bool:
        """Whether it may mean the transient with these tiles."""
        return self.detector in ("", detector) and bool(self.holds(tiles).any())


@dataclass(frozen=True)
class Priors:
    """What may be in the data, and what is known to be.

    Attributes:
        groups: The learned glitches; None if nothing at all is to be taken for a glitch.
        families: The kinds of signal.
        expected: The windows in which a signal peaks.
        named: Whether the user has said so. Otherwise a template has only found a match there.
        glitches: Those that the user has named.
        known: Signals that are already out of the data.
        sought: The groups that are searched for by themselves, and not only where a tile is loud.
        threshold: The log odds above which something that no signal explains is a glitch.
        caution: Scales how loud a thing beside a signal may be and still count as its misfit.
        checkpoint: Called before each step of the work. A stream raises in it when time is up.
    """

    groups: tuple[Group, ...] | None
    families: tuple[Family, ...]
    expected: tuple[Span, ...] = ()
    named: bool = True
    glitches: tuple[NamedGlitch, ...] = ()
    known: tuple[Signal, ...] = ()
    sought: tuple[Group, ...] = ()
    threshold: float = THRESHOLD
    caution: float = 1.0
    checkpoint: Callable[[], None] = lambda: None

    def spans(self) -> list[Span]:
        """The times that belong to a scene whatever the data hold."""
        return [(first - MERGER[0], last + MERGER[1]) for first, last in self.expected] + [
            (one.time - GLITCH_SLACK, one.time + GLITCH_SLACK) for one in self.glitches
        ]


@dataclass(frozen=True, eq=False)
class Scene:
    """A span, and each detector's data around it in the noise that surrounds it."""

    span: Span
    margin: float
    data: Mapping[str, Segment]
    searched: Mapping[str, Span]
    stretches: Mapping[str, Span]
    searches: Mapping[str, "Search"]
    noisy: frozenset[str]
    priors: Priors

    @cached_property
    def windows(self) -> dict[str, Segment]:
        """The data on which parts are fitted."""
        return {name: data.over(self.span, self.margin) for name, data in self.data.items()}

    @classmethod
    def of(
        cls,
        blocks: Mapping[str, Block],
        searches: Mapping[str, "Search"],
        span: Span,
        priors: Priors,
    ) -> "Scene | None":
        """The scene in a span; None if nothing is named in it and no tile stands out any more."""
        data, searched, found, seeds = {}, {}, [], []
        for name, block in blocks.items():
            shared = np.clip(block.searched, *span)
            if np.diff(shared).any():
                searched[name] = tuple(shared[np.diff(shared).argmax()].tolist())
                data[name] = in_its_noise(block, block.data.over(span, CONTEXT), span)
                if not searches[name].triggers.within(span).snr.size:
                    continue
                near = data[name].over(span, 0.75)
                matches = learned.triggers(near, priors.sought, SEED, searched[name])
                tiles = Tiles.joined([loud_tiles(near, LOW_SEED, searched[name]), matches])
                seeds.append(tiles)
                found.append(tiles.take(tiles.snr > searches[name].needed(tiles)))
        tiles = Tiles.joined(found)
        priors = replace(
            priors,
            expected=tuple(one for one in priors.expected if span[0] <= sum(one) / 2 < span[1]),
            glitches=tuple(one for one in priors.glitches if span[0] <= one.time < span[1]),
        )
        if not data or not (priors.spans() or tiles.snr.size):
            return None
        span = _narrowed(span, Tiles.joined(seeds), priors.spans())
        searched = {name: (max(a, span[0]), min(b, span[1])) for name, (a, b) in searched.items()}
        data = {name: one for name, one in data.items() if searched[name][0] < searched[name][1]}
        tones = (tiles.q >= 2 * NARROW) & (tiles.snr > 0.6 * tiles.loudest())
        tones |= (tiles.q >= NARROW) & (tiles.snr == tiles.loudest())
        if tones.any() and priors.named:
            data = {name: _from(one, span[0] - OVERLAP) for name, one in data.items()}
        return cls(
            span,
            max(
                [TRACK_MARGIN if tones.any() else MARGIN, *(g.duration / 2 for g in priors.sought)]
            ),
            data,
            searched,
            {n: tuple(blocks[n].stretch_at(sum(searched[n]) / 2)) for n in data},
            searches,
            frozenset(n for n in data if data[n].whitener is not blocks[n].data.whitener),
            priors,
        )


def _narrowed(span: Span, seeds: Tiles, named: Sequence[Span]) -> Span:
    """A span without the room that was left for companions, where there are none."""
    reach = np.clip(seeds.snr * COMPANIONS / RINGS, REACH, RINGING)
    spans = np.vstack([seeds.spans() + np.outer(reach, [-1, 1]), np.reshape(named, (-1, 2))])
    return max(span[0], float(spans.min())), min(span[1], float(spans.max()))


def _from(data: Segment, time: float) -> Segment:
    """The data, faded out before a time if the scene there, which comes next, would mislead."""
    before = time - TRACK_MARGIN, time
    if not loud_tiles(data.over(before, 0.75), LOUD, before).snr.size:
        return data
    return data.holding(data.samples * ramp(1 + (data.times - time) / OVERLAP))


def loud_tiles(data: Segment, threshold: float, span: Span) -> Tiles:
    """The tiles above a threshold, but for those at the band's edges, which no model reaches."""
    tiles = data.tiles(threshold, span)
    return tiles.take(data.whitener.restores(tiles.frequency))


def in_noise(data: Segment, frequencies: np.ndarray, power: np.ndarray) -> Segment:
    """The data whitened for noise of so many times the power at each frequency."""
    if power.max() == 1:
        return data
    return data.in_noise_of(data.whitener.louder(frequencies, np.sqrt(power)))


def in_its_noise(block: Block, data: Segment, span: Span) -> Segment:
    """Some of a block's data, whitened for the level of its noise in a span."""
    return in_noise(data, block.level.frequencies, np.minimum(block.level.over(span), HOPELESS))


@dataclass(frozen=True)
class Search:
    """The quick search of a block: its triggers, and the times of trains of glitches."""

    triggers: Tiles
    trains: np.ndarray

    @classmethod
    def of(cls, block: Block, sought: tuple[Group, ...] = ()) -> "Search":
        level, span = block.level, (block.data.start, block.data.end)
        data = block.data.over(span, 0)
        matches = learned.triggers(data, sought, FOUND - 0.5, span)
        tiles = Tiles.joined([data.tiles(SEED - 0.6, None, COARSE), matches])
        tiles = level.discount(tiles.take(block.within(tiles.time)))
        low = tiles.time[(tiles.frequency < SCATTERING) & (tiles.snr > FOUND - 0.5)]
        trains = np.mean(np.reshape(merged(np.add.outer(low, [-REACH, REACH])), (-1, 2)), axis=1)
        search = cls(tiles, trains)
        return cls(tiles.take(tiles.snr > search.needed(tiles) - COARSENESS), trains)

    def in_train(self, tiles: Tiles) -> np.ndarray:
        first, last = self.trains.searchsorted(np.add.outer([-TRAIN, TRAIN], tiles.time))
        return (last - first >= 2) & (tiles.frequency < SCATTERING)

    def needed(self, tiles: Tiles) -> np.ndarray:
        """The SNR at which each tile makes a scene."""
        alone = np.sqrt(FOUND**2 + 3 * np.log(np.minimum(tiles.frequency / CROWDED, 1)))
        return np.where(self.in_train(tiles), SEED, alone)


def find_spans(found: Sequence[Tiles], named: Sequence[Span]) -> list[Span]:
    """The spans of the scenes that triggers and named times make, the latest first.

    In that order a merger is known before its inspiral is met.
    """
    tiles = Tiles.joined(list(found))
    reach = np.select([tiles.snr > RINGS, tiles.snr > LOUD], [RINGING, COMPANIONS], REACH)
    spans = np.vstack([tiles.spans() + np.outer(reach, [-1, 1]), np.reshape(named, (-1, 2))])
    cores = np.vstack([tiles.spans(), np.reshape(named, (-1, 2))])
    loudness = np.append(tiles.snr, np.full(len(named), np.inf))
    return [
        piece for span in reversed(merged(spans)) for piece in reversed(_cut(span, cores, loudness))
    ]


def merged(spans: np.ndarray) -> list[Span]:
    """The union of rows of (start, end), in order of time."""
    starts, ends = np.sort(spans, axis=0).T
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    firsts, lasts = np.append(starts[:1], starts[gaps + 1]), np.append(ends[gaps], ends[-1:])
    return list(zip(firsts.tolist(), lasts.tolist(), strict=True))


def _cut(span: Span, cores: np.ndarray, loudness: np.ndarray) -> list[Span]:
    if span[1] - span[0] <= LONGEST:
        return [span]
    inside = (cores[:, 1] > span[0]) & (cores[:, 0] < span[1])
    cores, loudness = cores[inside], loudness[inside]
    times = np.linspace(span[0] + LONGEST / 4, span[1] - LONGEST / 4, 64)
    profile = [loudness[(cores[:, 0] < t) & (t < cores[:, 1])].max(initial=0) for t in times]
    cut = float(times[np.argmin(np.convolve(np.pad(profile, 2, "edge"), np.ones(5), "valid"))])
    return _cut((span[0], cut), cores, loudness) + _cut((cut, span[1]), cores, loudness)
