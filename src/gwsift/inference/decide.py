"""Deciding: a transient is a glitch only if that is far likelier than any other account of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from gwsift.inference.account import GLITCH_RATE, NAMED_HERE, Account, Cluster, loudness
from gwsift.inference.crossings import with_inspirals
from gwsift.inference.growth import exhausted
from gwsift.inference.invariants import ECHO, HIDDEN_CHANCE, is_echo, sparing_signals
from gwsift.inference.misfit import (
    TRUSTED,
    in_louder_noise,
    is_credible,
    with_doubt,
    without_signal,
)
from gwsift.inference.places import Place
from gwsift.inference.posterior import Posterior
from gwsift.inference.rivals import Rivals, as_wave
from gwsift.inference.scenes import COMPANIONS, LOUD, MERGER, THRESHOLD, Scene, in_noise, loud_tiles
from gwsift.inference.turbulence import as_turbulence
from gwsift.priors.louder_noise import Swell
from gwsift.strain.segment import Span
from gwsift.strain.tiles import Tiles

# In louder noise, and within so many seconds of an end, which may have been tapered, the noise is
# not known well. A glitch there needs these log odds against it.
TAPER, UNSTEADY = 1.0, 30.0
# Transients that are weighed in one scene, at most.
MOST_SUSPECTS = 30

weight = attrgetter("log_weight")


class Odds(NamedTuple):
    """The log odds of a glitch over a span, in one detector or in any."""

    detector: str | None
    span: Span
    log_odds: float


@dataclass(frozen=True)
class Decision:
    """The account to act on. Unless it is ``complete``, the scene outran the bounds on work."""

    account: Account
    odds: tuple[Odds, ...]
    swells: Mapping[str, Swell]
    complete: bool
    log_glitches: float = np.nan  # The log evidence with all that stands out taken for glitches.

    def log_odds(self, detector: str, time: float, of_signal: bool = False) -> float:
        """Those of a glitch at a time, as weighed for a signal there or else; NaN if unknown."""
        there = [
            one
            for one in reversed(self.odds)
            if one.detector in (None, detector) and one.span[0] <= time <= one.span[1]
        ]
        there.sort(key=lambda one: (one.detector is None) != of_signal)
        return there[0].log_odds if there and abs(there[0].log_odds) < NAMED_HERE / 2 else np.nan


def decide(scene: Scene) -> Decision:
    """The decision on a scene. One that single precision cannot resolve is left as it is."""
    try:
        decision = _decide(scene)
        return replace(decision, account=as_turbulence(scene, decision.account))
    except np.linalg.LinAlgError:
        return Decision(Account.of(scene), (), {}, False)


def _decide(scene: Scene) -> Decision:
    """Take everything for a glitch, or for louder noise, and let signals claim what they can."""
    account = Account.of(scene).grown()
    swells = {name: swell for name, fit in account.fits.items() if (swell := _swell_in(fit))}
    if swells:  # The peaks of a swell are no glitches, so begin again in that noise.
        louder = {name: in_noise(scene.data[name], *swell[1:3]) for name, swell in swells.items()}
        noisy = replace(scene, data={**scene.data, **louder}, noisy=scene.noisy | set(swells))
        decision = _weighed(Account.of(noisy).grown(), swells)
        fits = decision.account.fits
        left = (fits[name].residual.in_noise_of(scene.data[name].whitener) for name in swells)
        # A long chirp passes for a swell until it is fitted.
        if not decision.account.signals or any(Swell.of(x).log_evidence > THRESHOLD for x in left):
            return decision
    return _weighed(account, {})


def _weighed(account: Account, swells: Mapping[str, Swell]) -> Decision:
    """Weigh each expected signal and then each suspect, the loudest first."""
    places = list(map(Place.expected, account.scene.priors.expected))
    weighed: list[Cluster] = []
    odds: list[Odds] = []
    glitches = account.log_evidence
    while not any(map(exhausted, account.fits.values())) and len(odds) <= MOST_SUSPECTS:
        suspects = [one for one in account.suspects() if not any(map(one.is_like, weighed))]
        if not (places or suspects):
            account = with_inspirals(sparing_signals(account))
            return Decision(account, tuple(odds), swells, True, glitches)
        place = places.pop(0) if places else Place.of(max(suspects, key=loudness), account)
        signals, (account, log_odds) = len(account.signals), weigh(account, place)
        odds.append(Odds(place.suspect.detector if place.suspect else None, place.span, log_odds))
        # What is left beside a signal that has just been found is weighed afresh.
        if place.suspect and (log_odds > THRESHOLD or len(account.signals) == signals):
            weighed.append(place.suspect)
    return Decision(account, tuple(odds), swells, False)


def _swell_in(fit: Posterior) -> Swell | None:
    """The swell that explains the data better than all but a few of the loudest parts do."""
    parts = sorted(fit.parts, key=loudness, reverse=True)
    fits = [Posterior(fit.data, parts[:count]) for count in range(min(len(parts), 3))] + [fit]
    swells = [Swell.of(one.residual) for one in fits]
    best = np.argmax(
        [
            one.log_evidence + max(swell.log_evidence, 0)
            for one, swell in zip(fits, swells, strict=True)
        ]
    )
    return swells[best] if best < len(fits) - 1 and swells[best].log_evidence > THRESHOLD else None


def weigh(account: Account, place: Place) -> tuple[Account, float]:
    """The account to go on with, and the log odds of a glitch at the place.

    A glitch alone must beat every account with a signal by the threshold. Failing that, a glitch
    on a signal must beat the signal alone by as much. Otherwise the data stay as they are.
    """
    account.scene.priors.checkpoint()
    suspect = place.suspect
    noise = account.without(suspect.parts if suspect else ())
    stands_out = account.log_weight - noise.log_weight
    if suspect and stands_out < _against_noise(account, suspect):
        return noise, stands_out
    rivals, least = Rivals(account, place), account.log_evidence - THRESHOLD
    doubted, may_be_signal = bool(suspect) or not account.scene.priors.named, True
    if doubted and rivals.contenders(least) and (fainter := in_louder_noise(account, place)):
        may_be_signal, log_odds = _judged(fainter)
        if log_odds <= 0:
            return rivals.retracked(max(rivals.alone(-np.inf), key=weight)), log_odds
    alone = rivals.alone(least) if may_be_signal else []
    best = max(alone, key=weight, default=account)
    if suspect and best.log_weight > account.log_weight + THRESHOLD and _is_whole(best, place):
        return rivals.retracked(best), account.log_weight - best.log_weight
    both = list(rivals.under_a_glitch())
    if both and may_be_signal and not alone:
        alone = rivals.alone(least - THRESHOLD)
    if doubted:
        alone = [one for one in alone if is_credible(one) or not suspect]
        alone = [with_doubt(one) if _is_hidden(one) else one for one in alone]
        if suspect and len(account.fits) > 1:
            alone.append(as_wave(account, suspect))
        # A second fit of the glitch may simply be better, with no need of its signal.
        again = max([account, *(without_signal(one, account) for one in both)], key=weight)
        account = account if again is account else again.grown()
        both = [with_doubt(one) for one in both if is_credible(one)]
        log_odds = account.log_weight - max(map(weight, alone + both), default=-np.inf)
        if log_odds > THRESHOLD and (suspect or place.parts(account)):
            return account, min(log_odds, stands_out) if suspect else log_odds
    if not alone + both:
        return account, np.nan
    stays = max(alone + [noise] * bool(suspect), key=weight)
    rival = max(both, key=weight, default=stays)
    if rival.log_weight - stays.log_weight > account.scene.priors.threshold:
        return rivals.retracked(rival), rival.log_weight - stays.log_weight
    return rivals.retracked(stays), max(account.log_weight, rival.log_weight) - stays.log_weight


def _is_hidden(rival: Account) -> bool:
    """Whether a rival's signal lies mostly under a louder glitch, which was weighed before."""
    return max(rival.signals[-1].hidden.values()) > HIDDEN_CHANCE


def _is_whole(rival: Account, place: Place) -> bool:
    """Whether a credible signal leaves nothing loud, so that no glitch can lie on it."""
    left = [loud_tiles(fit.residual, LOUD, place.span) for fit in rival.fits.values()]
    left += [p.tiles for parts in rival.parts.values() for p in parts if p.overlaps(place.span)]
    signal = rival.signals[-1]
    return (
        signal.log_odds > THRESHOLD and not signal.absorbs and Tiles.joined(left).loudest() < LOUD
    )


def _judged(scene: Scene) -> tuple[bool, float]:
    """Whether a lone transient may hold a signal, and the log odds that it is more than that."""
    account, odds = (decision := _weighed(Account.of(scene).grown(), {})).account, decision.odds
    (fit,) = account.fits.values()
    taken = fit.mean(part for part in fit.parts if not part.wave).snr / TRUSTED
    if taken > ECHO:
        return bool(account.waves) or taken < 1 - ECHO, np.inf
    return True, odds[0].log_odds if account.signals else 0.0


def _against_noise(account: Account, suspect: Cluster) -> float:
    """The log odds that a suspect needs against noise. A glitch nearby makes another likelier."""
    scene, name, top = account.scene, suspect.detector, suspect.tiles.top()
    if min(abs(top.time[0] - np.array(scene.stretches[name]))) < TAPER:
        return UNSTEADY
    if is_echo(account, suspect):
        return np.inf
    if any(
        abs(one.time - top.time[0]) < MERGER[1] or one.leftover(name, top)[0] > 1
        for one in account.all_signals
    ):
        return scene.priors.threshold
    near = suspect.span[0] - COMPANIONS, suspect.span[1] + COMPANIONS
    others = [part for part in account.parts[name] if not (part.wave or part in suspect.parts)]
    beside = Tiles.joined([part.tiles for part in others if part.overlaps(near)])
    if name in scene.noisy and beside.loudest() < 2 * LOUD:
        return UNSTEADY
    likely = np.linalg.norm(beside.snr) > 1.5 * LOUD or beside.loudest() > LOUD
    likely |= scene.searches[name].in_train(top)[0]
    return float(np.log(GLITCH_RATE)) / 2 if likely else scene.priors.threshold
