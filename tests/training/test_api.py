import numpy as np
import pytest
from scipy.signal import correlate

import gwsift
from gwsift import GwsiftError
from gwsift.sparse import mismatch
from gwsift.strain import simulate
from gwsift.strain.triggers import Triggers

RATE, START = 4096, 1_300_000_000
SMALL = {"rates": 1024, "lengths": 64, "counts": 48}
SPECTRUM = simulate.design_spectrum(16384)


def blip(time, snr, rate=RATE, seconds=32, frequency=100):
    samples = simulate.blip(seconds * rate, rate, time, frequency, 1.0)
    return simulate.at_snr(samples, snr, rate, SPECTRUM)


def merger(time, snr, masses, rate=RATE, seconds=32, phase=0.0):
    samples = simulate.merger(seconds * rate, rate, time, masses, phase=phase)
    return simulate.at_snr(samples, snr, rate, SPECTRUM)


def noise(seed, rate=RATE, seconds=32):
    return simulate.noise(np.random.default_rng(seed), seconds * rate, rate, SPECTRUM)


def whitened(samples, rate=RATE):
    return simulate.exactly_whitened(samples, rate, SPECTRUM)


@pytest.fixture(scope="module")
def blips():
    rows = [whitened(blip(1, 30, seconds=2, frequency=f)) for f in (70, 90, 120, 150)]
    return np.array(rows) + np.random.default_rng(0).normal(size=(4, 2 * RATE))


@pytest.fixture(scope="module")
def blip_model(blips):
    return gwsift.train(blips, sample_rate=RATE, **SMALL)


@pytest.fixture(scope="module")
def chirp_model():
    masses = [(m, 0.8 * m) for m in (15, 25, 36, 50, 80)]
    rows = [whitened(merger(3, 50, pair, seconds=4)) for pair in masses]
    return gwsift.train(rows, sample_rate=RATE, rates=(1024, 512), lengths=128, counts=96)


def test_the_seed_fixes_the_model_and_progress_ends(blips, blip_model):
    steps = {}
    again = gwsift.train(
        blips, sample_rate=RATE, progress=lambda task, *step: steps.update({task: step}), **SMALL
    )
    other = gwsift.train(blips, sample_rate=RATE, seed=1, **SMALL)
    assert np.array_equal(again.scales[0].atoms, blip_model.scales[0].atoms)
    assert not np.array_equal(other.scales[0].atoms, blip_model.scales[0].atoms)
    assert len(steps) == 3 and all(done == total for done, total in steps.values())


def test_from_strain_only_glitches_are_learned():
    samples = noise(1) + blip(6, 40) + blip(11, 30, frequency=70) + merger(20, 25, (36, 29))
    times = START + np.array([6, 6.01, 11, 20, 26, 99, 11])
    labels = np.array(["Blip"] * 6 + ["Tomte"])
    model = gwsift.train(
        samples, sample_rate=RATE, t0=START, classes="blip", **SMALL,
        triggers=Triggers(times, labels, np.full(7, "")),
    )  # fmt: skip
    assert model.origin["examples"] == 2
    assert model.origin["left_out"] == {
        "on the same glitch": 1,
        "may be a signal": 1,
        "no transient found": 1,
        "not in the strain": 1,
    }
    truth = np.fft.irfft(np.fft.rfft(whitened(blip(1, 1, seconds=2)))[:1025])
    best = max(abs(correlate(truth, atom)).max() for atom in model.scales[0].atoms)
    assert best / np.linalg.norm(truth) > 0.9
    assert [(group.label, group.count) for group in model.groups] == [("Blip", 2)]


def test_without_triggers_every_glitch_is_learned_and_no_merger():
    samples = noise(1) + blip(6, 40) + blip(11, 30) + merger(20, 25, (36, 29)) + blip(27, 50)
    model = gwsift.train(samples, sample_rate=RATE, **SMALL)
    assert [(group.label, group.count) for group in model.groups] == [("Family_1", 3)]
    assert model.origin["left_out"]["may be a signal"] == 1


def test_unusable_examples_are_counted_and_the_rest_may_differ_in_rate(blips):
    slow = whitened(blip(1, 30, 2048, 2), 2048) + np.random.default_rng(1).normal(size=4096)
    rows = [*blips, slow, np.full(500, np.nan), np.ones(3), np.zeros(500)]
    model = gwsift.train(rows, sample_rate=[RATE] * 4 + [2048] + [RATE] * 3, **SMALL)
    assert (model.origin["examples"], model.groups[0].count) == (5, 5)
    assert list(model.origin["left_out"].values()) == [1, 1, 1]


def test_triggers_of_another_detector_are_not_used():
    triggers = Triggers(np.array([6.0]), np.array([""]), np.array(["H1"]))
    with pytest.raises(GwsiftError, match="none of the 1 triggers lies in the strain: L1 0 to 32"):
        gwsift.train({"L1": noise(1) + blip(6, 40)}, sample_rate=RATE, triggers=triggers)


def test_a_merger_alone_trains_nothing():
    with pytest.raises(GwsiftError, match="no example to learn from; may be a signal: 1"):
        gwsift.train(noise(2) + merger(20, 25, (36, 29)), sample_rate=RATE, triggers=[20])


@pytest.mark.parametrize(("snr", "masses"), [(14, (36, 29)), (25, (70, 50)), (80, (20, 15))])
def test_a_model_of_chirps_does_not_touch_a_merger(chirp_model, snr, masses):
    signal = merger(16, snr, masses, phase=0.7)
    # The model could take the merger away, were it asked to.
    white = np.fft.irfft(np.fft.rfft(whitened(signal))[: 16 * 1024 + 1]) / 2
    assert mismatch(chirp_model.scales[0].dictionary.reconstruct(white, snr / 20, 8), white) < 0.1
    samples = noise(3) + signal
    plain, with_model = (
        gwsift.clean(samples, sample_rate=RATE, model=m) for m in (None, chirp_model)
    )
    assert np.array_equal(with_model.cleaned.value, samples)
    assert len(plain.transients)
    np.testing.assert_array_equal(with_model.transients["log_odds"], plain.transients["log_odds"])


@pytest.mark.parametrize("signals", [[], [16]])
@pytest.mark.parametrize("before", [0.08, 0.3])
def test_a_model_of_chirps_has_no_part_in_a_glitch_beside_a_merger(chirp_model, signals, before):
    samples = noise(4) + merger(16, 25, (25, 20)) + blip(16 - before, 60)
    plain, with_model = (
        gwsift.clean(samples, sample_rate=RATE, signals=signals, model=model).glitch_model.value
        for model in (None, chirp_model)
    )
    assert np.array_equal(with_model, plain)
    assert plain.any() or not signals


def ring(times, frequency):
    return 1e-21 * np.exp(-(((times - 0.05) / 0.008) ** 2)) * np.sin(2 * np.pi * frequency * times)


@pytest.fixture(scope="module")
def ring_model():
    times = np.sort(np.random.default_rng(0).uniform(0, 0.1, 4000))
    waveforms = {f"f{f}": gwsift.Waveform(times, ring(times, f)) for f in range(200, 310, 20)}
    return gwsift.train(gwsift.Catalog(waveforms), holdout=0.3, **{**SMALL, "rates": 2048})


@pytest.mark.parametrize("rate", [2048, 16384])
def test_a_catalog_model_denoises_at_any_rate(ring_model, rate):
    assert ring_model.kind == "signal" and ring_model.origin["scores"][0]["mismatch"] < 0.1
    signal = simulate.at_snr(ring(np.arange(16 * rate) / rate - 8, 250), 20, rate, SPECTRUM)
    found = gwsift.denoise(noise(6, rate, 16) + signal, ring_model, sample_rate=rate).waveform
    assert mismatch(whitened(found.value, rate), whitened(signal, rate)) < 0.04


def test_a_model_of_whitened_examples_denoises(chirp_model):
    signal = merger(8, 25, (40, 35), 8192, 16)
    found = gwsift.denoise(noise(7, 8192, 16) + signal, chirp_model, sample_rate=8192).waveform
    assert mismatch(whitened(found.value, 8192), whitened(signal, 8192)) < 0.1


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (np.ones(9000), {"sample_rate": RATE}, "too short"),
        (np.ones((2, 500)), {}, "need their sample rate"),
        (np.ones((500, 2)), {"sample_rate": RATE}, "not 64 or more real numbers: 500"),
        (np.ones((2, 500)), {"sample_rate": RATE, "labels": ["a"]}, "1 values for 2 examples"),
        (np.zeros((2, 500)), {"sample_rate": RATE}, "no example to learn from; too faint: 2"),
        (np.ones((0, 500)), {"sample_rate": RATE}, "no example to learn from"),
        (np.ones((2, 500)), {"sample_rate": RATE, "classes": ["Blip"]}, "only with triggers="),
        (np.ones(9000), {"sample_rate": RATE, "triggers": "list.csv"}, "read_triggers"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(GwsiftError, match=message):
        gwsift.train(data, **options)
