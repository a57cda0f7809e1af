"""Whitening, and the smooth colouring that takes a whitened model back to strain."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import fft, ndimage

from gwsift.errors import GwsiftError
from gwsift.limits import MIN_DURATION
from gwsift.strain.band import Band, band_window, common_band, live_band
from gwsift.strain.gaps import good_stretches, ramp
from gwsift.strain.spectrum import Spectrum, as_spectrum, estimate_spectrum, without_scatter

# Seconds. The whitening filter's length: enough to notch the lines of a 4 s spectrum.
FILTER_LENGTH = 4.0
# Seconds. That for data too short to predict their lines from, which then need wide notches.
SHORT_FILTER = 1.0
# Strain is predicted beyond an end from this many times as much of its past. With half as much,
# the violin modes of O1 ring at SNR 10.
HISTORY = 4
# Long strain is filtered in pieces of so many times the filter's reach.
PIECE = 16
# Seconds from an end or a gap within which whitened data are not to be trusted.
EDGE = 0.25
# A model fades out at the band's edges over this share of the whitening's own fade, so that it can
# follow nearly all that the whitened data show.
SOFTNESS = 0.5
# A user's spectrum this many times off the data's, across the band, is of other data or units.
MISMATCH = 3.0
# Where the data are this many times over it, it lacks a line, which would ring through every tile.
LINE = 1.5


class Whitener:
    """A zero-phase filter that turns noise of a known spectrum white within a band.

    Whitened noise has the density of unit-variance samples, so the norm of a whitened signal is
    its optimal SNR. Methods that take a ``size`` give values at ``rfftfreq(size, 1 / rate)``.
    The filter lasts ``seconds``. ``undone`` is the spectrum that was divided out of data which
    came already whitened. ``softness`` scales the fades at the band's edges.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        sample_rate: float,
        band: Band,
        seconds: float = FILTER_LENGTH,
        undone: Spectrum | None = None,
        softness: float = 1.0,
    ) -> None:
        self.spectrum, self.sample_rate, self.band = spectrum, sample_rate, band
        self.seconds, self.undone, self.softness = seconds, undone, softness
        length = 2 * round(seconds * sample_rate / 2)
        # Cutting the filter short fills narrow notches in; widening them first makes up for it.
        grid = self.frequencies(2 * round(FILTER_LENGTH * sample_rate / 2))
        noise = spectrum.at(grid) * np.sqrt(sample_rate / 2)
        beside = ndimage.maximum_filter1d(noise, 3 + 8 * (round(FILTER_LENGTH / seconds) - 1))
        noise = np.where(beside > 3 * noise, beside, noise)
        self._noise = np.interp(self.frequencies(length), grid, noise)
        taps = fft.irfft(band_window(self.frequencies(length), band, softness) / self._noise)
        self._taps = taps * np.cos(np.pi * np.arange(length) / length) ** 2
        self._responses: dict[int, np.ndarray] = {}
        self._passing: dict[int, np.ndarray] = {}

    def frequencies(self, size: int) -> np.ndarray:
        return fft.rfftfreq(size, 1 / self.sample_rate)

    def response(self, size: int) -> np.ndarray:
        """The filter's real gain, from strain to whitened samples."""
        if size not in self._responses:
            lags = fft.ifftshift(np.arange(len(self._taps)) - len(self._taps) // 2)
            self._responses[size] = fft.rfft(np.bincount(lags % size, self._taps, size)).real.copy()
        return self._responses[size]

    def wave_response(self, size: int) -> np.ndarray:
        """The gain from a gravitational wave to whitened samples."""
        return self.response(size) / (self.undone.at(self.frequencies(size)) if self.undone else 1)

    def louder(self, frequencies: np.ndarray, factors: np.ndarray) -> "Whitener":
        """The whitener for noise whose amplitude is so many times this one's."""
        grid = self.spectrum.frequencies
        spectrum = Spectrum(grid, self.spectrum.asd * np.interp(grid, frequencies, factors))
        return Whitener(
            spectrum, self.sample_rate, self.band, self.seconds, self.undone, self.softness
        )

    def whiten(self, samples: np.ndarray) -> np.ndarray:
        """Whiten along the last axis, as a periodic series: for models, which end at zero."""
        size = samples.shape[-1]
        return fft.irfft(fft.rfft(np.asarray(samples, float)) * self.response(size), size)

    def whiten_data(self, samples: np.ndarray, stretches: np.ndarray | None = None) -> np.ndarray:
        """Whiten recorded strain: its ``stretches``, by default all but gaps and gates."""
        white, reach = np.zeros(len(samples)), len(self._taps) // 2
        for start, stop in good_stretches(samples) if stretches is None else stretches:
            if stop - start > min(2 * EDGE * self.sample_rate, len(samples) - 1):
                continued = self.continued(samples[start:stop], reach)
                # In pieces that the processor's cache holds.
                size = fft.next_fast_len(min(PIECE * reach, len(continued)), real=True)
                for first in range(0, stop - start, size - 2 * reach):
                    piece = fft.irfft(
                        fft.rfft(continued[first:][:size], size) * self.response(size), size
                    )
                    inner = piece[reach : size - reach][: stop - start - first]
                    white[start + first :][: len(inner)] = inner
        return white

    def continued(self, samples: np.ndarray, reach: int) -> np.ndarray:
        """Unbroken strain less its mean, predicted ``reach`` samples beyond each end.

        The lines and the low-frequency noise then run on, so the ends do not ring when whitened.
        """
        result = np.zeros(len(samples) + 2 * reach)
        inner = result[reach : reach + len(samples)]
        inner[:] = samples
        inner -= inner.mean()
        past = np.array([inner[::-1][-HISTORY * reach :], inner[-HISTORY * reach :]])
        known, (causal, damping) = past.shape[1], self._causal
        past *= ramp(2 * np.arange(known) / known) * damping[:known]
        innovations = fft.irfft(fft.rfft(past, len(damping)) / causal)[:, :known]
        future = fft.irfft(fft.rfft(innovations, len(damping)) * causal)[:, known : known + reach]
        future *= ramp(2 - 2 * np.arange(reach) / reach) / damping[known : known + reach]
        result[:reach], result[reach + len(samples) :][:reach] = future[0, ::-1], future[1]
        return result

    @cached_property
    def _causal(self) -> tuple[np.ndarray, np.ndarray]:
        """The minimum-phase filter that makes the noise, for series under a damping, and that.

        The damping keeps the lines' ringing from wrapping around. Off the band the noise is taken
        to be loud, so that whatever lies there is predicted too.
        """
        size, (low, high) = HISTORY * len(self._taps), self.band
        frequencies = self.frequencies(size)
        level = np.log(np.interp(frequencies, self.frequencies(len(self._taps)), self._noise))
        wall = 6 * np.log(np.clip(low / np.maximum(frequencies, 1), 1, 3))
        outside = (frequencies < low) | (frequencies > high)
        level[outside] = np.maximum(level, np.log(self.floor(size)) + wall)[outside]
        damping = np.exp(-12 * np.arange(size) / size)
        cepstrum = (fft.irfft(level) * damping)[: size // 2]
        cepstrum[1:] *= 2
        return np.exp(fft.rfft(cepstrum, size)), damping

    def floor(self, size: int) -> np.ndarray:
        """The noise without its lines, in the units of strain, held level outside the band."""
        return np.exp(np.interp(self.frequencies(size), *self._floor))

    def colouring(self, size: int) -> np.ndarray:
        """The gain from a whitened model to strain: the noise without its lines, in the band.

        The filter's exact inverse would ring for seconds at each line. This one is short.
        """
        return self.floor(size) * band_window(
            self.frequencies(size), self.band, SOFTNESS * self.softness
        )

    def restores(self, frequencies: np.ndarray) -> np.ndarray:
        """Which frequencies lie clear of the band's edges, where `colouring` fades out."""
        return band_window(frequencies, self.band, SOFTNESS * self.softness) == 1

    def passing(self, size: int) -> np.ndarray:
        """The gain of colouring and whitening again: near one, but for notches at the lines."""
        if size not in self._passing:
            self._passing[size] = self.colouring(size) * self.response(size)
        return self._passing[size]

    @cached_property
    def _floor(self) -> tuple[np.ndarray, np.ndarray]:
        """Frequencies and the logarithm of the noise there, smoothed over a tenth of an octave."""
        low, high = self.band
        grid = np.geomspace(low * 1.1, high, round(300 * np.log(high / low)))
        level = np.log(self.spectrum.at(grid) * np.sqrt(self.sample_rate / 2))
        level = ndimage.median_filter(level, 61, mode="nearest")
        return grid, ndimage.gaussian_filter1d(level, 25, mode="nearest")


def condition(
    samples: np.ndarray,
    sample_rate: float,
    asd: Any = None,
    band: Band | None = None,
    stretches: np.ndarray | None = None,
    recorded: bool = False,
    undone: Spectrum | None = None,
) -> Whitener:
    """The whitener for some strain, from its own noise or from a user's ``asd``.

    The band is the part of ``band`` (Hz) that the data and the spectrum both cover. ``stretches``
    are the rows ``(start, stop)`` of samples to learn the noise from. Strain known to be
    ``recorded``, and so never free of noise, may correct the user's spectrum.
    """
    try:
        spectrum = own = estimate_spectrum(samples, sample_rate, stretches)
    except GwsiftError:
        if asd is None:
            raise
        own = None  # Too short, or free of noise: there is nothing to check against.
    if asd is not None:
        spectrum = as_spectrum(asd)
        band = common_band(sample_rate, band, (spectrum.frequencies[0], spectrum.frequencies[-1]))
        spectrum = _in_units_of(own, spectrum, band, recorded) if own else spectrum
        if own and recorded:
            spectrum, band = (
                _corrected(spectrum, own),
                common_band(sample_rate, band, live_band(own)),
            )
    band = common_band(sample_rate, band, live_band(spectrum))
    short = len(samples) < MIN_DURATION * sample_rate
    return Whitener(spectrum, sample_rate, band, SHORT_FILTER if short else FILTER_LENGTH, undone)


def _corrected(given: Spectrum, own: Spectrum) -> Spectrum:
    """A user's spectrum without its scatter, and with any lines of the data that it lacks."""
    grid = own.frequencies[(own.frequencies >= given.frequencies[0])]
    grid = grid[grid <= given.frequencies[-1]]
    level, measured = without_scatter(given).at(grid), own.at(grid)
    return Spectrum(grid, np.where(measured > LINE * level, measured, level))


def _in_units_of(own: Spectrum, given: Spectrum, band: Band, recorded: bool) -> Spectrum:
    """The given spectrum, or its root if it is a power density; an error if it fits neither way."""
    grid = np.geomspace(*band, 200)
    ratios = [float(np.median(own.at(grid) / given.at(grid) ** power)) for power in (1, 0.5)]
    if 1 / MISMATCH < ratios[1] < MISMATCH and not 1 / MISMATCH < ratios[0] < MISMATCH:
        return Spectrum(given.frequencies, np.sqrt(given.asd))
    if ratios[0] > MISMATCH or (recorded and ratios[0] < 1 / MISMATCH):
        raise GwsiftError(f"the data's noise is {ratios[0]:.3g} times the given asd: is it theirs?")
    return given
