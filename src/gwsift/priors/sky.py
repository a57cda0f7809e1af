"""A wave's direction and polarisation, from how the detectors' data go together.

In n pixels of one variance s, a wave whose polarisations have the covariance P gives

    ln L = (s·tr(PZ) + s²·det P·tr(adj(Q) Z)) / 2Δ − n·ln(Δ) / 2,  Δ = det(I + sPQ),

against noise. Q = FᵀF holds the antenna patterns and Z = FᵀCF the detectors' cross-products C at
the direction's delays. Both are 2 × 2, so the whole sky can be tried.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gwsift.priors.scan import log_sum
from gwsift.priors.waveforms import probabilities
from gwsift.strain.detectors import Antennas, antennas

# Cells of equal area, in latitude and longitude. They lie 0.3 ms apart in the delay between the
# LIGO detectors, and each ring of equal delay crosses hundreds.
CELLS = (64, 128)
# So many times, so many of the likeliest cells are cut in four.
ROUNDS, CUT = 5, 250
# The share of a polarised wave's power that is not: it bridges the gaps between the states below.
IMPURITY = 0.02


class Views(NamedTuple):
    """Directions and polarisations, with the detectors' response to each.

    Attributes:
        delays: Seconds after the Earth's centre, by view and detector.
        responses: Complex, by view and detector, to two independent waves of unit variance.
        chances: Their shares of the posterior.
        log_weights: Their sum, each times its view's likelihood, is the evidence.
    """

    delays: np.ndarray
    responses: np.ndarray
    chances: np.ndarray
    log_weights: np.ndarray


@cache
def _states() -> tuple[np.ndarray, np.ndarray]:
    """Stokes parameters (1, Q, U, V) and their prior: a third each linear, elliptical and none."""
    turns = np.arange(12) * np.pi / 6
    linear = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    tilted = [np.c_[linear[::2, :2] * 0.7, np.full(6, side * 0.51**0.5)] for side in (-1, 1)]
    elliptical = np.vstack([*tilted, [[0, 0, 1], [0, 0, -1]]])
    states = np.vstack([linear, elliptical, np.zeros(3)]) * (1 - IMPURITY)
    weights = np.r_[np.full(12, 1 / 12), np.full(12, 1 / 24), 1 / 4, 1 / 4, 1] / 3
    return np.c_[np.ones(len(states)), states].astype(np.float32), np.log(weights, dtype="f")


def _cell_antennas(names: tuple[str, ...], cells: np.ndarray) -> Antennas:
    return antennas(names, np.arcsin(cells[:, 0]), cells[:, 1])


@cache
def _whole_sky(names: tuple[str, ...]) -> tuple[np.ndarray, Antennas]:
    """Rows of the sine of a cell's latitude, its longitude and its side, which is one at first."""
    sine, turn = (np.indices(CELLS).reshape(2, -1).T + 0.5).T / np.c_[list(CELLS)]
    cells = np.column_stack([2 * sine - 1, 2 * np.pi * turn, np.ones(len(sine))])
    return cells, _cell_antennas(names, cells)


class Products(NamedTuple):
    """The detectors' data, multiplied and summed over so many ``pixels``.

    Attributes:
        at: Gives the Hermitian matrices C, by detector, detector and direction, for rows of delays.
            Each detector's data are weighed by its sensitivity, and C's diagonal is ``pixels``
            times its ``hearing`` in noise.
        hearing: The mean square of each detector's sensitivity.
        level: The wave's variance in a pixel of all detectors together, over the noise's.
        timing: Gives the log likelihood of rows of delays from when the power arrives.
    """

    at: Callable[[np.ndarray], np.ndarray]
    hearing: np.ndarray
    pixels: float
    level: float
    timing: Callable[[np.ndarray], np.ndarray] = lambda delays: np.zeros(len(delays), np.float32)


def likely_views(
    names: Sequence[str], products: Products, count: int, known: Antennas | None
) -> Views:
    """Up to ``count`` views drawn from the posterior, over the sky or in a ``known`` direction."""
    if known:
        seen, (likelihood, prior) = known, _weigh(known, products)
    else:
        seen, likelihood, prior = _over_the_sky(tuple(names), products)
    posterior = likelihood + prior
    evidence = log_sum(posterior) - log_sum(prior)
    order = np.flatnonzero(posterior >= posterior.max() - 15)
    chances = np.cumsum(probabilities(posterior.ravel()[order]))
    drawn = order[chances.searchsorted((np.arange(count) + 0.5) / count)]
    drawn, repeats = np.unique(drawn, return_counts=True)
    cell, state = np.divmod(drawn, posterior.shape[1])
    _, q, u, v = _states()[0][state].T
    root = np.linalg.cholesky(
        np.array([[1 + q, u + 1j * v], [u - 1j * v, 1 - q]]).transpose(2, 0, 1)
    )
    weights = evidence + np.log(repeats / count) - likelihood[cell, state]
    return Views(seen.delays[cell], seen.patterns[cell] @ root, repeats / count, weights)


def _over_the_sky(
    names: tuple[str, ...], products: Products
) -> tuple[Antennas, np.ndarray, np.ndarray]:
    """`_weigh` on cells that are finer where the wave is likelier."""
    cells, seen = _whole_sky(names)
    likelihood, prior = _weigh(seen, products)
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) * [2, 2 * np.pi] / CELLS / 4
    best = (likelihood + prior).max(axis=1)
    tables = [(cells, *seen, likelihood, prior)]
    for _ in range(ROUNDS):
        cut = np.argpartition(best, -CUT)[-CUT:]
        best[cut], parents = -np.inf, cells[cut, None]
        finer = np.dstack(
            [parents[..., :2] + corners * parents[..., 2:], parents[..., [2]].repeat(4, 1) / 2]
        )
        finer = finer.reshape(-1, 3)
        seen = _cell_antennas(names, finer)
        likelihood, prior = _weigh(seen, products)
        prior += 2 * np.log(finer[:, 2:], dtype=np.float32)
        tables.append((finer, *seen, likelihood, prior))
        cells, best = np.vstack([cells, finer]), np.r_[best, (likelihood + prior).max(axis=1)]
    _, delays, patterns, likelihood, prior = (
        np.concatenate(column)[best > -np.inf] for column in zip(*tables, strict=True)
    )
    return Antennas(delays, patterns), likelihood, prior


def _weigh(seen: Antennas, products: Products) -> tuple[np.ndarray, np.ndarray]:
    """The log likelihood and log prior by direction and state, for sources even in volume."""
    (plus, cross), (states, log_weights) = seen.patterns.T, _states()
    hearing, matrices = products.hearing[:, None], products.at(seen.delays)
    qpp, qcc, qpc = (
        (hearing * a * b).sum(axis=0) for a, b in ((plus, plus), (cross, cross), (plus, cross))
    )
    with_plus, with_cross = ((matrices * one).sum(axis=1) for one in (plus, cross))
    zpp, zcc = (plus * with_plus.real).sum(axis=0), (cross * with_cross.real).sum(axis=0)
    zpc = (plus * with_cross).sum(axis=0)

    def traces(*stokes: np.ndarray) -> np.ndarray:
        return np.column_stack(stokes).astype(np.float32) @ states.T

    heard = traces(qpp + qcc, qpp - qcc, 2 * qpc, 0 * qpc) + np.float32(1e-5)
    variance = np.float32(products.level) / heard
    both = np.square(variance) * (1 - np.square(states[:, 1:]).sum(axis=1))
    area, crossed = np.maximum(qpp * qcc - qpc**2, 0), qcc * zpp + qpp * zcc - 2 * qpc * zpc.real
    volume = np.float32(1 + products.level) + both * area[:, None].astype(np.float32)
    fitted = variance * traces(zpp + zcc, zpp - zcc, 2 * zpc.real, 2 * zpc.imag)
    fitted += both * crossed[:, None].astype(np.float32)
    likelihood = (fitted / volume - np.float32(products.pixels) * np.log(volume)) / 2
    likelihood += products.timing(seen.delays)[:, None]
    return likelihood, 1.5 * np.log(heard) + log_weights
