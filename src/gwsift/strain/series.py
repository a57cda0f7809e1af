"""Strain as the library sees it: anything that can hand over a stretch of its samples."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE

UNKNOWN_DETECTOR = "X1"
S = TypeVar("S", bound="Source")


class Source(Protocol):
    """Evenly sampled strain of one detector, in memory or on disk."""

    @property
    def name(self) -> str:
        """The channel, such as ``L1:GWOSC-4KHZ_R1_STRAIN``."""

    @property
    def sample_rate(self) -> float:
        """Samples per second."""

    @property
    def t0(self) -> float:
        """GPS time of the first sample."""

    @property
    def size(self) -> int:
        """Number of samples."""

    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples ``start`` to ``stop``, NaN where there are no data."""


@dataclass(frozen=True)
class Strain:
    """A `Source` held in memory."""

    samples: np.ndarray
    sample_rate: float
    t0: float = 0.0
    name: str = ""
    injected: tuple[tuple[float, float], ...] = ()  # GPS spans that its file marks as injections.

    @property
    def size(self) -> int:
        return len(self.samples)

    def read(self, start: int, stop: int) -> np.ndarray:
        return self.samples[start:stop]


def end_time(source: Source) -> float:
    """GPS time just after the last sample."""
    return source.t0 + source.size / source.sample_rate


def detector_of(name: str) -> str | None:
    """The detector that a channel name starts with, such as ``L1``."""
    found = re.match(r"([A-Z]\d)(?![A-Za-z0-9])", name)
    return found[1] if found else None


def named_by_detector(option: str, given: Mapping[Any, Any]) -> dict[str, Any]:
    """A dict whose keys, such as ``H1:STRAIN`` or ``h1``, become the detectors that they name."""
    named = {detector_of(str(key).strip().upper()) or str(key): one for key, one in given.items()}
    if len(named) < len(given):
        raise GwsiftError(f"{option} names one detector twice: {', '.join(map(str, given))}")
    return named


def by_detector(strain: Any, convert: Callable[[Any], S]) -> dict[str, S]:
    """One series or a dict of them as sources by detector."""
    if isinstance(strain, Mapping):
        return {name: convert(one) for name, one in named_by_detector("strain", strain).items()}
    source = convert(strain)
    return {detector_of(source.name) or UNKNOWN_DETECTOR: source}


def for_each(option: str, given: Any, detectors: Collection[str]) -> Mapping[str, Any]:
    """An option's values by detector. With one detector, the value alone will do."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if len(detectors) > 1:
            raise GwsiftError(f"with several detectors, {option}= is a dict by detector")
        return dict.fromkeys(detectors, given)
    given = named_by_detector(f"{option}=", given)
    if unknown := set(given) - set(detectors):
        raise GwsiftError(f"{option}= names {unknown.pop()}, which has no strain")
    return given


def check_sample_rate(sample_rate: float) -> None:
    """Refuse a rate, in Hz, outside the stated limits."""
    if not MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE:
        raise GwsiftError(
            f"sample rate {sample_rate:g} Hz is outside {MIN_SAMPLE_RATE}–{MAX_SAMPLE_RATE} Hz"
        )


def as_strain(strain: Any, sample_rate: float | None = None, t0: float | None = None) -> Strain:
    """View a gwpy or PyCBC series, or an array with its ``sample_rate`` in Hz, as `Strain`.

    ``t0`` is the GPS time of an array's first sample, zero if not given.
    """
    strain = strain.load() if hasattr(strain, "load") else strain  # What `gwsift.read` returns.
    if isinstance(strain, Strain):
        samples, rate, start, name = strain.samples, strain.sample_rate, strain.t0, strain.name
    elif hasattr(strain, "delta_t"):
        samples, rate, start, name = strain.numpy(), 1 / strain.delta_t, strain.start_time, ""
    elif hasattr(strain, "t0"):
        samples, rate = strain.value, strain.sample_rate.to_value("Hz")
        start, name = strain.t0.to_value("s"), strain.name or ""
    elif sample_rate is None:
        raise GwsiftError("a bare array of strain needs sample_rate=")
    else:
        samples, rate, start, name = np.asarray(strain), sample_rate, t0 or 0.0, ""
    if sample_rate is not None and not np.isclose(sample_rate, rate):
        raise GwsiftError(f"sample_rate={sample_rate:g} disagrees with the series' {rate:g} Hz")
    if t0 is not None and t0 != float(start):
        raise GwsiftError(f"t0={t0} disagrees with the series' start, {float(start)}")
    if samples.ndim != 1 or samples.dtype.kind not in "fiu":
        raise GwsiftError(
            f"strain must be one row of real numbers, not {samples.dtype} of shape {samples.shape}"
        )
    check_sample_rate(rate)
    return Strain(
        samples, round(float(rate), 6), float(start), str(name), getattr(strain, "injected", ())
    )


def as_gwpy(samples: np.ndarray, like: Source, name: str | None = None) -> Any:
    """Samples as a gwpy ``TimeSeries`` with the rate, start and, by default, name of ``like``."""
    from gwpy.timeseries import TimeSeries

    name = name or like.name or None
    return TimeSeries(samples, sample_rate=like.sample_rate, t0=like.t0, name=name, copy=False)
