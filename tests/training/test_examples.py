import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from gwsift.training.examples import RATE, isolate


def burst(rate, seconds, snr, frequency=150, width=0.008, offset=0.0):
    times = np.arange(round(rate * seconds)) / rate - seconds / 2 - offset
    samples = np.exp(-((times / width) ** 2)) * np.cos(2 * np.pi * frequency * times)
    return snr * samples / np.linalg.norm(samples)


def match(found, truth):
    return correlate(found, truth).max() / np.linalg.norm(found) / np.linalg.norm(truth)


@given(
    rate=st.sampled_from([2048, 4096, 5000, 16384]),
    seconds=st.sampled_from([0.25, 2, 12]),
    offset=st.floats(-0.05, 0.05),
    unit=st.sampled_from([1e-21, 1.0, 300.0]),
)
def test_a_burst_comes_out_of_noise_at_any_rate_and_scale(rate, seconds, offset, unit):
    noisy = burst(rate, seconds, 30, offset=offset)
    noisy += np.random.default_rng(0).normal(size=len(noisy))
    found = isolate((unit * noisy).astype(np.float32), rate).smoothed()
    assert match(found, burst(RATE, 1, 1)) > 0.96
    assert np.linalg.norm(found) == pytest.approx(30, rel=0.15)


@pytest.mark.parametrize(("frequency", "width"), [(150, 0.008), (30, 0.3), (900, 0.05)])
def test_an_example_without_noise_is_unharmed(frequency, width):
    clean = burst(RATE, 2, 1e-21, frequency, width)
    assert match(isolate(clean, RATE).smoothed(), clean) > 0.999


def test_noise_and_lines_are_no_example():
    noise = np.random.default_rng(1).normal(size=12 * RATE)
    line = np.sin(2 * np.pi * 505.3 * np.arange(len(noise)) / RATE)
    assert isolate(noise, RATE) is None
    assert isolate(noise + line, RATE) is None
    assert isolate(np.zeros(RATE), RATE) is None
    found = isolate(noise + line + burst(RATE, 12, 30), RATE)
    assert match(found.smoothed(), burst(RATE, 1, 1)) > 0.96
    assert found.noisy.var() < 1.2  # The line would add a half.
