"""Something beside a signal in the data, and how much of each template it could mimic."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, linalg

# The share of an atom that a nuisance hides is worked out so many times in the nuisance's duration,
# at steps within these seconds.
NUISANCE_STEPS, NUISANCE_STEP = 8, (0.008, 0.064)
# Samples of a nuisance, its strongest, that a scan allows for: those that hold this share of its
# power, and at most 0.4 s of a merger's band.
NUISANCE_POWER, NUISANCE_SAMPLES = 0.995, 320
# That share is exact for one atom in so many, and for so many of the best in each of some rounds.
SAMPLED, EXACT_ATOMS, ROUNDS = 16, 24, 5
# Share of an atom's power that a scan takes to be left in any case, which bounds its rounding.
LEAST_VISIBLE = 0.03

ByRow = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Nuisance:
    """Something else in the data, which makes the noise's inverse covariance I − VᴴV.

    ``rows`` holds the `coefficients` of V. Data that go with it are already multiplied by that
    inverse: they are the residual of the nuisance's own fit.
    """

    rows: np.ndarray

    @cached_property
    def spectra(self) -> np.ndarray:
        """V at both phases, for use with real dot products."""
        return np.vstack([self.rows, 1j * self.rows])

    def discount(self, spectra: np.ndarray) -> np.ndarray:
        """The inverse covariance times rows of `coefficients`, which may stop short."""
        rows = self.rows[:, : spectra.shape[-1]]
        return spectra - spectra @ rows.conj().T @ rows

    def shares(self, unit: ByRow, bins: int, times: np.ndarray, duration: float) -> ByRow:
        """The function that gives the share of some atoms' power that is left, at each time.

        ``unit`` gives their whitened spectra, which have so many ``bins``.
        """
        length = fft.next_fast_len(bins)
        hiding = fft.ifft(self.rows[:, :bins], length, norm="ortho")
        power = np.square(abs(hiding)).sum(axis=0) + 1e-20
        order = np.argsort(-power)[:NUISANCE_SAMPLES]
        support = np.sort(
            order[: np.cumsum(power[order]).searchsorted(NUISANCE_POWER * power.sum()) + 1]
        )
        strength, turn = linalg.eigh(hiding[:, support] @ hiding[:, support].conj().T)
        hiding = turn[:, strength > 0.01].conj().T @ hiding[:, support]
        hiding = np.ascontiguousarray(hiding.conj().T, np.complex64)
        limits = np.multiply(NUISANCE_STEP, length / duration)
        stride = max(1, round(np.clip(power.sum() / power.max() / NUISANCE_STEPS, *limits)))
        places = times * length / duration
        shifts = np.arange(int(places[0]), int(places[-1]) + stride + 2, stride)
        blend = np.maximum(1 - abs(places - shifts[:, None]) / stride, 0).astype(np.float32)

        def share(rows: np.ndarray) -> np.ndarray:
            atoms = np.ascontiguousarray(fft.ifft(unit(rows), length, norm="ortho").T)
            hidden = np.empty((len(rows), len(shifts)), np.float32)
            for column, shift in enumerate(shifts):
                parts = (atoms[(support - shift) % length].T @ hiding).view(np.float32)
                hidden[:, column] = np.einsum("kj,kj->k", parts, parts)
            return np.maximum(1 - hidden @ blend, LEAST_VISIBLE)

        return share


def visible_shares(
    share: ByRow,
    rows: np.ndarray,
    pitch: np.ndarray,
    power: np.ndarray,
) -> np.ndarray:
    """The share of some atoms' power that a nuisance cannot mimic, at each time.

    It is worked out for a sample of the atoms, and the others take the larger share of the two
    nearest in pitch. Then it is worked out for the best matches, until the best are all known.
    """
    order = np.argsort(pitch)
    some, place = order[::SAMPLED], np.argsort(order) // SAMPLED
    sampled, exact = share(rows[some]), np.zeros(len(rows), bool)
    visible = np.maximum(sampled[place], sampled[np.minimum(place + 1, len(some) - 1)])
    visible[some], exact[some] = sampled, True
    peaks = (power / visible).max(axis=1)
    for _ in range(ROUNDS):
        best = np.argsort(-peaks)
        if exact[best[: EXACT_ATOMS // 3]].all():
            return visible
        some = best[~exact[best]][:EXACT_ATOMS]
        visible[some], exact[some] = share(rows[some]), True
        peaks[some] = (power[some] / visible[some]).max(axis=1)
    # What is still in doubt may not beat what is known.
    doubtful = np.maximum(visible, np.minimum(power / peaks[exact].max() * 1.1, 1))
    return np.where(exact[:, None], visible, doubtful)
