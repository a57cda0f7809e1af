"""Signals in noise for the benchmarks of `denoise` and `match`, 8 s each."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import fft

import gwsift
from gwsift.models.alignment import analytic
from gwsift.strain import simulate
from gwsift.strain.gaps import ramp
from gwsift.strain.spectrum import Spectrum

DURATION, RATE, T0 = 8, 4096, 1_260_000_000
# Seconds in one solar mass.
SOLAR_MASS = 4.925491e-6


class Detector(NamedTuple):
    """Gaussian noise of a known spectrum."""

    spectrum: Spectrum
    rate: int = RATE

    @property
    def size(self) -> int:
        return DURATION * self.rate

    def whiten(self, strain: np.ndarray) -> np.ndarray:
        """Exactly, from 15 Hz to where real strain rolls off or else to the Nyquist frequency."""
        frequencies = fft.rfftfreq(len(strain), 1 / self.rate)
        inside = (frequencies >= 15) & (frequencies <= (1600 if self.rate == 4096 else np.inf))
        level = self.spectrum.at(frequencies) * np.sqrt(self.rate / 2)
        return fft.irfft(fft.rfft(strain) * inside / level, len(strain))

    def scaled(self, strain: np.ndarray, snr: float) -> np.ndarray:
        return strain * snr / np.linalg.norm(self.whiten(strain))

    def noise(self, rng: np.random.Generator, seconds: float = DURATION) -> np.ndarray:
        return simulate.noise(rng, round(seconds * self.rate), self.rate, self.spectrum)

    def denoise(self, strain: np.ndarray, model: object, **options: object) -> gwsift.Recovery:
        return gwsift.denoise(strain, model, self.spectrum, sample_rate=self.rate, **options)

    def mismatch(self, estimate: np.ndarray, truth: np.ndarray) -> float:
        """Of two strains once whitened, with no shift in time or phase; one if nothing came."""
        return gwsift.sparse.mismatch(*map(self.whiten, (estimate, truth))) if estimate.any() else 1

    def placed(self, samples: np.ndarray, index: int, time: float) -> np.ndarray:
        """A scene's worth of strain in which ``samples[index]`` falls at ``time``."""
        start = len(samples) + round(time * self.rate) - index
        scene = np.zeros(self.size + 2 * len(samples))
        scene[start : start + len(samples)] = samples
        return scene[len(samples) : -len(samples)]


class Network(NamedTuple):
    """Detectors by name, all at one rate."""

    detectors: dict[str, Detector]

    def whiten(self, strains: dict[str, np.ndarray]) -> np.ndarray:
        return np.concatenate([one.whiten(strains[name]) for name, one in self.detectors.items()])

    def seen(self, rng: np.random.Generator, wave: np.ndarray, snr: float) -> tuple[dict, tuple]:
        """A wave's two polarisations from a random direction at an SNR; and that direction."""
        sky, rate = (rng.uniform(0, 2 * np.pi), np.arcsin(rng.uniform(-1, 1))), RATE
        strains = simulate.in_detectors(
            wave, rate, [*self.detectors], sky, T0 + 4, rng.uniform(0, 4)
        )
        norm = np.linalg.norm(self.whiten(strains))
        return {name: one * snr / norm for name, one in strains.items()}, sky

    def in_noise(self, rng: np.random.Generator, strains: dict) -> dict[str, np.ndarray]:
        return {name: strains[name] + one.noise(rng) for name, one in self.detectors.items()}

    def denoise(self, strains: dict, model: object, **options: object) -> gwsift.Recovery:
        spectra = {name: one.spectrum for name, one in self.detectors.items()}
        return gwsift.denoise(strains, model, spectra, sample_rate=RATE, t0=T0, **options)

    def score(self, result: gwsift.Recovery, truth: dict) -> list[float]:
        """The mismatch, and the coverage of the whitened band and of that of the strain."""
        if not result.detected:
            return [1, np.nan, np.nan]
        white, strain = self.whiten(truth), np.concatenate(list(truth.values()))
        loud, covered = abs(white) > 0.1 * abs(white).max(), []
        for band, samples in ("whitened_interval", white), ("interval", strain):
            low, high = np.hstack([np.array(getattr(part, band)) for part in result.values()])
            covered.append(np.mean(((low <= samples) & (samples <= high))[loud]))
        found = self.whiten({name: part.waveform.value for name, part in result.items()})
        return [gwsift.sparse.mismatch(found, self.whiten(truth)), *covered]


class Sources:
    """Waveforms that the shipped models have never seen."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.o3 = Detector(Spectrum(*np.loadtxt(data / "strain/H1_O3b_asd.txt").T))
        self.design = Detector(simulate.design_spectrum(16384), 16384)
        ligo = Detector(simulate.design_spectrum(RATE))
        virgo = Detector(Spectrum(ligo.spectrum.frequencies, 2 * ligo.spectrum.asd))
        self.three = Network({"H1": ligo, "L1": ligo, "V1": virgo})
        self.catalog = gwsift.read_catalog(
            data / "catalogs/dimmelmeier2008.tar.xz",
            data / "catalogs/dimmelmeier2008_parameters.csv",
            time_unit="ms",
        )
        origin = gwsift.Model.load("supernova").origin
        self.held_out = [n for n in self.catalog.names if n.endswith(tuple(origin["held_out"]))]

    def supernova(self, name: str, detector: Detector, time: float = 4.0) -> np.ndarray:
        """An eighth of a second around a catalog waveform's deepest minimum."""
        samples = self.catalog.waveforms[name].sampled(detector.rate)
        seconds = np.arange(len(samples)) / detector.rate
        left = np.minimum(seconds[-1] - seconds, 1 / 16 - abs(seconds - seconds[samples.argmin()]))
        return detector.placed(samples * ramp(left / 0.006), samples.argmin(), time)

    def turbulent(self) -> Iterator[tuple[np.ndarray, gwsift.Model]]:
        """Each neutrino-driven simulation, with the supernova model less its own envelope."""
        model = gwsift.Model.load("supernova")
        with np.load(self.data / "catalogs/neutrino_driven.npz") as runs:
            for name, rows in runs.items():
                others = model.envelopes[model.extras["simulations"] != name]
                wave = [self.o3.placed(row, len(row) // 2, 4.0) for row in rows]
                yield np.array(wave), replace(model, extras={"envelopes": others})

    def noise_burst(self, rng: np.random.Generator) -> np.ndarray:
        low, length = rng.uniform(50, 300), rng.uniform(0.02, 0.1)
        band = low, low + rng.uniform(50, 200)
        return simulate.noise_burst(rng, self.o3.size, RATE, 4.0, length, band)

    def both_polarisations(self, rng: np.random.Generator) -> np.ndarray:
        """A `merger` of 30 to 150 solar masses, and the same a quarter turn on for the second."""
        wave = analytic(self.merger(rng, (30, 150)))
        return np.array([wave.real, rng.uniform(-1, 1) * wave.imag])

    def numerical_mergers(self, rng: np.random.Generator, time: float = 4.0) -> list[np.ndarray]:
        """Each Georgia Tech simulation at a random phase and 70 to 200 solar masses."""
        mergers = []
        with np.load(self.data / "catalogs/gatech_h22.npz") as runs:
            for times, plus, cross in (run.T for run in runs.values()):
                fade = ramp((times - times[0] - 150) / 200) * ramp((times[-1] - times) / 20)
                mode = (plus + 1j * cross) * fade * np.exp(2j * np.pi * rng.random())
                seconds = times * SOLAR_MASS * np.exp(rng.uniform(np.log(70), np.log(200)))
                samples = gwsift.Waveform(seconds, mode).sampled(self.o3.rate)
                mergers.append(self.o3.placed(samples.real, abs(samples).argmax(), time))
        return mergers

    def merger(
        self, rng: np.random.Generator, masses: tuple[float, float], time: float = 6.0
    ) -> np.ndarray:
        """A precessing merger with higher harmonics, seen from any side."""
        spins = tuple(rng.uniform(-0.45, 0.45, 6))
        angles = np.arccos(rng.uniform(-1, 1)), rng.uniform(0, 2 * np.pi)
        return simulate.merger(self.o3.size, self.o3.rate, time, _pair(rng, masses), spins, *angles)

    def eccentric_merger(self, rng: np.random.Generator, eccentricity: float) -> np.ndarray:
        """A circular merger of 40 to 80 solar masses, modulated to first order in eccentricity.

        The eccentricity is given at 20 Hz and falls as f^(−19/18). This is no waveform model.
        """
        wave = analytic(simulate.merger(self.o3.size, self.o3.rate, 6.0, _pair(rng, (40, 80))))
        phase = np.unwrap(np.angle(wave))
        frequency = np.maximum(np.gradient(phase) * self.o3.rate / (2 * np.pi), 10)
        wobble = eccentricity * (frequency / 20) ** (-19 / 18)
        anomaly = 0.7 * phase / 2 + rng.uniform(0, 2 * np.pi)  # The periastron advances.
        return (
            wave * (1 + 1.5 * wobble * np.cos(anomaly)) * np.exp(4j * wobble * np.sin(anomaly))
        ).real


def _pair(rng: np.random.Generator, masses: tuple[float, float]) -> tuple[float, float]:
    total, ratio = np.exp(rng.uniform(*np.log(masses))), rng.uniform(1, 4)
    return total * ratio / (1 + ratio), total / (1 + ratio)
