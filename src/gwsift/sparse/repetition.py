"""Reconstructing more than once: from what was left over, or from the last result."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gwsift.threads import one_thread

from .checks import ConvergenceWarning, peak, positive, real_array, whole
from .dictionary import Dictionary


@one_thread
def subtract_repeatedly(
    dictionary: Dictionary,
    samples: ArrayLike,
    penalty: float,
    step: int = 1,
    *,
    tolerance: float = 1e-3,
    max_rounds: int = 1000,
    **options: Any,
) -> np.ndarray:
    """Reconstruct, subtract, and code the residual again; return the sum of what was subtracted.

    This wins back what the LASSO's shrinkage leaves behind. It stops when a round moves no sample
    by more than `tolerance` times the residual's peak. `options` go to `Dictionary.reconstruct`.
    """
    samples, tolerance = real_array(samples, "samples", 1), positive(tolerance, "tolerance")
    model, residual = np.zeros(samples.size), samples
    for _ in range(whole(max_rounds, "max_rounds")):
        change = dictionary.reconstruct(residual, penalty, step, **options)
        model += change
        residual = samples - model
        if peak(change) <= tolerance * peak(residual):
            return model
    message = f"the residual still changed after {max_rounds} rounds of subtraction"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return model


@one_thread
def denoise_repeatedly(
    dictionary: Dictionary,
    samples: ArrayLike,
    penalty: float,
    step: int = 1,
    *,
    rounds: int,
    **options: Any,
) -> np.ndarray:
    """Reconstruct `rounds` times, each time from the last result.

    Every round shrinks the signal too, so use a low penalty. `options` go to
    `Dictionary.reconstruct`.
    """
    for _ in range(whole(rounds, "rounds")):
        samples = dictionary.reconstruct(samples, penalty, step, **options)
    return np.asarray(samples)
