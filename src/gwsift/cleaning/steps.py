"""The cleaning of one block: what the user named first, then whatever else is found."""

from collections.abc import Sequence

import numpy as np

from gwsift.cleaning.block import Block
from gwsift.cleaning.check import tiles_over
from gwsift.cleaning.coincidence import also_seen, merger_elsewhere
from gwsift.cleaning.find import FOUND, LOOK, find, loudest_near
from gwsift.cleaning.findings import Verdict
from gwsift.cleaning.hidden import hidden_signal
from gwsift.cleaning.invariants import could_hide_a_merger, restore_signals, too_much_work
from gwsift.cleaning.judge import LAST_SECONDS, Judgement, judge
from gwsift.cleaning.outcomes import leave, may_be, nothing_at, remove
from gwsift.cleaning.protect import MERGER, Guard
from gwsift.cleaning.separate import SLACK, separate, spare
from gwsift.cleaning.settings import Settings
from gwsift.fitting.evidence import Match
from gwsift.fitting.glitch import fit_glitch
from gwsift.fitting.joint import MISFIT, SPAN
from gwsift.fitting.pursuit import APART, DURATIONS, Outline, pursue, pursue_around
from gwsift.strain.tiles import Tiles

# Seconds. The longest that an inspiral, a light neutron-star binary's, lasts from 15 Hz.
LONGEST_INSPIRAL = 600.0
# A glitch on a merger shares some SNR with the other detectors; with this share, all may be a wave.
MOSTLY_SHARED = 0.3


def clean_block(block: Block, others: Sequence[Block], settings: Settings) -> None:
    """Fill in a block's transients, using the ``others`` that cover the same time."""
    signals = np.array(settings.mergers()) - block.t0
    glitches = np.array(settings.glitches) - block.t0
    for time in signals[block.within(signals)]:
        on_it = (glitches > time - SPAN[0]) & (glitches < time + SPAN[1])
        separate(block, time, others, named=True, glitch_named=on_it.any())
        glitches = glitches[~on_it]
    for time in signals[~block.within(signals)]:
        block.guards.append(Guard.of_merger(time, 0, None))
        nothing_at(block, time, "signal")
    for time in glitches:
        _named_glitch(block, time, others)
    for tile in find(block):
        _transient(block, tile, others, signals)
    restore_signals(block)


def _transient(block: Block, tile: Tiles, others: Sequence[Block], signals: np.ndarray) -> None:
    time = tile.time[0]
    outline = pursue(block.data.around(time, DURATIONS[0]), block.allows)
    end = block.stretch_at(time)[1]
    later = np.any((signals > end - LAST_SECONDS) & (signals < time + LONGEST_INSPIRAL))
    judgement = judge(block, tile, outline, bool(later or end - time < 2 * LAST_SECONDS))
    if not judgement.is_glitch or not len(outline):
        _keep(block, tile, judgement)
        return
    outline = pursue_around(block.data, time, block.allows, outline)
    if too_much_work(outline):
        reason = "too much is going on to tell glitches from signals"
        leave(block, tile, None, np.nan, reason, Verdict.FLAGGED, outline)
        return
    seen = also_seen(block, outline, others)
    merger = merger_elsewhere(block, _with_slack(outline), others)
    if seen and (seen[1] > MOSTLY_SHARED * np.linalg.norm(outline.tiles.snr) or not merger):
        reason = f"{seen[0]} holds the same waveform, at SNR {seen[1]:.1f}"
        leave(block, tile, None, judgement.log_odds, reason, outline=outline)
    elif merger:
        separate(block, merger[1].time + merger[0].t0 - block.t0, others, named=False)
    else:
        hidden = hidden_signal(block, outline, judgement.shape)
        _glitch(block, tile, outline, hidden, others, judgement.log_odds, "no signal model fits it")


def _named_glitch(block: Block, time: float, others: Sequence[Block]) -> None:
    tile = loudest_near(block, time, APART) if block.within(time) else Tiles.joined([])
    outline = pursue_around(block.data, tile.time[0], block.allows) if tile.snr.size else None
    if not outline:
        nothing_at(block, time, "glitch")
        return
    hidden = hidden_signal(block, outline, block.banks.glitch(block.data, tile.time[0]))
    if hidden and abs(hidden.time - tile.time[0]) < LOOK:
        hidden = None  # That is part of what the user named.
    _glitch(block, tile, outline, hidden, others, np.nan, "named as a glitch")


def _glitch(
    block: Block,
    tile: Tiles,
    outline: Outline,
    hidden: Match | None,
    others: Sequence[Block],
    log_odds: float,
    reason: str,
) -> None:
    """Subtract a glitch, sparing any signal that is ``hidden`` in its outline."""
    if hidden is None:
        fit = fit_glitch(block.data, outline, block.model.scales + block.added, block.allows)
        if could_hide_a_merger(block, outline, fit):
            leave(
                block, tile, None, log_odds, "a merger may be inside it", Verdict.FLAGGED, outline
            )
        else:
            remove(block, tile, outline, fit, log_odds, reason)
    elif hidden.kind == "merger" and -SPAN[0] < tile.time[0] - hidden.time < SPAN[1]:
        separate(block, hidden.time, others, named=False, glitch_named=np.isnan(log_odds))
    else:
        spare(block, tile, hidden, log_odds, reason)


def _keep(block: Block, tile: Tiles, judgement: Judgement) -> None:
    signal, verdict = judgement.signal, Verdict.KEPT
    reason = may_be(signal) if signal.log_evidence > 0 else "too faint to tell from a signal"
    if signal.kind == "merger":
        span = signal.time - MERGER[0], signal.time + MERGER[1]
        left = tiles_over(block.data.around(signal.time, 2.0) - signal.waveform, span).loudest()
        if left > max(FOUND, 2 * MISFIT * signal.snr):
            verdict = Verdict.FLAGGED
            reason += " with a glitch on it; name it as a signal to separate them"
    leave(block, tile, signal, judgement.log_odds, reason, verdict)


def _with_slack(outline: Outline) -> tuple[float, float]:
    start, end = outline.extent()
    return start - SLACK, end + SLACK
