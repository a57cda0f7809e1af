"""What a learned family does in `clean`: it finds, classes and fits, and never takes a merger."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import gwsift
from gwsift.models.grouping import Examples, learn_groups
from gwsift.strain import simulate

RATE, SIZE = 4096, 16 * 4096
SPECTRUM = simulate.design_spectrum(16384)
SMALL = {"rates": 1024, "lengths": 64, "counts": 24}


def rattle(rng, rate=RATE, seconds=2):
    """A whitened glitch of unit norm: eight wavelets, of which the last four swell together."""
    times = np.arange(seconds * rate) / rate - seconds / 2
    centres = np.array([-0.14, -0.1, -0.06, -0.02, 0.03, 0.07, 0.1, 0.15])[:, None]
    pitches = np.array([300, 90, 200, 60, 350, 130, 70, 240])[:, None]
    cycles = (times - centres) * pitches
    wavelets = np.exp(-((cycles / 2) ** 2)) * np.cos(2 * np.pi * cycles + rng.uniform(0, 7))
    wavelets /= np.linalg.norm(wavelets, axis=1, keepdims=True)
    samples = np.repeat([1, rng.normal(1, 0.3)], 4) @ wavelets
    return samples / np.linalg.norm(samples)


def scene(seed, snr, rate=RATE):
    rng = np.random.default_rng(seed)
    glitch = simulate.colour(snr * rattle(rng, rate, 16), rate, SPECTRUM)
    return simulate.noise(rng, 16 * rate, rate, SPECTRUM), glitch


def merger(snr, masses, size=SIZE, phase=0.0):
    samples = simulate.merger(size, RATE, size / RATE / 2, masses, phase=phase)
    return simulate.at_snr(samples, snr, RATE, SPECTRUM)


def error(result, wanted, rate=RATE):
    return np.linalg.norm(simulate.exactly_whitened(result.cleaned.value - wanted, rate, SPECTRUM))


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return [40 * rattle(rng) + rng.normal(size=2 * RATE) for _ in range(40)]


@pytest.fixture(scope="module")
def model(rows):
    return gwsift.train(rows, sample_rate=RATE, labels=["Rattle"] * 40, **SMALL)


def test_a_family_has_as_many_atoms_as_its_glitches_have_ways_to_differ(model):
    (group,) = model.groups
    assert (group.count, len(group.atoms)) == (40, 2)


@pytest.mark.parametrize("rate", [2048, 4096, 16384])
def test_a_glitch_too_faint_for_any_tile_is_found_and_classed(model, rate):
    noise, glitch = scene(1, 11, rate)
    assert not gwsift.clean(noise + glitch, sample_rate=rate).glitch_model.value.any()
    result = gwsift.clean(noise + glitch, sample_rate=rate, model=model)
    assert list(result.transients["label"]) == ["Rattle"]
    assert error(result, noise, rate) < 4.5


def test_a_learned_glitch_comes_off_a_signal(model):
    noise, glitch = scene(2, 40)
    wanted = noise + merger(15, (30, 25))
    assert (
        error(gwsift.clean(wanted + glitch, sample_rate=RATE, model=model, signals=8), wanted) < 6
    )


def test_mergers_among_the_examples_are_left_out(rows):
    rng = np.random.default_rng(3)
    mergers = [merger(30, (m, 0.8 * m), 2 * RATE, m) for m in np.linspace(38, 45, 12)]
    mergers = [simulate.exactly_whitened(one, RATE, SPECTRUM) for one in mergers]
    noisy = mergers + rng.normal(size=(12, 2 * RATE))
    mixed = gwsift.train([*rows, *noisy], sample_rate=RATE, **SMALL)
    assert [group.count for group in mixed.groups] == [40]
    assert mixed.origin["in_no_family"] == {"like a merger": 12}


def test_a_model_made_of_mergers_by_other_means_takes_none():
    white = simulate.exactly_whitened(merger(15, (40, 32), RATE), RATE, SPECTRUM)[None]
    examples = Examples(white, white, np.array([15.0]), np.ones(1), 0.0)
    bad = gwsift.Model(
        "glitch", "whitened", groups=tuple(learn_groups(examples, np.array([""]), 0.9))
    )
    for seed in range(3):
        strain = scene(seed, 0)[0] + merger(15, (40, 32))
        assert not gwsift.clean(strain, sample_rate=RATE, model=bad).glitch_model.value.any()


def test_a_file_of_version_1_opens_whole_and_its_atoms_fit_glitches(tmp_path):
    rng, times = np.random.default_rng(4), np.arange(-2048, 2048) / RATE
    ring = np.exp(-((times / 0.015) ** 2)) * (np.cos(500 * times) + np.cos(1900 * times))
    ring *= 40 / np.linalg.norm(ring)
    trained = gwsift.train(ring + rng.normal(size=(8, RATE)), sample_rate=RATE, rates=1024)
    replace(trained, groups=()).save(tmp_path / "old.h5")
    with h5py.File(tmp_path / "old.h5", "a") as file:  # Without groups, that is all that differs.
        file.attrs["version"] = 1
    old = gwsift.Model.load(tmp_path / "old.h5")
    assert np.array_equal(old.scales[0].atoms, trained.scales[0].atoms)
    assert old.origin == trained.origin
    glitch = simulate.colour(np.pad(ring, (SIZE - RATE) // 2), RATE, SPECTRUM)
    errors = [
        [error(gwsift.clean(n + glitch, sample_rate=RATE, model=m), n) for m in (None, old)]
        for n in (scene(seed, 0)[0] for seed in range(5))
    ]
    without, with_it = np.mean(errors, axis=0)
    assert with_it < without
