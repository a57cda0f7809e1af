import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from gwsift import Dictionary, GwsiftError
from gwsift.sparse import Admm, ElasticNet, Lasso, MatchingPursuit, parallel, windows

pytestmark = pytest.mark.filterwarnings("error")


def by_hand(dictionary, samples, penalty, step, averaging="plain", solver=Lasso()):  # noqa: B008
    """Code each window by itself and average in a plain loop."""
    length = dictionary.length
    starts = sorted({*range(0, len(samples) - length, step), len(samples) - length})
    codes = dictionary.code([samples[s : s + length] for s in starts], penalty, solver=solver)
    total, weights = np.zeros((2, len(samples)))
    for start, fit in zip(starts, codes @ dictionary.atoms, strict=True):
        weight = abs(np.diff(fit)).sum() if averaging == "variation" else 1
        total[start : start + length] += weight * fit
        weights[start : start + length] += weight
    return total / np.where(weights, weights, 1)


@pytest.mark.parametrize("averaging", ["plain", "variation"])
@given(st.integers(16, 1500), st.integers(1, 16))
def test_any_step_and_size_averages_the_windows_fits(wavelets, averaging, size, step):
    dictionary, samples = (
        Dictionary(wavelets(20, 16)),
        np.random.default_rng(size).normal(size=size),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(windows, "CHUNK_SAMPLES", 1)
        result = dictionary.reconstruct(samples, 1.2, step, averaging=averaging)
    assert_allclose(result, by_hand(dictionary, samples, 1.2, step, averaging), atol=1e-10)


@pytest.mark.parametrize("solver", [Lasso(), ElasticNet(0.1), MatchingPursuit(), Admm(1e-7)])
@pytest.mark.parametrize("snr", [20, 1000])
def test_starting_from_the_neighbours_code_changes_nothing(wavelets, solver, snr):
    dictionary = Dictionary(wavelets(60, 256))
    samples = np.random.default_rng(0).normal(size=600)
    samples[150:406] += snr * wavelets(1, 256, seed=5)[0]
    expected = by_hand(dictionary, samples, 3, 1, solver=solver)
    assert np.linalg.norm(expected) > snr / 3
    assert_allclose(dictionary.reconstruct(samples, 3, solver=solver), expected, atol=1e-6 * snr)


def test_a_transient_is_recovered_and_noise_is_exactly_zero(wavelets):
    truth = np.pad(40 * wavelets(1, 64, seed=4)[0], 1000)
    samples = truth + np.random.default_rng(0).normal(size=truth.size)
    result = Dictionary(wavelets(200, 64)).reconstruct(samples * 1e-21, 5e-21, 2) * 1e21
    assert np.linalg.norm(result - truth) < 0.4 * np.linalg.norm(truth)
    assert not result[:900].any()
    assert not result[-900:].any()


def test_support_confines_the_result(wavelets):
    dictionary, samples = Dictionary(wavelets(20, 16)), np.random.default_rng(0).normal(size=30_000)
    support = np.zeros(samples.size, bool)
    support[4025:4040] = support[-3:] = True
    expected = dictionary.reconstruct(samples, 0.5, 1)
    assert_array_equal(dictionary.reconstruct(samples, 0.5, 1, support=support), expected * support)


def test_threads_give_the_same_bits(wavelets, monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_THREADS", 0)
    atoms, samples = wavelets(50, 32), np.random.default_rng(0).normal(size=150_000)
    results = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            results.append(Dictionary(atoms).reconstruct(samples, 2, 3))
            with parallel.threaded_map() as mapper:
                assert (mapper is map) == (threads == 1)
    assert results[0].any()
    assert_array_equal(*results)


def test_memory_beyond_input_and_output_does_not_grow(wavelets):
    dictionary, extra = Dictionary(wavelets(30, 32)), []
    for size in (2**10, 2**18, 2**22):
        samples = np.random.default_rng(0).standard_normal(size, np.float32)
        tracemalloc.start()
        with threadpool_limits(1):
            result = dictionary.reconstruct(samples, 3, 8)
        extra.append(tracemalloc.get_traced_memory()[1] - result.nbytes)
        tracemalloc.stop()
    assert extra[2] < 1.1 * extra[1]


def test_peak_correlations_are_exact(wavelets):
    atoms = wavelets(50, 32) * np.linspace(0.5, 2, 50)[:, None]
    samples = np.append(np.random.default_rng(0).normal(size=70_000) * 1e-21, np.zeros(40))
    expected = abs(np.lib.stride_tricks.sliding_window_view(samples, 32)[::2] @ atoms.T).max(axis=1)
    assert_allclose(Dictionary(atoms).peak_correlations(samples, 2), expected, rtol=1e-12)


def test_objective_of_orthonormal_atoms():
    # The weights 3 and 0.5 shrink to 2 and 0: ½(1² + 0.5²) + 1·2.
    assert Dictionary(np.eye(2)).objective([[3, 0.5]], 1) == pytest.approx(2.625)


def test_a_dictionary_can_be_sent_to_another_process(wavelets):
    dictionary, samples = Dictionary(wavelets(20, 16)), np.random.default_rng(0).normal(size=99)
    expected = dictionary.reconstruct(samples, 1)
    assert_array_equal(pickle.loads(pickle.dumps(dictionary)).reconstruct(samples, 1), expected)


@pytest.mark.parametrize(
    ("atoms", "message"),
    [
        ([1.0, 2.0], r"2-D array, not of shape \(2,\)"),
        (np.zeros((0, 4)), "non-empty"),
        ([[1, 2], [3]], "equal length"),
        ([[1, np.nan]], "finite.*nan"),
        ([[1j, 2]], "real numbers.*complex"),
        (np.ones((10_001, 1)), "number of atoms .* 10001"),
    ],
)
def test_bad_atoms_are_refused(atoms, message):
    with pytest.raises(GwsiftError, match=message):
        Dictionary(atoms)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": np.ones(3)}, "as long as the atoms, 4, not 3"),
        ({"samples": [1, 2, 3, -np.inf]}, "finite"),
        ({"samples": np.ones((2, 8))}, "1-D"),
        ({"penalty": -1}, "penalty .* -1"),
        ({"penalty": np.nan}, "penalty .* nan"),
        ({"penalty": "3"}, "penalty .* '3'"),
        ({"step": 0}, "step .* from 1 to 4, not 0"),
        ({"step": 5}, "step .* not 5"),
        ({"solver": "omp"}, "solver must be .* 'omp'"),
        ({"averaging": "tv"}, "averaging .* 'tv'"),
        ({"support": [True]}, r"support .* \(1,\)"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(GwsiftError, match=message):
        Dictionary(np.eye(4)).reconstruct(**{"samples": np.ones(8), "penalty": 1} | change)


def test_windows_of_the_wrong_length_are_refused():
    with pytest.raises(GwsiftError, match="as long as the atoms, 4, not 5"):
        Dictionary(np.eye(4)).code(np.ones((2, 5)), 1)
