"""Explaining one detector's data part by part, with all parts refitted after each."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gwsift.inference.posterior import Posterior
from gwsift.inference.scenes import LOW_SEED, SEED, Priors, loud_tiles
from gwsift.models.groups import Group
from gwsift.priors import learned, tiles, track
from gwsift.priors.part import Part
from gwsift.strain.segment import Span
from gwsift.strain.tiles import NARROW, Tiles

# SNR of a tile that may seed a part in a band and at a time that the user has named.
NAMED_SEED = 4.0
# Bounds on the work for one detector in one scene: atoms, and parts that are tried.
MOST_ATOMS, MOST_TRIES = 900, 24
# A short glitch this loud may have more structure than a learned shape and its detail.
INTRICATE = 100.0
# Tiles that beat a learned shape by less than these log odds describe the same glitch. The shape
# leaves less error on tomtes of another detector, so it stands for both.
ALIKE = 3.0
# Hz. Below this half an arch rises as an inspiral does. An inspiral goes on, so unless the data end
# there it is known by its louder sequel.
ARCH = 45.0

Owned = Callable[[Tiles], np.ndarray]


def grow(
    fit: Posterior,
    span: Span,
    priors: Priors,
    owned: Owned = lambda tiles: tiles.snr < 0,
    closed: Span | None = None,
    tracks: bool = False,
    named: Owned | None = None,
) -> Posterior:
    """Add parts until no tile in a span stands out.

    Tiles that are ``owned`` go to a signal. No others seed a part within a ``closed`` span,
    but for narrow ones if ``tracks`` may. Fainter tiles will do where they are ``named``.
    """
    refused, groups = Tiles.joined([]), priors.groups or ()

    def seeds(found: Tiles) -> Tiles:
        inside = (found.time > closed[0]) & (found.time < closed[1]) if closed else found.snr < 0
        allowed = ~inside | owned(found) | (tracks & (found.q >= NARROW))
        return found.take(allowed & ~found.touch(refused))

    for _ in range(MOST_TRIES):
        priors.checkpoint()
        loud = loud_tiles(fit.residual, NAMED_SEED if named else LOW_SEED, span)
        beside = loud.touch(Tiles.joined([part.tiles for part in fit.parts]))
        least = np.where(beside | (loud.frequency < ARCH), LOW_SEED, SEED)
        loud = seeds(loud.take((loud.snr > least) | (named(loud) if named else False)))
        matches = seeds(learned.triggers(fit.residual, priors.sought, SEED, span))
        matches = matches.take(~owned(matches))
        if not (loud.snr.size or matches.snr.size) or exhausted(fit):
            break
        if matches.loudest() > loud.loudest():
            seed = matches.top()
            part = learned.propose(fit.residual, learned.near(seed), groups)
        else:
            seed = loud.top()
            part = _best_part(fit, seed, groups, owned)
        grown = Posterior(fit.data, [*fit.parts, part])
        # The more parts a scene has shown, the likelier is another.
        if grown.log_evidence + np.log(len(grown.parts)) > fit.log_evidence:
            fit = grown
        else:
            refused = Tiles.joined([refused, seed])
    return fit


def _best_part(fit: Posterior, seed: Tiles, groups: tuple[Group, ...], owned: Owned) -> Part:
    """A track or a learned shape at a seed, unless tiles explain more."""
    data, wave = fit.residual, bool(owned(seed)[0])
    detail = any(seed.touch(p.tiles)[0] for p in fit.parts if p.component != "track")
    part = None
    if seed.q[0] >= NARROW and not detail:
        part = track.propose(data, seed)
        if part and part.binary and (_is_high(part) or not fit.data.samples[-1]):
            part = replace(part, label="Inspiral", wave=True)
    elif groups and not (wave or detail):
        part = learned.propose(data, learned.near(seed), groups)
    proposals = [part] if part and (part.wave or not wave) else []
    evidence = [Posterior(data, [part]).log_evidence for part in proposals]
    simple = seed.snr[0] < INTRICATE or seed.q[0] >= NARROW
    if not (proposals and simple and evidence[0] > tiles.log_evidence_of(seed)):
        beside = any(seed.touch(p.tiles)[0] for p in fit.parts)
        outlined = tiles.propose(data, seed, lambda t: owned(t) == wave, beside)
        proposals.append(replace(outlined, wave=wave))
        evidence.append(Posterior(data, proposals[-1:]).log_evidence)
    if part and part.component == "learned" and 0 < evidence[-1] - evidence[0] < ALIKE:
        return replace(part, log_prior=part.log_prior + evidence[-1] - evidence[0])
    return proposals[int(np.argmax(evidence))]


def _is_high(part: Part) -> bool:
    """Whether a track passes `ARCH` where it is loud, which its harmonics are not."""
    return bool(part.tiles.frequency[part.tiles.snr > part.tiles.loudest() / 2].max() > ARCH)


def exhausted(fit: Posterior) -> bool:
    """Whether a fit has reached the bounds on work."""
    return fit.rank > MOST_ATOMS or len(fit.parts) >= MOST_TRIES
