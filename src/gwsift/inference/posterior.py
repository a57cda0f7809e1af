"""The joint posterior of the parts in one detector's data."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import linalg

from gwsift.priors.nuisance import Nuisance
from gwsift.priors.part import Part, solve, stacked
from gwsift.strain.segment import Segment

# A direction of which a fit takes less than this share is left out of a `Nuisance`.
SLIGHT, MOST = 0.01, 0.9995
# Seconds beyond its span within which a part may hide anything.
SKIRT = 0.25


class Posterior:
    """Data y = Σ parts + noise, with K = UᵀU the parts' covariance: the mean is K(K + I)⁻¹y.

    ``log_evidence`` is against noise alone, and includes the parts' prior probabilities.
    """

    def __init__(self, data: Segment, parts: Iterable[Part] = ()) -> None:
        self.data, self.parts = data, tuple(parts)
        edges = np.cumsum([0, *(len(part.atoms) for part in self.parts)])
        self.rank = int(edges[-1])
        self._rows = dict(zip(self.parts, map(slice, edges, edges[1:]), strict=True))
        gram = np.zeros((self.rank, self.rank), complex)
        for index, part in enumerate(self.parts):
            gram[self._rows[part], self._rows[part]] = part.gram
            for other in self.parts[:index]:
                gram[self._rows[part], self._rows[other]] = part.products(other)
        matches = np.concatenate([np.empty(0), *(part.matches(data) for part in self.parts)])
        self._weights, self._factor, evidence = solve(gram, matches)
        self.log_evidence = evidence + sum(part.log_prior for part in self.parts)

    def model(self, parts: Iterable[Part]) -> np.ndarray:
        """The posterior mean of some of the parts, as `coefficients` before colouring."""
        return self._sum(self._weights, parts)

    def taking(self, spectrum: np.ndarray, parts: Iterable[Part]) -> np.ndarray:
        """What `model` would be, were the data these `coefficients`."""
        data = self.data.with_spectrum(spectrum)
        matches = np.concatenate([part.matches(data) for part in self.parts])
        return self._sum(linalg.cho_solve((self._factor, True), matches), parts)

    def _sum(self, weights: np.ndarray, parts: Iterable[Part]) -> np.ndarray:
        spectrum = np.zeros(self.data.size // 2 + 1, complex)
        for part in parts:
            spectrum[: part.atoms.shape[1]] += weights[self._rows[part]].astype("F") @ part.atoms
        return spectrum

    def mean(self, parts: Iterable[Part]) -> Segment:
        """The same as it stands in the whitened data."""
        gain = self.data.whitener.passing(self.data.size)
        return self.data.with_spectrum(self.model(parts) * gain)

    @cached_property
    def residual(self) -> Segment:
        """The data less the mean of all parts, which is (K + I)⁻¹y."""
        return self.data - self.mean(self.parts) if self.parts else self.data

    def factor(self, parts: Iterable[Part]) -> np.ndarray:
        """Rows whose sum, with complex standard normal weights, is the error of a `model`."""
        parts = list(parts)
        rows = np.sqrt(2, dtype="f") * self._root(parts) @ stacked([part.atoms for part in parts])
        return rows[np.square(abs(rows)).sum(axis=1) > SLIGHT / len(rows)]

    def _root(self, parts: list[Part]) -> np.ndarray:
        """A square root of half the posterior covariance of some parts' weights."""
        chosen = np.concatenate([np.arange(self.rank)[self._rows[part]] for part in parts])
        covariance = self._inverse[np.ix_(chosen, chosen)]
        return linalg.cholesky(covariance, lower=True, check_finite=False).T.astype(np.complex64)

    def nuisance(self, window: Segment) -> Nuisance | None:
        """The parts, as what a signal on another window must be told from.

        Its rows V give (K + I)⁻¹ = I − VᴴV on that window.
        """
        near = [
            part for part in self.parts if part.overlaps((window.start - SKIRT, window.end + SKIRT))
        ]
        if not near:
            return None
        rows = self._root(near) @ stacked([window.receive(p.whitened, self.data) for p in near])
        shares, axes = linalg.eigh(rows @ rows.conj().T, check_finite=False, driver="evd")
        # Rounding must not let the fit take more than all of anything.
        rows = (axes * np.sqrt(MOST / np.maximum(shares, MOST)))[:, shares > SLIGHT].conj().T @ rows
        short = window.size // 2 + 1 - rows.shape[1]
        return Nuisance(np.pad(rows, ((0, 0), (0, short)))) if len(rows) else None

    @cached_property
    def _inverse(self) -> np.ndarray:
        """Half the posterior covariance of the weights, in its lower triangle."""
        return linalg.lapack.zpotri(self._factor, lower=True)[0]
