"""The phase of a tone through a tile: followed as a phase-locked loop does, or as an arch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, linalg
from scipy.interpolate import CubicSpline

from gwsift.strain.gaps import window_over
from gwsift.strain.segment import Segment, Span, delays, turning
from gwsift.strain.tiles import Tiles

# Points of the phase in one duration of the first tile, and those over which noise is correlated.
POINTS, CORRELATED = 2.8, 2.5
# Prior widths, in radians, of the phase's fourth difference from point to point. An arch of
# scattered light has about 0.02, and a fast whistle far less. The evidence chooses.
ROUGHNESS = (0.06, 0.015, 3e-3, 5e-4, 5e-5)
# A point counts for a ridge if its squared SNR passes the first number, where noise gives two, and
# this share of the peak's, which is above what neighbouring harmonics leak.
PRESENT, DEPTH = 6.0, 1e-2
# Steps of the loop, each of which may lengthen the ridge by half on either side.
STEPS = 24
# Points over which a followed ridge fades in and out, beyond those where it stands out.
FADE = 5
# Seconds from one stop of a scattering surface to the next: from fast scattering to microseism.
ARCHES = np.geomspace(0.9, 9, 28)
# The log of the number of distinct ridges, but for their roughness, and of distinct arches.
RIDGES, ARCH_SHAPES = 12.0, 9.0


@dataclass(frozen=True)
class Ridge:
    """A tone's phase in radians at even times.

    It lasts over ``span``, in which it takes ``fade`` seconds to rise and to fall, and one tile
    follows it for ``coherence`` seconds.
    """

    times: np.ndarray
    phase: np.ndarray
    span: Span
    fade: float
    coherence: float
    log_prior: float

    @cached_property
    def frequency(self) -> np.ndarray:
        return np.gradient(self.phase, self.times[1] - self.times[0]) / (2 * np.pi)

    @property
    def position(self) -> np.ndarray:
        """The times, from zero to one over the span."""
        return (self.times - self.span[0]) / (self.span[1] - self.span[0])

    @cached_property
    def window(self) -> np.ndarray:
        start, end = max(self.span[0], self.times[0]), min(self.span[1], self.times[-1])
        return window_over(self.times, (start, end), self.fade)

    @property
    def cycles(self) -> float:
        return float(np.maximum(self.frequency, 0) @ self.window * (self.times[1] - self.times[0]))


def analytic(data: Segment, highest: float) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the data below a frequency as complex samples with noise of mean square two."""
    spectrum = data.spectrum[: data.frequencies.searchsorted(highest)]
    size = fft.next_fast_len(int(1.15 * len(spectrum)))
    times = data.start + np.arange(size) * (data.size / data.rate / size)
    return times, fft.ifft(spectrum, size, norm="ortho")


def follow(data: Segment, seed: Tiles, highest: float) -> Ridge:
    """The ridge through a tile: demodulate, smooth the phase that is seen, extend, and repeat."""
    fine, samples = analytic(data, highest)
    duration = data.size / data.rate
    count = min(fft.next_fast_len(int(POINTS * duration / seed.duration[0]) + 8), len(fine))
    times = data.start + np.arange(count) * (duration / count)
    bins = fft.ifftshift(np.arange(count) - count // 2)
    lowpass = np.exp(-((2 * np.pi * bins / count) ** 2))
    lowpass /= np.sqrt(np.mean(lowpass**2))
    carrier = 2 * np.pi * seed.frequency[0] * (times - seed.time[0])
    centre = int(np.clip(times.searchsorted(seed.time[0]), 4, count - 5))
    phase, low, high, settled, log_prior = carrier, centre - 3, centre + 4, 0, 0.0
    for _ in range(STEPS):
        turned = samples * turning(CubicSpline(times, phase / (-2 * np.pi))(fine))
        seen = fft.ifft(fft.fft(turned, norm="ortho")[bins] * lowpass, norm="ortho")
        power = abs(seen) ** 2
        least = max(PRESENT, DEPTH * power[low:high].max())
        gain, reach = np.minimum(power, 4 * least) - least, max((high - low) // 2, 3)
        first, last = max(low - reach, 1), min(high + reach, count - 1)
        ends = (
            centre - 3 - _farthest(gain[first : centre - 3][::-1]),
            centre + 4 + _farthest(gain[centre + 4 : last]),
        )
        settled = settled + 1 if abs(ends[0] - low) + abs(ends[1] - high) <= 1 else 0
        low, high = ends
        measured, weights = phase - carrier, np.zeros(count)
        measured[low:high] += np.unwrap(np.angle(seen[low:high]))
        weights[low:high] = power[low:high] / CORRELATED
        bend, log_prior = _smooth(measured, weights, slice(low, high))
        phase = carrier + bend
        if settled == 2:
            break
    step = duration / count
    span = times[low] - FADE * step, times[high - 1] + FADE * step
    phase = CubicSpline(times, phase)(fine)
    return Ridge(fine, phase, span, 1.5 * FADE * step, 2 * step, log_prior - RIDGES)


def arch_through(data: Segment, seed: Tiles, highest: float) -> Ridge:
    """The arch, of frequency F·cos(π(t − t₀)/L), whose top best matches the data near a tile."""
    pitch, time = seed.frequency[0], seed.time[0]
    times, samples = analytic(data, 1.6 * pitch)
    near = abs(times - time) < 1.2
    lags, tops = times[near] - time, np.linspace(-0.7, 0.7, 21)
    angle = np.float32(lags - tops[:, None, None]) * np.float32(np.pi / ARCHES[:, None])
    # The whitened arch fades as it falls. The peak frequency is left to the Fourier transform.
    weight = np.maximum(np.cos(np.minimum(abs(angle), 2)) - 0.6, 0)
    weight /= np.linalg.norm(weight, axis=2, keepdims=True) + 1e-9
    chirps = turning(np.float32(-pitch / np.pi * ARCHES[:, None]) * np.sin(angle)) * weight
    offsets = np.linspace(-0.06, 0.2, 40) * pitch
    power = abs(np.tensordot(chirps, delays(lags, offsets) * samples[near, None], 1))
    row, column, offset = np.unravel_index(power.argmax(), power.shape)
    top, length = time + tops[row], float(ARCHES[column])
    peak = pitch + offsets[offset]
    length *= np.sqrt(peak / pitch)  # The curvature that was found.
    fine = analytic(data, highest)[0]
    phase = 2 * peak * length * np.sin(np.pi * (fine - top) / length)
    span = top - 0.55 * length, top + 0.55 * length
    return Ridge(fine, phase, span, 0.1 * length, min(0.06 * length, 0.3), -ARCH_SHAPES)


def _farthest(gain: np.ndarray) -> int:
    """How many of the points to take, from the first on, to gain the most."""
    return int(np.append(0, np.cumsum(gain)).argmax())


def _smooth(phase: np.ndarray, weights: np.ndarray, points: slice) -> tuple[np.ndarray, float]:
    """Whittaker's smoother over ``points``, continued as a cubic, and the log of its Occam factor.

    The phase's own cubic is left to the caller, since it has no proper prior.
    """
    values, weight = phase[points], weights[points] + 1e-3
    count, stencil = len(values), np.array([1.0, -4, 6, -4, 1])
    penalty = np.zeros((5, count))
    for lag in range(5):
        row = np.convolve(np.ones(count - 4), stencil[lag:] * stencil[: 5 - lag])
        penalty[lag, : len(row)] = row
    fits = []
    for width in ROUGHNESS:
        bands = penalty / width**2
        bands[0] += weight
        factor = linalg.cholesky_banded(bands, lower=True, check_finite=False)
        fit = linalg.cho_solve_banded((factor, True), weight * values, check_finite=False)
        occam = np.log(factor[0]).sum() + (count - 4) * np.log(width)
        occam += np.sum(np.diff(fit, 4) ** 2) / (2 * width**2)
        fits.append((weight @ (values - fit) ** 2 / 2 + occam, occam, fit))
    _, occam, fit = min(fits, key=lambda one: one[0])
    before, after = _continued(fit[::-1], points.start), _continued(fit, len(phase) - points.stop)
    return np.concatenate([before[::-1], fit, after]), -float(occam)


def _continued(values: np.ndarray, count: int) -> np.ndarray:
    """The next values of the cubic through the last four."""
    series = np.full(count, np.diff(values[-4:], 3)[0])
    for order in (2, 1, 0):
        series = np.diff(values[-4:], order)[-1] + np.cumsum(series)
    return series
