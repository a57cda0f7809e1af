"""What the detectors' geometry says about one wave in two of them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

# Root-mean-square ratios of a wave's amplitude in two detectors: the scales of a Gaussian mixture.
RATIOS = np.array([0.03, 0.15, 0.45, 1.0, 2.5])
# The least weight of each scale. It allows for a detector that is out of calibration or deaf.
LEAST = 0.003
# Seconds by which a fit may miss the time of arrival.
TIMING = 0.003


class Pair(NamedTuple):
    """The longest delay in seconds between two detectors, and the weights of the `RATIOS`."""

    travel: float
    weights: np.ndarray


@cache
def pair(seen_in: str, other: str) -> Pair:
    """How a wave that one detector sees appears in another, for sources even in volume.

    A detector that is not known is taken to be far from the other and turned against it.
    """
    import lal

    known = lal.cached_detector_by_prefix
    names = (seen_in, other) if seen_in in known and other in known else ("H1", "V1")
    first, second = (known[name] for name in names)
    here, there = _responses(first), _responses(second)
    power, volume = np.square(there / here), here**3
    density = np.exp(-power[:, None] / RATIOS**2) / RATIOS**2 + 1e-300
    weights = np.ones(len(RATIOS))
    for _ in range(40):  # Expectation–maximisation.
        shares = density * weights
        weights = volume @ (shares / shares.sum(axis=1, keepdims=True)) / volume.sum()
    travel = np.linalg.norm(first.location - second.location) / lal.C_SI
    return Pair(float(travel + TIMING), (weights + LEAST) / (1 + LEAST * len(RATIOS)))


def _responses(detector: Any, count: int = 4000) -> np.ndarray:
    """The amplitudes in a detector of binaries in the same random directions and orientations."""
    rng = np.random.default_rng(0)
    x, y = np.moveaxis(np.linalg.qr(rng.normal(size=(count, 3, 2)))[0], 2, 0)
    cosine, tensor = rng.uniform(-1, 1, count), detector.response
    plus = np.vecdot(x @ tensor, x) - np.vecdot(y @ tensor, y)
    return np.hypot(plus * (1 + cosine**2) / 2, 2 * np.vecdot(x @ tensor, y) * cosine)
