"""The posterior of a chirp, such as a merger's.

Chirps that resemble one another differ by a smooth factor across frequency. So the data are first
reduced to a few hundred numbers, against one reference chirp. Each likely atom is then bent,
in log-amplitude and phase, along its differences from its neighbours, which fills the gaps of a
coarse bank. Last, a Gaussian departure follows whatever no atom has: precession, higher
harmonics, eccentricity.
"""

from dataclasses import dataclass

import numpy as np

from gwsift.models.chirps import mismatches, unit_amplitudes
from gwsift.priors.bank import Bank
from gwsift.priors.departure import fit_departure
from gwsift.priors.nuisance import Nuisance
from gwsift.priors.reduced import Reduced
from gwsift.priors.scan import Scan, log_sum
from gwsift.priors.waveforms import DRAWS, Waveforms, probabilities
from gwsift.strain.segment import real

# The values below were set on simulated mergers from waveform families other than the bank's.
# The atoms within this log odds of the best are bent to the data, but at least and at most so many.
LIKELY, CANDIDATES = 7.0, (8, 48)
# The neighbours along which each bends.
NEIGHBOURS = 10
# The prior variance of a bend, over the mean square of the differences from the neighbours.
BEND = 0.3
# Prior widths of the log-amplitude, the phase in radians and the time in seconds. All are wide.
FREEDOM = (0.5, 3.0, 0.02)
# Gauss–Newton steps. More change nothing that can be measured.
STEPS = 6
# Points of a grid in frequency, at most; shapes on a finer one are thinned to this many.
MAX_KNOTS = 256


@dataclass(frozen=True)
class _Bent:
    """Chirps ``start · exp(θ · directions)``, each with a Gaussian posterior for its θ."""

    start: np.ndarray
    directions: np.ndarray
    mode: np.ndarray
    covariance: np.ndarray
    log_evidence: np.ndarray


def fit_chirp(bank: Bank, whitened: np.ndarray, scan: Scan, nuisance: Nuisance | None) -> Waveforms:
    """The posterior of the signal that ``scan`` found in a whitened segment."""
    shapes, response = bank.shapes, bank.grid_response
    if len(shapes.frequencies) > MAX_KNOTS:
        live = shapes.frequencies[response > 0.01 * response.max()]
        shapes = shapes.regrid(np.geomspace(0.75 * max(live[0], 1), live[-1], MAX_KNOTS))
        response = bank.response_on(shapes.frequencies)
    knots, unit = shapes.frequencies, unit_amplitudes(shapes, response)

    columns = scan.log_odds.argmax(axis=1)
    peaks = scan.log_odds[np.arange(len(columns)), columns]
    rows = np.argsort(-peaks)[: np.clip(np.sum(peaks > peaks.max() - LIKELY), *CANDIDATES)]
    times = scan.times[columns[rows]]
    phases = shapes.phase[rows] - 2 * np.pi * np.outer(times, knots)
    reduced = Reduced(bank, whitened, nuisance, knots, phases[0])
    start = shapes.amplitude[rows] * np.exp(1j * (phases - phases[0]))
    power = np.vecdot(start, reduced.weigh(start)).real
    start *= (np.vecdot(start, reduced.data) / np.maximum(power, 1e-30))[:, None]
    bent = _bend(reduced, start, _directions(knots, unit, shapes.phase.astype(float), rows))
    # The prior on time is the window's, where it is wider than the one that a bend was given.
    spread = max(np.ptp(scan.times) / (FREEDOM[2] * np.sqrt(2 * np.pi)), 1)
    evidence = bent.log_evidence + np.log(scan.weights[rows] / spread)
    odds = probabilities(evidence)

    rng = np.random.default_rng(0)
    chosen = np.repeat(
        np.searchsorted(np.cumsum(odds), (np.arange(DRAWS // 2) + 0.5) * 2 / DRAWS), 2
    )
    normal = rng.normal(size=(DRAWS // 2, 1, bent.mode.shape[1])) * [[1], [-1]]
    theta = np.matvec(np.linalg.cholesky(bent.covariance)[chosen], normal.reshape(DRAWS, -1))
    draws = _chirps(bent.start[chosen], bent.mode[chosen] + theta, bent.directions[chosen])
    best = odds.argmax()
    chirp = _chirps(bent.start, bent.mode, bent.directions)[best]
    tangents = np.linalg.cholesky(bent.covariance[best]).T @ bent.directions[best] * chirp
    departure, departures, gain = fit_departure(reduced, chirp, tangents, draws)
    return Waveforms(
        (draws.mean(axis=0) + departure) @ reduced.basis,
        lambda: (draws + departures()) @ reduced.basis,
        float(odds @ (times + FREEDOM[2] * bent.mode[:, 2])),
        log_sum(evidence) + gain,
    )


def _chirps(start: np.ndarray, theta: np.ndarray, directions: np.ndarray) -> np.ndarray:
    change = (theta[:, None] @ real(directions))[:, 0].view(complex)
    return start * np.exp(np.minimum(change.real, 5) + 1j * change.imag)


def _directions(
    knots: np.ndarray, unit: np.ndarray, phase: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """For each of ``rows``, changes to the log of its spectrum that have unit prior variance."""
    apart = mismatches(knots, (unit[rows], phase[rows]), (unit, phase))
    neighbours = np.argsort(apart, axis=1)[:, 1 : NEIGHBOURS + 1]
    own, other = unit[rows, None], unit[neighbours]
    # A neighbour is first moved to the best time and phase. The ratio of amplitudes is bounded.
    weight = own * other + 1e-30
    weight /= weight.sum(axis=2, keepdims=True)
    turn, offset = phase[neighbours] - phase[rows, None], knots - (weight @ knots)[..., None]
    turn -= np.vecdot(weight, turn)[..., None]
    slope = np.vecdot(weight, turn * offset) / np.maximum(np.vecdot(weight, offset**2), 1e-9)
    turn -= slope[..., None] * offset
    bends = 2 * (other - own) / (other + own + 1e-30) + 1j * turn
    centred = knots - (unit[rows] ** 2 @ knots)[:, None]
    free = np.stack(np.broadcast_arrays(1.0, 1j, -2j * np.pi * centred), axis=1)
    return np.hstack([free * np.c_[list(FREEDOM)], bends * np.sqrt(BEND / NEIGHBOURS)])


def _bend(reduced: Reduced, start: np.ndarray, directions: np.ndarray) -> _Bent:
    """Climb to each chirp's most probable bend, and integrate around it (Laplace's method)."""
    theta, stride = np.zeros(directions.shape[:2]), np.ones((len(start), 1))
    chirps, height = start, reduced.log_likelihood(start)
    for _ in range(STEPS):
        tangents = directions * chirps[:, None]
        curvature = real(tangents) @ real(reduced.weigh(tangents)).mT + np.eye(directions.shape[1])
        slope = np.matvec(real(tangents), real(reduced.data - reduced.weigh(chirps))) - theta
        trial = theta + stride * np.linalg.solve(curvature, slope[..., None])[..., 0]
        tried = _chirps(start, trial, directions)
        reached = reduced.log_likelihood(tried) - np.vecdot(trial, trial) / 2
        better = (reached > height)[:, None]
        theta, chirps = np.where(better, trial, theta), np.where(better, tried, chirps)
        height, stride = np.maximum(height, reached), np.where(better, 1, stride / 3)
    evidence = height - np.linalg.slogdet(curvature)[1] / 2
    return _Bent(start, directions, theta, np.linalg.inv(curvature), evidence)
