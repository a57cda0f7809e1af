"""One wave in several detectors."""

import numpy as np
import pytest

import gwsift
from gwsift import GwsiftError
from gwsift.priors.blobs import Blobs, Pixels
from gwsift.sparse import mismatch
from gwsift.strain import simulate
from gwsift.strain.detectors import antennas_at
from gwsift.strain.frames import from_frames, to_frames
from gwsift.strain.series import Strain

RATE, SIZE, T0 = 2048, 8 * 2048, 1_260_000_000
ASD = simulate.design_spectrum(RATE)
NAMES = ("H1", "L1", "V1")
# A direction that all three see.
SKY = next(
    (ra, 0.8)
    for ra in np.arange(0, 6.3, 0.1)
    if np.linalg.norm(antennas_at(NAMES, (ra, 0.8), T0).patterns[0], axis=1).min() > 0.55
)
DELAYS = dict(zip(NAMES, antennas_at(NAMES, SKY, T0 + 4).delays[0], strict=True))


def white(strain):
    return simulate.exactly_whitened(strain, RATE, ASD)


def seen(wave, snr, names=NAMES):
    strains = simulate.in_detectors(wave, RATE, names, SKY, T0 + 4, 0.3)
    norm = np.linalg.norm([white(one) for one in strains.values()])
    return {name: one * snr / norm for name, one in strains.items()}


def burst(seed=0, band=(100, 250)):
    return simulate.noise_burst(np.random.default_rng(seed), SIZE, RATE, 4, 0.05, band)


def merger():
    plus = simulate.merger(SIZE, RATE, 4, (36, 29))
    return np.array([plus, np.fft.irfft(np.fft.rfft(plus) * 0.8j)])


def turbulence():
    """Noise under one of the shipped envelopes, a fifth slower, from 3.7 s on."""
    rows = gwsift.Model.load("supernova").envelopes[0].astype(float)
    pixels = to_frames(np.random.default_rng(1).normal(size=SIZE), 64)
    grid = Pixels((np.arange(len(pixels)) / 64 - 3.7) / 1.2, np.arange(33) * 32.0, pixels, pixels)
    variance = Blobs(rows[np.isfinite(rows[:, 0])]).variance(grid)
    return np.array([from_frames(pixels * variance**0.5), np.zeros(SIZE)])


def blip(time, snr):
    return simulate.at_snr(simulate.blip(SIZE, RATE, time, 60, 1.5), snr, RATE, ASD)


def in_noise(signals):
    rng = np.random.default_rng(3)
    return {name: one + simulate.noise(rng, SIZE, RATE, ASD) for name, one in signals.items()}


def denoise(signals, model="burst", **options):
    asd = dict.fromkeys(signals, ASD)
    return gwsift.denoise(in_noise(signals), model, asd, sample_rate=RATE, t0=T0, **options)


def error(result, truth):
    pairs = [(white(result[name].waveform.value), white(truth[name])) for name in truth]
    return mismatch(*np.hstack(pairs))


def verdicts(result):
    return sorted(str(one.verdict) for one in result.candidates)


def test_a_burst_comes_back_in_each_detector_with_its_band_and_its_delays():
    truth = seen(burst(), 30)
    result = denoise(truth)
    assert list(result) == list(NAMES)
    assert verdicts(result) == ["signal"]
    assert error(result, truth) < 0.08
    assert result.snr == pytest.approx(np.linalg.norm([one.snr for one in result.values()]))
    assert result.snr == pytest.approx(30, rel=0.15)
    assert result.log_odds < -8
    for name, part in result.items():
        delay, spread = (result.table[f"{head}_{name}"][0] for head in ("delay", "delay_error"))
        assert part.time == result.time + delay
        assert abs(delay - DELAYS[name] + DELAYS[result.loudest.detector]) <= 3 * spread + 1e-4
        assert spread < (0.02 if name == "V1" else 0.002)  # Virgo sees the other polarisation.
        assert result.table[f"snr_{name}"][0] == part.snr
        wave, (lower, upper) = white(truth[name]), (one.value for one in part.whitened_interval)
        loud = abs(wave) > 0.1 * abs(wave).max()
        assert np.mean(((lower < wave) & (wave < upper))[loud]) > 0.75
        assert np.median((upper - lower)[loud]) < abs(wave).max()
        # Noise below the wave, which is far louder as strain, stays out of it.
        assert abs(part.waveform.value).max() < 1.5 * abs(truth[name]).max()
    with pytest.raises(GwsiftError, match="pick one of H1, L1, V1"):
        result.waveform  # noqa: B018


@pytest.mark.parametrize(
    ("model", "wave", "limit"), [("burst", burst, 0.12), ("bbh", merger, 0.03)]
)
def test_a_known_direction_fixes_the_delays(model, wave, limit):
    truth = seen(wave(), 18)
    result = denoise(truth, model, sky=SKY)
    assert error(result, truth) < limit
    lags = [result.delays[name] - DELAYS[name] for name in NAMES]
    assert np.ptp(lags) < 1e-6


def test_a_detector_too_deaf_to_see_a_merger_alone_gets_it_from_the_others():
    truth = seen(merger(), 30)
    asd = {"H1": ASD, "L1": ASD, "V1": (ASD.frequencies, 4 * ASD.asd)}
    strains = in_noise(truth)
    strains["V1"] = truth["V1"] + 4 * (strains["V1"] - truth["V1"])
    result = gwsift.denoise(strains, "bbh", asd, sample_rate=RATE, t0=T0, sky=SKY)
    assert result["V1"].snr < 6
    assert error(result, {"V1": truth["V1"]}) < 0.1


def test_a_glitch_in_one_detector_is_a_glitch_as_it_is_for_clean():
    strains = in_noise({"H1": 0, "L1": blip(4, 30)})
    result = gwsift.denoise(strains, "burst", sample_rate=RATE)
    assert [(one.detector, one.verdict) for one in result.candidates] == [("L1", "glitch")]
    assert not result["H1"].candidates
    assert gwsift.clean(strains, sample_rate=RATE)["L1"].glitch_model.value.any()


@pytest.mark.parametrize("snr", [15, 40])
def test_a_glitch_on_a_burst_is_fitted_apart_from_it(snr):
    truth = seen(burst(), 30)
    result = denoise(truth | {"L1": truth["L1"] + blip(4.0, snr)})
    assert verdicts(result) == ["glitch", "signal"]
    assert verdicts(result["H1"]) == ["signal"]
    assert error(result, truth) < 0.1


def test_a_glitch_is_told_from_a_louder_wave_that_lasts():
    truth = seen(turbulence(), 70, NAMES[:2])
    result = denoise(truth | {"L1": truth["L1"] + blip(4.4, 25)})
    assert verdicts(result) == ["glitch", "signal"]
    assert error(result, truth) < 0.1


def test_unlike_bursts_at_one_time_are_no_signal():
    high, low = burst(1, (400, 500))[0], burst(2, (60, 120))[0]
    pair = {"H1": simulate.at_snr(high, 15, RATE, ASD), "L1": simulate.at_snr(low, 15, RATE, ASD)}
    result = denoise(pair)
    assert result.candidates
    assert not result.detected


def test_one_detector_cannot_tell_a_burst_from_a_glitch_and_says_so():
    truth = seen(burst(), 20, ["H1"])
    result = denoise(truth)
    assert verdicts(result) == ["signal or glitch"]
    assert error(result, truth) < 0.08


@pytest.mark.parametrize("model", ["burst", "supernova"])
def test_noise_in_a_network_gives_nothing(model):
    quiet = dict.fromkeys(NAMES, 0)
    assert not denoise(quiet, model).candidates
    assert verdicts(denoise(quiet, model, time=T0 + np.arange(2, 6))) == ["no signal"] * 4


def test_a_supernova_takes_a_learned_envelope_only_where_that_wins():
    truth = seen(turbulence(), 35, NAMES[:2])
    result = denoise(truth, "supernova", time=T0 + 3.9)
    assert [(one.verdict, one.prior) for one in result.candidates] == [("signal", "envelope")]
    assert error(result, truth) < 0.25
    tone = seen(simulate.noise_burst(np.random.default_rng(0), SIZE, RATE, 4, 0.5, (800, 820)), 25)
    assert [one.prior for one in denoise(tone, "supernova").signals] == ["shapeless"]


def test_a_bounce_and_the_turbulence_after_it_are_one_signal():
    frequencies = np.fft.rfftfreq(SIZE, 1 / RATE)
    spectrum = gwsift.Model.load("supernova").shapes.spectra(frequencies, np.array([150]))[0]
    bounce = np.fft.irfft(spectrum * np.exp(-2j * np.pi * frequencies * 3.6))
    parts = seen(np.array([bounce, 0 * bounce]), 35, NAMES[:2]), seen(turbulence(), 30, NAMES[:2])
    truth = {name: parts[0][name] + parts[1][name] for name in NAMES[:2]}
    result = denoise(truth, "supernova")
    assert [one.prior for one in result.candidates] == ["template and envelope"]
    assert error(result, truth) < 0.12
    lower, upper = (edge.value for edge in result["H1"].whitened_interval)
    assert np.all(lower <= upper)
    assert np.all((upper - lower)[int(3.7 * RATE) : 4 * RATE] > 0)


def test_detectors_may_differ_in_rate_and_start():
    truth = seen(burst(), 30, NAMES[:2])
    strains = in_noise(truth)
    doubled = np.fft.irfft(2 * np.fft.rfft(strains["L1"]), 2 * SIZE)
    given = {
        "H1": Strain(strains["H1"], RATE, T0),
        "l1": Strain(doubled[1001:], 2 * RATE, T0 + 1001 / 2 / RATE),
    }
    result = gwsift.denoise(given, "burst", {"H1": ASD, "L1": ASD})
    found = np.pad(result["L1"].waveform.value, (1001, 0))[::2]
    assert mismatch(white(found), white(truth["L1"])) < 0.08


@pytest.mark.parametrize(
    ("strains", "cause"),
    [
        ({"H1": 0, "Q9": 0}, "'Q9' lies is not known"),
        ({"H1": 0, "L1": np.nan}, "L1's strain cannot"),
    ],
)
def test_a_detector_that_cannot_be_used_is_named(strains, cause):
    with pytest.raises(GwsiftError, match=cause):
        denoise(strains)


def test_gw150914_as_a_burst_is_the_merger_that_templates_give(data_dir):
    strains = gwsift.read(sorted((data_dir / "strain").glob("*1126259446-32.hdf5")))
    found, fitted = (gwsift.denoise(strains, model) for model in ("burst", "bbh"))
    for result in found, fitted:
        assert result.delays["L1"] == pytest.approx(-0.007, abs=6e-4)
    assert (
        mismatch(*(np.hstack([one[n].whitened.value for n in one]) for one in (found, fitted)))
        < 0.08
    )


def test_clean_and_denoise_both_take_a_turbulent_supernova_in_one_detector_for_one(data_dir):
    with np.load(data_dir / "catalogs/neutrino_driven.npz") as runs:
        wave = np.pad(runs["2d_s15_gshen"][0].astype(float), 14336)
    asd = simulate.design_spectrum(4096)
    strain = simulate.at_snr(wave, 45, 4096, asd)
    strain += simulate.noise(np.random.default_rng(0), len(wave), 4096, asd)
    result = gwsift.denoise(strain, "supernova", asd, 4.0, sample_rate=4096)
    assert [(one.verdict, one.prior) for one in result.candidates] == [("signal", "envelope")]
    assert not gwsift.clean(strain, asd=asd, sample_rate=4096).glitch_model.value.any()
