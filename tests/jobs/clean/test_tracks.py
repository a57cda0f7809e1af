"""Scattered light goes by its tracks, which leave the noise where it was."""

import numpy as np
import pytest

from gwsift.inference.block import BLOCK


@pytest.mark.parametrize("seed", range(3))
def test_a_loud_arch_takes_little_noise_with_it(scene, seed):
    noise = scene.noise(seed)
    assert scene.error(scene.clean(noise + scene.arch(100, 14, 36, 3.0)), noise) < 8


def test_a_train_of_arches_before_a_named_merger_goes(scene):
    merger = scene.merger(22, 15, (45, 40))
    wanted = scene.noise(3) + merger
    train = sum(scene.arch(snr, 14, 34, 3.0, 22 - 3.1 * k) for k, snr in enumerate((60, 200, 90)))
    result = scene.clean(wanted + train, signals=[22])
    assert scene.error(result, wanted) < 15
    assert abs(scene.share_lost(result, wanted, merger)) < 0.12


@pytest.mark.parametrize("offset", [-1.0, 0.0, 0.7])
@pytest.mark.parametrize("shape", [(80, 14, 36, 3.0), (100, 70, 70, 12.0)], ids=["arch", "line"])
def test_a_long_glitch_across_a_cut_goes_as_it_does_elsewhere(make_scene, shape, offset):
    scene = make_scene(512, 256)
    strain = scene.noise() + scene.arch(*shape, BLOCK + offset)
    cut, whole = (scene.error(scene.clean(strain, t0=t0), scene.noise()) for t0 in (0, BLOCK / 2))
    assert cut < 1.3 * whole + 1 < 20


def test_half_an_arch_is_no_inspiral(scene):
    half = scene.arch(60, 14, 36, 4.0) * np.clip((16.2 - scene.times) / 0.4, 0, 1)
    assert scene.error(scene.clean(scene.noise() + half), scene.noise()) < 9
