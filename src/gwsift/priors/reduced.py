"""Data reduced to a few hundred numbers, for chirps that are close to a known one."""

import numpy as np
from scipy import sparse

from gwsift.priors.bank import Bank
from gwsift.priors.nuisance import Nuisance
from gwsift.strain.segment import coefficients, real


class Reduced:
    """The likelihood of a chirp given as complex values at knots, relative to a carrier's phase."""

    def __init__(
        self,
        bank: Bank,
        whitened: np.ndarray,
        nuisance: Nuisance | None,
        knots: np.ndarray,
        carrier: np.ndarray,
    ) -> None:
        self.knots, self.carrier = knots, carrier
        frequencies = bank.frequencies[: bank.reach]
        bins = np.flatnonzero((frequencies >= knots[0]) & (frequencies < knots[-1]))
        position = np.interp(frequencies[bins], knots, np.arange(len(knots)))
        left, share = position.astype(int), position % 1
        hats = sparse.csr_array(
            (np.r_[1 - share, share], (np.r_[left, left + 1], np.r_[bins, bins])),
            shape=(len(knots), bank.reach),
        )
        #: Values at the knots times this matrix are Fourier coefficients.
        self.basis = hats * np.exp(1j * np.interp(frequencies, knots, carrier))
        white = (self.basis * bank.gain[: bank.reach]).tocsr().conj()
        gram = (white @ white.conj().T).real
        self._own, self._next = gram.diagonal(), gram.diagonal(1)
        self._hidden = None
        if nuisance is not None:
            self._hidden = real((white @ nuisance.spectra[:, : bank.reach].T).T)
        self.data = white @ coefficients(whitened)[: bank.reach]
        #: The whitened power that a unit value at each knot stands for.
        self.power = gram.sum(axis=1)

    def weigh(self, values: np.ndarray) -> np.ndarray:
        """What `data` would be, were the segment these chirps and nothing else."""
        weighed = values * self._own
        weighed[..., 1:] += values[..., :-1] * self._next
        weighed[..., :-1] += values[..., 1:] * self._next
        if self._hidden is not None:
            rows = real(values).reshape(-1, self._hidden.shape[1])
            weighed -= (rows @ self._hidden.T @ self._hidden).view(complex).reshape(values.shape)
        return weighed

    def log_likelihood(self, values: np.ndarray) -> np.ndarray:
        return np.vecdot(values, self.data - self.weigh(values) / 2).real
