"""What must hold of the final subtractions, whatever was decided: no signal is taken."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gwsift.inference.account import Account, Cluster
from gwsift.inference.scenes import RINGING
from gwsift.strain.segment import Segment

# SNR that all subtractions together may take from a signal, beyond what its own fit allowed for.
LOSS = 1.0
# A glitch stays if there is this chance that its fit would take most of a signal beside it.
HIDDEN_CHANCE = 0.2
# Seconds from a glitch within which a signal peaks that lies under it.
NEAR = 0.3
# SNR that noise adds to the loudest tiles of an inspiral.
CHANCE_SNR = 3.5
# A tile under this share of the SNR of the signals around it may be their misfit or their echo. So
# may one under the second share, within so many seconds before and after a merger's peak.
ECHO, HARMONIC, PEAK = 0.25, 0.5, (0.15, 0.05)


class Kept(NamedTuple):
    """A signal in one detector, and its product with the glitches known when it was fitted."""

    waveform: Segment
    allowed: float


def harmful(kept: Sequence[Kept], glitches: Sequence[Segment]) -> set[int]:
    """The indices of the whitened glitches to leave, so that no signal loses more than `LOSS`."""
    left: set[int] = set()
    for waveform, allowed in kept:
        taken = {index: one @ waveform for index, one in enumerate(glitches) if index not in left}
        while taken and sum(taken.values()) - allowed > LOSS * waveform.snr:
            left.add(worst := max(taken, key=taken.__getitem__))
            del taken[worst]
    return left


def sparing_signals(account: Account) -> Account:
    """The account without the glitches that its signals are loud enough to have made."""
    suspects = [one for one in account.suspects() if not _is_named(account, one)]
    inspirals = [one for one in suspects if is_inspiral(account, one)]
    echoes = [one for one in suspects if one not in inspirals and is_echo(account, one)]
    account = account.without(part for one in echoes for part in one.parts)
    return account.keeping((part for one in inspirals for part in one.parts), "Inspiral")


def _is_named(account: Account, suspect: Cluster) -> bool:
    named = (one for one in account.scene.priors.glitches if one.detector)
    return any(one.covers(suspect.detector, suspect.tiles) for one in named)


def is_inspiral(account: Account, suspect: Cluster) -> bool:
    """Templates lose a precessing or long inspiral, and what they leave looks like an arch."""
    tiles, waves = suspect.tiles, (*account.waves, *account.scene.priors.known)
    along = np.max([0 * tiles.snr, *(one.along(suspect.detector, tiles) for one in waves)], 0)
    on_it = (along > 1) & (tiles.snr < np.sqrt(along) + CHANCE_SNR)
    return bool(np.average(on_it, weights=tiles.snr**2) > 0.5)


def is_echo(account: Account, suspect: Cluster) -> bool:
    """Whether a suspect may be the misfit of the signals around it, or their ringing."""
    if _is_named(account, suspect):
        return False
    name, fit = suspect.detector, account.fits[suspect.detector]
    top = suspect.tiles.top()
    time, snr = top.time[0], top.snr[0] / account.scene.priors.caution
    signals = [s for s in account.all_signals if name in s.waveforms]
    waves = [fit.mean(p for p in fit.parts if p.wave), *(one.waveforms[name] for one in signals)]
    if snr < ECHO * np.linalg.norm([one.around(time, 2 * RINGING).snr for one in waves]):
        return True
    return not suspect.core.long and any(
        -PEAK[0] < time - one.time < PEAK[1] and snr < HARMONIC * one.waveforms[name].snr
        for one in signals
    )


def hides_a_signal(account: Account, glitch: Cluster) -> bool:
    """Whether a glitch may hold most of a signal that was fitted together with it."""
    start, end = glitch.span
    for signal in account.signals:
        if (
            signal.hidden.get(glitch.detector, 0) > HIDDEN_CHANCE
            and start - NEAR < signal.time < end + NEAR
        ):
            return True
    # If a named signal shows nowhere else, then what lies at its time may be that signal.
    shown = [one.time for one in account.all_signals if one.log_odds > 0]
    return not glitch.core.long and any(
        low < glitch.time < high and not any(low - NEAR < time < high + NEAR for time in shown)
        for low, high in account.scene.priors.expected
    )
