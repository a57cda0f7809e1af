"""What must hold of the final subtractions, whatever was decided: no signal is taken."""

from collections.abc import Sequence
from typing import NamedTuple

from gwsift.inference.account import Account, Cluster
from gwsift.strain.segment import Segment

# SNR that all subtractions together may take from a signal, beyond what its own fit allowed for.
LOSS = 1.0
# A glitch stays if there is this chance that its fit would take most of a signal beside it.
HIDDEN_CHANCE = 0.2
# Seconds from a glitch within which a signal peaks that lies under it.
NEAR = 0.3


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


def hides_a_signal(account: Account, glitch: Cluster) -> bool:
    """Whether a glitch may hold most of a signal that was fitted together with it."""
    (start, end), peak = glitch.span, glitch.core.tiles.top().time[0]
    for signal in account.signals:
        if (
            signal.hidden.get(glitch.detector, 0) > HIDDEN_CHANCE
            and start - NEAR < signal.time < end + NEAR
        ):
            return True
    # If a named signal shows nowhere else, then what lies at its time may be that signal.
    shown = [
        one.time for one in (*account.signals, *account.scene.priors.known) if one.log_odds > 0
    ]
    return not glitch.core.long and any(
        low < peak < high and not any(low - NEAR < time < high + NEAR for time in shown)
        for low, high in account.scene.priors.expected
    )
