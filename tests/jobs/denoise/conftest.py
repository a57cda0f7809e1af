import numpy as np
import pytest

import gwsift
from gwsift.sparse import mismatch
from gwsift.strain import simulate

T0 = 1_260_000_000


class Scene:
    """Design noise, and signals to put into it."""

    t0 = T0

    def __init__(self, rate=4096, seconds=8, seed=0):
        self.rate, self.size = rate, round(rate * seconds)
        self.asd = simulate.design_spectrum(rate)
        self.noise = simulate.noise(np.random.default_rng(seed), self.size, rate, self.asd)

    def scaled(self, strain, snr):
        return simulate.at_snr(strain, snr, self.rate, self.asd)

    def merger(self, time, snr=20, masses=(36, 29)):
        return self.scaled(simulate.merger(self.size, self.rate, time, masses, phase=1), snr)

    def supernova(self, time, snr=20):
        frequencies = np.fft.rfftfreq(self.size, 1 / self.rate)
        spectrum = gwsift.Model.load("supernova").shapes.spectra(frequencies, np.array([150]))[0]
        return self.scaled(np.fft.irfft(spectrum * np.exp(-2j * np.pi * frequencies * time)), snr)

    def blip(self, time, snr=30):
        return self.scaled(simulate.blip(self.size, self.rate, time, 60, 1.5), snr)

    def denoise(self, signal, model, **options):
        options.setdefault("asd", self.asd)
        return gwsift.denoise(self.noise + signal, model, sample_rate=self.rate, t0=T0, **options)

    def mismatch(self, result, truth):
        strains = result.waveform.value, truth
        return mismatch(*(simulate.exactly_whitened(x, self.rate, self.asd) for x in strains))


@pytest.fixture(scope="session")
def make_scene():
    return Scene


@pytest.fixture
def scene():
    return Scene()
