"""Signals stay: alone, beside a glitch and under one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gwsift
from gwsift.strain.segment import from_coefficients


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    log_mass=st.floats(np.log(2.6), np.log(300)),
    ratio=st.floats(0.25, 1),
    snr=st.floats(8, 150),
    inclination=st.floats(0, np.pi / 2),
)
def test_a_merger_stays_without_a_hint(scene, seed, log_mass, ratio, snr, inclination):
    masses = np.exp(log_mass) / (1 + ratio) * np.array([1, ratio])
    strain = scene.noise(seed) + scene.merger(25, snr, masses, inclination=inclination)
    assert np.array_equal(scene.clean(strain).cleaned.value, strain)


@pytest.mark.parametrize("masses", [(1.4, 1.3), (12, 4), (35, 30), (160, 45)])
@pytest.mark.parametrize("snr", [12, 100])
def test_a_named_merger_stays(scene, masses, snr):
    strain = scene.noise(1) + scene.merger(25, snr, masses, inclination=1.2)
    assert np.array_equal(scene.clean(strain, signals=[25]).cleaned.value, strain)


@pytest.mark.parametrize("masses", [(1.4, 1.3), (8, 6), (35, 30)])
def test_a_signal_of_snr_600_stays(scene, masses):
    strain = scene.noise(2) + scene.merger(28, 600, masses)
    result = scene.clean(strain)
    assert np.array_equal(result.cleaned.value, strain)
    assert len(result.transients) < 5


def test_an_inspiral_stays_when_the_data_end_before_it_merges(scene, make_scene):
    inspiral = make_scene(seconds=64).merger(40, 400, (1.4, 1.3))[: scene.size]
    strain = scene.noise() + inspiral
    result = scene.clean(strain)
    assert "Inspiral" in result.transients["label"]
    assert np.array_equal(result.cleaned.value, strain)


def test_a_supernova_stays(scene):
    shapes = gwsift.Model.load("supernova").shapes
    frequencies = np.fft.rfftfreq(scene.size, 1 / scene.rate)
    for row in (10, 60, 100):
        spectrum = shapes.spectra(frequencies, np.array([row]))[0]
        burst = from_coefficients(spectrum * np.exp(-32j * np.pi * frequencies), scene.size)
        result = scene.clean(scene.noise(row) + scene.scaled(burst, 25))
        assert [(row["label"], row["verdict"]) for row in result.transients] == [
            ("Supernova", "kept")
        ]


@pytest.mark.parametrize("offset", [-0.06, 0.0, 0.04])
@pytest.mark.parametrize("named", [{"signals": [16]}, {"signals": [16], "glitches": [16]}])
def test_a_glitch_on_a_named_merger_goes(scene, offset, named):
    merger = scene.merger()
    wanted = scene.noise(3) + merger
    result = scene.clean(wanted + scene.blip(16 + offset, 40), **named)
    assert scene.error(result, wanted) < 7
    assert abs(scene.share_lost(result, wanted, merger)) < 0.12
    assert sorted(result.transients["verdict"]) == ["kept", "subtracted"]


@pytest.mark.parametrize("offset", [-3.0, -0.5, -0.06, 0.0, 0.04, 0.075, 0.15, 0.3])
@pytest.mark.parametrize("snr", [14, 60])
def test_an_unnamed_merger_is_never_taken_with_a_glitch(scene, offset, snr):
    merger = scene.merger(snr=18)
    wanted = scene.noise(4) + merger
    result = scene.clean(wanted + scene.blip(16 + offset, snr, 200))
    if result.glitch_model.value.any():
        assert scene.error(result, wanted) < 7
        assert abs(scene.share_lost(result, wanted, merger)) < 0.12
    else:
        assert abs(offset) < 0.25
        assert "flagged" in result.transients["verdict"]


def test_a_glitch_that_may_hold_all_of_a_named_merger_goes_only_if_named_too(scene):
    strain = scene.noise() + scene.blip(16, 60)
    assert sorted(scene.clean(strain, signals=[16]).transients["verdict"]) == ["flagged", "kept"]
    assert scene.error(scene.clean(strain, signals=[16], glitches=[16]), scene.noise()) < 7


def test_a_named_signal_is_listed_even_if_it_does_not_show(scene):
    assert list(scene.clean(scene.noise(), signals=[16]).transients["verdict"]) == ["kept"]


def test_a_blip_on_an_inspiral_goes(scene):
    merger = scene.merger(25, 40, (1.4, 1.3))
    wanted = scene.noise() + merger
    for named in ({}, {"signals": [25]}):
        result = scene.clean(wanted + scene.blip(23.5, 80), **named)
        assert scene.error(result, wanted) < 8
        assert abs(scene.share_lost(result, wanted, merger)) < 0.01


def test_the_users_waveform_tells_a_heavy_merger_from_the_tomte_on_it(scene):
    merger = scene.merger(masses=(70, 60))
    wanted = scene.noise() + merger
    result = scene.clean(wanted + scene.blip(15.99, 50, 35, 3), waveform=merger)
    assert scene.error(result, wanted) < 7
    assert abs(scene.share_lost(result, wanted, merger)) < 0.12


@pytest.mark.parametrize(("delay", "kept"), [(0.007, True), (0.2, False)])
def test_a_burst_in_two_detectors_stays_if_it_can_be_one_wave(scene, delay, kept):
    strain = {
        "H1": scene.noise(1) + scene.blip(16, 30),
        "L1": scene.noise(2) - scene.blip(16 + delay, 20),
    }
    for result in scene.clean(strain).values():
        assert list(result.transients["verdict"]) == ["kept" if kept else "subtracted"]


def test_a_merger_in_one_detector_is_expected_in_the_other(scene):
    faint = scene.merger(16.005, 6)
    wanted = scene.noise(2) + faint
    strain = {"H1": scene.noise(1) + scene.merger(16, 20), "L1": wanted + scene.blip(15.95, 60)}
    results = scene.clean(strain)
    assert not results["H1"].glitch_model.value.any()
    assert scene.error(results["L1"], wanted) < 7
    assert abs(scene.share_lost(results["L1"], wanted, faint)) < 0.2
