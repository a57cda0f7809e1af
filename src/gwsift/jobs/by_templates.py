"""The signals that the core found with templates, fitted in full by the wanted models."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from gwsift.inference.account import Account
from gwsift.inference.arrival import Arrival
from gwsift.inference.block import Block
from gwsift.inference.closer import closer_look
from gwsift.inference.decide import Decision
from gwsift.inference.joint import as_one_wave
from gwsift.inference.scenes import in_its_noise
from gwsift.inference.signals import RUNAWAY, Sighting, Signal, View
from gwsift.jobs.recovery import TEMPLATE, Candidate, Verdict
from gwsift.jobs.wanted import WINDOW, Wanted
from gwsift.priors.signal import Estimate, Family
from gwsift.strain.segment import Span

# What a merger is called where it was not asked for.
NAMES = {"merger": "bbh", "inspiral": "bbh"}


def best_match(blocks: Mapping[str, Block], wanted: Wanted, window: Span) -> Candidate:
    """The row for the rarest match that peaks in a window, were it noise."""
    reach = max(sum(family.shapes.span) for family in wanted.families) + 1
    views = {
        name: View(in_its_noise(block, block.data.over(window, reach), window), lambda _: None)
        for name, block in blocks.items()
    }
    found = [Sighting.of(family, views, window) for family in wanted.families]
    rates = [wanted.log_rate_of(one.looks.values(), len(views)) for one in found]
    best, time = found[int(np.argmin(rates))].first, sum(window) / 2
    return Candidate(time, Verdict.NOTHING, best.family.name, best.scan.peak_snr, min(rates))


def signal_rows(decision: Decision, wanted: Wanted, log_rate: float) -> Iterator[Candidate]:
    """A row for each new signal that noise gives less often than a rate."""
    account = decision.account
    known = account.scene.priors.known
    for signal in account.signals:
        first = next(iter(signal.estimates))
        estimates = {**signal.estimates, first: _refit(account, signal, first, wanted.families)}
        family = estimates[first].look.family
        rate = wanted.log_rate_of((one.look for one in estimates.values()), len(account.fits))
        asked = any(family.shapes is one.shapes for one in wanted.families)
        again = any(s.kind == signal.kind and abs(s.time - signal.time) < WINDOW for s in known)
        if rate <= log_rate and not again and (asked or signal.kind != "inspiral" or not known):
            yield Candidate(
                np.nan,
                Verdict.SIGNAL if asked else Verdict.OTHER,
                family.name if asked else NAMES.get(signal.kind, signal.kind),
                log_rate=rate,
                log_odds=decision.log_glitches - account.log_evidence,
                prior=TEMPLATE,
            ).holding(_arrivals(account, signal, estimates, wanted if asked else None))
        known += (signal,)


def _arrivals(
    account: Account, signal: Signal, estimates: Mapping[str, Estimate], wanted: Wanted | None
) -> dict[str, Arrival]:
    """A signal in each detector; as one wave, if it is ``wanted``."""
    others = account.with_signals(one for one in account.signals if one is not signal)
    data = {
        name: others.less_signals(name, account.scene.data[name])
        - fit.mean(part for part in fit.parts if not part.wave)
        for name, fit in account.fits.items()
    }
    if wanted and len(data) > 1:
        first, estimate = next(iter(estimates.items()))
        return as_one_wave(data, first, estimate, wanted.antennas(list(data), estimate.time))
    return {name: Arrival.of(one, data[name]) for name, one in estimates.items()}


def _refit(account: Account, signal: Signal, detector: str, families: Sequence[Family]) -> Estimate:
    """The full fit by one of the families, if any is of the signal's kind."""
    estimate = signal.estimates[detector]
    family = estimate.look.family
    kin = [one for one in families if one.shapes.free_phase == family.shapes.free_phase]
    pieces = [part for part in account.parts[detector] if part.wave]
    # In a network the final fit is the joint one.
    rough = estimate.rigid or pieces or (family.quick and len(account.fits) == 1)
    whole = family in kin and not rough
    if whole or not kin or signal.kind == "inspiral":
        return estimate
    bare = account.without(pieces).with_signals(one for one in account.signals if one is not signal)
    view, window = bare.views[detector], (signal.time - WINDOW, signal.time + WINDOW)
    looks = (closer_look(one, view.residual, window, view.hiding) for one in kin)
    look = max(looks, key=lambda one: one.scan.log_evidence)
    full = look.fit()
    return full if full.whitened.snr < RUNAWAY * signal.snr else look.fit(rigid=True)
