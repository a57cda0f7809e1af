import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gwsift
from gwsift import GwsiftError
from gwsift.jobs import denoise
from gwsift.models.contents import Scale
from gwsift.strain import simulate
from gwsift.strain.triggers import Triggers


def verdicts(result):
    return [str(one.verdict) for one in result.candidates]


@pytest.mark.parametrize("rate", [1024, 5000, 16384])
@pytest.mark.parametrize(("model", "limit"), [("bbh", 0.015), ("supernova", 0.04)])
def test_a_signal_comes_back_at_any_rate_and_nothing_else_does(make_scene, rate, model, limit):
    scene = make_scene(rate)
    truth = scene.merger(5.0) if model == "bbh" else scene.supernova(5.0)
    result = scene.denoise(truth, model)
    assert scene.mismatch(result, truth) < limit
    assert result.time == pytest.approx(scene.t0 + 5, abs=0.005)
    assert result.snr == pytest.approx(20, abs=3)
    assert result.sigma > 12
    waveform = result.waveform
    assert (waveform.t0.value, waveform.sample_rate.value, len(waveform)) == (
        scene.t0,
        rate,
        8 * rate,
    )
    assert not waveform.value[-rate:].any()
    assert np.linalg.norm(result.whitened.value) == pytest.approx(result.snr, rel=1e-3)


def test_a_light_merger_is_followed_through_its_inspiral(make_scene):
    scene = make_scene(2048, 16)
    truth = scene.merger(12.0, 25, (9, 7))
    assert scene.mismatch(scene.denoise(truth, "bbh", asd=None), truth) < 0.04


@pytest.mark.parametrize("model", ["bbh", "supernova"])
def test_noise_alone_gives_exactly_zero(scene, model):
    result = scene.denoise(0, model)
    assert str(result) == "no signal"
    assert (result.detected, result.time, len(result.table)) == (False, None, 0)
    assert not result.waveform.value.any()
    assert not result.interval.upper.value.any()


def test_a_named_time_finds_what_is_too_faint_for_a_search(scene):
    faint = scene.merger(5.0, 6)
    assert not scene.denoise(faint, "bbh").detected
    result = scene.denoise(faint, "bbh", time=[scene.t0 + 5.03, scene.t0 + 3, scene.t0 + 0.2])
    assert verdicts(result) == ["not searched", "no signal", "signal"]


def test_a_loud_signal_nearby_is_not_taken_for_one_at_a_named_time(scene):
    truth = scene.merger(5.0, 60, (14, 12))
    result = scene.denoise(truth, "bbh", time=scene.t0 + np.array([4.2, 4.7, 5.0]))
    assert verdicts(result) == ["no signal", "no signal", "signal"]
    assert scene.mismatch(result, truth) < 0.01


def test_a_merger_whose_simulation_starts_late_is_still_a_signal(scene):
    late = np.clip((np.arange(scene.size) / scene.rate - 4.4) / 0.05, 0, 1)
    truth = scene.scaled(scene.merger(5.0, masses=(15, 5)) * late, 20)
    assert verdicts(scene.denoise(truth, "bbh")) == ["signal"]


def test_triggers_may_crowd_one_signal_and_reach_beyond_the_strain(scene):
    times = scene.t0 + np.array([-100, 4.98, 5.0, 5.05, 900])
    triggers = Triggers(times, np.full(5, ""), np.full(5, ""))
    assert verdicts(scene.denoise(scene.supernova(5.0), "supernova", time=triggers)) == ["signal"]


@pytest.mark.parametrize("model", ["bbh", "supernova"])
@pytest.mark.parametrize("snr", [30, 600])
def test_a_blip_is_reported_as_a_glitch(scene, model, snr):
    result = scene.denoise(scene.blip(4.0, snr), model)
    assert verdicts(result) == ["glitch"]
    assert result.candidates[0].time == pytest.approx(scene.t0 + 4, abs=0.02)
    assert not result.waveform.value.any()


def test_a_signal_is_found_beside_a_louder_glitch(scene):
    truth = scene.merger(5.0, 15)
    result = scene.denoise(truth + scene.blip(3.5, 200), "bbh")
    assert verdicts(result) == ["glitch", "signal"]
    assert scene.mismatch(result, truth) < 0.03


def test_a_merger_is_not_returned_as_a_supernova(scene):
    result = scene.denoise(scene.merger(5.0, 30), "supernova")
    assert [(one.verdict, one.model) for one in result.candidates] == [("other signal", "bbh")]
    assert not result.waveform.value.any()


def test_a_supernova_on_a_merger_is_told_apart_from_it(scene):
    merger, supernova = scene.merger(5.0), scene.supernova(4.97)
    result = scene.denoise(merger + supernova, ["supernova", "bbh"])
    assert scene.mismatch(result.only("bbh"), merger) < 0.03
    assert scene.mismatch(result.only("supernova"), supernova) < 0.05
    assert scene.mismatch(scene.denoise(merger + supernova, "supernova"), supernova) < 0.05


def test_the_band_holds_the_truth_and_narrows_with_snr(scene):
    widths = []
    for snr in 12, 48:
        truth = scene.merger(5.0, snr)
        lower, upper = (edge.value for edge in scene.denoise(truth, "bbh").interval)
        near = slice(int(4.9 * scene.rate), 5 * scene.rate)
        assert np.mean(((lower <= truth) & (truth <= upper))[near]) > 0.7
        widths.append(np.mean((upper - lower)[near]) / snr)
    assert widths[1] < widths[0] / 2


def test_each_signal_is_found_once_across_blocks_and_gaps(make_scene, monkeypatch):
    monkeypatch.setattr(denoise, "BLOCK", 16.0)
    scene = make_scene(2048, 48)
    times = [7.9, 16.0, 23.0, 41.5]
    signals = sum(scene.supernova(time) for time in times)
    signals[30 * 2048 : 36 * 2048] = np.nan
    result = scene.denoise(signals, "supernova", asd=None)
    assert [one.time - scene.t0 for one in result.candidates] == pytest.approx(times, abs=0.01)
    assert result.searched == pytest.approx(48 - 6 - 4 * 0.25, abs=0.01)
    assert np.isfinite(result.waveform.value).all()


def test_a_short_simulation_works_with_its_spectrum_even_without_noise(make_scene):
    scene = make_scene(4096, 1)
    truth = scene.supernova(0.5)
    assert scene.mismatch(scene.denoise(truth, "supernova"), truth) < 0.03
    truth[abs(np.arange(4096) - 2200) > 400] = 0
    assert scene.mismatch(scene.denoise(truth - scene.noise, "supernova"), truth) < 0.01


def test_a_spectrum_that_understates_the_noise_raises_no_false_alarm(scene):
    quiet = scene.asd.frequencies, scene.asd.asd / 2
    assert not scene.denoise(0, "supernova", asd=quiet).candidates


@settings(max_examples=4)
@given(st.sampled_from([-1.0, 1e21, -1e-3, 7.0]))
def test_the_waveform_scales_with_the_strain(make_scene, factor):
    scene = make_scene(2048)
    strain = scene.noise + scene.supernova(4.0)
    expected = gwsift.denoise(strain, sample_rate=scene.rate).waveform.value
    result = gwsift.denoise(factor * strain, sample_rate=scene.rate)
    assert np.allclose(result.waveform.value / factor, expected, atol=0.01 * abs(expected).max())


@pytest.mark.parametrize("domain", ["whitened", "strain"])
@pytest.mark.parametrize("rate", [2048, 8192])
def test_a_model_of_sliding_atoms_alone_works_at_any_rate(make_scene, domain, rate):
    rng, lag = np.random.default_rng(0), np.arange(64) / 1024
    centre, tone, phase = rng.uniform([0, 100, 0], [1 / 16, 200, 7], (150, 3)).T[..., None]
    atoms = np.exp(-(((lag - centre) / 0.012) ** 2)) * np.cos(2 * np.pi * tone * lag + phase)
    scale = Scale(atoms / np.linalg.norm(atoms, axis=1, keepdims=True), 1024)
    scene = make_scene(rate)
    lag = np.arange(scene.size) / rate - 4
    truth = scene.scaled(np.exp(-((lag / 0.03) ** 2)) * np.cos(900 * lag + 3000 * lag**2), 25)
    model = gwsift.Model("signal", domain, (scale,))
    result = scene.denoise(truth, model)
    assert verdicts(result) == ["signal"]
    assert scene.mismatch(result, truth) < 0.05
    assert result.snr == pytest.approx(25, abs=3)
    assert (result.interval.upper.value > result.interval.lower.value)[abs(lag) < 0.02].all()
    assert not scene.denoise(0, model).detected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "kilonova"}, "'kilonova' is neither a file nor one of"),
        ({"model": 3}, "not 3"),
        ({"model": ["bbh", "bbh"]}, "different names"),
        ({"time": 99}, "time 99.000 is outside the strain"),
        ({"time": "noon"}, "not 'noon'"),
        ({"time": []}, "none of the 0 times"),
        ({"time": 0.1}, "GPS 0.100 cannot be searched"),
        ({"band": (50, 20)}, "two rising"),
        ({"strain": {}}, "no strain"),
        ({"sky": (200, 10)}, "sky is in radians"),
        ({"sky": "Orion"}, "not 'Orion'"),
        ({"window": 0}, "window must be"),
        ({"false_alarm": 0}, "false_alarm must be"),
        ({"strain": np.zeros(40000)}, "all zeros or NaN"),
        ({"strain": np.full(40000, np.nan)}, "all zeros or NaN"),
        ({"strain": np.ones(4096)}, "lasts 1 s; it needs 8 s or more, or the noise's asd"),
    ],
)
def test_bad_input_is_named(scene, options, cause):
    with pytest.raises(GwsiftError, match=cause):
        gwsift.denoise(**{"strain": scene.noise, "sample_rate": scene.rate, **options})


def test_gw150914_agrees_with_numerical_relativity(data_dir):
    result = gwsift.denoise(
        gwsift.read(data_dir / "strain/H-H1_LOSC_4_V2-1126259446-32.hdf5")["H1"], "bbh"
    )
    assert result.time == pytest.approx(1126259462.423, abs=0.005)
    fitted = result.loudest.arrival.whitened
    relativity = np.loadtxt(data_dir / "catalogs/GW150914_4_NR_waveform.txt")[:, 1]
    relativity *= np.minimum(np.arange(len(relativity)) / 400, 1)
    white = fitted.whitener.whiten(np.pad(relativity, (0, fitted.size - len(relativity))))
    overlaps = np.fft.irfft(np.fft.rfft(fitted.samples) * np.fft.rfft(white).conj())
    # At SNR 19, noise in a fit's dozen degrees of freedom costs 0.017 ± 0.007.
    assert overlaps.max() / np.linalg.norm(white) / result.snr > 0.98


def test_the_real_blip_before_gw170814_is_a_glitch_and_the_merger_is_not(data_dir):
    strain = gwsift.read(data_dir / "strain/L-L1_GWOSC_16KHZ_R1-1186741846-32.hdf5")["L1"]
    assert verdicts(gwsift.denoise(strain, ["supernova", "bbh"])) == ["glitch", "signal"]


def test_the_bounce_of_a_slowly_rotating_core_is_no_glitch(make_scene, data_dir):
    catalog = gwsift.read_catalog(data_dir / "catalogs/dimmelmeier2008.tar.xz", time_unit="ms")
    samples = catalog.waveforms["signal_s40a1o01_shen"].sampled(4096)
    samples *= np.minimum(1, np.arange(len(samples))[::-1] / 40)
    for seed in range(4):
        scene = make_scene(seed=seed)
        truth = scene.scaled(np.pad(samples, (16000, scene.size - 16000 - len(samples))), 20)
        assert verdicts(scene.denoise(truth, "supernova")) == ["signal"]


def test_the_band_of_a_light_precessing_merger_allows_for_what_no_fit_can_see(scene):
    spins = 0.5, 0.3, 0.2, -0.4, 0.2, 0
    truth = scene.scaled(simulate.merger(scene.size, scene.rate, 6.5, (14, 6), spins, 1.0), 40)
    lower, upper = (edge.value for edge in scene.denoise(truth, "bbh").whitened_interval)
    white = simulate.exactly_whitened(truth, scene.rate, scene.asd)
    loud = abs(white) > 0.1 * abs(white).max()
    assert 0.9 < np.mean(((lower <= white) & (white <= upper))[loud]) < 0.99


@pytest.mark.parametrize("seconds", [0.25, 0.5])
def test_with_a_spectrum_a_quarter_of_a_second_will_do(make_scene, seconds):
    scene = make_scene(4096, seconds)
    truth = scene.supernova(seconds / 2)
    assert scene.mismatch(scene.denoise(truth, "supernova"), truth) < 0.1
