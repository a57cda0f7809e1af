import numpy as np
import pytest

import gwsift
from gwsift.strain import simulate
from gwsift.strain.gaps import ramp


class Scene:
    """Simulated strain from GPS time zero, in design noise."""

    def __init__(self, rate=4096, seconds=32):
        self.rate, self.size = rate, rate * seconds
        self.spectrum = simulate.design_spectrum(rate)
        self.times = np.arange(self.size) / rate

    def noise(self, seed=0):
        return simulate.noise(np.random.default_rng(seed), self.size, self.rate, self.spectrum)

    def scaled(self, samples, snr):
        return simulate.at_snr(samples, snr, self.rate, self.spectrum)

    def blip(self, time=16.0, snr=30, frequency=120, sharpness=1.5):
        return self.scaled(simulate.blip(self.size, self.rate, time, frequency, sharpness), snr)

    def merger(self, time=16.0, snr=15, masses=(30, 25), **options):
        return self.scaled(simulate.merger(self.size, self.rate, time, masses, **options), snr)

    def arch(self, snr, low, high, seconds, time=16.0):
        """A tone that rises and falls again, as scattered light and whistles do."""
        position = np.clip((self.times - time) / seconds * 2, -1, 1)
        phase = 2 * np.pi * np.cumsum(high - (high - low) * position**2) / self.rate
        return self.scaled(np.sin(phase) * ramp(3 * (1 - abs(position))), snr)

    def whitened(self, samples):
        return simulate.exactly_whitened(samples, self.rate, self.spectrum)

    def error(self, result, wanted):
        return np.linalg.norm(self.whitened(result.cleaned.value - wanted))

    def share_lost(self, result, wanted, signal):
        signal = self.whitened(signal)
        return self.whitened(wanted - result.cleaned.value) @ signal / (signal @ signal)

    def clean(self, samples, **options):
        return gwsift.clean(samples, sample_rate=self.rate, **options)


@pytest.fixture(scope="session")
def make_scene():
    return Scene


@pytest.fixture(scope="session")
def scene():
    return Scene()
