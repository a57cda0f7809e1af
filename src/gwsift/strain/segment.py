"""A stretch of whitened data, and its Fourier coefficients."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft

from gwsift.strain.tiles import FINE, Tiles, Tiling, scan
from gwsift.strain.whiten import Whitener

Span = tuple[float, float]

# Seconds over which a model fades at the ends of the window on which it was periodic.
WRAP = 0.1


def coefficients(samples: np.ndarray) -> np.ndarray:
    """Fourier coefficients, scaled so that ``Re(a · conj(b))`` is the dot product of samples.

    Those of whitened noise have a mean square of two.
    """
    return fft.rfft(samples) * (2 / samples.shape[-1]) ** 0.5


def from_coefficients(spectrum: np.ndarray, size: int) -> np.ndarray:
    """The inverse of `coefficients`; those that are missing at the top are zero."""
    return fft.irfft(spectrum, size) * (size / 2) ** 0.5


def real(spectra: np.ndarray) -> np.ndarray:
    """Complex rows as real ones of twice the length, whose dot product is ``Re(a · conj(b))``."""
    return np.ascontiguousarray(spectra).view(spectra.real.dtype)


def turning(turns: np.ndarray) -> np.ndarray:
    """exp(2πi · turns), in single precision."""
    angles = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    factors = np.empty(angles.shape, np.complex64)
    factors.real, factors.imag = np.cos(angles), np.sin(angles)
    return factors


def delays(times: np.ndarray | float, frequencies: np.ndarray) -> np.ndarray:
    """Factors that delay a spectrum by each of ``times`` seconds."""
    return turning(np.multiply.outer(np.negative(times), frequencies))


def moved(samples: np.ndarray, shift: int, size: int) -> np.ndarray:
    """``size`` samples along the last axis from index ``shift`` on, zero where there are none."""
    result = np.zeros((*samples.shape[:-1], size), samples.dtype)
    shared = samples[..., max(shift, 0) : max(shift + size, 0)]
    result[..., max(-shift, 0) :][..., : shared.shape[-1]] = shared
    return result


@dataclass(frozen=True, eq=False)
class Segment:
    """Whitened samples, taken as periodic, whose first lies ``offset`` samples into a series.

    Times are in seconds, on a clock that reads ``origin`` at the start of that series.
    """

    samples: np.ndarray
    offset: int
    whitener: Whitener
    origin: float = 0.0

    @property
    def size(self) -> int:
        return len(self.samples)

    @property
    def rate(self) -> float:
        return self.whitener.sample_rate

    @property
    def start(self) -> float:
        return self.origin + self.offset / self.rate

    @property
    def end(self) -> float:
        return self.start + self.size / self.rate

    @property
    def times(self) -> np.ndarray:
        return self.start + np.arange(self.size) / self.rate

    @property
    def snr(self) -> float:
        """The optimal SNR of a waveform."""
        return float(np.linalg.norm(self.samples))

    @cached_property
    def frequencies(self) -> np.ndarray:
        return self.whitener.frequencies(self.size)

    @cached_property
    def spectrum(self) -> np.ndarray:
        """The `coefficients`, in single precision."""
        return coefficients(self.samples).astype(np.complex64)

    def around(self, time: float, duration: float) -> "Segment":
        """``duration`` seconds centred on ``time``, zero where there are no samples."""
        size = 2 * round(duration * self.rate / 2)
        return self.cut(round((time - self.origin) * self.rate) - size // 2, size)

    def over(self, span: Span, margin: float) -> "Segment":
        """A span with at least ``margin`` seconds on each side, in a length that FFTs like."""
        halves = fft.next_fast_len(int(np.ceil(2 * (span[1] - span[0]) + 4 * margin)), real=True)
        return self.around(sum(span) / 2, halves / 2)

    def cut(self, offset: int, size: int) -> "Segment":
        """``size`` samples from ``offset`` on, zero where there are none."""
        return replace(self, samples=moved(self.samples, offset - self.offset, size), offset=offset)

    def on(self, other: "Segment") -> "Segment":
        """These samples over another's stretch."""
        return self.cut(other.offset, other.size)

    def holding(self, samples: np.ndarray) -> "Segment":
        """The same stretch with other samples."""
        return replace(self, samples=samples)

    def with_spectrum(self, spectrum: np.ndarray) -> "Segment":
        """The same stretch with other `coefficients`."""
        return self.holding(from_coefficients(spectrum, self.size))

    def receive(self, spectra: np.ndarray, window: "Segment") -> np.ndarray:
        """Rows of `coefficients` on another window as they stand on this one; they may be short."""
        step = math.gcd(self.size // 2, window.size // 2, 16)
        while step > 1 and 2 * spectra.shape[-1] * step > window.size:
            step //= 2  # Rows that stop short need only every so many samples.
        shift, rest = divmod(self.offset - window.offset, step)
        early = spectra * delays(-rest / self.rate, window.frequencies[: spectra.shape[-1]])
        return coefficients(
            moved(from_coefficients(early, window.size // step), shift, self.size // step)
        )

    def in_noise_of(self, whitener: Whitener) -> "Segment":
        """The same strain as it stands in noise that is smoothly louder or quieter."""
        if whitener is self.whitener:
            return self
        gain = self.whitener.floor(self.size) / whitener.floor(self.size)
        return replace(self.with_spectrum(coefficients(self.samples) * gain), whitener=whitener)

    def __sub__(self, other: "Segment") -> "Segment":
        return self.holding(self.samples - other.on(self).samples)

    def __matmul__(self, other: "Segment") -> float:
        return float(self.on(other).samples @ other.samples)

    def tiles(self, threshold: float, span: Span | None = None, tiling: Tiling = FINE) -> Tiles:
        """The tiles within ``span`` that are louder than ``threshold``."""
        if threshold < self._scans.get(tiling, (np.inf,))[0]:
            found = scan(self.samples, self.rate, self.whitener.band, threshold, tiling)
            self._scans[tiling] = threshold, found._replace(time=found.time + self.start)
        found = self._scans[tiling][1]
        return found.take(found.snr >= threshold).within(span or (-np.inf, np.inf))

    @cached_property
    def _scans(self) -> dict[Tiling, tuple[float, Tiles]]:
        """The lowest threshold that each tiling was scanned to, and what passed it."""
        return {}
