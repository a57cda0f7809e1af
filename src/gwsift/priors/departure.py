"""What a real merger has and an aligned-spin atom lacks: harmonics, precession, eccentricity."""

from collections.abc import Callable, Iterator

import numpy as np
from scipy import ndimage

from gwsift.priors.reduced import Reduced
from gwsift.priors.scan import log_sum
from gwsift.priors.waveforms import DRAWS, principal_axes, probabilities
from gwsift.strain.segment import real

# The values below were set on simulated precessing mergers.
# The share of the signal's power that departs, with the prior probability of each.
SHARES = {0.0: 0.4, 0.003: 0.25, 0.015: 0.2, 0.06: 0.11, 0.25: 0.04}
# Kinds of departure. Each modulates the chirp in so many independent stretches of its band, and
# gives this share of its power to harmonics.
KINDS = ((8, 0.0), (8, 0.75), (24, 0.5), (72, 0.2))
# The frequencies of the other harmonics over the main one's, with their shares of the power.
HARMONICS = {0.5: 0.15, 1.5: 0.65, 2.0: 0.2}
# Stretches in which a harmonic's amplitude and phase are free.
HARMONIC_STRETCHES = 3
# The amplitude of a modulation at twice the chirp's frequency, where other modes ring down.
OVERTONE = 0.25
# Radians between knots beyond which a harmonic lies too far from the chirp in time to be held.
STEEPEST = 1.2
# The share of the power that none of these kinds holds. It is too spread out to fit, but without it
# the 90% band of light precessing mergers, and of eccentric ones, covers 58–75%.
UNSEEN = 0.024


def fit_departure(
    reduced: Reduced,
    chirp: np.ndarray,
    tangents: np.ndarray,
    draws: np.ndarray,
) -> tuple[np.ndarray, Callable[[], np.ndarray], float]:
    """The departure's posterior mean, what to add to ``draws`` on demand, and its log evidence.

    ``chirp`` is the likeliest of the bent atoms and ``draws`` their posterior. ``tangents`` are
    the changes to it that have unit posterior variance.
    """
    level = np.sqrt(np.mean(abs(draws) ** 2, axis=0))
    residual = real(reduced.data - reduced.weigh(draws.mean(axis=0)))
    weighed_tangents = real(reduced.weigh(tangents))
    shares, priors = np.array(list(SHARES.items())).T
    evidence, options = [], []
    for rows in _priors(reduced, level, np.unwrap(np.angle(chirp))):
        # The atoms bend to make way, so only what they cannot mimic counts as evidence.
        mimicked = real(rows) @ weighed_tangents.T
        gram = real(rows) @ real(reduced.weigh(rows)).T - mimicked @ mimicked.T
        variances, axes = principal_axes(gram)
        seen = axes @ (real(rows) @ residual)
        spread = shares[:, None] / (1 + shares[:, None] * variances)
        evidence.append(spread @ seen**2 - np.log1p(shares[:, None] * variances).sum(axis=1))
        options.append((spread, seen, axes @ real(rows - mimicked @ tangents)))
    log_odds = np.array(evidence) / 2 + np.log(priors / len(KINDS))
    odds = probabilities(log_odds)

    mean = sum(
        (each @ spread * seen) @ rows
        for each, (spread, seen, rows) in zip(odds, options, strict=True)
    )
    departure = np.asarray(mean).view(complex)

    def draw() -> np.ndarray:
        rng, result = np.random.default_rng(1), np.zeros((DRAWS, 2 * len(chirp)))
        kind, share = np.divmod(rng.choice(odds.size, DRAWS, p=odds.ravel()), len(shares))
        for index, (spread, seen, rows) in enumerate(options):
            drawn = spread[share[kind == index]]
            result[kind == index] = rng.normal(drawn * seen, np.sqrt(drawn)) @ rows
        unseen = UNSEEN * level**2 / 2  # No knot keeps more doubt than the noise leaves it.
        ripples = np.sqrt(unseen / (1 + unseen * reduced.power)) * np.exp(1j * np.angle(chirp))
        return result.view(complex) + rng.normal(size=result.shape).view(complex) * ripples

    return departure, draw, log_sum(log_odds)


def _priors(reduced: Reduced, level: np.ndarray, phase: np.ndarray) -> Iterator[np.ndarray]:
    """For each of `KINDS`, rows with standard normal weights and as much power as the signal."""
    knots, power = reduced.knots, level**2 @ reduced.power

    def stretched(values: np.ndarray, times: float) -> np.ndarray:
        return np.interp(knots / times, knots, values)

    def modulations(shape: np.ndarray, count: int, share: float) -> np.ndarray:
        density = abs(shape) ** 2 * reduced.power + 1e-12 * power
        place = np.cumsum(np.sqrt(density)) / np.sqrt(density).sum()
        bumps = np.exp(-np.minimum(((count - 1) * place - np.arange(count)[:, None]) ** 2, 40))
        bumps = bumps / np.linalg.norm(bumps, axis=0) * shape
        return np.vstack([bumps, 1j * bumps]) * np.sqrt(share * power / 2 / density.sum())

    harmonics = []
    for times, share in HARMONICS.items():
        turn = times * stretched(phase + reduced.carrier, times) - reduced.carrier
        # Harmonics grow with the orbit's speed, as the cube root of frequency.
        size = stretched(level * np.cbrt(knots / 100), times) * (abs(np.gradient(turn)) < STEEPEST)
        harmonics.append(modulations(size * np.exp(1j * turn), HARMONIC_STRETCHES, share))
    envelope = np.maximum(level, OVERTONE * 2 ** (-7 / 6) * stretched(level, 2))
    shape = ndimage.gaussian_filter1d(envelope, 2) * np.exp(1j * phase)
    for count, share in KINDS:
        yield np.vstack(
            [modulations(shape, count, 1 - share), np.vstack(harmonics) * np.sqrt(share)]
        )
