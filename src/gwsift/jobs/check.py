"""The verdict on a subtraction: the loudest tile left, against what noise gives.

This is the test of Vazsonyi and Davis (arXiv:2208.12338).
"""

from dataclasses import replace

import numpy as np

from gwsift.jobs.findings import Transient, Verdict
from gwsift.strain.band import Band
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles

# A subtraction falls short if noise alone leaves so loud a tile less often than this.
SIGNIFICANCE = 0.01
# Seconds on each side of a glitch that are checked too.
MARGIN = 0.25
# In Gaussian noise, the loudest tile passes SNR s with the probability 1 − exp(−n), where
# n = PEAKS · seconds · hertz · s · exp(−s²/2). `benchmarks/cleaning.py p_values` measures it.
PEAKS = 3.7


def p_value(snr: float, seconds: float, band: Band) -> float:
    """The chance that noise gives a tile this loud in so long a time."""
    peaks = PEAKS * seconds * (band[1] - band[0]) * max(snr, 1) * np.exp(-(snr**2) / 2)
    return float(-np.expm1(-peaks))


def tiles_over(data: Segment, span: Span, threshold: float = 3.0) -> Tiles:
    """The tiles of a span above a threshold, by default one that noise always passes."""
    return data.over(span, 0.5).tiles(threshold, span)


def checked(row: Transient, left: Segment, span: Span, band: Band | None = None) -> Transient:
    """A subtraction's row with what is ``left`` around it, by default up to the band's edges."""
    span, (low, high) = (span[0] - MARGIN, span[1] + MARGIN), band or left.whitener.band
    tiles = tiles_over(left, span)
    top = tiles.take((tiles.frequency > low) & (tiles.frequency < high)).top()
    chance = p_value(top.loudest(), span[1] - span[0], (low, high))
    row = replace(row, snr_after=top.loudest(), p_value=chance)
    if chance >= SIGNIFICANCE:
        return row
    reason = f"{row.reason}; a tile of SNR {top.snr[0]:.1f} is left at {top.frequency[0]:.0f} Hz"
    return replace(row, verdict=Verdict.PARTIAL, reason=reason)
