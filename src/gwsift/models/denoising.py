"""Taking the noise of its examples out of a family's atoms."""

import numpy as np
from scipy import ndimage

from gwsift.strain.frames import from_frames, to_frames

# Samples in the frames. A wavelet is compact in only one, so each takes noise that others leave.
LENGTHS = (64, 128, 256, 512)
# The power that a pixel must pass, and that of the noise which each filter allows for. These gave
# the least error on simulated families.
LEAST, NOISE = 2.5, 0.5


def denoised(atoms: np.ndarray) -> np.ndarray:
    """Rows in noise of unit variance, Wiener-filtered in frames of each length in turn.

    A glitch's deformations lie where it does, so half of each row's prior is the first row's.
    """
    powers = np.maximum(np.square(atoms).sum(axis=1) - atoms.shape[1], 30)
    shares, guide = (powers / powers[0])[:, None, None], atoms
    for rough in (True, False):
        estimate = atoms
        for length in LENGTHS:
            fits = []
            for shift in (0, length // 4):
                power = abs(to_frames(np.roll(guide, shift, axis=1), length)) ** 2
                if rough:
                    power = np.maximum(ndimage.gaussian_filter(power, (0, 0.6, 0.6)) - LEAST, 0)
                power = (power + shares * power[0]) / 2 + 1e-3
                pixels = to_frames(np.roll(estimate, shift, axis=1), length)
                fits.append(np.roll(from_frames(pixels * power / (power + NOISE)), -shift, axis=1))
            estimate = np.mean(fits, axis=0)
        guide = estimate
    return guide
