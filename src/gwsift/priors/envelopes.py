"""Learned envelopes: where in time and frequency a kind of noisy wave has its power.

An envelope is the blobs of one simulation, in strain, from its onset. Another wave of the kind has
like blobs: moved, stretched and scaled together, and each a little changed.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from gwsift.priors.blobs import HEIGHT, LENGTH, PITCH, SPREAD, TIME, WIDTH, Blobs, Pixels

# These were set by leaving each supernova out in turn.
# Standard deviations of the log of the factors by which a whole wave is stretched in time and in
# frequency.
STRETCH = (0.3, 0.15)
# Those of each blob's own changes; in time and frequency, in units of its own widths.
OWN = np.array([1.0, 0.7, 0.7, 0.4, 0.35, 0.6])
# Seconds for which such a wave may go on faintly after it last stands out.
TAIL = 1.5


def likely_envelopes(
    envelopes: np.ndarray,
    hearing: Callable[[np.ndarray], np.ndarray],
    pixels: Pixels,
    power: float,
    count: int,
) -> list[Blobs]:
    """The ``count`` likeliest as priors, each at its best time and with this total ``power``.

    ``hearing`` gives the sensitivity to strain at some frequencies.
    """
    gain, size = pixels.gain[0].mean(), len(pixels.times)
    excess, found = fft.rfft(pixels.power[0] - 1, 2 * size, axis=0), []
    for rows in envelopes:
        whole = rows[np.isfinite(rows).all(axis=1)]
        heard = hearing(whole[:, PITCH])
        values = whole[heard > 0].astype(float)
        if not len(values):
            continue
        values[:, HEIGHT] += 2 * np.log(heard[heard > 0])
        values[:, HEIGHT] -= values[:, HEIGHT].max()
        values[:, TIME] += pixels.times[size // 8]
        variance = Blobs(values).variance(pixels)
        values[:, HEIGHT] += np.log(power / variance.sum())
        variance *= gain * power / variance.sum()
        share = variance / (1 + variance)
        matches = fft.irfft((excess * fft.rfft(share, 2 * size, axis=0).conj()).sum(axis=1))
        values[:, TIME] += ((matches.argmax() + size) % (2 * size) - size) * pixels.steps[0]
        found.append((matches.max() + np.sum(share - np.log1p(variance)), values))
    found.sort(key=lambda one: -one[0])
    return [
        Blobs(values, values, _precision(values), -np.log(len(envelopes)))
        for _, values in found[:count]
    ]


def _precision(values: np.ndarray) -> np.ndarray:
    length, width = np.exp(values[:, LENGTH : WIDTH + 1]).T
    own = np.tile(OWN, (len(values), 1))
    own[:, TIME] *= length
    own[:, PITCH] *= width
    shared = np.zeros((4, *values.shape))
    shared[0, :, HEIGHT], shared[1, :, TIME] = SPREAD[[HEIGHT, TIME]]
    shared[2, :, TIME], shared[2, :, LENGTH] = values[:, TIME] - values[:, TIME].min(), 1
    shared[3, :, PITCH], shared[3, :, WIDTH] = values[:, PITCH], 1
    rows = shared.reshape(4, -1) * np.c_[[1, 1, *STRETCH]]
    return np.linalg.inv(rows.T @ rows + np.diag(own.ravel() ** 2))
