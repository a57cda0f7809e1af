import numpy as np
import pytest

from gwsift import Model
from gwsift.priors.signal import Family
from gwsift.sparse import mismatch
from gwsift.strain import simulate
from gwsift.strain.segment import Segment
from gwsift.strain.whiten import Whitener

RATE, SIZE, WINDOW = 4096, 8192, (1.45, 1.55)
WHITENER = Whitener(simulate.design_spectrum(RATE), RATE, (15, 1800))
MERGERS, SUPERNOVAE = (Family.of(name, Model.load(name)) for name in ("mergers", "supernova"))


def segment(samples):
    return Segment(samples, 0, WHITENER)


def error(fit, signal):
    return (segment(signal).on(fit.whitened) - fit.whitened).snr


def mismatch_of(fit, signal):
    return mismatch(fit.whitened.on(segment(signal)).samples, signal)


def whitened(strain, snr):
    white = WHITENER.whiten(strain)
    return snr * white / np.linalg.norm(white)


def merger(snr, masses=(41, 33), **options):
    return whitened(simulate.merger(SIZE, RATE, 1.5, masses, **options), snr)


def bounce(snr):
    """A spike and a ringing tone: like a supernova, but from no catalog."""
    lag = np.arange(SIZE) / RATE - 1.5
    spike = (1 - (lag / 6e-4) ** 2) * np.exp(-((lag / 6e-4) ** 2) / 2)
    return whitened(0.3 * np.sin(4400 * lag) * np.exp(-abs(lag) / 0.008) * (lag > 0) - spike, snr)


def noise(seed):
    return np.random.default_rng(seed).normal(size=SIZE)


@pytest.mark.parametrize(("family", "signal"), [(MERGERS, merger(30)), (SUPERNOVAE, bounce(30))])
def test_the_fit_beats_the_best_atom_and_its_strain_whitens_to_it(family, signal):
    look = family.look(segment(signal + noise(0)), WINDOW)
    fit = look.fit()
    assert mismatch_of(fit, signal) < 0.7 * mismatch_of(look.fit(rigid=True), signal)
    assert fit.time == pytest.approx(1.5, abs=0.004)
    assert np.allclose(WHITENER.whiten(fit.strain), fit.whitened.samples, atol=1e-4)
    assert 0.75 * 30**2 / 2 < fit.log_evidence < 1.2 * 30**2 / 2


def test_a_merger_with_higher_harmonics_is_followed_beyond_its_templates():
    signal = merger(60, (90, 25), spins=(0.5, 0, 0, 0, 0.3, 0), inclination=1.2)
    look = MERGERS.look(segment(signal + noise(1)), WINDOW)
    assert mismatch_of(look.fit(rigid=True), signal) > 0.03
    assert mismatch_of(look.fit(), signal) < 0.012


@pytest.mark.parametrize(("family", "signal"), [(MERGERS, merger(15)), (SUPERNOVAE, bounce(15))])
def test_draws_spread_as_far_as_the_fit_errs(family, signal):
    errors, spreads = [], []
    for seed in range(6):
        fit = family.look(segment(signal + noise(seed)), WINDOW).fit()
        draws = fit.draws()[0]
        errors.append(error(fit, signal) ** 2)
        spreads.append(draws.var(axis=0).sum())
    # Six errors of about five degrees of freedom each give their mean to 25%. The draws also
    # allow for precession, which this merger lacks.
    assert 0.6 < np.sqrt(np.mean(spreads) / np.mean(errors)) < 1.9
