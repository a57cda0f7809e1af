"""Scores of a reconstruction. All work at any scale, strain's 1e-21 included."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gwsift.errors import GwsiftError
from gwsift.threads import one_thread

from .checks import positive, real_array, unit, whole

# SSIM's two stabilising constants, as shares of the data's range: the customary values.
SSIM_CONSTANTS = (0.01, 0.03)


def _pair(estimate: ArrayLike, truth: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = real_array(estimate, "estimate", 1), real_array(truth, "truth", 1)
    if first.size != second.size:
        raise GwsiftError(f"estimate has {first.size} samples, but truth has {second.size}")
    return first.astype(float), second.astype(float)


def _in_band(frequencies: np.ndarray, band: tuple[float, float] | None) -> np.ndarray:
    low, high = (0, np.inf) if band is None else band
    inside = (frequencies >= low) & (frequencies <= high)
    if not inside.any():
        raise GwsiftError(f"no frequency of the data lies in the band {band}")
    return inside


def mse(estimate: ArrayLike, truth: ArrayLike) -> float:
    """The mean squared error."""
    return float(np.mean(np.subtract(*_pair(estimate, truth)) ** 2))


def ssim(estimate: ArrayLike, truth: ArrayLike, data_range: float | None = None) -> float:
    """Structural similarity over the whole series: 1 for a perfect estimate.

    `data_range` sets the stabilising constants; by default it is the truth's peak-to-peak range.
    """
    x, y = _pair(estimate, truth)
    span = positive(float(np.ptp(y)) if data_range is None else data_range, "the data range")
    x, y, (c1, c2) = x / span, y / span, np.square(SSIM_CONSTANTS)
    level = (2 * x.mean() * y.mean() + c1) / (x.mean() ** 2 + y.mean() ** 2 + c1)
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    return float(level * (2 * covariance + c2) / (x.var() + y.var() + c2))


@one_thread
def mismatch(estimate: ArrayLike, truth: ArrayLike) -> float:
    """One minus the overlap of two whitened series, as they are aligned; 1 if either is zero."""
    x, y = (series / unit(series) for series in _pair(estimate, truth))
    return float(1 - x @ y / (np.linalg.norm(x) * np.linalg.norm(y) or 1))


@one_thread
def optimal_snr(
    samples: ArrayLike,
    sample_rate: float,
    frequencies: ArrayLike,
    asd: ArrayLike,
    band: tuple[float, float] | None = None,
) -> float:
    """√(4∫|h̃|²/ASD² df) of a waveform that starts and ends at zero.

    `asd` is one-sided, in the samples' units per √Hz, at rising `frequencies` (Hz). Only
    frequencies that it covers with a positive value count, and only those within `band` (Hz).
    """
    samples, rate = real_array(samples, "samples", 1), positive(sample_rate, "sample_rate")
    known, asd = real_array(frequencies, "frequencies", 1), real_array(asd, "asd", 1)
    if known.size != asd.size:
        raise GwsiftError(f"asd has {asd.size} values for {known.size} frequencies")
    if (np.diff(known) <= 0).any():
        raise GwsiftError(
            f"frequencies must rise, but {known[np.diff(known).argmin() + 1]} does not"
        )
    grid = np.fft.rfftfreq(samples.size, 1 / rate)
    level = np.interp(grid, known, np.where(asd > 0, asd, np.nan), np.nan, np.nan)
    counted = _in_band(grid, band) & (level > 0)
    white = np.zeros(grid.size, complex)
    white[counted] = np.fft.rfft(samples.astype(float))[counted] / level[counted]
    return float(np.linalg.norm(np.fft.irfft(white, samples.size)) * np.sqrt(2 / rate))


def whiteness(
    samples: ArrayLike,
    sample_rate: float = 1.0,
    band: tuple[float, float] | None = None,
    segment: int = 128,
) -> float:
    """Spectral flatness: the geometric over the arithmetic mean of the power within `band` (Hz).

    White noise approaches 1, and a glitch or a line lowers it. The power is averaged over
    half-overlapping Hann segments of `segment` samples, without zero and the Nyquist frequency.
    """
    samples = real_array(samples, "samples", 1)
    segment = whole(segment, "segment", samples.size)
    frequencies = np.fft.rfftfreq(segment, 1 / positive(sample_rate, "sample_rate"))
    inside = _in_band(frequencies[1:-1], band)
    pieces = sliding_window_view(samples.astype(float) / unit(samples), segment)[:: segment // 2]
    power = np.mean(abs(np.fft.rfft(pieces * np.hanning(segment))) ** 2, axis=0)[1:-1][inside]
    return float(np.exp(np.log(power).mean()) / power.mean()) if power.all() else 0.0
