"""What must hold whatever was judged: no signal is taken, and the work is bounded."""

from dataclasses import replace

import numpy as np

from gwsift.cleaning.block import Block
from gwsift.cleaning.findings import Verdict
from gwsift.fitting.evidence import NARROW
from gwsift.fitting.glitch import GlitchFit
from gwsift.fitting.pursuit import MOST_TILES, Outline
from gwsift.fitting.segment import Segment

# SNR that all patches together may take from a signal that is kept.
LOSS = 1.0
# A tone longer than this many seconds is not searched well for mergers, so it is left if its
# fit would take more than this share of one.
LONG, HIDDEN = 1.5, 0.25


def too_much_work(outline: Outline) -> bool:
    return len(outline) >= MOST_TILES


def could_hide_a_merger(block: Block, outline: Outline, fit: GlitchFit) -> bool:
    """Whether a long glitch's fit would take much of the best merger within it."""
    start, end = outline.extent()
    if end - start < LONG or outline.tiles.q[0] < NARROW:
        return False
    rest = outline.segment - outline.take(outline.tiles.q > 12).total()
    matches = [block.banks.merger(rest, t, False, (0, 0.5)) for t in np.arange(start, end, 0.5)]
    best = max(matches, key=lambda match: match.snr)
    taken = _along(fit.refit(best.waveform).whitened, best.waveform)
    return best.log_evidence > 0 and taken > HIDDEN * best.snr


def restore_signals(block: Block) -> None:
    """Undo every subtraction from a kept signal that has lost more than `LOSS` since its fit."""
    for signal, before in block.kept:
        if before - _along(block.data, signal) <= LOSS:
            continue
        for index, row in enumerate(block.transients):
            if (
                row.patch
                and row.start < block.t0 + signal.end
                and block.t0 + signal.start < row.end
            ):
                reason = "subtracting it would take part of a signal"
                block.transients[index] = replace(
                    row, patch=None, verdict=Verdict.FLAGGED, reason=reason
                )


def _along(data: Segment, signal: Segment) -> float:
    samples = data.cut(signal.offset, signal.size).samples
    return float(samples @ signal.samples / np.linalg.norm(signal.samples))
