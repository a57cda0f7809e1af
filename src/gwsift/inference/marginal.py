"""Glitches integrated out of periodic data: noise of covariance C = I + UᴴU/2, with U of low rank.

Spectra are whitened `coefficients` without the Nyquist bin. Each row of U is a smooth gain times a
series that is short in time, so one FFT of a waveform serves all glitches, however long the data.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg

from gwsift.priors.part import Part, stacked
from gwsift.strain.gaps import window_over
from gwsift.strain.segment import WRAP
from gwsift.strain.whiten import Whitener

# A direction of which a glitch's fit would take less than this share is left out.
SLIGHT = 1e-3
# The power that the atoms may lose, as a squared SNR, by being cut short in time.
CUT = 1e-3


class _Rows(NamedTuple):
    """Conjugated complex series, and the index of their first sample."""

    start: int
    samples: np.ndarray


class Marginal:
    """The inverse of C, given the parts of each glitch.

    Args:
        glitches: For each, parts on one window. Their clock starts with the data.
        whitener: That of the parts' data, before any louder noise was allowed for.
        duration: Seconds of data.
        gain: From the units of ``whitener``'s floor to whitened data, for each bin.
    """

    def __init__(
        self,
        glitches: Sequence[Sequence[Part]],
        whitener: Whitener,
        duration: float,
        gain: np.ndarray,
    ) -> None:
        self._gain, self._rate = gain, len(gain) / duration
        self._rows = [self._in_time(parts, whitener) for parts in glitches]
        self._exact = [_Rows(start, rows.astype(complex)) for start, rows in self._rows]
        units = np.eye(sum(len(rows.samples) for rows in self._rows))
        gram = np.array([self._matches(self._spectrum(unit), self._exact) for unit in units]).T
        powers, axes = linalg.eigh(gram)
        kept = powers / (powers + 2) > SLIGHT
        self._mixing = (axes[:, kept] / np.sqrt(powers[kept] + 2)).conj().T
        #: The log of the determinant of C, by which the likelihood of any data falls.
        self.occam = float(np.log1p(powers[kept] / 2).sum())

    def discount(self, spectrum: np.ndarray) -> np.ndarray:
        """C⁻¹ times a spectrum."""
        seen = self._mixing @ self._matches(spectrum, self._exact)
        return spectrum - self._spectrum(self._mixing.conj().T @ seen)

    def hidden(self, spectrum: np.ndarray) -> float:
        """hᴴh − hᴴC⁻¹h: the squared SNR of a waveform that the glitches could mimic."""
        seen = self._mixing @ self._matches(spectrum, self._rows)
        return float(np.vdot(seen, seen).real)

    def hidden_later(self, spectrum: np.ndarray, first: int, count: int) -> np.ndarray:
        """The same for ``count`` delays from ``first`` on, in steps of duration over bins."""
        series, matches = self._series(spectrum, np.complex64), []
        for start, rows in self._rows:
            length = rows.shape[1]
            size = fft.next_fast_len(length + count)
            near = series.take(start - first - count + 1 + np.arange(size), mode="wrap")
            products = fft.ifft(fft.fft(near) * fft.ifft(rows, size, norm="forward"))
            matches.append(products[:, count - 1 :: -1])
        return np.square(abs(self._mixing @ np.vstack(matches))).sum(axis=0)

    def _series(self, spectrum: np.ndarray, kind: np.dtype | type) -> np.ndarray:
        return fft.ifft((spectrum * self._gain).astype(kind), norm="ortho", overwrite_x=True)

    def _matches(self, spectrum: np.ndarray, tables: list[_Rows]) -> np.ndarray:
        """The inner product of each row of U with a spectrum."""
        series = self._series(spectrum, tables[0].samples.dtype)
        return np.concatenate(
            [rows @ series[start : start + rows.shape[1]] for start, rows in tables]
        )

    def _spectrum(self, weights: np.ndarray) -> np.ndarray:
        """The sum of the rows of U with these weights."""
        series = np.zeros(len(self._gain), complex)
        for start, rows in self._exact:
            series[start : start + rows.shape[1]] += (weights[: len(rows)].conj() @ rows).conj()
            weights = weights[len(rows) :]
        return fft.fft(series, norm="ortho") * self._gain

    def _in_time(self, parts: Sequence[Part], whitener: Whitener) -> _Rows:
        window = parts[0].window
        atoms = stacked([part.widened().atoms for part in parts])
        louder = window.whitener.floor(window.size) / whitener.floor(window.size)
        frequencies = window.frequencies[: atoms.shape[1]]
        first = int(np.ceil(window.start * self._rate))
        early = np.exp(2j * np.pi * frequencies * (first / self._rate - window.start))
        length = round((window.end - window.start) * self._rate)
        rows = fft.ifft(atoms * (louder[: len(early)] * early), length, norm="ortho")
        times = (first + np.arange(length)) / self._rate
        rows *= window_over(times, (window.start, window.end), WRAP)
        power = np.cumsum(np.square(abs(rows)).sum(axis=0))
        low, high = first + power.searchsorted([CUT, power[-1] - CUT])
        low, high = max(low, 0), min(high + 1, len(self._gain))
        return _Rows(low, rows[:, low - first : high - first].conj().astype(np.complex64))
