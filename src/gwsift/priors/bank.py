"""A model's whole waveforms, whitened for the data at hand, and their matched filter."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import fft

from gwsift.errors import GwsiftError
from gwsift.models.shapes import Shapes
from gwsift.priors.leaders import LIKENESS, leaders_of
from gwsift.priors.nuisance import Nuisance, visible_shares
from gwsift.priors.scan import Scan
from gwsift.strain.segment import coefficients, delays, real
from gwsift.strain.whiten import Whitener

# A scan stops at the frequency below which the atoms keep this share of their whitened power on
# average, and this share at the least. Its cost is in proportion to that frequency.
MEAN_POWER, LEAST_POWER = 0.997, 0.96
# A quick scan follows up about so many atoms, of the clusters whose leaders match best.
FOLLOWED = 96


def in_groups(count: int, multiple: int = 1) -> list[slice]:
    """``count`` atoms, sixteen or a ``multiple`` of that at a time: what a cache holds."""
    size = 16 * max(multiple, 1)
    return [slice(start, start + size) for start in range(0, count, size)]


class _Spectra:
    """Unwhitened spectra do not depend on the noise, so one transient reuses another's."""

    def __init__(self, shapes: Shapes, step: float, count: int) -> None:
        self._shapes, self._frequencies = shapes, step * np.arange(count)
        self._table = np.empty((len(shapes), count), np.complex64)
        self._made = np.zeros(len(shapes), bool)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        if (new := rows[~self._made[rows]]).size:
            self._table[new], self._made[new] = self._shapes.spectra(self._frequencies, new), True
        return self._table[rows]


_spectra = lru_cache(maxsize=16)(_Spectra)


@lru_cache(maxsize=16)
def _densities(shapes: Shapes) -> np.ndarray:
    """The unwhitened power of each shape around each point of its grid."""
    return np.square(shapes.amplitude) * np.gradient(shapes.frequencies).astype(np.float32)


class Bank:
    """Shapes whitened on a periodic segment, which should be longer than their span.

    Args:
        shapes: The atoms.
        size: Samples in the segment.
        sample_rate: In Hz.
        response: The real gain from strain to whitened samples at ``rfftfreq(size)``.
    """

    def __init__(self, shapes: Shapes, size: int, sample_rate: float, response: np.ndarray):
        self.shapes, self.size, self.sample_rate = shapes, size, sample_rate
        self.frequencies = fft.rfftfreq(size, 1 / sample_rate)
        self.response = response
        self.weights = shapes.weights / shapes.weights.sum()
        #: The response over its largest value, which single precision can hold.
        self.gain = (response / response.max()).astype(np.float32)
        self.grid_response = self.response_on(shapes.frequencies)
        #: The number of Fourier bins in which the shapes have any amplitude.
        self.reach = min(int(shapes.frequencies[-1] * self.duration) + 1, size // 2)
        self._bins = self._bins_needed()
        self._spectra = _spectra(shapes, sample_rate / size, self._bins)
        self._known_norms = np.zeros(len(shapes), np.float32)

    @property
    def duration(self) -> float:
        """Seconds in the segment."""
        return self.size / self.sample_rate

    def scan(
        self,
        whitened: np.ndarray,
        window: tuple[float, float],
        nuisance: Nuisance | None = None,
        oversampling: float | None = None,
        rows: np.ndarray | None = None,
        quick: bool = False,
    ) -> Scan:
        """Match atoms with the segment at the times in ``window``, seconds from its start.

        Times lie ``oversampling`` times closer than the atoms' band needs: by default once for a
        free phase and six times for a fixed one. The atoms are all, or some ``rows``; a ``quick``
        scan takes the leader of each cluster, and all of the clusters whose leaders match best.
        """
        free = self.shapes.free_phase
        length = fft.next_fast_len(round(self._bins * (oversampling or (1 if free else 6))))
        first, last = (round(time / self.duration * length) for time in window)
        columns = np.arange(first, last + 1)
        times, data = columns * self.duration / length, self._filter_of(whitened)
        share = nuisance.shares(self._unit, self._bins, times, self.duration) if nuisance else None

        def scanned(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            snr: np.ndarray = np.empty(
                (len(rows), len(columns)), np.complex64 if free else np.float32
            )
            for some in in_groups(len(rows), 4096 // length):
                chosen = self._matched(data, rows[some], length).take(columns, axis=1, mode="wrap")
                snr[some] = (chosen.conj() if free else chosen.real) / self._norms(rows[some])
            if share is None:
                return snr, np.ones((len(rows), 1), np.float32)
            visible = visible_shares(share, rows, self._pitch[rows], np.square(abs(snr)))
            return snr / np.sqrt(visible), visible

        rows, weights = np.arange(len(self.shapes)) if rows is None else rows, self.weights
        if quick:
            leaders = leaders_of(self.shapes)
            rows, weights = np.unique(leaders), np.bincount(leaders, weights, len(leaders))
        snr, visible = scanned(rows)
        if quick:
            followed = np.isin(
                leaders, _to_follow(rows, np.square(abs(snr)).max(axis=1), leaders, weights)
            )
            more = np.setdiff1d(np.flatnonzero(followed), rows)
            rows, weights = np.append(rows, more), np.where(followed, self.weights, weights)
            if more.size:
                snr, visible = map(np.vstack, zip((snr, visible), scanned(more), strict=True))
        return Scan(snr, times, weights[rows], rows, visible if share else 1.0)

    def envelope(self, whitened: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Some atoms' SNR at any phase, at even times across the segment; a few rows at a time."""
        length = fft.next_fast_len(round(self._bins * (1 if self.shapes.free_phase else 2)))
        data = self._filter_of(whitened)
        for some in in_groups(len(rows)):
            yield abs(self._matched(data, rows[some], length)) / self._norms(rows[some])

    def atoms(self, rows: np.ndarray, times: np.ndarray | float = 0.0) -> np.ndarray:
        """Unwhitened `coefficients` of atoms at ``times`` seconds; times `gain`, of unit norm."""
        frequencies = self.frequencies[: self.reach]
        distinct, index = np.unique(rows, return_inverse=True)
        atoms = self.shapes.spectra(frequencies, distinct)
        norms = np.linalg.norm(atoms * self.gain[: self.reach], axis=1, keepdims=True)
        return (atoms / np.maximum(norms, 1e-20))[index] * delays(times, frequencies)

    def sensitivity(self, row: int) -> float:
        """In proportion to the SNR of an atom of a given amplitude in strain."""
        return float(
            self._norms(np.array([row]))[0, 0] * self.response.max() * np.sqrt(self.sample_rate)
        )

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        """Those of some whitened spectra, as a column."""
        if (new := rows[self._known_norms[rows] == 0]).size:
            gain = np.repeat(np.square(self.gain[: self._bins]), 2)
            self._known_norms[new] = np.sqrt(np.square(real(self._spectra[new])) @ gain) + 1e-20
        return self._known_norms[rows, None]

    def _unit(self, rows: np.ndarray) -> np.ndarray:
        """Some whitened spectra of unit norm, over the band of a scan."""
        return self._spectra[rows] * self.gain[: self._bins] / self._norms(rows)

    def _filter_of(self, whitened: np.ndarray) -> np.ndarray:
        data = coefficients(whitened)[: self._bins] * self.gain[: self._bins]
        return data.conj().astype(np.complex64)

    def _matched(self, data: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
        """Conjugated, unnormalised matched filters of ``length`` times."""
        spectra = self._spectra[rows]
        spectra *= data
        return fft.fft(spectra, length, overwrite_x=True)

    def response_on(self, grid: np.ndarray) -> np.ndarray:
        """The root-mean-square `gain` around each of the frequencies in ``grid``."""
        total = np.cumsum(np.square(self.gain, dtype=float))
        step = self.frequencies[1]
        reach = np.maximum(np.gradient(grid), step) / 2
        low, high = (
            np.interp(grid + side * reach, self.frequencies + step / 2, total) for side in (-1, 1)
        )
        return np.sqrt((high - low) * step / (2 * reach))

    def _bins_needed(self) -> int:
        grid = self.shapes.frequencies
        tops = 2 ** (np.arange(np.ceil(4 * np.log2(max(grid[-1], 1))) + 1) / 4)
        # Quarters of an octave let like noise share the cached spectra.
        below = (grid[:, None] <= tops) * self.grid_response[:, None] ** 2
        power = _densities(self.shapes) @ below.astype(np.float32)
        if not power[:, -1].any():
            raise GwsiftError(
                f"the model's waveforms ({grid[0]:g}–{grid[-1]:g} Hz) lie outside the data's band"
            )
        missing = 1 - np.divide(
            power, power[:, -1:], out=np.ones_like(power), where=power[:, -1:] > 0
        )
        self._pitch = missing.sum(axis=1)
        enough = (self.weights @ missing < 1 - MEAN_POWER) & (missing.max(axis=0) < 1 - LEAST_POWER)
        bins = int(tops[enough.argmax()] * self.duration) + 2
        return min(fft.next_fast_len(bins), self.size // 2)


def _to_follow(
    rows: np.ndarray, power: np.ndarray, leaders: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The leaders whose clusters may hold the best match, as many as `FOLLOWED` allows."""
    order = np.argsort(-power / 2 - np.log(weights[rows]))
    ranked = rows[order[power[order] > LIKENESS**2 * power[order[0]]]]
    return ranked[: np.cumsum(np.bincount(leaders)[ranked]).searchsorted(FOLLOWED) + 1]


@lru_cache(maxsize=16)
def bank_for(shapes: Shapes, size: int, whitener: Whitener, gain: str = "response") -> Bank:
    """The bank under one of a whitener's gains, which later scenes in the same noise reuse."""
    return Bank(shapes, size, whitener.sample_rate, getattr(whitener, gain)(size))
