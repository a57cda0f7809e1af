"""The low-rank algebra, against the same Gaussian model written out in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gwsift.inference.invariants import LOSS, Kept, harmful
from gwsift.inference.posterior import Posterior
from gwsift.priors import tiles
from gwsift.priors.part import Part, relevance
from gwsift.strain import simulate
from gwsift.strain.segment import Segment, from_coefficients
from gwsift.strain.tiles import Tiles
from gwsift.strain.whiten import Whitener

RATE = 512
WHITENER = Whitener(simulate.design_spectrum(RATE), RATE, (12.0, 240.0))


def random_fit(seed):
    rng = np.random.default_rng(seed)
    data = Segment(2 * rng.normal(size=RATE), 0, WHITENER)
    where = [Tiles(*rng.uniform([0.3, 40, 3, 1], [0.7, 100, 9, 20], (3, 4)).T) for _ in range(2)]
    parts = [Part("tiles", data, tiles.atoms(data, one), one, 0.0) for one in where]
    rows = [from_coefficients(turn * p.whitened, RATE) for p in parts for turn in (1, 1j)]
    rows = np.vstack(rows).astype(float)
    return Posterior(data, parts), rows.T @ rows / 2 + np.eye(RATE)


@given(st.integers(0, 999))
def test_the_mean_and_the_evidence_are_the_gaussians(seed):
    fit, covariance = random_fit(seed)
    data = fit.data.samples
    assert np.allclose(fit.residual.samples, np.linalg.solve(covariance, data), atol=2e-3)
    exact = stats.multivariate_normal(cov=covariance).logpdf(data) - stats.norm.logpdf(data).sum()
    assert fit.log_evidence == pytest.approx(exact, abs=0.01)


@given(st.integers(0, 999))
def test_the_nuisance_is_the_inverse_covariance(seed):
    fit, covariance = random_fit(seed)
    discounted = fit.data.with_spectrum(fit.nuisance(fit.data).discount(fit.data.spectrum))
    assert np.allclose(discounted.samples, np.linalg.solve(covariance, fit.data.samples), atol=0.03)


def test_the_evidence_gives_an_atom_its_excess_power_and_drops_one_without():
    spread = relevance(np.eye(2), np.array([10.0, 1.0]), np.arange(2), np.ones(2), 1.0)
    assert spread == pytest.approx([np.sqrt(100 - 2), 0], abs=0.01)


@given(st.lists(st.floats(-1, 4), min_size=1, max_size=6), st.floats(0, 2))
def test_subtractions_are_undone_until_a_kept_signal_loses_little(taken, allowed):
    unit = Segment(np.eye(8)[0], 0, WHITENER)
    glitches = [unit.holding(one * unit.samples + 50 * np.eye(8)[1]) for one in taken]
    undone = harmful([Kept(unit.holding(20 * unit.samples), 20 * allowed)], glitches)
    assert sum(one for i, one in enumerate(taken) if i not in undone) <= allowed + LOSS + 1e-9
    assert not undone or sum(taken) > allowed + LOSS - 1e-9
