"""A merger and a glitch in the same place, fitted together.

The data are noise plus a signal plus a glitch. The glitch's prior is built from the data less the
signal; the signal is fitted with that prior integrated out; and the two steps take turns. Since
either could have started out as the other, both starts are tried and the evidence decides.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gwsift.fitting.bank import Nuisance
from gwsift.fitting.evidence import NARROW, Banks, Match
from gwsift.fitting.glitch import GlitchFit, fit_glitch
from gwsift.fitting.pursuit import (
    MOST_TILES,
    TOUCH,
    TOUCHING,
    Allowed,
    Outline,
    distances,
    peaks,
    pursue,
    pursue_around,
)
from gwsift.fitting.segment import Segment
from gwsift.fitting.signal import fit_signal
from gwsift.models.model import Scale
from gwsift.strain.tiles import Tiles

# Turns that the likelier start gets. Each costs a signal fit, and all must fit in a second.
TURNS = 2
# A tile of the glitch must be louder than this share of the signal's SNR, which is the most that
# a signal's own misfit leaves in one tile.
MISFIT = 0.2
# SNR that a tile on the signal needs. A fainter one is as likely to be the signal's, and once in
# the outline it would hide that part of the signal from every later turn.
ON_SIGNAL = 9.0
# Scales the detail that a glitch's prior allows. Less than a lone glitch's leaves more of the
# signal in sight, and gave the smallest shifts of amplitude on 70 close overlaps.
DETAIL = 0.7
# Log odds by which an account that leaves a signal in plain sight is preferred.
IN_SIGHT = 15.0
# What a tile of the outline costs in log evidence, beyond the variance that its prior pays for.
PLACE_COST = 5.0
# Seconds before and after a merger that its atoms cover. A glitch that reaches them is fitted.
SPAN = (0.75, 0.25)
# Seconds of data that are looked at, for a glitch that goes on long after the merger.
CONTEXT = 10.0


@dataclass(frozen=True)
class JointFit:
    """A whitened signal, the scan that found it, and the glitch on it with its outline."""

    signal: Segment
    match: Match
    glitch: GlitchFit
    outline: Outline
    log_evidence: float

    @property
    def visible(self) -> float:
        """The share of the signal's power that the glitch could not have mimicked."""
        scan = self.match.scan
        return float(np.broadcast_to(scan.visible, scan.snr.shape)[scan.best])


def fit_both(
    data: Segment, banks: Banks, alone: Match, scales: Sequence[Scale], allowed: Allowed
) -> JointFit | None:
    """Fit a merger and a glitch; None if no glitch is left beside the merger.

    ``alone`` is the merger's match without any glitch, which sets its bank and its window.
    """
    window = float(alone.scan.times[0]), float(alone.scan.times[-1])
    time = alone.segment.start + sum(window) / 2
    data, span = data.around(time, CONTEXT), (time - SPAN[0], time + SPAN[1])

    def turn(signal: Segment) -> JointFit | None:
        rest, snr = data - signal, float(np.linalg.norm(signal.samples))
        own = peaks(signal.tiles(MISFIT * max(snr, 10), span))

        def beside_signal(tiles: Tiles) -> np.ndarray:
            early = (tiles.time < span[0]) & (tiles.q >= NARROW)  # Inspiral that is not fitted.
            on_it = (distances(tiles, own) < TOUCH**2).any(axis=1)
            least = np.maximum(np.where(early, 1, MISFIT) * snr, on_it * ON_SIGNAL)
            return allowed(tiles) & (tiles.snr > least)

        outline = pursue_around(rest, time, beside_signal).continuous(span)
        if not 0 < len(outline) < MOST_TILES:
            return None
        glitch = fit_glitch(rest, outline, scales, beside_signal, DETAIL)
        nuisance = Nuisance(glitch.prior_rows(alone.segment))
        fit = fit_signal(alone.segment.samples, alone.bank, window, nuisance)
        match = Match("merger", alone.segment, alone.bank, fit.scan)
        # A fit always returns a signal. It counts as far as the data support one.
        support = np.exp(-np.logaddexp(0, -match.log_evidence))
        signal = alone.segment.holding(fit.whitened * support)
        evidence = glitch.refit(data).log_evidence + np.logaddexp(0, match.log_evidence)
        evidence -= PLACE_COST * len(outline)
        return JointFit(signal, match, glitch.refit(data - signal), outline, float(evidence))

    starts = [alone.waveform]
    loudest = data.around(time, 2.0).tiles(TOUCHING, span).top()
    if loudest.snr.size:
        core = banks.glitch(data, loudest.time[0]).waveform.around(loudest.time[0], 2.0)
        if typical := pursue(core):
            prior = fit_glitch(core, typical, (), allowed, DETAIL).prior_rows(alone.segment)
            beside = alone.bank.scan(alone.segment.samples, window, Nuisance(prior))
            starts.append(alone.segment.holding(alone.bank.best_waveform(beside)))
    fits = [fit for start in starts if (fit := turn(start))]
    best = max(fits, key=lambda fit: fit.log_evidence + IN_SIGHT * fit.visible, default=None)
    for _ in range(TURNS):
        best = best and turn(best.signal)
    return best
