"""Letting the noise choose the penalty."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from gwsift.errors import GwsiftError
from gwsift.threads import one_thread

from .checks import positive, unit
from .dictionary import Dictionary

# False alarms that must be seen in the background to read a rate off it: 50 fix it to 14%.
COUNTED_ALARMS = 50
# Windows used to measure each atom's response to the noise, which they fix to about 1%.
RESPONSE_WINDOWS = 8192


def background_penalty(dictionary: Dictionary, background: ArrayLike, step: int = 1) -> float:
    """The smallest penalty at which `background` reconstructs to zero.

    That is its largest correlation with an atom, so no bisection is needed.
    """
    return float(dictionary.peak_correlations(background, step).max())


@one_thread
def false_alarm_penalty(
    dictionary: Dictionary, background: ArrayLike, rate: float, sample_rate: float, step: int = 1
) -> float:
    """The penalty at which noise like `background` gives `rate` false reconstructions a second.

    Alarms less than an atom's length apart count as one. A rate too low to be counted in the
    background is extrapolated, on the assumption that the noise is stationary and Gaussian.
    """
    from scipy.signal import find_peaks

    peaks, background = dictionary.peak_correlations(background, step), np.asarray(background)
    places, _ = find_peaks(peaks, distance=dictionary.length / step)
    alarms = np.sort(peaks[places])[::-1]
    expected = positive(rate, "rate") * background.size / positive(sample_rate, "sample_rate")
    rank = max(round(expected), COUNTED_ALARMS)
    if rank > alarms.size:
        raise GwsiftError(
            f"the background has {alarms.size} peaks, but a rate of {rate:g} needs {rank}: "
            + ("give a longer one" if rank == COUNTED_ALARMS else "ask for a lower rate")
        )
    level = float(alarms[rank - 1])
    if expected >= COUNTED_ALARMS:
        return level
    # Rice's formula: a Gaussian process crosses λ at a rate proportional to exp(−λ²/2σ²).
    sigma = _largest_response(dictionary, background)
    return math.hypot(level, sigma * math.sqrt(2 * math.log(rank / expected)))


def _largest_response(dictionary: Dictionary, background: np.ndarray) -> float:
    """The largest root-mean-square correlation of an atom with the background."""
    windows = sliding_window_view(background, dictionary.length)
    windows, scale = windows[:: -(-len(windows) // RESPONSE_WINDOWS)], unit(background)
    correlations = np.divide(windows, scale, dtype=float) @ dictionary.atoms.T
    return scale * math.sqrt(np.mean(correlations**2, axis=0).max())
