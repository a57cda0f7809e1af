import numpy as np
import pytest

from gwsift import GwsiftError, Model
from gwsift.priors.blobs import LENGTH, PITCH, SHEAR, WIDTH
from gwsift.strain import simulate
from gwsift.training.envelopes import learn_envelopes


@pytest.mark.parametrize("slope", [-400, 700])
def test_an_envelope_follows_the_line_of_a_noisy_chirp(slope):
    slow = simulate.noise_burst(np.random.default_rng(0), 4096, 4096, 0.5, 0.5, (0, 60))
    lag = np.arange(4096) / 4096 - 0.5
    wave = (slow[0] + 1j * slow[1]) * np.exp(2j * np.pi * (600 * lag + slope / 2 * lag**2))
    blob = learn_envelopes([wave.real], 4096)[0, 0]
    assert blob[PITCH] == pytest.approx(600, abs=40)
    assert blob[SHEAR] * np.exp(blob[WIDTH] - blob[LENGTH]) == pytest.approx(slope, rel=0.3)


def test_envelopes_of_the_wrong_shape_are_refused():
    shapes = Model.load("supernova").shapes
    with pytest.raises(GwsiftError, match="six numbers"):
        Model("signal", "strain", shapes=shapes, extras={"envelopes": np.ones((2, 5))})
