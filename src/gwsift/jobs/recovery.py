"""What `denoise` returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri_exp

from gwsift.errors import GwsiftError
from gwsift.inference.arrival import Arrival, Interval
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment
from gwsift.strain.series import Source, as_gwpy, detector_of
from gwsift.strain.spectrum import Spectrum

COLUMNS = {
    "detector": str, "time": float, "verdict": str, "model": str, "prior": str, "snr": float,
    "sigma": float, "false_alarm_rate": float, "log_odds": float,
}  # fmt: skip
BY_DETECTOR = ("snr", "delay", "delay_error")
# What may describe a signal: a whole waveform, a learned envelope of its power, or nothing.
TEMPLATE, ENVELOPE, SHAPELESS = "template", "envelope", "shapeless"


class Verdict(StrEnum):
    """What was found at a time. The first two are in the recovered waveform."""

    SIGNAL = "signal"
    EITHER = "signal or glitch"  # A burst of any shape, with no second detector to tell.
    DOUBTFUL = "doubtful"  # Too loud for noise, but glitches would do as well too often.
    OTHER = "other signal"  # A model that was not asked for explains it better.
    GLITCH = "glitch"
    NOTHING = "no signal"  # Nothing significant at a time that was named.
    UNSEARCHED = "not searched"  # A named time in a gap, or too near one or an end.


@dataclass(frozen=True)
class Candidate:
    """One row of the table of what was found.

    Attributes:
        time: GPS time of a merger's coalescence, a supernova's bounce, or else of the peak.
        verdict: What it is.
        model: The signal model that matched best; empty for a glitch.
        snr: The optimal SNR of what was fitted, in all detectors; or that of the best match.
        log_rate: The log of how often, per second, noise matches as well.
        log_odds: The log of the odds of a glitch against the signal.
        detector: Whose time that is: the one where it is loudest.
        prior: What described a signal: ``template``, ``envelope`` or ``shapeless``, or two of them.
        arrivals: The signal in each detector.
        recorded: Each detector's whitened data around it, glitches included.
        searched: The seconds that were searched.
    """

    time: float
    verdict: Verdict
    model: str = ""
    snr: float = np.nan
    log_rate: float = np.nan
    log_odds: float = np.nan
    detector: str = ""
    prior: str = ""
    arrivals: Mapping[str, Arrival] = field(default_factory=dict, repr=False, compare=False)
    recorded: Mapping[str, Segment] = field(default_factory=dict, repr=False, compare=False)
    searched: float = 1.0

    @property
    def false_alarm_rate(self) -> float:
        """How often, per second, noise matches as well."""
        return float(np.exp(self.log_rate))

    @property
    def sigma(self) -> float:
        """The chance of that in all the time searched, in standard deviations; at least zero."""
        return (
            float(-ndtri_exp(np.minimum(self.log_rate + np.log(self.searched), np.log(0.5)))) + 0.0
        )

    @property
    def arrival(self) -> Arrival:
        """A signal in its ``detector``."""
        return self.arrivals[self.detector]

    @property
    def delays(self) -> dict[str, float]:
        """Seconds after its ``time`` at which a signal reached each detector."""
        return {name: one.time - self.arrival.time for name, one in self.arrivals.items()}

    def holding(self, arrivals: Mapping[str, Arrival]) -> "Candidate":
        """The row with a signal, and the time and the SNR that this gives."""
        snrs = {name: one.whitened.snr for name, one in arrivals.items()}
        name, snr = max(snrs, key=snrs.__getitem__), float(np.linalg.norm(list(snrs.values())))
        return replace(self, time=arrivals[name].time, snr=snr, detector=name, arrivals=arrivals)

    def seen_in(self, detector: str) -> "Candidate | None":
        """The row as it concerns one detector, with a signal's time and SNR there."""
        if detector not in self.arrivals:
            elsewhere = self.arrivals or (
                self.verdict == Verdict.GLITCH and self.detector != detector
            )
            return None if elsewhere else self
        arrival, time = self.arrivals[detector], self.time + self.delays[detector]
        return replace(
            self,
            time=time,
            snr=arrival.whitened.snr,
            detector=detector,
            arrivals={detector: arrival},
        )


Part = Callable[[Arrival], np.ndarray]


@dataclass(frozen=True, eq=False)
class Recovery(Mapping[str, "Recovery"]):
    """The signals recovered from some detectors' strain; ``recovery["H1"]`` is one detector's part.

    Every series is one detector's: a gwpy ``TimeSeries`` at its rate and over its span, and exactly
    zero away from a signal.

    Attributes:
        sources: The input, by detector.
        candidates: Everything that was found, in order of time.
        spectra: The noise that was used at the loudest signal, by detector.
        searched: Seconds that were searched.
    """

    sources: Mapping[str, Source]
    candidates: tuple[Candidate, ...]
    spectra: Mapping[str, Spectrum]
    searched: float

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, key: str) -> "Recovery":
        name = key if key in self.sources else detector_of(str(key).strip().upper())
        if name is None or name not in self.sources:
            raise KeyError(key)
        return self if len(self) == 1 else self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def _parts(self) -> dict[str, "Recovery"]:
        return {
            name: replace(
                self,
                sources={name: source},
                candidates=tuple(filter(None, (one.seen_in(name) for one in self.candidates))),
            )
            for name, source in self.sources.items()
        }

    @property
    def detector(self) -> str:
        """The name of the only detector."""
        if len(self) > 1:
            raise GwsiftError(f"pick one of {', '.join(self)} first, as in result[{min(self)!r}]")
        return next(iter(self))

    @property
    def source(self) -> Source:
        """The only detector's input."""
        return self.sources[self.detector]

    @property
    def spectrum(self) -> Spectrum:
        """The only detector's noise."""
        return self.spectra[self.detector]

    @property
    def signals(self) -> list[Candidate]:
        """The candidates that make up the waveform."""
        return [one for one in self.candidates if one.verdict in (Verdict.SIGNAL, Verdict.EITHER)]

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
        """Optimal SNR of the loudest signal in all the detectors, or zero."""
        return self.loudest.snr if self.loudest else 0.0

    @property
    def sigma(self) -> float:
        """Significance of the loudest signal in standard deviations, or zero."""
        return self.loudest.sigma if self.loudest else 0.0

    @property
    def delays(self) -> dict[str, float]:
        """Seconds after `time` at which the loudest signal reached each detector."""
        return self.loudest.delays if self.loudest else {}

    @property
    def log_odds(self) -> float:
        """The log of the odds of glitches against the loudest signal."""
        return self.loudest.log_odds if self.loudest else np.nan

    @cached_property
    def waveform(self) -> Any:
        """The signals in strain units."""
        return self._series("waveform", lambda one: one.strain)

    @cached_property
    def whitened(self) -> Any:
        """The signals in units of the whitened noise: the norm of each is its SNR."""
        return self._series("whitened", lambda one: one.whitened.samples)

    @cached_property
    def interval(self) -> Interval:
        """The band that holds `waveform` with probability 0.9, at each time."""
        return Interval(
            self._series("lower", lambda one: one.intervals[1].lower),
            self._series("upper", lambda one: one.intervals[1].upper),
        )

    @cached_property
    def whitened_interval(self) -> Interval:
        """The same for `whitened`."""
        return Interval(
            self._series("whitened_lower", lambda one: one.intervals[0].lower),
            self._series("whitened_upper", lambda one: one.intervals[0].upper),
        )

    @property
    def table(self) -> Any:
        """The `candidates` as an Astropy table."""
        from astropy.table import Table

        return Table(self.columns())

    def columns(self) -> dict[str, np.ndarray]:
        """`COLUMNS`; with several detectors, also those `BY_DETECTOR` for each."""
        rows = self.candidates
        columns: dict[str, np.ndarray] = {
            name: np.array([getattr(r, name) for r in rows], kind) for name, kind in COLUMNS.items()
        }
        for name in self if len(self) > 1 else ():
            values = np.full((3, len(rows)), np.nan)
            for index, row in enumerate(rows):
                if one := row.arrivals.get(name):
                    values[:, index] = one.whitened.snr, row.delays[name], one.delay_error
            columns |= zip((f"{head}_{name}" for head in BY_DETECTOR), values, strict=True)
        return columns

    def only(self, model: str) -> "Recovery":
        """The part that one of several models recovered."""
        return replace(self, candidates=tuple(c for c in self.candidates if c.model == model))

    def __str__(self) -> str:
        lines = [
            f"{one.model} at GPS {one.time:.4f}: SNR {one.snr:.1f}, {one.sigma:.1f} sigma"
            + ", or a glitch" * (one.verdict == Verdict.EITHER)
            for one in self.signals
        ]
        return "\n".join(lines) or "no signal"

    def track(self, suffix: str = "waveform", part: Part = lambda one: one.strain) -> "Track":
        """`waveform` as a source that is read a piece at a time, for strain of any length."""
        source = self.source
        patches = []
        for arrival in (one.arrival for one in self.signals):
            samples, ratio = part(arrival), round(source.sample_rate / arrival.whitened.rate)
            if ratio > 1:  # Whitened samples keep their norm.
                scale = ratio**-0.5 if suffix.startswith("whitened") else 1
                samples = scale * resample(samples, ratio * len(samples))
            patches.append((ratio * arrival.whitened.offset, samples))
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
