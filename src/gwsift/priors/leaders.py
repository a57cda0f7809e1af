"""Sorting a bank's templates into clusters, so that a quick scan needs only one of each."""

from functools import cache

import numpy as np

from gwsift.models.chirps import unit_amplitudes
from gwsift.models.shapes import Shapes
from gwsift.strain.segment import delays

# A template matches its leader at least this well.
LIKENESS = 0.8
# Seconds by which a leader may be moved to match.
LAGS = np.linspace(-0.006, 0.006, 7)
# Points in frequency on which templates are compared, at least.
POINTS = 120
# Hz. Templates are compared in noise that rises below the first frequency and above the second, as
# that of O3 does. Other noise changes how well a leader matches, but not who is near whom.
WALL, SHOT = 38.0, 400.0


@cache
def leaders_of(shapes: Shapes) -> np.ndarray:
    """For each template, the row of the likeliest one that stands for it."""
    shapes = shapes.regrid(shapes.frequencies[:: max(len(shapes.frequencies) // POINTS, 1)])
    grid = np.maximum(shapes.frequencies, 1)
    response = 1 / np.hypot(np.hypot(1, (WALL / grid) ** 3), grid / SHOT)
    unit = (unit_amplitudes(shapes, response) * np.exp(1j * shapes.phase)).astype(np.complex64)
    shifts = delays(LAGS, shapes.frequencies)
    leaders, best = np.zeros(len(shapes), int), np.zeros(len(shapes))
    for row in np.argsort(-shapes.weights, kind="stable"):
        if best[row] < LIKENESS:
            match = abs(unit @ (unit[row] * shifts).conj().T).max(axis=1)
            match[row] = np.inf
            leaders[match > best], best = row, np.maximum(best, match)
    return leaders
