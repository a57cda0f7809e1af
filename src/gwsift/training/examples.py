"""From a whitened, noisy example to the transient in it: find, mask, align and smooth."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from gwsift.models.grouping import RATE
from gwsift.sparse import rrof
from gwsift.strain.gaps import faded
from gwsift.strain.resample import resample
from gwsift.strain.segment import moved

# Seconds on either side of an example's middle that show its noise.
CONTEXT = 4.0
# Seconds kept on either side of a transient's peak: arches of scattered light last up to two.
REACH = 1.5
# Samples in the short-time Fourier transforms, from a blip's 8 ms to an arch's second.
WINDOWS = tuple(2**power for power in range(5, 13))
# Noise alone gives a cell of this SNR in one example in a few thousand.
MIN_SNR = 6.5
# An island of the spectrogram is kept if a cell in it reaches this SNR, and extends to where the
# smoothed power falls to ISLAND_EDGE times the noise's. Both are from a scan on known shapes.
ISLAND_SNR = 5.3
ISLAND_EDGE = 2.0
# In standard deviations of the noise. The mask has done most of the work; more flattens whistles.
ROF_STRENGTH = 0.1
# An example without noise is treated as if its loudest cell had this SNR.
MAX_SNR = 1000.0
# The SNR that the glitches are taken to have which such an example stands for.
USUAL_SNR = 25.0


class Example(NamedTuple):
    """A transient that peaks in the middle, at `RATE` and in standard deviations of the noise.

    ``masked`` is ``noisy`` without the cells of its spectrogram that hold only noise.
    """

    noisy: np.ndarray
    masked: np.ndarray
    snr: float
    label: str = ""

    @property
    def duration(self) -> float:
        """Seconds around the peak that hold nine tenths of its power."""
        power = np.cumsum(self.masked**2)
        ends = power.searchsorted(power[-1] * np.array([0.05, 0.95]))
        return float(2 * abs(ends - len(power) / 2).max() / RATE)

    def smoothed(self) -> np.ndarray:
        """The masked transient, cut to where it lies and smoothed by rROF."""
        size = abs(self.masked)
        first, last = np.flatnonzero(size > 1e-3 * size.max())[[0, -1]]
        return rrof(self.masked[max(first - 16, 0) : last + 16].astype(float), ROF_STRENGTH)


class _Spectrogram(NamedTuple):
    cells: np.ndarray  # Complex, by time and frequency.
    power: np.ndarray  # In units of the noise's.
    sigma: float  # Standard deviation of white noise at the typical level.
    times: np.ndarray  # Samples.
    lines: np.ndarray  # The noise's power by frequency, over the typical level.


def isolate(whitened: np.ndarray, sample_rate: float, within: float = 2.0) -> Example | None:
    """The loudest transient ``within`` seconds of a row's middle; None if there is none."""
    excess = max(0, len(whitened) // 2 - round(CONTEXT * sample_rate))
    samples = np.asarray(whitened[excess : len(whitened) - excess], float)
    if not np.ptp(samples):
        return None
    samples = resample(samples / abs(samples).max(), round(len(samples) * RATE / sample_rate))
    top = min(1000, 0.4 * sample_rate)
    spectrograms = [_spectrogram(samples, n, top) for n in WINDOWS if n <= max(len(samples), 64)]
    peaks = [
        each.power.max(axis=1) * (abs(each.times - len(samples) / 2) <= within * RATE)
        for each in spectrograms
    ]
    if 2 * max(peak.max() for peak in peaks) < MIN_SNR**2:
        return None
    # Noise-free examples all reach MAX_SNR, so windows are compared in absolute terms.
    heights = [peak.max() * each.sigma**2 for peak, each in zip(peaks, spectrograms, strict=True)]
    best = int(np.argmax(heights))
    masked = [_masked(each, len(samples)) for each in spectrograms[max(best - 1, 0) : best + 2]]
    sigma, reach = spectrograms[best].sigma, round(REACH * RATE)
    lines = [each.lines for each in spectrograms if each.lines.ndim][-1:] or [np.ones(2)]
    notches = np.interp(fft.rfftfreq(len(samples)), np.linspace(0, 0.5, len(lines[0])), lines[0])
    samples = fft.irfft(fft.rfft(samples) / np.sqrt(notches), len(samples))
    centre = spectrograms[best].times[peaks[best].argmax()]
    noisy, transient = (
        moved(np.array([samples, np.mean(masked, axis=0)]), centre - reach, 2 * reach) / sigma
    )
    transient = faded(transient, np.array([[0, 2 * reach]]), RATE // 4, 2 * reach)
    if (snr := float(np.linalg.norm(transient[reach // 2 : -reach // 2]))) < 1:
        return None
    without_noise = 2 * peaks[best].max() > 0.99 * MAX_SNR**2
    return Example(noisy.astype("f"), transient.astype("f"), USUAL_SNR if without_noise else snr)


def _window(length: int) -> np.ndarray:
    return np.sin(np.pi * np.arange(length) / length) ** 2 * np.sqrt(8 / (3 * length))


def _spectrogram(samples: np.ndarray, length: int, top: float) -> _Spectrogram:
    """Hann windows at a quarter of their length apart. Noise is measured up to ``top`` Hz."""
    padded = np.pad(samples.astype("f"), (length, length + -len(samples) % (length // 4)))
    cells = fft.rfft(
        sliding_window_view(padded, length)[:: length // 4] * _window(length).astype("f")
    )
    power = np.square(abs(cells))
    times = np.arange(len(cells)) * (length // 4) - length // 2
    inside = power[(times >= 0) & (times <= len(samples))]
    inside = inside[:: 1 + (len(inside) > 100)]  # Neighbours in time say nearly the same.
    levels = _median(inside.T) / np.log(2)
    typical = float(_median(inside[:, 1 : int(top * length / RATE) + 1].ravel())) / np.log(2)
    typical = max(typical, 2 * power.max() / MAX_SNR**2)
    # Whitening leaves lines. They can be told from a transient only if the example outlasts it.
    noise = np.maximum(levels, typical) if len(samples) >= 8 * length else typical
    noise = np.where(noise > 1.5 * typical, noise, typical)
    power /= noise
    power[:, [0, -1]] /= 2  # These cells are real, so their noise has longer tails.
    return _Spectrogram(cells, power, float(np.sqrt(typical)), times, noise / typical)


def _median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. Sorting is several times faster than NumPy's median."""
    return np.sort(values)[..., values.shape[-1] // 2]


def _masked(spectrogram: _Spectrogram, size: int) -> np.ndarray:
    """The samples under the spectrogram's loud islands, with a Wiener-like gain."""
    cells, power = spectrogram.cells, spectrogram.power
    smooth = ndimage.gaussian_filter(power, 1.0)
    islands, _ = ndimage.label(smooth > ISLAND_EDGE)
    loud = np.isin(islands, islands[(2 * power > ISLAND_SNR**2) & (islands > 0)])
    gain = np.sqrt(1 - ISLAND_EDGE / np.maximum(smooth, ISLAND_EDGE)) * loud
    length = 2 * (cells.shape[1] - 1)
    quarters = (fft.irfft(cells * gain) * _window(length) * length / 4).reshape(len(cells), 4, -1)
    total = sum(np.pad(quarters[:, part], ((part, 3 - part), (0, 0))) for part in range(4))
    return np.ravel(total)[length : length + size]
