"""Glitches go, down to the noise, and nothing else changes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from gwsift.jobs.check import p_value, tiles_over
from gwsift.strain.segment import Segment
from gwsift.strain.whiten import Whitener


@given(st.integers(0, 999), st.floats(3, 29), st.floats(20, 300), st.floats(120, 300))
def test_a_blip_goes_and_only_its_neighbourhood_changes(scene, seed, time, snr, frequency):
    noise = scene.noise(seed)
    strain = noise + scene.blip(time, snr, frequency)
    result = scene.clean(strain)
    (row,) = result.transients
    assert row["time"] == pytest.approx(time, abs=0.01)
    assert row["start"] < time < row["end"]
    assert row["f_low"] < frequency < row["f_high"]
    assert scene.error(result, noise) < 9
    far = abs(scene.times - time) > 4
    assert np.array_equal(result.cleaned.value[far], strain[far])
    total = result.cleaned.value + result.glitch_model.value
    np.testing.assert_allclose(total, strain, rtol=0, atol=1e-15 * abs(strain).max())


@pytest.mark.parametrize("rate", [1024, 2048, 4000, 16384, 20000])
def test_any_rate(make_scene, rate):
    scene = make_scene(rate, 16)
    noise = scene.noise()
    result = scene.clean(noise + scene.blip(8.3, 50))
    assert result.cleaned.sample_rate.value == rate
    assert scene.error(result, noise) < 7


@pytest.mark.parametrize(
    ("shape", "label"), [((30, 18, 32, 2.0), "Scattered_Light"), ((40, 500, 1200, 0.3), "Whistle")]
)
def test_long_glitches(scene, shape, label):
    noise = scene.noise()
    result = scene.clean(noise + scene.arch(*shape))
    assert [(row["label"], row["verdict"]) for row in result.transients] == [(label, "subtracted")]
    assert scene.error(result, noise) < shape[0] / 2.5


def test_a_very_loud_glitch_and_its_train_of_spikes(scene):
    noise = scene.noise()
    glitches = scene.blip(16, 5000, 60, 1) + scene.blip(16.4, 40) + scene.blip(17.3, 20, 200)
    assert scene.error(scene.clean(noise + glitches), noise) < 20


@pytest.mark.parametrize("band", [None, (30, 600)])
def test_no_power_is_added_outside_the_band(scene, band):
    result = scene.clean(scene.noise() + scene.blip(16, 200, 60, 1), band=band, glitches=[16])
    low, high = result.findings.stretches[0].band
    frequencies = np.fft.rfftfreq(scene.size, 1 / scene.rate)
    white = np.fft.rfft(result.glitch_model.value) / scene.spectrum.at(frequencies)
    power = abs(white) ** 2 * 4 / scene.size / scene.rate
    assert np.sqrt(power.sum()) > 150
    assert np.sqrt(power[(frequencies < low) | (frequencies > high)].sum()) < 0.5


def test_a_spectral_line_stays(scene):
    line = 3e-22 * np.sin(2 * np.pi * 60 * scene.times)
    result = scene.clean(scene.noise() + line + scene.blip(16, 80, 80))
    assert result.glitch_model.value.any()
    near = (abs(scene.times - 16) < 2) * signal.windows.tukey(scene.size)
    assert (result.cleaned.value * near) @ line / ((line * near) @ line) == pytest.approx(
        1, abs=0.02
    )


def test_noise_comes_back_as_it_went_in(make_scene):
    scene = make_scene(seconds=300)
    noise = scene.noise()
    result = scene.clean(noise)
    assert np.array_equal(result.cleaned.value, noise)
    assert len(result.transients) == 0


def test_a_named_glitch_goes_whatever_it_looks_like(scene):
    noise = scene.noise()
    result = scene.clean(noise + scene.merger(masses=(90, 80), snr=25), glitches=[16.0])
    assert list(result.transients["reason"]) == ["named as a glitch"]
    assert scene.error(result, noise) < 8


def test_a_named_glitch_that_is_not_there_is_reported(scene):
    result = scene.clean(scene.noise(), glitches=[0.1, 16.0])
    assert not result.glitch_model.value.any()
    assert list(result.transients["verdict"]) == ["flagged"] * 2
    assert "too near an end" in result.transients["reason"][0]
    assert "nothing stands out" in result.transients["reason"][1]


def test_a_named_signal_that_cannot_be_searched_is_reported(scene):
    (row,) = scene.clean(scene.noise(), signals=[31.9]).transients
    assert row["reason"] == "named as a signal, but it is too near an end or a gap"


def test_a_subtraction_that_falls_short_is_marked(make_scene):
    scene = make_scene(512, 64)
    endless = scene.arch(150, 20, 120, 14.0)  # Longer than any outline.
    rows = scene.clean(scene.noise() + endless, glitches=[12]).findings.transients
    assert {row.verdict for row in rows} & {"partial", "flagged"}


def test_p_values_are_uniform_in_noise(scene):
    whitener = Whitener(scene.spectrum, scene.rate, (12.0, 1700.0))
    blocks = (Segment(whitener.whiten(scene.noise(seed)), 0, whitener) for seed in range(16))
    tiles = (tiles_over(data, (t - 0.45, t + 0.45)) for data in blocks for t in range(2, 30))
    p_values = [p_value(one.loudest(), 0.9, whitener.band) for one in tiles]
    for level in (0.05, 0.5):
        spread = np.sqrt(level * (1 - level) / len(p_values))
        assert np.mean(np.less(p_values, level)) == pytest.approx(level, abs=4 * spread)
