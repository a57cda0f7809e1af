"""One signal in all detectors: where it shows best, and what each of the others adds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gwsift.priors.inspiral import power_along
from gwsift.priors.signal import MISFIT, Estimate, Family, Hiding, Look
from gwsift.strain.detectors import RATIOS, pair
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles

# Seconds by which templates that fit alike differ in the time of their peak.
SPREAD = 0.005
# The likeliest templates in one detector that a quick family tries in the others.
COUNTERPARTS = 48
# Seconds around a tile, beyond its own duration, in which a signal's power counts as near it.
NEAR = 0.02
# Seconds before its peak from which every merger's template holds its whole signal.
LAST_CYCLES = 0.2
# Above this SNR signals grow rare, as its cube. Glitches do too, as its first power.
FAINT = 10.0
# Departures together have a half-normal prior in their share of a signal's power, of about this
# width in units of the family's misfit. Noise alone lets them gain up to this squared SNR.
DEPARTURE, CHANCE_FIT = 0.6, 12.0
# Below this chirp mass precession shows in the inspiral, and one simulated merger in a hundred has
# a quarter of its power beyond its best template. So there that prior is this much wider.
WELL_COVERED, PRECESSING = 60.0, 4.0
# A bounce's misfit is at least this: the median of what its nearest other simulations lack of one.
CONVECTING = 0.17
# The log of the chance that a signal has no departures to speak of.
RIGID = -1.0
# A fit this many times as loud as its template has run away where a glitch hides it.
RUNAWAY = 2.0
# Above the first chirp mass, nine mergers in ten depart by less than this share of their power.
COARSE, ABSORBS = 12.0, 0.1
# The fewest complex degrees of freedom that departures have.
FREEDOM = 4.0


class View(NamedTuple):
    """A detector's data less all else that is fitted, and what of a signal that fit would take."""

    residual: Segment
    hiding: Hiding


@dataclass(frozen=True, eq=False)
class Signal:
    """A signal's whitened waveform in each detector that shows it.

    Attributes:
        kind: The name of its family.
        time: When it peaks; for a stretch of inspiral, when the binary will merge.
        estimates: The fits behind the waveforms; none for a user's waveform.
        log_odds: Of the signal against none, given all else in the data.
        cost: What its prior and its freedom take from its log likelihood.
        hidden: By detector, the chance that a glitch's fit could take most of it.
    """

    kind: str
    time: float
    waveforms: Mapping[str, Segment]
    estimates: Mapping[str, Estimate]
    chirp_mass: float | None = None
    misfit: float = MISFIT
    log_odds: float = np.inf
    cost: float = 0.0
    hidden: Mapping[str, float] = field(default_factory=dict)

    @property
    def chirps(self) -> bool:
        """Whether it is of a merger's kind, as a user's waveform is taken to be."""
        return all(one.look.family.shapes.free_phase for one in self.estimates.values())

    @property
    def snr(self) -> float:
        """In the detector where it is loudest."""
        return max(waveform.snr for waveform in self.waveforms.values())

    @property
    def absorbs(self) -> bool:
        """Whether its departures hold so much that they may have taken a glitch in."""
        estimate = next(iter(self.estimates.values()))
        coarse = (self.chirp_mass or np.inf) < COARSE  # There they fill the bank's gaps.
        return not coarse and _departure(estimate) * _width(estimate.look) > ABSORBS

    def leftover(self, detector: str, tiles: Tiles) -> np.ndarray:
        """The squared SNR that it may have in each tile beyond its fit.

        That is its misfit, and the inspiral where no template has followed it.
        """
        waveform = self.waveforms.get(detector)
        if waveform is None or not tiles.snr.size:
            return np.zeros(len(tiles.snr))
        reach = np.outer([-1, 1], tiles.duration + NEAR)
        near = np.diff(
            np.interp(tiles.time + reach, waveform.times, np.cumsum(waveform.samples**2)), axis=0
        )[0]
        return self.misfit * near + np.maximum(self.along(detector, tiles) - 8 * near, 0)

    def along(self, detector: str, tiles: Tiles) -> np.ndarray:
        """The most squared SNR that its inspiral may have in each tile."""
        waveform = self.waveforms.get(detector)
        if waveform is None or self.chirp_mass is None or not tiles.snr.size:
            return np.zeros(len(tiles.snr))
        early = (tiles.time < self.time - LAST_CYCLES) | (self.kind == "inspiral")
        return power_along(waveform, self.time, self.chirp_mass, tiles) * early


@dataclass(frozen=True)
class Sighting:
    """A family's scans: first the detector where it shows best, then the others' counterparts."""

    looks: Mapping[str, Look]
    log_prior: float
    named: bool

    @classmethod
    def of(
        cls,
        family: Family,
        views: Mapping[str, View],
        window: Span,
        expected: bool = False,
        among: Collection[str] = (),
    ) -> "Sighting":
        """Scan a window, in which one signal is ``expected`` or else comes at the family's rate.

        It shows best in one ``among`` some detectors, by default all.
        """
        looks = {
            name: family.look(view.residual, window, view.hiding)
            for name, view in views.items()
            if name in (among or views)
        }
        first = max(looks, key=lambda name: looks[name].scan.log_evidence)
        ours = looks[first]
        scan, looks = ours.scan, {}
        # Halved, because the bank is coarser than a loud signal's likelihood.
        odds = scan.log_odds.max(axis=1) - np.log(scan.weights)
        weights = scan.weights * (np.exp((odds - odds.max()) / 2) + 1e-12)
        likely = np.sort(np.argsort(-weights)[: COUNTERPARTS if family.quick else None])
        for name in (name for name in views if name != first):
            (travel, chances), (data, hiding) = pair(first, name), views[name]
            reach = ours.time - travel - SPREAD, ours.time + travel + SPREAD
            look = family.look(data, reach, hiding, scan.rows[likely])
            heard = look.bank.sensitivity(scan.row) / ours.bank.sensitivity(scan.row)
            powers = np.square(RATIOS * heard * abs(scan.peak_amplitude)), chances
            shares = weights[likely] / weights[likely].sum()
            looks[name] = replace(look, scan=replace(look.scan, weights=shares, powers=powers))
        chance = family.expected if expected else family.rate * (window[1] - window[0])
        chance *= (FAINT / max(abs(scan.peak_amplitude), FAINT)) ** 2
        return cls({first: ours, **looks}, float(np.log(chance)), expected)

    @cached_property
    def first(self) -> Look:
        return next(iter(self.looks.values()))

    @cached_property
    def log_odds(self) -> float:
        """Of one rigid template in all detectors, against none."""
        return self.log_prior + sum(look.scan.log_evidence for look in self.looks.values())

    @property
    def most_gain(self) -> float:
        """The most that departures could add to those odds, under their prior."""
        return sum(
            min(one.scan.peak_snr**2 / 8, CHANCE_FIT / 2)
            + (one.scan.peak_snr**2 * _width(one)) ** 2 / 12
            for one in self.looks.values()
        )

    def fit(self, rigid: bool = False) -> Signal:
        """Fit the signal in each detector that shows it, as far as the data there support one."""
        estimates, log_odds = {}, self.log_prior
        for name, look in self.looks.items():
            evidence = look.scan.log_evidence
            if look is self.first or evidence > 0:
                estimate = look.fit(rigid)
                gain, likely = _gain(estimate), max(abs(look.scan.peak_amplitude), FAINT)
                if gain < RIGID or estimate.whitened.snr > RUNAWAY * likely:
                    estimate = look.fit(rigid=True)
                    gain = RIGID + min(estimate.log_likelihood - look.scan.peak_snr**2 / 2, 0)
                evidence += gain
                estimates[name] = (
                    estimate if look is self.first else estimate.scaled(expit(evidence))
                )
            log_odds += evidence
        if self.named:  # Its time is known, but not that it shows.
            estimates = {name: one.scaled(expit(log_odds)) for name, one in estimates.items()}
        estimate = next(iter(estimates.values()))
        family = self.first.family
        return Signal(
            family.name,
            estimate.time + (self.first.parameter("time_to_merger") or 0),
            {name: one.whitened for name, one in estimates.items()},
            estimates,
            self.first.parameter("chirp_mass"),
            family.misfit,
            log_odds,
            sum(one.log_likelihood for one in estimates.values()) - log_odds,
            {name: look.scan.chance_hidden for name, look in self.looks.items()},
        )


def _gain(estimate: Estimate) -> float:
    """What a fit's departures add to the log evidence of its rigid templates."""
    scan = estimate.look.scan
    gain = estimate.log_evidence - replace(scan, powers=None).log_evidence
    # The fit's evidence is linearised, so it is held to what its waveform really gains.
    reached = estimate.log_likelihood - scan.peak_snr**2 / 2
    gain = min(gain, reached - FREEDOM * np.log1p(max(reached, 0) / FREEDOM) + FREEDOM)
    return float(gain - _departure(estimate) ** 2)


def _departure(estimate: Estimate) -> float:
    """The share of a fit's power that no rigid template holds, in widths of its prior."""
    look = estimate.look
    beyond = max(1 - (look.scan.peak_snr**2 + CHANCE_FIT) / max(estimate.seen, 1), 0)
    return beyond / _width(look)


def _width(look: Look) -> float:
    light = (look.parameter("chirp_mass") or np.inf) < WELL_COVERED
    misfit = max(look.family.misfit, 0 if look.family.shapes.free_phase else CONVECTING)
    return DEPARTURE * misfit * (PRECESSING if light else 1)
