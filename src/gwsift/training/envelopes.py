"""From simulations of noisy waves to their envelopes."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from gwsift.models.alignment import hearing
from gwsift.priors.blobs import HEIGHT, PITCH, TIME, Blobs, Pixels
from gwsift.strain.frames import to_frames

# Each wave is fitted as if it had this SNR, in frames of so many seconds: enough for its faint
# ridge to get a blob, and too little for the chance peaks of one simulation.
SNR, FRAME = 70.0, 1 / 32
# Hz. A blob's height is referred to strain at no lower a frequency.
LOWEST = 30.0


def learn_envelopes(waves: Sequence[np.ndarray], sample_rate: int) -> np.ndarray:
    """`Model.envelopes` from waves free of noise, each a row or a row for each polarisation."""
    fits = [_envelope(np.atleast_2d(wave).astype(float), sample_rate) for wave in waves]
    table = np.full((len(fits), max(map(len, fits)), 6), np.nan, np.float32)
    for rows, fit in zip(table, fits, strict=True):
        rows[: len(fit)] = fit
    return table


def _envelope(wave: np.ndarray, sample_rate: int) -> np.ndarray:
    wave = np.pad(wave, ((0, 0), (sample_rate // 4, sample_rate // 2)))
    size, length = wave.shape[1], round(FRAME * sample_rate)
    white = fft.irfft(fft.rfft(wave) * hearing(fft.rfftfreq(size, 1 / sample_rate)), size)
    power = np.square(abs(to_frames(white * SNR / np.linalg.norm(white), length))).sum(axis=0)
    times, frequencies = np.arange(len(power)) * FRAME / 2, fft.rfftfreq(length, 1 / sample_rate)
    pixels = Pixels(times, frequencies, 1 + power[None], np.ones((1, 1, 1), np.float32))
    values = Blobs().grown(pixels).values
    values[:, PITCH] = np.maximum(values[:, PITCH], LOWEST)
    values[:, HEIGHT] -= 2 * np.log(hearing(values[:, PITCH]))
    values[:, [HEIGHT, TIME]] -= values[:, HEIGHT].max(), values[:, TIME].min()
    return values
