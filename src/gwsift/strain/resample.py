"""Changes of sample rate that move nothing in time."""

import numpy as np
from scipy import signal


def resample(samples: np.ndarray, size: int) -> np.ndarray:
    """The same span of time in ``size`` samples, along the last axis.

    The series is taken to be periodic, so its ends should be near zero.
    """
    return samples if size == samples.shape[-1] else signal.resample(samples, size, axis=-1)
