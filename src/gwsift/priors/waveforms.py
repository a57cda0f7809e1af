"""What the fits of chirps and of bursts share: Gaussian priors, and the form of the answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

# Waveforms drawn from a posterior. Their mean is then off by 1/16 of the posterior's own width.
DRAWS = 256
# A direction whose prior variance is under this share of the noise's takes no part in a fit.
NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Waveforms:
    """A signal's posterior, in `coefficients` of strain that the bank's ``gain`` whitens.

    Attributes:
        mean: The posterior mean.
        draw: Gives `DRAWS` rows drawn from the posterior, the same ones each time.
        time: The posterior mean of the reference time, in seconds from the segment's start.
        log_evidence: The log of the Bayes factor for such a signal against noise.
    """

    mean: np.ndarray
    draw: Callable[[], np.ndarray]
    time: float
    log_evidence: float


def principal_axes(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Combinations of rows that the data measure independently, given the rows' Gram matrix.

    The rows' weights have a standard normal prior. Returns each combination's prior variance in
    units of the noise's, and the combinations as rows.
    """
    variances, axes = linalg.eigh(gram, driver="evd", check_finite=False)
    kept = variances > NEGLIGIBLE
    return variances[kept], axes[:, kept].T


def probabilities(logs: np.ndarray) -> np.ndarray:
    """Exponentials of ``logs`` that sum to one."""
    weights = np.exp(logs - logs.max(), dtype=float)
    return weights / weights.sum()
