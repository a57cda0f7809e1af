"""Simulated strain: Gaussian noise, mergers, bursts and glitches, all in strain units."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from gwsift.strain.detectors import antennas_at
from gwsift.strain.gaps import ramp
from gwsift.strain.spectrum import Spectrum
from gwsift.threads import one_thread

# Hz. The band over which the SNR of a simulated transient is counted.
SNR_BAND = (15.0, 1600.0)


def design_spectrum(sample_rate: float) -> Spectrum:
    """Advanced LIGO's broadband design noise, held flat below 10 Hz."""
    import lalsimulation

    frequencies = np.geomspace(10, sample_rate / 2, 600)
    psd = [lalsimulation.SimNoisePSDaLIGOZeroDetHighPower(f) for f in frequencies]
    return Spectrum(frequencies, np.sqrt(psd))


def _noise_level(spectrum: Spectrum, size: int, sample_rate: float) -> np.ndarray:
    return spectrum.at(fft.rfftfreq(size, 1 / sample_rate)) * np.sqrt(sample_rate / 2)


def colour(white: np.ndarray, sample_rate: float, spectrum: Spectrum) -> np.ndarray:
    """Give unit-variance white samples the spectrum, as a periodic series."""
    return fft.irfft(fft.rfft(white) * _noise_level(spectrum, len(white), sample_rate), len(white))


def noise(
    rng: np.random.Generator, size: int, sample_rate: float, spectrum: Spectrum
) -> np.ndarray:
    """Stationary Gaussian noise."""
    return colour(rng.normal(size=size), sample_rate, spectrum)


def exactly_whitened(samples: np.ndarray, sample_rate: float, spectrum: Spectrum) -> np.ndarray:
    """Undo `colour` within `SNR_BAND`; the norm of the result is the optimal SNR."""
    frequencies = fft.rfftfreq(len(samples), 1 / sample_rate)
    inside = (frequencies >= SNR_BAND[0]) & (frequencies <= SNR_BAND[1])
    level = _noise_level(spectrum, len(samples), sample_rate)
    return fft.irfft(fft.rfft(samples) * inside / level, len(samples))


@one_thread
def at_snr(samples: np.ndarray, snr: float, sample_rate: float, spectrum: Spectrum) -> np.ndarray:
    """Scale a transient to an optimal SNR."""
    return samples * snr / np.linalg.norm(exactly_whitened(samples, sample_rate, spectrum))


def blip(
    size: int, sample_rate: float, time: float, frequency: float, sharpness: float, phase: float = 0
) -> np.ndarray:
    """A glitch at ``time`` seconds with the spectrum exp(i·phase − sharpness/2 · ln²(f/frequency)).

    Near 100 Hz with a sharpness of 1 this is a blip, and near 25 Hz with 4 a tomte.
    """
    frequencies = fft.rfftfreq(size, 1 / sample_rate)[1:]
    exponent = -sharpness / 2 * np.log(frequencies / frequency) ** 2
    spectrum = np.exp(exponent + 1j * (phase - 2 * np.pi * frequencies * time))
    return fft.irfft(np.append(0, spectrum), size)


def merger(
    size: int,
    sample_rate: float,
    time: float,
    masses: tuple[float, float],
    spins: tuple[float, ...] = (0.0,) * 6,
    inclination: float = 0.0,
    phase: float = 0.0,
) -> np.ndarray:
    """One polarisation of an IMRPhenomXPHM merger at 1 Gpc that coalesces at ``time`` seconds.

    ``masses`` are solar masses in the detector's frame and ``spins`` the two spin vectors. A long
    inspiral fades in after the first sample.
    """
    import lal
    import lalsimulation

    heavy, light = (mass * lal.MSUN_SI for mass in masses)
    lowest = lalsimulation.SimInspiralChirpStartFrequencyBound(0.9 * time, heavy, light)
    lowest, step = max(lowest, 9.0), sample_rate / size
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(
        heavy, light, *spins, 1e9 * lal.PC_SI, inclination, phase, 0, 0, 0,
        step, lowest, sample_rate / 2, lowest, None, lalsimulation.IMRPhenomXPHM,
    )  # fmt: skip
    frequencies = fft.rfftfreq(size, 1 / sample_rate)
    spectrum = plus.data.data[: len(frequencies)] * ramp(5 * (frequencies / lowest - 1))
    return fft.irfft(spectrum * np.exp(-2j * np.pi * frequencies * time), size) * sample_rate


def noise_burst(
    rng: np.random.Generator,
    size: int,
    sample_rate: float,
    time: float,
    duration: float,
    band: tuple[float, float],
) -> np.ndarray:
    """Two polarisations of noise in a band, under a Gaussian that is ``duration`` wide at 1/e."""
    frequencies = fft.rfftfreq(size, 1 / sample_rate)
    inside = (frequencies >= band[0]) & (frequencies <= band[1])
    rows = fft.irfft(fft.rfft(rng.normal(size=(2, size))) * inside, size)
    return rows * np.exp(-np.square((np.arange(size) / sample_rate - time) * 2 / duration))


def in_detectors(
    wave: np.ndarray,
    sample_rate: float,
    detectors: Sequence[str],
    sky: tuple[float, float],
    gps: float,
    angle: float = 0.0,
) -> dict[str, np.ndarray]:
    """The strain in each detector of a wave's two rows, plus and cross, at the Earth's centre.

    ``sky`` is the right ascension and declination, and ``angle`` that of polarisation, in radians.
    """
    (delays,), (patterns,) = antennas_at(detectors, sky, gps)
    cos, sin = np.cos(2 * angle), np.sin(2 * angle)
    spectra = patterns @ np.array([[cos, -sin], [sin, cos]]) @ fft.rfft(wave)
    spectra *= np.exp(-2j * np.pi * np.outer(delays, fft.rfftfreq(wave.shape[1], 1 / sample_rate)))
    return dict(zip(detectors, fft.irfft(spectra, wave.shape[1]), strict=True))
