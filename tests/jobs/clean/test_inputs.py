"""Strain as users have it: any container or precision, with gaps, long, or wrong."""

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from threadpoolctl import threadpool_info, threadpool_limits

import gwsift
from gwsift import GwsiftError
from gwsift.inference.block import BLOCK


@pytest.fixture(scope="module")
def strain(scene):
    return scene.noise() + scene.blip()


def test_gwpy_pycbc_and_arrays_agree(scene, strain):
    series = TimeSeries(strain, sample_rate=scene.rate, t0=1126259446 + 2 / 4096, name="L1:X")
    result = gwsift.clean(series)
    assert (result.cleaned.t0, result.cleaned.dt, result.cleaned.name) == (
        series.t0,
        series.dt,
        "L1:X",
    )
    assert result.transients["detector"][0] == "L1"
    assert result.transients["time"][0] == pytest.approx(series.t0.value + 16, abs=0.003)
    assert result.asd.value_at(100).value / scene.spectrum.at(100) == pytest.approx(1, abs=0.1)
    for other in (gwsift.clean(series.to_pycbc()), scene.clean(strain)):
        assert np.array_equal(other.cleaned.value, result.cleaned.value)


def test_the_callers_threads_change_nothing_and_are_left_as_they_were(scene, strain):
    with threadpool_limits(2):
        before, cleaned = threadpool_info(), scene.clean(strain).cleaned.value
        assert threadpool_info() == before
    with threadpool_limits(1):
        assert np.array_equal(scene.clean(strain).cleaned.value, cleaned)


def test_single_precision_gives_the_same(scene, strain):
    assert scene.error(scene.clean(strain.astype("f4")), scene.clean(strain).cleaned.value) < 0.05


@pytest.mark.parametrize(("filler", "seconds"), [(np.nan, 3), (np.nan, 1 / 4096), (0.0, 0.5)])
def test_gaps_come_back_unchanged_and_their_edges_are_no_glitches(scene, filler, seconds):
    noise = scene.noise() + 1e-20 * np.sin(2 * np.pi * 501.3 * scene.times)
    gap = (scene.times >= 18) & (scene.times < 18 + seconds)
    result = scene.clean(np.where(gap, filler, noise + scene.blip()))
    assert [round(time, 2) for time in result.transients["time"]] == [16]
    np.testing.assert_array_equal(result.cleaned.value[gap], filler)
    assert np.linalg.norm(scene.whitened(np.where(gap, 0, result.cleaned.value - noise))) < 6


def test_a_users_spectrum_in_any_state(scene, strain):
    frequencies, asd = scene.spectrum.frequencies, scene.spectrum.asd
    ragged = TimeSeries(strain, sample_rate=scene.rate).asd(4, 2, method="median")
    for given in (ragged, (frequencies, asd**2), (frequencies, asd * (frequencies > 20))):
        assert scene.error(scene.clean(strain, asd=given), scene.noise()) < 6


def test_a_users_spectrum_that_lacks_the_datas_lines(scene):
    noise = scene.noise() + 2e-21 * np.sin(2 * np.pi * 501.3 * scene.times)
    result = scene.clean(noise + scene.blip(), asd=scene.spectrum)
    assert len(result.transients) == 1
    assert scene.error(result, noise) < 6


@pytest.mark.parametrize("factor", [0.01, 100, 1e11])
def test_a_spectrum_of_other_data_is_refused(scene, strain, factor):
    with pytest.raises(GwsiftError, match="times the given asd"):
        scene.clean(strain, asd=(scene.spectrum.frequencies, scene.spectrum.asd * factor))


def test_whitened_data(scene):
    wanted = scene.whitened(scene.noise() + scene.merger(10, 40))
    result = scene.clean(wanted + scene.whitened(scene.blip(20)), whitened=True)
    assert list(result.transients["verdict"]) == ["kept", "subtracted"]
    assert np.linalg.norm(result.cleaned.value - wanted) < 6


@pytest.mark.parametrize("offset", [-0.2, 0.0, 0.01, 0.3])
def test_where_blocks_are_cut_does_not_matter(make_scene, offset):
    scene = make_scene(1024, 256)
    merger = scene.merger(BLOCK + 3 + offset, 60, (4, 3))
    wanted = scene.noise() + merger
    strain = wanted + scene.blip(BLOCK + offset, 60)
    cut, whole = (scene.clean(strain, t0=t0) for t0 in (0, BLOCK / 2))
    for result in (cut, whole):
        *kept, last = sorted(result.transients["verdict"])  # An inspiral may have several rows.
        assert (set(kept), last) == ({"kept"}, "subtracted")
    assert scene.error(cut, wanted) < 7
    assert scene.error(cut, whole.cleaned.value) < 3


def test_the_noise_estimate_follows_drift(make_scene):
    scene = make_scene(1024, 512)
    level = np.exp(scene.times / 512)
    noise = scene.noise() * level
    result = scene.clean(noise + (scene.blip(40, 20) + scene.blip(470, 20)) * level)
    assert list(np.round(result.transients["time"])) == [40, 470]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda x: x[:4096], {}, "1 s of strain is too short"),
        (np.zeros_like, {}, "all zeros"),
        (lambda x: x * np.nan, {}, "all zeros, NaN"),
        (lambda x: x.reshape(2, -1), {}, "one row of real numbers"),
        (np.copy, {"signals": [40]}, "signal time 40.0 is outside the data"),
        (np.copy, {"glitches": np.nan}, "glitch time nan is outside the data"),
        (np.copy, {"signals": ["soon"]}, "must be GPS times"),
        (np.copy, {"band": (100, 50)}, "two rising positive frequencies"),
        (np.copy, {"band": (3000, 8000)}, "less than an octave"),
        (np.copy, {"waveform": np.ones(5)}, "waveform has 5 samples"),
        (np.copy, {"sample_rate": None}, "needs sample_rate"),
        (np.copy, {"sample_rate": 100}, "sample rate 100 Hz is outside"),
        (np.copy, {"sample_rate": 4096.5}, "whole number of Hz"),
        (np.copy, {"model": "no-such.h5"}, "neither a file nor"),
        (lambda x: {"H1": x, "L1": x}, {"asd": ([1, 2], [1, 1])}, "a dict by detector"),
        (lambda x: {"H1": x}, {"asd": {"V1": ([1, 2], [1, 1])}}, "names V1"),
        (lambda x: {}, {}, "no strain"),
    ],
)
def test_bad_input_names_its_cause(strain, change, options, message):
    with pytest.raises(GwsiftError, match=message):
        gwsift.clean(change(strain), **{"sample_rate": 4096, **options})
