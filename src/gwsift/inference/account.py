"""One account of a scene: its signals, its parts in each detector, and how probable it is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import sub

import numpy as np

from gwsift.inference.growth import Owned, grow
from gwsift.inference.posterior import Posterior
from gwsift.inference.scenes import SEED, NamedGlitch, Scene, merged
from gwsift.inference.signals import Signal, View
from gwsift.priors.part import Part
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles

# Glitches per second in one detector: O3 had about one a minute.
GLITCH_RATE = 1 / 60
# Seconds. Parts this close in time are one glitch.
GAP = 0.15
# The log of what the user's word adds to the odds of a glitch. A time without a detector makes up
# for the rate and the benefit of the doubt; a time in one detector settles the matter.
NAMED_SOMEWHERE, NAMED_HERE = 12.0, 1e7


@dataclass(frozen=True)
class Cluster:
    """Parts of one detector that belong together."""

    detector: str
    parts: tuple[Part, ...]

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles.joined([part.tiles for part in self.parts])

    @property
    def span(self) -> Span:
        return self.tiles.extent()

    @property
    def core(self) -> Part:
        """The loudest part."""
        return max(self.parts, key=loudness)

    @property
    def time(self) -> float:
        """Of the loudest tile."""
        return float(self.core.tiles.top().time[0])

    def is_like(self, other: "Cluster") -> bool:
        """Whether the two may be fits of one and the same thing."""
        ours, theirs = self.tiles.top(), other.tiles.top()
        alike = ours.touch(theirs)[0] and ours.snr[0] > 0.7 * theirs.snr[0]
        return self.detector == other.detector and self.core.long == other.core.long and bool(alike)


def loudness(transient: Cluster | Part) -> float:
    """The SNR of its loudest tile."""
    return transient.tiles.loudest()


def connected(detector: str, parts: Sequence[Part], gap: float = GAP) -> list[Cluster]:
    """The groups of parts that come within ``gap`` seconds of one another."""
    spans = merged(np.reshape([part.span for part in parts], (-1, 2)) + np.array([-gap, gap]) / 2)
    return [Cluster(detector, tuple(p for p in parts if p.overlaps(span))) for span in spans]


@dataclass(frozen=True, eq=False)
class Account:
    """The data are the ``signals``, the parts of each detector's posterior, and noise."""

    scene: Scene
    signals: tuple[Signal, ...]
    fits: Mapping[str, Posterior]
    credit: float = 0.0  # What its signals and bursts add to the log weight, beyond their fits.

    @classmethod
    def of(cls, scene: Scene) -> "Account":
        """Noise alone."""
        return cls(scene, (), {name: Posterior(data) for name, data in scene.windows.items()})

    def with_parts(self, parts: Mapping[str, Sequence[Part]]) -> "Account":
        fits = {
            name: fit if tuple(parts[name]) == fit.parts else Posterior(fit.data, parts[name])
            for name, fit in self.fits.items()
        }
        return replace(self, fits=fits)

    @property
    def parts(self) -> dict[str, tuple[Part, ...]]:
        return {name: fit.parts for name, fit in self.fits.items()}

    @property
    def all_signals(self) -> tuple[Signal, ...]:
        """Its signals, and those that were out of the data before it."""
        return self.signals + self.scene.priors.known

    @cached_property
    def waves(self) -> tuple[Signal, ...]:
        """Its signals, and one for each track that rises as an inspiral does."""
        return self.signals + tuple(
            Signal("inspiral", part.binary[0], {name: fit.mean([part])}, {}, part.binary[1])
            for name, fit in self.fits.items()
            for part in fit.parts
            if part.binary and part.wave
        )

    def less_signals(self, detector: str, data: Segment) -> Segment:
        waveforms = (one.waveforms[detector] for one in self.signals if detector in one.waveforms)
        return reduce(sub, waveforms, data)

    @cached_property
    def views(self) -> dict[str, View]:
        """What is left in each detector for a further signal to explain."""
        return {
            name: View(
                self.less_signals(name, self.scene.data[name]) - fit.mean(fit.parts), fit.nuisance
            )
            for name, fit in self.fits.items()
        }

    def glitches(self) -> list[Cluster]:
        """The glitches of all detectors, each with all that overlaps it."""
        return [
            one
            for name, parts in self.parts.items()
            for one in connected(name, [part for part in parts if not part.wave])
        ]

    def suspects(self) -> Iterator[Cluster]:
        """The same, with each track apart: what may each be a signal instead."""
        for glitch in self.glitches():
            tracks = [part for part in glitch.parts if part.long]
            yield from (Cluster(glitch.detector, (part,)) for part in tracks)
            yield from connected(glitch.detector, [p for p in glitch.parts if p not in tracks], 0)

    @cached_property
    def log_evidence(self) -> float:
        """The log of the marginal likelihood times the prior, against noise alone."""
        weight = sum(fit.log_evidence for fit in self.fits.values())
        weight -= sum(signal.cost for signal in self.signals)
        for name, data in self.scene.data.items():
            rest = self.less_signals(name, data).samples
            weight += (data.samples - rest) @ (data.samples + rest) / 2
        rates = len(self.glitches()) * np.log(GLITCH_RATE)
        return float(weight + rates + self.credit)

    @cached_property
    def log_weight(self) -> float:
        """The same, given the glitches that the user has named."""
        return self.log_evidence + sum(
            NAMED_HERE if named.detector else NAMED_SOMEWHERE
            for named in self.scene.priors.glitches
            if any(named.covers(one.detector, one.tiles) for one in self.glitches())
        )

    def without(self, dropped: Iterable[Part]) -> "Account":
        dropped = set(dropped)
        return self.with_parts(
            {name: [p for p in parts if p not in dropped] for name, parts in self.parts.items()}
        )

    def keeping(self, kept: Iterable[Part], label: str) -> "Account":
        """The account in which some parts belong to a signal."""
        marked = {part: replace(part, wave=True, label=label) for part in kept if not part.wave}
        return self.with_parts(
            {name: [marked.get(p, p) for p in parts] for name, parts in self.parts.items()}
        )

    def with_signal(self, signal: Signal) -> "Account":
        fits = {
            name: Posterior(self.fits[name].data - waveform, self.parts[name])
            for name, waveform in signal.waveforms.items()
        }
        return replace(self, signals=(*self.signals, signal), fits={**self.fits, **fits})

    def with_signals(self, signals: Iterable[Signal]) -> "Account":
        """The same parts beside other signals."""
        bare = replace(Account.of(self.scene), credit=self.credit).with_parts(self.parts)
        return reduce(Account.with_signal, signals, bare)

    def grown(self, closed: Span | None = None, tracks: bool = False) -> "Account":
        """The account with parts for whatever still stands out.

        Tiles that a signal may have left go to that signal. No glitch starts within a
        ``closed`` span, unless it is one of the ``tracks`` that may.
        """
        scene, fits = self.scene, {}
        if scene.priors.groups is None:
            return self
        for name, fit in self.fits.items():
            bands = [g for g in scene.priors.glitches if g.band and g.detector == name]

            def named(tiles: Tiles, bands: list[NamedGlitch] = bands) -> np.ndarray:
                return np.any([tiles.snr < 0, *(one.holds(tiles) for one in bands)], axis=0)

            def owned(tiles: Tiles, name: str = name, named: Owned = named) -> np.ndarray:
                leftovers = (one.leftover(name, tiles) for one in self.all_signals)
                left = sum(leftovers, np.zeros(len(tiles.snr)))
                return (tiles.snr**2 < SEED**2 + left) & (left > 1) & ~named(tiles)

            span = scene.searched[name]
            fits[name] = grow(
                fit, span, scene.priors, owned, closed, tracks, named if bands else None
            )
        return replace(self, fits=fits)
