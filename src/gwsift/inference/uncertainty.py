"""How far a glitch may differ from its posterior mean."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from gwsift.inference.account import Account, Cluster
from gwsift.inference.posterior import Posterior
from gwsift.priors.part import stacked
from gwsift.strain.segment import coefficients

# The principal directions of a signal's posterior that are carried over to a glitch on it.
DIRECTIONS = 12
# Seconds around a glitch in which a signal needs this SNR for its errors to matter.
NEAR, MATTERS = 0.05, 1.0


class Uncertainty(NamedTuple):
    """Rows of `coefficients` on a glitch's window, like those of `Posterior.model`.

    Attributes:
        own: The error given the signals' means. Its weights are complex standard normal.
        from_signals: What the signals' own errors add. Its weights are real.
        snr: The root-mean-square SNR of both together.
    """

    own: np.ndarray
    from_signals: np.ndarray
    snr: float

    @classmethod
    def of(cls, account: Account, glitch: Cluster) -> "Uncertainty":
        fit, (start, end) = account.fits[glitch.detector], glitch.span
        wide = {part: part.widened() for part in fit.parts}
        if any(part is not one for part, one in wide.items()):
            fit = Posterior(fit.data, wide.values())
        parts, shifts = [wide[part] for part in glitch.parts], [np.empty((0, 1))]
        for signal in account.signals:
            estimate = signal.estimates.get(glitch.detector)
            if (
                estimate
                and estimate.whitened.around((start + end) / 2, end - start + 2 * NEAR).snr
                > MATTERS
            ):
                errors = fit.data.receive(_directions(estimate.draws()[0]), estimate.whitened)
                shifts += [fit.taking(error, parts)[None] for error in errors]
        own, shifted = fit.factor(parts), stacked(shifts).astype(np.complex64)
        gain = fit.data.whitener.passing(fit.data.size)
        power = sum(np.linalg.norm(rows * gain[: rows.shape[1]]) ** 2 for rows in (own, shifted))
        return cls(own, shifted, float(np.sqrt(power)))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One error, as `coefficients`."""
        weights = rng.normal(0, 0.5**0.5, (len(self.own), 2)) @ [1, 1j]
        errors = weights @ self.own, rng.normal(size=len(self.from_signals)) @ self.from_signals
        return stacked([error[None] for error in errors]).sum(axis=0)


def _directions(draws: np.ndarray) -> np.ndarray:
    """The `coefficients` of the strongest ways in which rows differ from their mean."""
    errors = (draws - draws.mean(axis=0)) / np.sqrt(len(draws))
    axes = linalg.eigh(errors @ errors.T)[1][:, -DIRECTIONS:]
    return coefficients(axes.T @ errors)
