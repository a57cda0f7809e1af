"""A model's whole waveforms, whitened for the data at hand, and their matched filter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy import fft, linalg

from gwsift.errors import GwsiftError
from gwsift.models.shapes import Shapes
from gwsift.priors.leaders import LIKENESS, leaders_of
from gwsift.strain.segment import coefficients, delays, from_coefficients
from gwsift.strain.whiten import Whitener

# A scan stops at the frequency below which the atoms keep this share of their whitened power on
# average, and this share at the least. Its cost is in proportion to that frequency.
MEAN_POWER, LEAST_POWER = 0.997, 0.96
# The smallest SNR that the prior on amplitudes expects: a fainter transient is never found.
FAINTEST = 4.0
# The SNR of a signal that a glitch may hide.
TYPICAL = 10.0
# Matches whose squared SNR is under the first number are left out of the mean of 1/p. The rest
# come to the second in noise without any outlier: about the log of the number of trials.
USUAL_POWER, NOISE_SURPRISE = 9.0, 10.0
# A match whose squared SNR is this far under the best one's adds nothing to a sum of odds.
NEGLIGIBLE_POWER = 50.0
# The share of an atom that a nuisance hides is worked out so many times in the nuisance's duration,
# at steps within these seconds.
NUISANCE_STEPS, NUISANCE_STEP = 8, (0.008, 0.064)
# Samples of a nuisance, its strongest, that a scan allows for: those that hold this share of its
# power, and at most 0.4 s of a merger's band.
NUISANCE_POWER, NUISANCE_SAMPLES = 0.995, 320
# That share is exact for one atom in so many, and for so many of the best in each of some rounds.
SAMPLED, EXACT_ATOMS, ROUNDS = 16, 24, 5
# A quick scan follows up about so many atoms, of the clusters whose leaders match best.
FOLLOWED = 96
# Share of an atom's power that a scan takes to be left in any case, which bounds its rounding.
LEAST_VISIBLE = 0.03
# With less of its power visible, a signal's amplitude is off by twice its usual error.
HIDDEN = 0.25


@dataclass(frozen=True)
class Nuisance:
    """Something else in the data, which makes the noise's inverse covariance I − VᴴV.

    ``rows`` holds the `coefficients` of V. Data that go with it are already multiplied by that
    inverse: they are the residual of the nuisance's own fit.
    """

    rows: np.ndarray

    @cached_property
    def spectra(self) -> np.ndarray:
        """V at both phases, for use with `real`."""
        return np.vstack([self.rows, 1j * self.rows])

    def discount(self, spectra: np.ndarray) -> np.ndarray:
        """The inverse covariance times rows of `coefficients`, which may stop short."""
        rows = self.rows[:, : spectra.shape[-1]]
        return spectra - spectra @ rows.conj().T @ rows


def real(spectra: np.ndarray) -> np.ndarray:
    """Complex rows as real ones of twice the length, whose dot product is ``Re(a · conj(b))``."""
    return np.ascontiguousarray(spectra).view(spectra.real.dtype)


@dataclass(frozen=True)
class Scan:
    """The matched filter of every atom at every time in a window.

    Attributes:
        snr: Shape (atoms, times). Its real and imaginary parts have unit variance in noise, and
            its angle is the phase by which the atom must be turned. Real where phase is fixed.
        times: Seconds from the segment's start to the atoms' reference time.
        weights: The atoms' prior probabilities; a leader that stands alone has its cluster's.
        rows: The atoms' places in the bank.
        visible: The share of each atom's power that a nuisance leaves, at each time; else one.
        powers: The mean squared SNRs that another detector leads one to expect, and their chances.
    """

    snr: np.ndarray
    times: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    visible: np.ndarray | float = 1.0
    powers: tuple[np.ndarray, np.ndarray] | None = None

    def thinned(self, count: int) -> "Scan":
        """The likeliest atoms alone, weighted up so that they hold all of the evidence."""
        odds = _exp(self.log_odds - self.log_odds.max()).sum(axis=1)
        kept = np.argsort(-odds)[:count]
        weights = self.weights[kept] * (odds.sum() / odds[kept].sum())
        visible = np.broadcast_to(self.visible, self.snr.shape)[kept]
        return Scan(self.snr[kept], self.times, weights, self.rows[kept], visible, self.powers)

    def spread_over(self, count: int) -> "Scan":
        """The scan with a row for each of a bank's atoms. Those that it left out weigh nothing."""
        if len(self.rows) == count and np.all(np.diff(self.rows) > 0):
            return self
        snr, weights = np.zeros((count, len(self.times)), self.snr.dtype), np.full(count, 1e-30)
        snr[self.rows], weights[self.rows], visible = self.snr, self.weights, self.visible
        if np.ndim(visible):
            visible = np.ones(snr.shape, np.float32)
            visible[self.rows] = self.visible
        return replace(self, snr=snr, weights=weights, rows=np.arange(count), visible=visible)

    @cached_property
    def power(self) -> np.ndarray:
        """The square of the SNR."""
        return _power(self.snr)

    @cached_property
    def best(self) -> tuple[int, int]:
        """The indices of the likeliest atom and time."""
        row, column = divmod(int(self.log_odds.argmax()), len(self.times))
        return row, column

    @property
    def row(self) -> int:
        """The likeliest atom's place in the bank."""
        return int(self.rows[self.best[0]])

    @property
    def peak_snr(self) -> float:
        return float(abs(self.snr[self.best]))

    @property
    def peak_amplitude(self) -> complex:
        """The likely factor on the best atom of unit norm: its SNR, were there no nuisance."""
        visible = np.broadcast_to(self.visible, self.snr.shape)[self.best]
        return complex(
            self.snr[self.best] * np.sqrt(visible) / (visible + (1 - visible) / self._loudest)
        )

    @cached_property
    def _loudest(self) -> float:
        """The squared SNR that the prior on amplitudes expects: more, if much can be hidden."""
        hidden = 1 - float(np.min(self.visible))
        return max(float(self.power.max()), FAINTEST**2) * (1 + hidden) + hidden * TYPICAL**2

    @property
    def peak_time(self) -> float:
        return float(self.times[self.best[1]])

    @cached_property
    def log_odds(self) -> np.ndarray:
        """For each atom and time, the log of its prior times its likelihood against noise.

        The amplitude is integrated over a Gaussian prior: for each of the `powers`, or else one
        as wide as the loudest match, which stands in for a prior even in the logarithm of SNR.
        """
        parts = 2 if np.iscomplexobj(self.snr) else 1
        powers, chances = self.powers or ([self._loudest], [1])
        spread = np.divide(powers, parts, dtype="f")[:, None, None] * self.visible
        logs = self.power * (spread / (2 + 2 * spread)) - parts / 2 * np.log(1 + spread)
        if len(logs) > 1:
            top = logs.max(axis=0)
            logs = top + np.log(np.tensordot(np.array([chances], "f"), _exp(logs - top), 1))
        return logs[0] + np.log(self.weights / len(self.times)).astype(np.float32)[:, None]

    @cached_property
    def log_evidence(self) -> float:
        """The log of the Bayes factor for one atom somewhere in the window, against noise."""
        return log_sum(self.log_odds)

    @property
    def chance_hidden(self) -> float:
        """The posterior probability that under the share `HIDDEN` of the signal is visible."""
        hidden = np.broadcast_to(self.visible, self.snr.shape) < HIDDEN
        return float(np.exp(self.log_odds[hidden] - self.log_evidence).sum())

    @cached_property
    def log_p_value(self) -> float:
        """The log of the chance that Gaussian noise matches as well somewhere in the window.

        This is the prior-weighted harmonic mean of the p-values of all atoms and times. In the
        tail it is itself a p-value, however they are correlated, so no model needs calibrating.
        """
        peak = self.power.max()
        loud = np.flatnonzero(self.power >= min(max(peak - NEGLIGIBLE_POWER, USUAL_POWER), peak))
        power, weights = self.power.ravel()[loud], self.weights[loud // len(self.times)]
        surprise = power / 2 + np.log(weights / len(self.times)).astype(np.float32)
        if not np.iscomplexobj(self.snr):  # The two tails of one Gaussian, to within 5%.
            surprise += np.log1p(np.pi / 2 * power) / 2
        log_mean = log_sum(surprise)
        excess = 1 - NOISE_SURPRISE * np.exp(-max(log_mean, 0))
        return float(min(-log_mean - np.log(max(excess, 1e-9)), 0))


def log_sum(logs: np.ndarray) -> float:
    """The log of the sum of the exponentials."""
    top = logs.max()
    return float(top + np.log(_exp(logs - top).sum()))


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs, -60))  # Smaller values would underflow, which is slow.


def _power(snr: np.ndarray) -> np.ndarray:
    return np.square(abs(snr))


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
        share = self._share_under(nuisance, times) if nuisance else None

        def scanned(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            snr = np.empty((len(rows), len(columns)), np.complex64 if free else np.float32)
            for some in in_groups(len(rows), 4096 // length):
                chosen = self._matched(data, rows[some], length).take(columns, axis=1, mode="wrap")
                snr[some] = (chosen.conj() if free else chosen.real) / self._norms(rows[some])
            if share is None:
                return snr, np.ones((len(rows), 1), np.float32)
            visible = _visible(share, rows, self._pitch[rows], _power(snr))
            return snr / np.sqrt(visible), visible

        rows, weights = np.arange(len(self.shapes)) if rows is None else rows, self.weights
        if quick:
            leaders = leaders_of(self.shapes)
            rows, weights = np.unique(leaders), np.bincount(leaders, weights, len(leaders))
        snr, visible = scanned(rows)
        if quick:
            followed = np.isin(leaders, _to_follow(rows, _power(snr).max(axis=1), leaders, weights))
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

    def best_waveform(self, scan: Scan) -> np.ndarray:
        """The whitened samples of a scan's best atom, at its best time, amplitude and phase."""
        atom = self.atoms(np.array([scan.row]), scan.peak_time)[0] * self.gain[: self.reach]
        return from_coefficients(scan.peak_amplitude * atom, self.size)

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        """Those of some whitened spectra, as a column."""
        if (new := rows[self._known_norms[rows] == 0]).size:
            gain = np.repeat(np.square(self.gain[: self._bins]), 2)
            self._known_norms[new] = np.sqrt(np.square(real(self._spectra[new])) @ gain) + 1e-20
        return self._known_norms[rows, None]

    def _filter_of(self, whitened: np.ndarray) -> np.ndarray:
        data = coefficients(whitened)[: self._bins] * self.gain[: self._bins]
        return data.conj().astype(np.complex64)

    def _matched(self, data: np.ndarray, rows: np.ndarray, length: int) -> np.ndarray:
        """Conjugated, unnormalised matched filters of ``length`` times."""
        spectra = self._spectra[rows]
        spectra *= data
        return fft.fft(spectra, length, overwrite_x=True)

    def _share_under(
        self, nuisance: Nuisance, times: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """The function that gives those shares for some of the atoms."""
        length, gain = fft.next_fast_len(self._bins), self.gain[: self._bins]
        hiding = fft.ifft(nuisance.rows[:, : self._bins], length, norm="ortho")
        power = _power(hiding).sum(axis=0) + 1e-20
        order = np.argsort(-power)[:NUISANCE_SAMPLES]
        support = np.sort(
            order[: np.cumsum(power[order]).searchsorted(NUISANCE_POWER * power.sum()) + 1]
        )
        strength, turn = linalg.eigh(hiding[:, support] @ hiding[:, support].conj().T)
        hiding = turn[:, strength > 0.01].conj().T @ hiding[:, support]
        hiding = np.ascontiguousarray(hiding.conj().T, np.complex64)
        limits = np.multiply(NUISANCE_STEP, length / self.duration)
        stride = max(1, round(np.clip(power.sum() / power.max() / NUISANCE_STEPS, *limits)))
        places = times * length / self.duration
        shifts = np.arange(int(places[0]), int(places[-1]) + stride + 2, stride)
        blend = np.maximum(1 - abs(places - shifts[:, None]) / stride, 0).astype(np.float32)

        def share(rows: np.ndarray) -> np.ndarray:
            spectra = self._spectra[rows] * gain / self._norms(rows)
            atoms = np.ascontiguousarray(fft.ifft(spectra, length, norm="ortho").T)
            hidden = np.empty((len(rows), len(shifts)), np.float32)
            for column, shift in enumerate(shifts):
                parts = (atoms[(support - shift) % length].T @ hiding).view(np.float32)
                hidden[:, column] = np.einsum("kj,kj->k", parts, parts)
            return np.maximum(1 - hidden @ blend, LEAST_VISIBLE)

        return share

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


def _visible(
    share: Callable[[np.ndarray], np.ndarray],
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


@lru_cache(maxsize=16)
def bank_for(shapes: Shapes, size: int, whitener: Whitener, gain: str = "response") -> Bank:
    """The bank under one of a whitener's gains, which later scenes in the same noise reuse."""
    return Bank(shapes, size, whitener.sample_rate, getattr(whitener, gain)(size))
