"""Several detectors' data on one window, and what they hold of a wave from one direction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import fft, ndimage

from gwsift.inference.block import working_rate
from gwsift.priors.blobs import FAINT, Blobs, Pixels
from gwsift.priors.sky import Products
from gwsift.priors.wave import sensitivity
from gwsift.strain.frames import from_frames, to_frames
from gwsift.strain.segment import Segment, Span, coefficients, delays, from_coefficients, moved

# Seconds. The longest delay among LIGO and Virgo.
TRAVEL = 0.028
# Cross-correlations are worked out at this many times as many lags as their band needs.
LAGS = 16


@dataclass(frozen=True, eq=False)
class Network:
    """Whitened data, as periodic `coefficients` on a window that all detectors share.

    Attributes:
        data: Each detector's own samples of that window, which may differ in rate and by less than
            a sample in time.
        spectra: By detector and frequency.
    """

    data: Mapping[str, Segment]
    start: float
    duration: float
    rate: int
    spectra: np.ndarray

    @classmethod
    def over(cls, data: Mapping[str, Segment], span: Span) -> "Network":
        """The window that holds a span, in a length that every frame divides."""
        duration = fft.next_fast_len(int(np.ceil(2 * (span[1] - span[0]))), real=True) / 2
        return cls.of(data, (sum(span) - duration) / 2, duration)

    @classmethod
    def of(cls, data: Mapping[str, Segment], start: float, duration: float) -> "Network":
        data = {name: one.around(start + duration / 2, duration) for name, one in data.items()}
        highest = max(one.whitener.band[1] for one in data.values())
        rate = working_rate(2 * highest)
        spectra = np.zeros((len(data), round(duration * rate) // 2), np.complex64)
        for row, one in zip(spectra, data.values(), strict=True):
            row[:] = moved(one.spectrum * delays(one.start - start, one.frequencies), 0, len(row))
        return cls(data, start, duration, rate, spectra)

    @cached_property
    def frequencies(self) -> np.ndarray:
        return np.arange(self.spectra.shape[1]) / self.duration

    def hearing(self, frequencies: np.ndarray) -> np.ndarray:
        """Each detector's sensitivity to strain, by frequency, in any common unit."""
        hearing = np.array([sensitivity(one, frequencies) for one in self.data.values()])
        return (hearing / (hearing.max(initial=0) or 1)).astype(np.float32)

    def back(self, index: int, spectrum: np.ndarray) -> np.ndarray:
        """`coefficients` on the window as they stand on a detector's own samples."""
        data = list(self.data.values())[index]
        spectrum = moved(spectrum.astype(complex), 0, len(data.frequencies))
        return spectrum * delays(self.start - data.start, data.frequencies)

    def correlation(self, product: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """The sum of a product of spectra as a function of lag, by which it is brought forward."""
        size = fft.next_fast_len(LAGS * len(product))
        series = fft.ifft(product, size, norm="forward")

        def at(lags: np.ndarray) -> np.ndarray:
            place = lags * (size / self.duration)
            left = np.floor(place).astype(int)
            return series[left] + (place - left) * (series[left + 1] - series[left])

        return at


@dataclass(frozen=True, eq=False)
class Frames:
    """A network's spectrograms, in frames of so many seconds."""

    network: Network
    seconds: float

    @cached_property
    def _length(self) -> int:
        return round(self.seconds * self.network.rate)

    @cached_property
    def frequencies(self) -> np.ndarray:
        return fft.rfftfreq(self._length, 1 / self.network.rate)

    @cached_property
    def times(self) -> np.ndarray:
        count = round(2 * self.network.duration / self.seconds)
        return self.network.start + (np.arange(count) + 1) * self.seconds / 2

    @cached_property
    def hearing(self) -> np.ndarray:
        """By detector, one time and frequency; the squares sum to one where any detector hears."""
        across = self.frequencies + np.c_[[-0.75, -0.4, -0.1, 0.1, 0.4, 0.75]] / self.seconds
        hearing = np.linalg.norm(self.network.hearing(abs(across)), axis=1)
        return (hearing / (np.linalg.norm(hearing, axis=0) + 1e-15))[:, None]

    @cached_property
    def unmoved(self) -> np.ndarray:
        return self.aligned(np.zeros(len(self.network.spectra)))

    def aligned(self, lags: np.ndarray) -> np.ndarray:
        """The pixels of each detector, brought forward by its lag in seconds."""
        network = self.network
        spectra = network.spectra * delays(-lags, network.frequencies)
        return to_frames(from_coefficients(spectra, 2 * spectra.shape[1]), self._length)

    def spectra(self, pixels: np.ndarray, lags: np.ndarray) -> np.ndarray:
        """The inverse of `aligned`."""
        return coefficients(from_frames(pixels))[:, :-1] * delays(lags, self.network.frequencies)

    def pixels(self, power: np.ndarray, gain: np.ndarray) -> Pixels:
        return Pixels(self.times, self.frequencies, power, gain)

    def noise(self, glitches: Sequence[Blobs], lags: np.ndarray) -> np.ndarray:
        """The variance of noise and glitches in `aligned` pixels."""
        if not any(glitches):
            return np.ones((len(glitches), 1, 1), np.float32)
        grid = self.pixels(self.unmoved, self.hearing)
        return 1 + np.array(
            [one.variance(grid, -lag) for one, lag in zip(glitches, lags, strict=True)]
        )

    def alone(self, index: int) -> Pixels:
        """One detector's pixels."""
        return self.pixels(np.square(abs(self.unmoved[[index]])), np.sign(self.hearing[[index]]))

    def together(self, noise: np.ndarray) -> Pixels:
        """All detectors' pixels, with no regard to direction."""
        return self.pixels(np.square(abs(self.unmoved)) / noise, np.square(self.hearing) / noise)

    def timing(
        self, blobs: Blobs, noise: np.ndarray, reference: int
    ) -> Callable[[np.ndarray], np.ndarray]:
        """`Products.timing`, for blobs at the times of a ``reference`` detector."""
        pixels, lags = self.together(noise), np.linspace(-TRAVEL, TRAVEL, 9)
        variances = np.array([blobs.variance(pixels, lag) for lag in lags])
        rows = np.flatnonzero(variances.max(axis=(0, 2)) > FAINT * min(variances.max(), 1))
        variances, gains = variances[:, rows], np.broadcast_to(pixels.gain, pixels.power.shape)
        shares, logs = variances / (1 + variances), []
        for power, gain in zip(pixels.power[:, rows], gains[:, rows], strict=True):
            heard = np.tensordot(shares, power - 1, 2).max() / np.sum(
                shares[0] * variances[0] * gain + 1e-9
            )
            own = self.pixels(power, gain * max(heard, 0))
            logs.append(np.array([own.log_likelihood(variance) for variance in variances]))

        def at(times: np.ndarray) -> np.ndarray:
            late = (times - times[:, [reference]]).T
            return np.sum([np.interp(t, lags, one) for t, one in zip(late, logs, strict=True)], 0)

        return at

    def products(self, variance: np.ndarray, noise: np.ndarray) -> Products:
        """The cross-products over the pixels in which any detector may hold a wave."""
        share = variance / (1 + variance)
        reach = round(2 * TRAVEL / self.seconds)
        mask = ndimage.maximum_filter1d(share, 2 * reach + 1, axis=0)
        mask *= mask.sum() / np.square(mask).sum()
        weight, count = mask * np.square(self.hearing) / noise, float(mask.sum())
        hearing, lags = weight.sum(axis=(1, 2)) / count, np.zeros(len(weight))
        spectra = self.spectra(np.sqrt(weight / noise) * self.unmoved, lags)
        own = np.vecdot(spectra, spectra).real
        power = np.cumsum(np.square(abs(spectra)).sum(axis=0))
        spectra = spectra[:, : power.searchsorted(0.9999 * power[-1]) + 1]
        pairs = list(combinations(range(len(spectra)), 2))
        crossed = [self.network.correlation(spectra[a] * spectra[b].conj()) for a, b in pairs]

        def at(times: np.ndarray) -> np.ndarray:
            matrices = np.zeros((len(own), len(own), len(times)), np.complex64)
            matrices[np.diag_indices(len(own))] = own[:, None]
            for (a, b), series in zip(pairs, crossed, strict=True):
                matrices[a, b] = series(times[:, a] - times[:, b])
                matrices[b, a] = matrices[a, b].conj()
            return matrices

        return Products(at, hearing, count, float(np.sum(mask * variance) / count * hearing.sum()))


@dataclass(frozen=True, eq=False)
class Projection:
    """The pixels as two independent channels of a wave from one direction.

    Attributes:
        lags: Seconds by which each detector sees the wave after the time of its blobs.
        response: Each detector's, to two waves of unit variance.
        noise: The variance of noise and glitches in the aligned pixels.
    """

    frames: Frames
    lags: np.ndarray
    response: np.ndarray
    noise: np.ndarray

    @cached_property
    def data(self) -> np.ndarray:
        return self.frames.aligned(self.lags)

    @cached_property
    def axes(self) -> np.ndarray:
        """By channel and detector, what a wave of unit variance adds to each pixel."""
        first, second = self.response.T.astype(np.complex64)[..., None, None] * self.frames.hearing
        norm = np.sqrt((np.square(abs(first)) + np.square(abs(second))).sum(axis=0)) + 1e-15
        first, second = first / norm, second / norm
        own = [(np.square(abs(one)) / self.noise).sum(axis=0) for one in (first, second)]
        mixed = (first.conj() * second / self.noise).sum(axis=0)
        angle = np.arctan2(2 * abs(mixed), own[0] - own[1]) / 2
        second = second * np.exp(-1j * np.angle(mixed))
        cos, sin = np.cos(angle), np.sin(angle)
        return np.array([cos * first + sin * second, cos * second - sin * first])

    @cached_property
    def _matches(self) -> np.ndarray:
        return (self.axes.conj() * (self.data / self.noise)).sum(axis=1)

    @cached_property
    def pixels(self) -> Pixels:
        gain = (np.square(abs(self.axes)) / self.noise).sum(axis=1)
        return self.frames.pixels(np.square(abs(self._matches)) / (gain + 1e-12), gain)

    def log_likelihood(self, variance: np.ndarray) -> float:
        """Of the wave and the glitches together, against noise."""
        total = self.pixels.log_likelihood(variance)
        if self.noise.max() > 1:
            glitches = self.frames.pixels(np.square(abs(self.data)), np.sign(self.frames.hearing))
            total += glitches.log_likelihood(self.noise - 1)
        return total

    def posterior(self, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of the wave in each detector's aligned pixels."""
        spread = variance / (1 + self.pixels.gain * variance)
        mean = (self.axes * (spread * self._matches)[:, None]).sum(axis=0)
        return mean, (np.square(abs(self.axes)) * spread[:, None]).sum(axis=0)

    def beyond(self, variance: np.ndarray, index: int) -> Pixels:
        """One detector's pixels, given the wave and all others' data, at its own times.

        Its own ``noise`` is to be replaced, so it is taken out again.
        """
        mean, spread = (one[index] for one in self.posterior(variance))
        noise = self.noise[index]
        precision = np.maximum(1 - spread / noise, 1e-6) / noise
        gain = 1 / np.maximum(1 / precision - noise + 1, 1)
        power = np.square(abs((self.data[index] - mean) / (noise * precision))) * gain
        gain = gain * np.sign(self.frames.hearing[index])
        frames = self.frames
        return Pixels(frames.times + self.lags[index], frames.frequencies, power[None], gain[None])
