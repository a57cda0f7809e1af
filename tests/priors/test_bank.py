import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwsift import GwsiftError, Model
from gwsift.models.shapes import Shapes
from gwsift.priors.bank import Bank
from gwsift.strain import simulate
from gwsift.strain.segment import coefficients, from_coefficients
from gwsift.strain.whiten import Whitener

RATE, SIZE = 4096, 8192
WHITENER = Whitener(simulate.design_spectrum(RATE), RATE, (15, 1800))


def bank_of(name, step=12):
    shapes = Model.load(name).shapes
    return Bank(shapes.select(np.arange(0, len(shapes), step)), SIZE, RATE, WHITENER.response(SIZE))


MERGERS, SUPERNOVAE = bank_of("mergers"), bank_of("supernova")


def atom(bank, row, time, factor=1.0):
    spectrum = bank.atoms(np.array([row]), time)[0] * bank.gain[: bank.reach]
    return from_coefficients(factor * spectrum, SIZE)


def blips(count, spread):
    rng = np.random.default_rng(0)
    shapes = zip(*rng.uniform([1.48, 40, 1, 0], [1.52, 300, 10, 6], (count, 4)).T, strict=True)
    rows = WHITENER.whiten(np.array([simulate.blip(SIZE, RATE, *shape) for shape in shapes]))
    return spread * rows / np.linalg.norm(rows, axis=1, keepdims=True)


@given(st.integers(0, 2**32))
def test_coefficients_keep_dot_products(seed):
    a, b = WHITENER.whiten(np.random.default_rng(seed).normal(size=(2, SIZE)) * 1e-21)
    assert np.vdot(coefficients(a), coefficients(b)).real == pytest.approx(a @ b, rel=1e-3)
    assert np.allclose(from_coefficients(coefficients(a), SIZE), a)


@given(st.integers(20, len(MERGERS.shapes) - 1), st.floats(1.42, 1.58), st.floats(-3, 3))
def test_a_scan_finds_an_atom_at_its_time_phase_and_snr(row, time, phase):
    signal = atom(MERGERS, row, time, 20 * np.exp(1j * phase))
    scan = MERGERS.scan(signal, (1.4, 1.6), oversampling=4)
    assert scan.best[0] == row
    assert scan.peak_time == pytest.approx(time, abs=1e-3)
    assert scan.peak_snr == pytest.approx(20, rel=0.02)
    best = atom(MERGERS, scan.row, scan.peak_time, scan.peak_amplitude)
    assert np.linalg.norm(best - signal) < 3


WHOLE = bank_of("harmonics", 1)


@given(st.integers(0, len(WHOLE.shapes) - 1), st.integers(0, 2**32))
def test_a_quick_scan_finds_nearly_what_a_whole_one_does(row, seed):
    data = atom(WHOLE, row, 1.5, 15) + np.random.default_rng(seed).normal(size=SIZE)
    quick, whole = (WHOLE.scan(data, (1.45, 1.55), quick=way) for way in (True, False))
    assert len(quick.rows) < len(whole.rows) / 2
    assert quick.weights.sum() == pytest.approx(1)
    assert quick.peak_snr > 0.95 * whole.peak_snr


def test_a_fixed_phase_keeps_only_its_sign():
    scan = SUPERNOVAE.scan(atom(SUPERNOVAE, 9, 1.5, -15), (1.4, 1.6))
    assert scan.snr.dtype.kind == "f"
    assert scan.best[0] == 9
    assert scan.peak_amplitude == pytest.approx(-15, rel=0.02)


@pytest.mark.parametrize(("bank", "parts"), [(MERGERS, 2), (SUPERNOVAE, 1)])
def test_noise_gives_unit_variance_and_p_values_that_mean_what_they_say(bank, parts):
    rng = np.random.default_rng(1)
    scans = [bank.scan(rng.normal(size=SIZE), (1.4, 1.6)) for _ in range(600)]
    assert np.mean([scan.power.mean() for scan in scans]) == pytest.approx(parts, rel=0.03)
    assert np.median([scan.log_evidence for scan in scans]) < 0
    # 18 are expected; Poisson's law leaves this range once in a hundred.
    assert 8 <= sum(scan.log_p_value < np.log(0.03) for scan in scans) <= 30


def test_a_scan_allows_for_the_share_of_each_atom_that_a_nuisance_hides(nuisance_of):
    nuisance = nuisance_of(blips(30, 3))
    scan = MERGERS.scan(np.random.default_rng(3).normal(size=SIZE), (1.45, 1.55), nuisance)
    column = len(scan.times) // 2
    for row in np.argsort(-scan.power.max(axis=1))[:8]:  # Those of poor matches are interpolated.
        spectrum = coefficients(atom(MERGERS, row, scan.times[column]))
        exact = np.vdot(spectrum, nuisance.discount(spectrum)).real
        assert scan.visible[row, column] == pytest.approx(exact, abs=0.04)
    assert scan.visible[80, column] < 0.6 < scan.visible[5, column]


def test_a_glitch_that_the_nuisance_describes_is_no_evidence_of_a_signal(nuisance_of):
    rows = blips(60, 5)
    glitch, nuisance = np.random.default_rng(4).normal(size=60) @ rows, nuisance_of(rows)
    left = from_coefficients(nuisance.discount(coefficients(glitch)), SIZE)
    assert MERGERS.scan(glitch, (1.4, 1.6)).log_evidence > 30
    assert MERGERS.scan(left, (1.4, 1.6), nuisance).log_evidence < 3


def test_shapes_outside_the_band_are_refused():
    high = Shapes(np.array([3e3, 4e3]), np.ones((1, 2)), np.zeros((1, 2)), np.ones(1), (1, 1), True)
    with pytest.raises(GwsiftError, match="3000–4000 Hz"):
        Bank(high, SIZE, RATE, WHITENER.response(SIZE))
