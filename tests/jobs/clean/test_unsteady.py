"""Louder noise is noise: it gets a row and stays, and so does a signal in it."""

import tracemalloc

import numpy as np
import pytest

from gwsift.inference import growth
from gwsift.strain.gaps import ramp

LEVELS = {
    "twofold": lambda t: 1 + np.exp(-(((t - 16) / 2) ** 2) / 2),
    "tenfold": lambda t: 1 + 9 * np.exp(-(((t - 16) / 2) ** 2) / 2),
    "lock loss": lambda t: 100 ** np.clip(t - 20, 0, 3) * (t < 23),
}


@pytest.mark.parametrize("signals", [[], [16]])
@pytest.mark.parametrize("level", LEVELS)
def test_nothing_is_taken_from_unsteady_noise(scene, level, signals):
    strain = scene.noise(1) * LEVELS[level](scene.times) + scene.merger(snr=30)
    result = scene.clean(strain, signals=signals)
    assert not result.glitch_model.value.any()
    assert "noisy" in result.transients["verdict"]


def test_a_swell_too_brief_for_the_running_level_stays(scene):
    swell = 1 + 3 * ramp(4 * (0.8 - abs(scene.times - 16)))
    result = scene.clean(scene.noise(2) * swell)
    assert not result.glitch_model.value.any()
    assert set(result.transients["verdict"]) <= {"noisy", "kept"}


def test_a_glitch_far_above_louder_noise_goes(scene):
    noise = scene.noise(3) * LEVELS["twofold"](scene.times)
    assert scene.error(scene.clean(noise + scene.blip(16, 150)), noise) < 16


@pytest.mark.parametrize("signals", [[], [16]])
@pytest.mark.parametrize("shape", [(400, 15, 40, 3.0), (100, 80, 80, 9.0)], ids=["arch", "line"])
def test_a_merger_survives_a_loud_track(scene, shape, signals):
    merger, track = scene.merger(snr=30), scene.arch(*shape)
    lost = []
    for seed in (4, 5):
        wanted = scene.noise(seed) + merger
        result = scene.clean(wanted + track, signals=signals)
        assert scene.error(result, wanted) < shape[0] / 6
        lost.append(abs(scene.share_lost(result, wanted, merger)))
    # The arch covers the inspiral, so what the fit gives back there scatters with the noise.
    assert np.mean(lost) < 0.08


def test_a_scene_past_the_bound_on_work_is_flagged_and_left(scene, monkeypatch):
    monkeypatch.setattr(growth, "MOST_ATOMS", 40)
    result = scene.clean(scene.noise() + sum(scene.blip(15 + k / 3, 40) for k in range(4)))
    assert not result.glitch_model.value.any()
    assert set(result.transients["verdict"]) == {"flagged"}


def test_a_storm_of_glitches_takes_little_memory(make_scene):
    scene, rng = make_scene(2048, 128), np.random.default_rng(0)
    storm = sum(scene.blip(time, 80, rng.uniform(40, 300)) for time in rng.uniform(60, 66, 40))
    strain = scene.noise() * LEVELS["tenfold"](scene.times) + storm
    tracemalloc.start()
    scene.clean(strain)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500e6
