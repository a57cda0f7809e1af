"""The noise's amplitude spectral density: a user's, or estimated from the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from gwsift.errors import GwsiftError
from gwsift.strain.gaps import good_stretches

# Seconds per FFT: the longest that gives ENOUGH_SEGMENTS is used. 4 s is the field's custom.
FFT_LENGTHS = (4.0, 2.0, 1.0)
# A glitch spoils two or three overlapping segments; the median needs them in a clear minority.
ENOUGH_SEGMENTS = 11
# Standard deviations by which power must stand out to count as a transient or as a line. Of the
# 8192 bins of a noise spectrum, about one does by chance.
OUTLIER = 4.0
# A segment with less than this share of the usual power has been faded out or gated.
FADED = 0.25
# Widths in bins, widest first, over which the spectrum is smoothed where it has no structure.
SMOOTHING = (129, 33, 9, 3, 1)
# Relative scatter of the cube root of power above which a spectrum is smoothed: that of a mean of
# a thousand segments.
RAGGED = 0.01


@dataclass(frozen=True)
class Spectrum:
    """A one-sided amplitude spectral density, in 1/√Hz, at rising frequencies in Hz."""

    frequencies: np.ndarray
    asd: np.ndarray

    def at(self, frequencies: np.ndarray) -> np.ndarray:
        """The density at other frequencies."""
        return np.interp(frequencies, self.frequencies, self.asd)


def as_spectrum(asd: Any) -> Spectrum:
    """View a gwpy or PyCBC frequency series, or ``(frequencies, values)``, as a `Spectrum`.

    Values that are zero, NaN or infinite mean "no data here" and are dropped.
    """
    if isinstance(asd, Spectrum):
        columns = asd.frequencies, asd.asd
    elif hasattr(asd, "frequencies"):
        columns = asd.frequencies.to_value("Hz"), asd.value
    elif hasattr(asd, "sample_frequencies"):
        columns = asd.sample_frequencies.numpy(), asd.numpy()
    elif isinstance(asd, tuple | list) and len(asd) == 2:
        columns = asd[0], asd[1]
    else:
        raise GwsiftError(
            f"asd must be a frequency series or (frequencies, values), not {type(asd).__name__}"
        )
    frequencies, values = (np.asarray(column, float) for column in columns)
    if frequencies.ndim != 1 or frequencies.shape != values.shape:
        raise GwsiftError(f"asd has {frequencies.shape} frequencies but {values.shape} values")
    if not np.all(np.diff(frequencies) > 0):
        raise GwsiftError("the frequencies of the asd must rise")
    usable = np.isfinite(values) & (values > 0)
    if usable.sum() < 2:
        raise GwsiftError("the asd has fewer than two positive, finite values")
    return Spectrum(frequencies[usable], values[usable])


def estimate_spectrum(
    samples: np.ndarray, sample_rate: float, stretches: np.ndarray | None = None
) -> Spectrum:
    """Estimate the noise by Welch's method, leaving transients out and smoothing between lines.

    Only ``stretches``, rows of ``(start, stop)``, are used: by default, all but gaps and gates.
    """
    stretches = good_stretches(samples) if stretches is None else stretches
    for seconds in FFT_LENGTHS:
        length = 2 * round(seconds * sample_rate / 2)
        starts = [np.arange(low, high - length + 1, length // 2) for low, high in stretches]
        if sum(map(len, starts)) >= ENOUGH_SEGMENTS:
            break
    if sum(map(len, starts)) < 3:
        raise GwsiftError("too little unbroken, non-zero strain to estimate the noise")
    segments = sliding_window_view(samples, length)[np.concatenate(starts)].astype(
        float, copy=False
    )
    segments -= segments.mean(axis=1, keepdims=True)
    window = np.sin(np.pi * np.arange(length) / length) ** 2
    segments *= window
    amplitude = np.abs(fft.rfft(segments))
    scale = amplitude.max()  # The square of strain underflows single precision.
    power = np.square((amplitude / scale).astype(np.float32)) + np.float32(1e-36)
    level = _smooth(_mean_without_transients(power), len(power))
    asd = scale * np.sqrt(level * 2 / (sample_rate * (window @ window)))
    return Spectrum(fft.rfftfreq(length, 1 / sample_rate), asd)


def without_scatter(spectrum: Spectrum) -> Spectrum:
    """A user's estimate of the noise, smoothed between its lines as far as its scatter calls for.

    Whitening by a ragged spectrum spreads an echo of every loud transient over seconds.
    """
    step = max(1 / FFT_LENGTHS[0], float(np.median(np.diff(spectrum.frequencies))))
    grid = np.arange(spectrum.frequencies[0], spectrum.frequencies[-1] + step / 2, step)
    if len(grid) < SMOOTHING[0]:
        return spectrum
    scale = spectrum.asd.max()
    power = (spectrum.at(grid) / scale) ** 2
    root = np.log(power) / 3
    # The median of a second difference of independent Gaussians is 1.65 of their spread.
    spread = np.median(np.abs(root[4:] - 2 * root[2:-2] + root[:-4])) / 1.65
    if spread < RAGGED:
        return spectrum
    return Spectrum(grid, scale * np.sqrt(_smooth(power, max(1 / (3 * spread) ** 2, 1))))


def _mean_without_transients(power: np.ndarray, cell: int = 32) -> np.ndarray:
    """Average (segment, bin) powers over segments, but for the cells of bins that stand out."""
    count, bins = power.shape
    ordered = np.sort(power.T)
    median = (ordered[:, count // 2] + ordered[:, (count - 1) // 2]) / 2
    edges = np.arange(0, bins - cell + 1, cell)
    excess = np.add.reduceat(power / median, edges, axis=1)
    # Neighbouring bins under a Hann window are correlated: two count as one.
    excess /= np.quantile(excess, 0.5, axis=0, method="higher")
    quiet = (excess < 1 + OUTLIER * np.sqrt(2 / cell)) & (excess > FADED)
    kept = np.repeat(quiet, np.diff(edges, append=bins), axis=1)
    return (power * kept).sum(axis=0, dtype=float) / kept.sum(axis=0)


def _smooth(power: np.ndarray, count: float) -> np.ndarray:
    """Smooth a mean of ``count`` periodograms as widely as it allows at each frequency."""
    root = np.cbrt(power)  # Nearly Gaussian (Wilson–Hilferty), with this mean and spread:
    mean, spread = 1 - 1 / (9 * count), 1 / (3 * np.sqrt(count))
    level = ndimage.median_filter(root, SMOOTHING[0], mode="nearest")
    for width in SMOOTHING[1:]:
        departure = np.abs(ndimage.uniform_filter1d(np.minimum(root / level, 10), width) - 1)
        structure = departure > OUTLIER * spread * min(1, np.sqrt(2 / width))
        finer = ndimage.median_filter(root, width, mode="nearest")
        level = np.where(ndimage.maximum_filter1d(structure, width + 2), finer, level)
    return (level / mean) ** 3
