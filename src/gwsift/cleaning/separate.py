"""A merger that is named, or found beside a glitch: keep it, and subtract what lies on it."""

from collections.abc import Sequence

import numpy as np

from gwsift.cleaning.block import Block
from gwsift.cleaning.check import tiles_over
from gwsift.cleaning.coincidence import merger_elsewhere, travel_time
from gwsift.cleaning.find import FOUND, loudest_near
from gwsift.cleaning.findings import Verdict
from gwsift.cleaning.hidden import VISIBLE_UNDER
from gwsift.cleaning.invariants import could_hide_a_merger
from gwsift.cleaning.judge import SURE
from gwsift.cleaning.outcomes import leave, may_be, nothing_at, remove
from gwsift.cleaning.protect import Guard, Guards
from gwsift.fitting.evidence import Match
from gwsift.fitting.glitch import fit_glitch
from gwsift.fitting.inspiral import frequency_before
from gwsift.fitting.joint import SPAN, JointFit, fit_both
from gwsift.fitting.pursuit import APART, pursue_around
from gwsift.strain.tiles import Tiles

# Seconds by which a merger's peak may miss the time given: catalogs round to a tenth.
SLACK = 0.1
# Share of its power that a merger is credited against being a merger and a glitch: the misfit of
# the worst template with harmonics, less what the joint fit pays for its glitch.
AGAINST_BOTH = 0.07
# A merger is separated only if this share of its power is clear of the glitch. Below these, the
# error of its amplitude passes 5% and 12% at SNR 15; whoever names it asks for the attempt.
CLEAR_UNNAMED, CLEAR_NAMED = 0.6, 0.25
NAMED = "named as a signal"


def separate(
    block: Block, time: float, others: Sequence[Block], named: bool, glitch_named: bool = False
) -> None:
    """Deal with a merger that peaks near ``time`` and with any glitch on it."""
    alone, seen_elsewhere = _merger_alone(block, time, others)
    middle, reach = time + (SPAN[1] - SPAN[0]) / 2, sum(SPAN) / 2
    least = APART if glitch_named else FOUND
    tile = loudest_near(block, middle, least, reach)
    if not tile.snr.size:
        _keep(block, time, alone, named)
        return
    heavy = block.banks.harmonics(block.data, time, (-SLACK, SLACK))
    single = max(alone, heavy, key=lambda match: match.log_evidence)
    both = fit_both(block.data, block.banks, alone, block.model.scales, block.allows)
    if both is None or both.outline.tiles.loudest() < least:
        _keep(block, time, single, named, tile)
        return
    log_odds = both.log_evidence - single.log_evidence - AGAINST_BOTH * single.snr**2 / 2
    hidden = both.match.log_evidence > 0 and both.visible < (
        CLEAR_NAMED if named else CLEAR_UNNAMED
    )
    if named and both.match.snr < VISIBLE_UNDER and not (seen_elsewhere or block.waveform_known):
        # A named merger that hardly shows may be nearly all inside a glitch at its time.
        hidden |= bool(abs(both.outline.tiles.time[0] - time) < SLACK)

    hidden |= could_hide_a_merger(block, both.outline, both.glitch)
    if glitch_named or (log_odds > SURE and not hidden):
        _take_apart(block, both, log_odds, named)
        _keep(block, time, both.match, named)
    elif named and log_odds <= SURE:
        _keep(block, time, single, named, tile)
    else:
        reason = "a merger may be inside it; to subtract it, name it as both signal and glitch"
        leave(block, tile, single, log_odds, reason, Verdict.FLAGGED, both.outline)
        block.guards.append(Guard.of_merger(time, single.snr, None))


def spare(block: Block, tile: Tiles, signal: Match, log_odds: float, reason: str) -> None:
    """Subtract a glitch that lies on a signal's inspiral, or clear of the signal altogether."""
    time, chirp_mass = tile.time[0], signal.parameter("chirp_mass")
    data = block.data.around(time, 16.0)
    guard = Guard.of_merger(signal.time, signal.snr, chirp_mass)

    def allowed(tiles: Tiles) -> np.ndarray:
        return block.allows(tiles) & Guards([guard]).allow(tiles)

    outline = pursue_around(data - signal.waveform, time, allowed)
    if not outline:
        leave(block, tile, signal, log_odds, f"it lies on what {may_be(signal)}", Verdict.FLAGGED)
        return
    waveform = signal.waveform
    fit = fit_glitch(data - waveform, outline, block.model.scales, allowed)
    if signal.kind == "inspiral" and chirp_mass and time < signal.time:
        # With the glitch out of the way, the stretch of inspiral that it crosses can be fitted.
        frequency = float(frequency_before(signal.time - time, chirp_mass))
        crossed = block.banks.inspiral(data - fit.whitened, time, frequency, np.inf)
        if crossed and crossed.log_evidence > 0:
            waveform = crossed.waveform
            fit = fit.refit(data - waveform)
    remove(block, tile, outline, fit, log_odds, f"{reason}; a signal beside it is spared", waveform)
    leave(block, None, signal, np.nan, may_be(signal))


def _merger_alone(block: Block, time: float, others: Sequence[Block]) -> tuple[Match, bool]:
    """The merger's match, and whether another detector has told its time and masses."""
    found = merger_elsewhere(block, (time - SLACK, time + SLACK), others)
    if found is None:
        return block.banks.merger(block.data, time, True, (-SLACK, SLACK)), False
    other, match = found
    reach = travel_time(block, other) + 0.01  # Templates that fit alike peak 10 ms apart.
    time = match.time + other.t0 - block.t0
    return block.banks.merger(block.data, time, True, (-reach, reach), favoured_by=match), True


def _take_apart(block: Block, both: JointFit, log_odds: float, named: bool) -> None:
    extent, present = both.outline.extent(), both.match.log_evidence > 0
    tiles = tiles_over(block.data.around(sum(extent) / 2, 12.0) - both.signal, extent)
    reason = "fitted together with a merger" if present or named else "no signal model fits it"
    if present and both.visible < CLEAR_UNNAMED:
        reason += f", of which only {both.visible:.0%} is clear of the glitch"
    remove(block, tiles.top(), both.outline, both.glitch, log_odds, reason, both.signal)


def _keep(block: Block, time: float, match: Match, named: bool, tile: Tiles | None = None) -> None:
    """Guard a merger's time, and list the merger if it shows or was named."""
    if tile is not None or match.log_evidence > 0:
        leave(block, tile, match, np.nan, NAMED if named else may_be(match))
    elif named:
        nothing_at(block, time, "signal", Verdict.KEPT)
    block.guards.append(Guard.of_merger(time, match.snr, None))
