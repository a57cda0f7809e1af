"""The track component: scattered light, whistles and passing lines.

Light that returns from a moving surface adds exp(i·k·φ(t)) to the strain, for the harmonics k of
one smooth phase. Each harmonic has a slowly varying envelope, a short Fourier series whose
variances the evidence sets. A track has few degrees of freedom, so the noise around it stays.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import fft

from gwsift.priors.inspiral import inspiral_through
from gwsift.priors.part import Part, relevance, solve
from gwsift.priors.ridge import Ridge, arch_through, follow
from gwsift.priors.tiles import LEAST_VARIANCE
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment, real, turning
from gwsift.strain.tiles import Tiles

# Hz. An arch's loudest harmonic peaks below the first frequency, and all below the second.
SCATTERING, HARMONICS_END = 70.0, 150.0
# The loudest ridge is at most this harmonic.
HIGHEST_ORDER = 6
# A shorter ridge is left to the tiles, since heavy mergers and blips last a few cycles too.
LEAST_CYCLES = 18
# An envelope varies at most once in so many cycles of its ridge, and at most so many times.
CYCLES_A_MODE, MOST_MODES = 4, 24
# Prior widths in radians of the Legendre polynomials, from the first on, that correct the phase,
# and the steps of Gauss and Newton's method that fit them.
BENDS, STEPS = np.array([6, 6, 6, 2.5, 1.5, 0.6, 0.35, 0.2, 0.12, 0.08]), 8
# A track of this log evidence shows so much of its phase that it is corrected twice.
EXACTING = 300.0
# What choosing a harmonic or a variance costs in log evidence.
CHOICE = 1.5
# A track whose frequency changes by less than this share over two seconds or more is a line.
STEADY = 0.03
# An inspiral's main harmonic holds at least this share of its power, even seen edge-on.
DOMINANT = 0.6
# Every mode of an envelope keeps a share of the strongest one's amplitude: one of these, over the
# square of its order. Those that the evidence drops would each leave a little of a loud track.
WOBBLES = (0.1, 0.3, 0.6)


def propose(data: Segment, seed: Tiles) -> Part | None:
    """The track through a tile, as a part on the data's window; None if there is no long ridge."""
    low = seed.frequency[0] < SCATTERING
    highest = min(HARMONICS_END if low else np.inf, data.whitener.band[1])
    ridges = [follow(data, seed, highest), *([arch_through(data, seed, highest)] if low else [])]
    tracks = [_Track(data, ridge, highest) for ridge in ridges if ridge.cycles > LEAST_CYCLES]
    if not tracks:
        return None
    order = HIGHEST_ORDER if low else 1
    fits = (one.with_harmonics(order).bent() for one in tracks)
    track, evidence = max(fits, key=lambda fit: fit[1])
    again = track.with_harmonics(order)  # A better phase shows fainter harmonics.
    return (
        track if again.ratios == track.ratios and evidence < EXACTING else again.bent()[0]
    ).part()


@dataclass(frozen=True)
class _Track:
    """A ridge, and the multiples of its phase that are heard below ``highest`` Hz."""

    data: Segment
    ridge: Ridge
    highest: float
    ratios: tuple[float, ...] = (1.0,)

    @cached_property
    def _gain(self) -> np.ndarray:
        """From strain to the atoms of a part, in any normalisation."""
        floor = self.data.whitener.floor(self.data.size)
        floor = floor[: self.data.frequencies.searchsorted(self.highest)]
        return (floor.min() / floor).astype(np.float32)

    def _harmonics(self, ratios: tuple[float, ...]) -> np.ndarray:
        """Rows of complex strain, which fade out where they would alias."""
        ridge, ratio = self.ridge, np.array(ratios)[:, None]
        share = ratio * ridge.frequency / self.highest
        heard = ramp(np.minimum(share * self.highest / 6, (1.1 - share) * 10)) * ridge.window
        return turning(ratio / (2 * np.pi) * ridge.phase) * heard.astype(np.float32)

    def _strain(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The modes of an envelope, and strain by harmonic, mode and time."""
        modes = np.arange(-most, most + 1)
        envelopes = turning(np.outer(modes / 1.2, self.ridge.position))
        return modes, self._harmonics(self.ratios)[:, None] * envelopes

    def _atoms(self, strain: np.ndarray) -> np.ndarray:
        spectra = fft.fft(strain.reshape(-1, strain.shape[-1]), norm="ortho")
        return spectra[:, : len(self._gain)] * self._gain

    def _whitened(self, strain: np.ndarray) -> np.ndarray:
        passing = self.data.whitener.passing(self.data.size)[: len(self._gain)]
        return self._atoms(strain) * passing.astype(np.float32)

    def with_harmonics(self, highest_order: int) -> "_Track":
        """The track with the harmonics that the data hold, for the ridge's likeliest order."""
        orders = [
            [k / order for k in range(1, 2 * order + 3) if k != order]
            for order in range(1, highest_order + 1)
        ]
        ratios = tuple({ratio for order in orders for ratio in order})
        main = replace(self, ratios=(1.0,))
        left = main._fit(3)[2]
        white = fft.ifft(self._whitened(self._harmonics(ratios)), len(self.ridge.times))
        # Each is matched with an envelope of one to nine modes, which are nearly independent.
        left = fft.ifft(left, white.shape[1], norm="ortho")
        envelopes = turning(np.outer(self.ridge.position, np.arange(-4, 5)))
        power = abs((white.conj() * left) @ envelopes) ** 2
        power /= 2 * np.square(abs(white)).sum(axis=1, keepdims=True) + 1e-30
        freedom = np.array([1, 3, 5, 9])
        excess = np.maximum([power[:, 4 - n // 2 : 5 + n // 2].mean(axis=1) for n in freedom], 1)
        odds = np.max(freedom[:, None] * (excess - 1 - np.log(excess)), axis=0) - 2 * CHOICE
        gain = {ratio: one for ratio, one in zip(ratios, odds, strict=True) if one > 0}
        best = max(orders, key=lambda order: sum(gain.get(r, 0) for r in order) - len(order) / 4)
        return replace(self, ratios=(1.0, *(ratio for ratio in best if ratio in gain)))

    def _fit(self, most: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """With stiff envelopes: each harmonic's strain, the whitened atoms, residual, evidence."""
        modes, strain = self._strain(most)
        white, data = self._whitened(strain), self.data.spectrum[: len(self._gain)]
        power = np.square(abs(white)).sum(axis=1).reshape(strain.shape[:2]) + 1e-20
        seen = np.sqrt(np.square(abs(white.conj() @ data)).reshape(power.shape).max(axis=1) + 1e-20)
        spread = (seen / power[:, most])[:, None] / (1 + 5 * modes**2)
        white *= spread.reshape(-1, 1).astype(np.float32)
        weights, _, evidence = solve((white.conj() @ white.T).astype(complex), white.conj() @ data)
        fitted = (weights.reshape(spread.shape) * spread).astype("F")[:, None] @ strain
        return fitted[:, 0], white, data - weights.astype("F") @ white, evidence

    @cached_property
    def _bends(self) -> np.ndarray:
        """Changes to the phase, each of unit prior variance."""
        polynomials = legvander(np.clip(2 * self.ridge.position - 1, -1, 1), len(BENDS))
        return np.ascontiguousarray((polynomials[:, 1:] * BENDS).T)

    def _tangents(self, fitted: np.ndarray) -> np.ndarray:
        """What each bend does to the strain of the harmonics."""
        return np.complex64(np.multiply(1j, self.ratios)) @ fitted * self._bends.astype("f")

    def bent(self) -> tuple["_Track", float]:
        """The track with its phase fitted to all harmonics at once, and its rough log evidence."""
        bends, track, total, best = self._bends, self, np.zeros(len(BENDS)), (self, -np.inf)
        for _ in range(STEPS + 1):
            fitted, white, left, evidence = track._fit(2)
            tangents = self._whitened(self._tangents(fitted))
            # The envelopes make way, so only what they cannot mimic bends the phase.
            rows = np.vstack([white, tangents]).astype(complex)
            products, count = rows.conj() @ rows.T, len(white)
            gram, shared = products[:count, :count] + 2 * np.eye(count), products[:count, count:]
            unmatched = products[count:, count:] - shared.conj().T @ np.linalg.solve(gram, shared)
            curvature = unmatched.real + np.eye(len(BENDS))
            occam = (total @ total + np.linalg.slogdet(curvature)[1]) / 2
            ridge = replace(track.ridge, log_prior=self.ridge.log_prior - occam)
            evidence += ridge.log_prior - CHOICE * len(self.ratios)
            gain = evidence - best[1]
            if gain > 0:
                best = replace(track, ridge=ridge), evidence
            if gain < 0.5:
                break
            total = total + np.linalg.solve(curvature, real(tangents) @ real(left) - total)
            track = replace(self, ridge=replace(self.ridge, phase=self.ridge.phase + total @ bends))
        return best

    def part(self) -> Part | None:
        """The track as a prior; None if the evidence leaves none of its atoms."""
        modes, strain = self._strain(min(int(self.ridge.cycles / CYCLES_A_MODE), MOST_MODES))
        fitted = self._fit(2)[0]
        tiles, slack = self._tiles(fitted), self._atoms(self._tangents(fitted))
        main = tiles.take(np.arange(len(tiles.snr)) % len(self.ratios) == 0)
        single = main.snr @ main.snr > DOMINANT * (tiles.snr @ tiles.snr)
        binary = inspiral_through(main.take(main.snr > main.loudest() / 5)) if single else None
        atoms, log_prior = self._atoms(strain), self.ridge.log_prior
        part = Part("track", self.data, atoms, tiles, log_prior, _label(main), False, binary, slack)
        return _with_envelopes(part, modes)

    def _tiles(self, fitted: np.ndarray) -> Tiles:
        """Tiles along each harmonic in turn, at the times when the track stands out."""
        ridge = self.ridge
        step = max(int(ridge.coherence / (ridge.times[1] - ridge.times[0])), 1)
        white = fft.ifft(self._whitened(fitted), len(ridge.times), norm="ortho")
        edges = np.arange(0, len(ridge.times) - step, step)
        snr = np.sqrt(2.5 * np.add.reduceat(abs(white) ** 2, edges, axis=1))
        order = np.argsort(-snr[0])
        order = order[: max(np.sum(snr.max(axis=0) > 2), 3)]
        points = edges[order] + step // 2
        frequency = np.maximum(np.outer(ridge.frequency[points], self.ratios).ravel(), 6)
        q = np.maximum(2 * np.pi * ridge.coherence * frequency, 3)
        times = np.repeat(ridge.times[points], len(self.ratios))
        return Tiles(times, frequency, q, snr[:, order].T.ravel())


def _with_envelopes(part: Part, modes: np.ndarray) -> Part | None:
    """Scale atoms, by harmonic and mode, to share a variance by harmonic, side and octave."""
    harmonics = len(part.atoms) // len(modes)
    octaves = np.sign(modes) * np.ceil(np.log2(abs(modes) + 1)).astype(int)
    groups = (16 * np.arange(harmonics)[:, None] + octaves + 8).ravel()
    matches, power = part.matches(part.window), part.gram.diagonal().real
    seen = np.bincount(groups, abs(matches) ** 2) / (np.bincount(groups, power**2) + 1e-30)
    order = np.tile(1 + abs(modes), harmonics)
    spread = relevance(part.gram, matches, groups, np.sqrt(seen[groups]) / order, CHOICE)
    peaks = np.repeat(spread.reshape(harmonics, -1).max(axis=1), len(modes))
    options = [np.hypot(spread, peaks * wobble / order**2) for wobble in WOBBLES]
    best = max(options, key=lambda one: solve(part.gram * np.outer(one, one), matches * one)[2])
    best *= best**2 * power > LEAST_VARIANCE
    return part.scaled(best, -CHOICE * len(np.unique(groups[spread > 0]))) if best.any() else None


def _label(tiles: Tiles) -> str:
    if np.std(tiles.frequency) < STEADY * tiles.frequency.mean() and np.ptp(tiles.time) > 2:
        return "Line"
    return "Scattered_Light" if tiles.frequency.max() < SCATTERING else "Whistle"
