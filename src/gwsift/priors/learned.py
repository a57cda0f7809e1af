"""The learned component: groups of dictionary atoms with learned variances.

A matched filter with each group's first atom picks the few groups and the time. The evidence of
all their atoms then weighs them, and the tiles under the envelope add what no atom has.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, signal
from scipy.special import softmax

from gwsift.models.groups import Group
from gwsift.priors.part import Part, stacked, trimmed
from gwsift.priors.scan import log_sum
from gwsift.priors.tiles import BLIP_Q, FRAME, LEAST_VARIANCE, TRIM, with_detail
from gwsift.strain.segment import Segment, Span, delays
from gwsift.strain.tiles import Tiles

# Seconds from a glitch's loudest tile within which its own time lies, for all but long groups.
REACH = 0.03
# Groups that are weighed with all their atoms, and the times at which each is, per cycle.
CONTENDERS, TIMES_A_CYCLE = 10, 24
# Their odds are tempered, since no group is quite the glitch: 3 to 10 left the least error on blips
# and tomtes of another detector. Groups under a share are left out, and atoms beyond a number.
TEMPERATURE, LEAST_SHARE, MOST_ATOMS = 3.0, 0.02, 12
# Seconds. Groups are matched on a window of at least this length.
SHORTEST = 0.5


class Pick(NamedTuple):
    """A group at its best time and SNR, and the log odds of such a glitch in a second."""

    group: Group
    time: float
    snr: float
    log_odds: float

    def spread(self, share: float) -> np.ndarray:
        """The standard deviations of its atoms, as a column, for a share of the variance."""
        return (self.snr * np.sqrt(share * self.group.variances))[:, None].astype(np.float32)


def near(seed: Tiles) -> Span:
    """The times at which a short glitch with this loudest tile may lie."""
    return seed.time[0] - REACH, seed.time[0] + REACH


def triggers(data: Segment, groups: tuple[Group, ...], threshold: float, span: Span) -> Tiles:
    """The peaks of the groups' matched filters, as tiles: for glitches that no one tile holds."""
    found = []
    for group in groups:
        times, (power,) = first_atoms(data, (group,))
        peaks = signal.find_peaks(power, threshold**2, distance=1 + REACH / (times[1] - times[0]))[
            0
        ]
        peaks = peaks[(times[peaks] > span[0]) & (times[peaks] < span[1])]
        if peaks.size:
            ones, window = np.ones(len(peaks)), data.around(0, _seconds(group.duration))
            pitch = _pitch(_atoms(group, window, 0)[0], window)
            found.append(Tiles(times[peaks], pitch * ones, BLIP_Q * ones, np.sqrt(power[peaks])))
    return Tiles.joined(found)


def propose(data: Segment, span: Span, groups: tuple[Group, ...]) -> Part:
    """The learned glitch in a span, as a part on the data's window.

    Its covariance is the mean of the likely groups', and its evidence the sum of theirs.
    """
    picks = pick(data, span, groups)
    (group, time, snr, _), odds = picks[0], np.array([one.log_odds for one in picks])
    shares = softmax(odds / TEMPERATURE)
    rows = stacked(
        [
            trimmed(_atoms(one.group, data, one.time) * one.spread(share), TRIM)
            for one, share in zip(picks, shares, strict=True)
            if share > LEAST_SHARE
        ]
    )
    variances, axes = linalg.eigh(rows @ rows.conj().T, check_finite=False)
    kept = np.argsort(-variances)[: np.clip(np.sum(variances > LEAST_VARIANCE), 1, MOST_ATOMS)]
    atoms, variances = axes[:, kept].conj().T @ rows, variances[kept]
    matches = atoms.conj() @ data.spectrum[: atoms.shape[1]]
    weights = matches / (2 + variances)
    log_prior = log_sum(odds) - np.vdot(matches, weights).real / 2 + np.log1p(variances / 2).sum()
    # Its time, and the slope of the noise's spectrum, are not known exactly.
    mean = weights.astype("F") @ atoms + 1e-6 * atoms[0]
    late = mean * (data.frequencies[: len(mean)] - _pitch(mean, data)).astype("f")
    atoms = np.vstack([atoms, late * (0.05 * snr / np.linalg.norm(late))])
    estimate = data.with_spectrum(mean).around(time, _seconds(group.duration))
    tiles = estimate.tiles(estimate.snr / 30, None, FRAME)
    tiles = tiles.take(tiles.snr > tiles.loudest() / 2).peaks(8)
    part = Part("learned", data, atoms, tiles, float(log_prior), class_of(picks))
    return with_detail(part, estimate, group.detail)


def class_of(picks: Sequence[Pick]) -> str:
    """The class whose groups together are likeliest."""
    chances: Counter[str] = Counter()
    for one, chance in zip(picks, softmax([one.log_odds for one in picks]), strict=True):
        chances[one.group.label] += chance
    return chances.most_common(1)[0][0]


def pick(data: Segment, span: Span, groups: tuple[Group, ...]) -> list[Pick]:
    """Weigh the groups at the times in a span: the contenders, the likeliest first."""
    beyond = np.array([max(group.reach - 2 * REACH, 0) for group in groups])
    seconds = max(group.duration for group in groups) + span[1] - span[0] - 2 * REACH
    data = data.around(sum(span) / 2, _seconds(seconds + beyond.max()))
    times, power = first_atoms(data, groups)
    outside = np.maximum(span[0] - times, times - span[1]) - 1e-3
    inside = outside <= beyond.max()
    times, power = times[inside], power[:, inside] * (outside[inside] <= beyond[:, None])
    # Of the best match, a group's other atoms may hold what its first does not.
    leads = np.array([group.variances[0] for group in groups])
    hopes = power.max(axis=1) * (1.5 - leads / 2) / 2 + np.log([group.rate for group in groups])
    picks = []
    for row in np.argsort(-hopes)[:CONTENDERS]:
        group = groups[row]
        atoms = trimmed(
            _atoms(group, data, times[power[row].argmax()]), 1 / power[row].max(initial=1)
        )
        step = 1 / (TIMES_A_CYCLE * _pitch(atoms[0], data))
        lags = step * np.arange(-12, 13)
        turned = atoms.conj() * data.spectrum[: atoms.shape[1]]
        seen = abs(turned @ delays(-lags, data.frequencies[: atoms.shape[1]]).T) ** 2
        snr = np.sqrt(max(seen.sum(axis=0).max() - 2 * len(atoms), 9))
        spread = snr**2 * group.variances / 2
        logs = spread / (2 + 2 * spread) @ seen - np.log1p(spread).sum()
        median, width = group.snr
        chance = np.log(group.rate * step / width) - (np.log(snr / median) / width) ** 2 / 2
        peak = logs[1:-1].argmax() + 1
        before, top, after = logs[peak - 1 : peak + 2]
        between = np.clip((after - before) / (2 * (2 * top - before - after) + 1e-9), -1, 1)
        time = times[power[row].argmax()] + lags[peak] + between * step
        picks.append(Pick(group, float(time), float(snr), log_sum(logs) + chance))
    return sorted(picks, key=lambda one: -one.log_odds)


def first_atoms(data: Segment, groups: tuple[Group, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Times across periodic data, and the squared SNR there of each group's first atom."""
    spectra = _first_spectra(groups, data.size / data.rate, data.size // 2)
    length = fft.next_fast_len(spectra.shape[1])
    matched = fft.ifft(spectra * data.spectrum[: spectra.shape[1]], length, norm="forward")
    return data.start + np.arange(length) * (data.size / data.rate / length), abs(matched) ** 2


@lru_cache(maxsize=64)
def _first_spectra(groups: tuple[Group, ...], duration: float, bins: int) -> np.ndarray:
    return stacked([group.spectra(duration, bins, 1) for group in groups]).conj()


@lru_cache(maxsize=256)
def _spectra(group: Group, duration: float, bins: int) -> np.ndarray:
    return group.spectra(duration, bins)


def _atoms(group: Group, window: Segment, time: float) -> np.ndarray:
    spectra = _spectra(group, window.size / window.rate, window.size // 2)
    return spectra * delays(time - window.start, window.frequencies[: spectra.shape[1]])


def _pitch(atom: np.ndarray, window: Segment) -> float:
    return float(np.average(window.frequencies[: len(atom)], weights=abs(atom) ** 2 + 1e-20))


def _seconds(least: float) -> float:
    return float(max(SHORTEST, 2 ** np.ceil(np.log2(max(least, 0.1)) - 1e-9)))
