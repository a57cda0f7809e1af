"""What the user says is obeyed, or answered."""

import numpy as np
import pytest

import gwsift


@pytest.fixture(scope="module")
def network(scene):
    """A merger in both detectors, and a blip on it in Livingston."""
    wanted = {
        "H1": scene.noise(1) + scene.merger(16.005, 20),
        "L1": scene.noise(2) + scene.merger(),
    }
    return wanted, wanted | {"L1": wanted["L1"] + scene.blip(15.95, 50)}


@pytest.mark.parametrize("glitches", [{"L1": [15.95]}, {"l1:STRAIN": 15.95}, [15.95]])
def test_a_named_glitch_takes_no_signal_from_either_detector(scene, network, glitches):
    wanted, strain = network
    results = scene.clean(strain, glitches=glitches)
    assert not results["H1"].glitch_model.value.any()
    assert scene.error(results["L1"], wanted["L1"]) < 7


def test_a_bare_time_on_a_signal_is_answered_and_not_obeyed(scene, network):
    for result in scene.clean(network[0], glitches=[16]).values():
        assert not result.glitch_model.value.any()
        assert any("named as a glitch, but" in reason for reason in result.transients["reason"])


def test_a_band_confines_a_subtraction(scene):
    high = scene.blip(16, 40, 900, 30)
    result = scene.clean(
        scene.noise() + scene.blip(16, 40, 60, 10) + high, glitches=(16, (20, 200))
    )
    assert scene.error(result, scene.noise() + high) < 7


def test_a_glitch_named_beside_a_named_signal_gets_a_row(scene):
    rows = scene.clean(scene.noise() + scene.merger(), signals=[16], glitches=[15.9]).transients
    assert sorted(reason[:17] for reason in rows["reason"]) == [
        "named as a glitch",
        "named as a signal",
    ]


@pytest.mark.parametrize("seed", range(4))
def test_the_true_waveform_lets_a_tomte_go(scene, seed):
    merger = scene.merger(masses=(45, 40))
    wanted = scene.noise(seed) + merger
    result = scene.clean(wanted + scene.blip(15.96 + seed / 60, 25, 40, 3), waveform=merger)
    assert scene.error(result, wanted) < 6


def test_a_waveform_for_one_detector_leaves_the_others_signal_alone(scene, network):
    results = scene.clean(network[0], waveform={"L1": scene.merger()})
    assert not any(result.glitch_model.value.any() for result in results.values())


def test_a_waveform_concerns_only_its_own_block(make_scene):
    scene = make_scene(512, 400)
    merger = scene.merger(300, 15, (50, 45)) * (abs(scene.times - 299) < 3)
    rows = scene.clean(scene.noise() + merger + scene.blip(40, 30, 45), waveform=merger).transients
    assert list(rows["verdict"]) == ["subtracted", "kept"]


def test_two_seconds_are_enough_with_a_spectrum(scene):
    part = slice(15 * scene.rate, 17 * scene.rate)
    result = scene.clean((scene.noise() + scene.blip())[part], asd=scene.spectrum)
    left = scene.blip()
    left[part] -= result.glitch_model.value
    assert np.linalg.norm(scene.whitened(left)) < 7


@pytest.mark.parametrize("time", [0.5, 19.5, 22.5, 31.5])
def test_a_glitch_half_a_second_from_an_end_or_a_gap_goes(scene, time):
    blip, gap = scene.blip(time), abs(scene.times - 21) < 1
    result = scene.clean(np.where(gap, np.nan, scene.noise() + blip))
    assert np.linalg.norm(scene.whitened(result.glitch_model.value - blip)) < 8


def test_any_name_of_a_detector_will_do(scene):
    results = scene.clean({"H1:STRAIN": scene.noise() + scene.blip()}, asd={"h1": scene.spectrum})
    assert results["H1"] is results["H1:STRAIN"]
    assert list(results["H1"].transients["detector"]) == ["H1"]
    with pytest.raises(gwsift.GwsiftError, match="names one detector twice"):
        scene.clean({"H1": scene.noise(), "h1": scene.noise()})
