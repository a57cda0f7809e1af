"""Draws from the posterior of the glitches, and the review of a named signal."""

import json

import numpy as np
import pytest

from gwsift import GwsiftError
from gwsift.inference.block import BLOCK


@pytest.fixture(scope="module")
def result(scene):
    return scene.clean(scene.noise() + scene.blip(10) + scene.arch(60, 14, 36, 3.0, 20))


def errors_of(scene, result, count):
    return np.array(
        [scene.whitened((one - result.glitch_model).value) for one in result.draws(count)]
    )


def test_draws_scatter_about_the_model_by_the_stated_uncertainty(scene, result):
    errors = errors_of(scene, result, 60)
    for row in result.transients:
        near = errors[:, abs(scene.times - row["time"]) < 4]
        assert np.sqrt(np.mean(np.sum(near**2, axis=1))) == pytest.approx(
            row["uncertainty"], rel=0.15
        )
        assert np.linalg.norm(near.mean(axis=0)) < row["uncertainty"] / 4
    assert not np.array(result.draws(2))[:, : 5 * scene.rate].any()


def test_the_seed_fixes_the_draws(result):
    first, more, other = result.draws(2), result.draws(3), result.draws(2, seed=1)
    assert np.array_equal(first, more[:2])
    assert not np.array_equal(first[0], first[1]) and not np.array_equal(first, other)


def test_a_signal_under_a_glitch_widens_its_uncertainty(scene):
    strain, merger = scene.noise(1) + scene.blip(15.995, 60, 60), scene.merger(masses=(50, 45))
    free = scene.clean(strain + merger, signals=[16]).transients["uncertainty"]
    known = scene.clean(strain + merger, waveform=merger).transients["uncertainty"]
    assert np.nanmax(free) > np.nanmax(known) + 0.2


def test_a_glitch_across_a_cut_scatters_no_more_than_elsewhere(make_scene):
    scene = make_scene(512, 256)
    strain = scene.noise() + scene.arch(80, 14, 36, 3.0, BLOCK)
    results = (scene.clean(strain, t0=t0) for t0 in (0, BLOCK / 2))
    cut, whole = (errors_of(scene, one, 30).var(axis=0).sum() for one in results)
    assert cut == pytest.approx(whole, rel=0.4)


@pytest.mark.parametrize(("count", "seed"), [(-1, 0), (2.5, 0), (2, -1), (9999, 0)])
def test_bad_draws_are_refused(result, count, seed):
    with pytest.raises(GwsiftError, match=r"whole number|too many"):
        result.draws(count, seed)


def test_the_review_tells_a_glitch_on_the_signal_from_one_far_away(scene):
    wanted = scene.noise(2) + scene.merger(snr=20)
    (far,), (near,) = (
        scene.clean(wanted + scene.blip(time, 60, 70), signals=[16]).reviews for time in (19, 15.98)
    )
    assert not far["affected"] and far["hidden"] < 1e-3
    assert near["affected"] and near["hidden"] > 0.05
    assert near["snr_after"] == pytest.approx(far["snr_after"], abs=2)
    # One standard deviation of the amplitude is about one of SNR.
    moved = np.hypot(near["amplitude_shift"], near["phase_shift"])
    assert moved > 0.5 * abs(near["snr_after"] - near["snr_before"]) > 0


def test_the_review_flags_what_is_left_on_the_track(scene):
    strain = scene.noise(3) + scene.merger(snr=40) + scene.blip(15.9, 9, 50, 8)
    (review,) = scene.clean(strain, signals=[16]).reviews
    assert review["affected"] and review["p_value"] < 0.01
    assert review["residual_time"] == pytest.approx(15.9, abs=0.03)


def test_a_signal_that_does_not_show_is_reviewed_too(scene):
    (review,) = scene.clean(scene.noise(), signals=[16]).reviews
    assert (review["affected"], review["findings"]) == (False, ["no signal shows here"])
    assert json.loads(json.dumps(review, allow_nan=False))["hidden"] is None
