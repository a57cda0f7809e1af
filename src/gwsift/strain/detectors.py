"""What the detectors' geometry says about one wave in several of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gwsift.errors import GwsiftError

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


class Antennas(NamedTuple):
    """By direction and detector: seconds after the Earth's centre, and the patterns F₊ and F×."""

    delays: np.ndarray
    patterns: np.ndarray


def is_known(name: str) -> bool:
    """Whether LALSuite knows where a detector lies."""
    import lal

    return name in lal.cached_detector_by_prefix


def sites(names: Sequence[str]) -> list[Any]:
    """LALSuite's detectors of these names."""
    import lal

    for name in names:
        if not is_known(name):
            raise GwsiftError(f"where the detector {name!r} lies is not known; name it as H1 is")
    return [lal.cached_detector_by_prefix[name] for name in names]


def antennas(names: Sequence[str], latitude: np.ndarray, longitude: np.ndarray) -> Antennas:
    """The response to waves from above places on the Earth, in radians."""
    import lal

    (sin_lat, sin_lon), (cos_lat, cos_lon) = (f([latitude, longitude]) for f in (np.sin, np.cos))
    up = np.column_stack([cos_lat * cos_lon, cos_lat * sin_lon, sin_lat])
    west = np.column_stack([sin_lon, -cos_lon, 0 * sin_lon])
    north = np.cross(west, up)
    detectors = sites(names)
    tensors = np.array([one.response for one in detectors])
    plus = np.vecdot(west @ tensors, west) - np.vecdot(north @ tensors, north)
    delays = -up @ np.array([one.location for one in detectors]).T / lal.C_SI
    patterns = np.dstack([plus.T, 2 * np.vecdot(west @ tensors, north).T])
    return Antennas(delays, patterns.astype(np.float32))


def antennas_at(names: Sequence[str], sky: tuple[float, float], gps: float) -> Antennas:
    """The response at a time to a wave from a right ascension and declination, in radians."""
    import lal

    longitude = sky[0] - lal.GreenwichMeanSiderealTime(lal.LIGOTimeGPS(gps))
    return antennas(names, np.array([sky[1]]), np.array([longitude]))
