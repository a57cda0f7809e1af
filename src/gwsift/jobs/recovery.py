"""What `denoise` returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri_exp

from gwsift.priors.signal import Estimate
from gwsift.strain.series import Source, as_gwpy
from gwsift.strain.spectrum import Spectrum
from gwsift.threads import one_thread

# The quantiles between which a waveform lies with probability 0.9, at each time.
QUANTILES = (0.05, 0.95)
COLUMNS = {
    "time": float, "verdict": str, "model": str, "snr": float,
    "sigma": float, "false_alarm_rate": float, "log_odds": float,
}  # fmt: skip


class Verdict(StrEnum):
    """What was found at a time."""

    SIGNAL = "signal"  # It is in the recovered waveform.
    OTHER = "other signal"  # A model that was not asked for explains it better.
    GLITCH = "glitch"
    NOTHING = "no signal"  # Nothing significant at a time that was named.
    UNSEARCHED = "not searched"  # A named time in a gap, or too near one or an end.


class Interval(NamedTuple):
    """The lower and the upper edge of a 90% band."""

    lower: Any
    upper: Any


@dataclass(frozen=True)
class Candidate:
    """One row of the table of what was found.

    Attributes:
        time: GPS time of a merger's coalescence, a supernova's bounce or a glitch's peak.
        verdict: What it is.
        model: The signal model that matched best; empty for a glitch.
        snr: The optimal SNR of what was fitted; for no signal, the SNR of the best match.
        log_rate: The log of how often, per second, Gaussian noise matches as well.
        log_odds: The log of the odds of a glitch against the signal.
        searched: The seconds that were searched.
    """

    time: float
    verdict: Verdict
    model: str = ""
    snr: float = np.nan
    log_rate: float = np.nan
    log_odds: float = np.nan
    estimate: Estimate | None = field(default=None, repr=False, compare=False)
    searched: float = 1.0

    @property
    def false_alarm_rate(self) -> float:
        """How often, per second, Gaussian noise matches as well."""
        return float(np.exp(self.log_rate))

    @property
    def sigma(self) -> float:
        """The chance of that in all the time searched, in standard deviations; at least zero."""
        return (
            float(-ndtri_exp(np.minimum(self.log_rate + np.log(self.searched), np.log(0.5)))) + 0.0
        )

    @cached_property
    @one_thread
    def intervals(self) -> tuple[Interval, Interval]:
        """The 90% band of a signal on its estimate's segment: whitened, and as strain."""
        assert self.estimate is not None
        means = self.estimate.whitened.samples, self.estimate.strain
        whitened, strain = map(_interval, means, self.estimate.draws())
        return whitened, strain


Part = Callable[[Candidate, Estimate], np.ndarray]


def _interval(mean: np.ndarray, draws: np.ndarray) -> Interval:
    """Only the distances from the mean are interpolated, since they vary more slowly than it."""
    ordered = np.sort(draws.T)
    edges = ordered[:, [int(share * len(draws)) for share in QUANTILES]].T - draws.mean(axis=0)
    places = np.arange(len(mean)) * (draws.shape[1] / len(mean))
    return Interval(*(mean + np.interp(places, np.arange(len(edge)), edge) for edge in edges))


@dataclass(frozen=True)
class Recovery:
    """The signals recovered from one detector's strain.

    Every series is a gwpy ``TimeSeries`` at the input's rate and over its span, and is exactly
    zero away from a signal.

    Attributes:
        source: The input.
        candidates: Everything that was found, in order of time.
        spectrum: The noise that was used, at the loudest signal.
        searched: Seconds that were searched.
    """

    source: Source
    candidates: tuple[Candidate, ...]
    spectrum: Spectrum
    searched: float

    @property
    def signals(self) -> list[Candidate]:
        """The candidates that make up the waveform."""
        return [one for one in self.candidates if one.verdict == Verdict.SIGNAL]

    @property
    def detected(self) -> bool:
        """Whether there is any signal."""
        return bool(self.signals)

    @property
    def loudest(self) -> Candidate | None:
        """The signal of the highest SNR."""
        return max(self.signals, key=lambda one: one.snr, default=None)

    @property
    def time(self) -> float | None:
        """GPS time of the loudest signal."""
        return self.loudest.time if self.loudest else None

    @property
    def snr(self) -> float:
        """Optimal SNR of the loudest signal, or zero."""
        return self.loudest.snr if self.loudest else 0.0

    @property
    def sigma(self) -> float:
        """Significance of the loudest signal in standard deviations, or zero."""
        return self.loudest.sigma if self.loudest else 0.0

    @cached_property
    def waveform(self) -> Any:
        """The signals in strain units."""
        return self._series("waveform", lambda _, estimate: estimate.strain)

    @cached_property
    def whitened(self) -> Any:
        """The signals in units of the whitened noise: the norm of each is its SNR."""
        return self._series("whitened", lambda _, estimate: estimate.whitened.samples)

    @cached_property
    def interval(self) -> Interval:
        """The band that holds `waveform` with probability 0.9, at each time."""
        return Interval(
            self._series("lower", lambda one, _: one.intervals[1].lower),
            self._series("upper", lambda one, _: one.intervals[1].upper),
        )

    @cached_property
    def whitened_interval(self) -> Interval:
        """The same for `whitened`."""
        return Interval(
            self._series("whitened_lower", lambda one, _: one.intervals[0].lower),
            self._series("whitened_upper", lambda one, _: one.intervals[0].upper),
        )

    @property
    def table(self) -> Any:
        """The `candidates` as an Astropy table."""
        return as_table(self.candidates)

    def only(self, model: str) -> "Recovery":
        """The part that one of several models recovered."""
        return replace(self, candidates=tuple(c for c in self.candidates if c.model == model))

    def __str__(self) -> str:
        lines = [
            f"{one.model} at GPS {one.time:.4f}: SNR {one.snr:.1f}, {one.sigma:.1f} sigma"
            for one in self.signals
        ]
        return "\n".join(lines) or "no signal"

    def track(self, suffix: str = "waveform", part: Part = lambda _, fit: fit.strain) -> "Track":
        """`waveform` as a source that is read a piece at a time, for strain of any length."""
        source = self.source
        patches = [
            (one.estimate.whitened.offset, part(one, one.estimate))
            for one in self.signals
            if one.estimate
        ]
        name = f"{source.name or 'strain'}_{suffix}"
        return Track(name, source.sample_rate, source.t0, source.size, patches)

    def _series(self, suffix: str, part: Part) -> Any:
        track = self.track(suffix, part)
        return as_gwpy(track.read(0, track.size), track)


@dataclass(frozen=True)
class Track:
    """A `Source` that is zero but for some patches, each a first index and its samples."""

    name: str
    sample_rate: float
    t0: float
    size: int
    patches: list[tuple[int, np.ndarray]]

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = np.zeros(stop - start)
        for first, patch in self.patches:
            part = patch[max(start - first, 0) : max(stop - first, 0)]
            samples[max(first - start, 0) :][: len(part)] += part
        return samples


def as_table(candidates: Iterable[Candidate]) -> Any:
    """Candidates as an Astropy table, one column for each of `COLUMNS`."""
    from astropy.table import Table

    rows = list(candidates)
    return Table(
        {name: np.array([getattr(r, name) for r in rows], kind) for name, kind in COLUMNS.items()}
    )
