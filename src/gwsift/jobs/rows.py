"""Rows of the table of transients, from what the core has found in a block."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from gwsift.inference.account import Account, Cluster
from gwsift.inference.block import Block
from gwsift.inference.scenes import GLITCH_SLACK, SIGNAL_SLACK, Priors
from gwsift.inference.signals import Signal
from gwsift.jobs.check import tiles_over
from gwsift.jobs.findings import Transient, Verdict
from gwsift.models.groups import Group
from gwsift.priors import learned
from gwsift.priors.track import SCATTERING
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import NARROW, Tiles

NAMED_SIGNAL, NAMED_GLITCH = "named as a signal", "named as a glitch"
# A learned group lends its class to tiles if it matches this share of their loudest one's SNR.
RESEMBLES = 0.8
# Seconds. Stretches of inspiral this close to each other, or to a merger, share its row.
SAME_INSPIRAL = 1.5


def row_over(block: Block, span: Span, label: str, verdict: Verdict, reason: str) -> Transient:
    """The row of a span of time in which no tile stands out."""
    start, end = (float(block.epoch + time) for time in span)
    place = (start + end) / 2, start, end, *block.data.whitener.band
    return Transient(block.detector, *place, 0.0, 0.0, np.nan, np.nan, label, verdict, reason)


def row_of(block: Block, tiles: Tiles, label: str, verdict: Verdict, reason: str) -> Transient:
    """The row of what some tiles outline."""
    low, high = np.clip(tiles.band(), *block.data.whitener.band).tolist()
    time, snr = block.epoch + float(tiles.top().time[0]), tiles.loudest()
    row = row_over(block, tiles.extent(), label, verdict, reason)
    return replace(row, time=time, f_low=low, f_high=high, snr_before=snr, snr_after=snr)


def noise_row(block: Block, span: Span, power: np.ndarray) -> Transient:
    """The row of noise whose bands have so many times their usual power."""
    reason = f"the noise is up to {np.sqrt(power.max()):.3g} times as loud as usual"
    return row_over(block, span, "Noise", Verdict.NOISY, reason)


def body(waveform: Segment) -> Tiles:
    """The tiles of a waveform that are at least half as loud as its loudest."""
    tiles = waveform.over((waveform.start, waveform.end), 0.25).tiles(waveform.snr / 50)
    return tiles.take(tiles.snr > tiles.loudest() / 2).peaks(30)


def reason_to_keep(signal: Signal, priors: Priors, detector: str) -> str:
    """That it was named, or else what it may be."""
    named = any(
        abs(signal.time - sum(window) / 2) < 1.5 * SIGNAL_SLACK for window in priors.expected
    )
    if named and signal.kind != "inspiral":
        return NAMED_SIGNAL
    return f"may be {_a(signal.kind)} of SNR {signal.waveforms[detector].snr:.1f}"


def glitch_row(block: Block, account: Account, glitch: Cluster) -> Transient:
    """The row of a glitch, whose time and SNR are those of the loudest tile in the data."""
    fit = account.fits[glitch.detector]
    mean = fit.mean(glitch.parts)
    beside = [
        one.kind
        for one in account.signals
        if glitch.detector in one.waveforms and one.log_odds > 0 and one.time > glitch.span[0] - 0.5
    ]
    reason = f"fitted together with {_a(beside[0])}" if beside else "no signal model fits it"
    label = _label_of(glitch, mean, account.scene.priors.groups or ())
    row = row_of(block, glitch.tiles, label, Verdict.SUBTRACTED, reason)
    top = tiles_over(mean.holding(fit.residual.samples + mean.samples), glitch.span).top()
    if not top.snr.size:
        return row
    time, snr = block.epoch + float(top.time[0]), top.loudest()
    return replace(row, time=time, snr_before=snr, snr_after=snr)


def _a(kind: str) -> str:
    return f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"


def _label_of(glitch: Cluster, mean: Segment, groups: tuple[Group, ...]) -> str:
    """The class of a glitch's loudest part. Tiles take that of a learned group that fits them."""
    top = glitch.core.tiles.top()
    if glitch.core.component != "tiles":
        return glitch.core.label or "Other"
    if top.q[0] >= NARROW:
        return "Scattered_Light" if top.frequency[0] < SCATTERING else "Whistle"
    picks = learned.pick(mean, learned.near(top), groups) if groups else []
    return (picks and picks[0].snr > RESEMBLES * top.snr[0] and learned.class_of(picks)) or "Other"


def one_row_a_signal(rows: Iterable[Transient]) -> list[Transient]:
    """The rows, with each stretch of inspiral joined to the row of what it leads to."""
    result: list[Transient] = []
    for row in sorted(rows, key=lambda row: (row.label == "Inspiral", -row.end)):
        for index, one in enumerate(result):
            leads_to = one.label in ("Merger", "Inspiral") and one.verdict == Verdict.KEPT
            if (
                (row.label, row.verdict) == ("Inspiral", Verdict.KEPT)
                and leads_to
                and one.start - SAME_INSPIRAL < row.end < one.end + SAME_INSPIRAL
            ):
                result[index] = replace(
                    one, start=min(one.start, row.start), f_low=min(one.f_low, row.f_low)
                )
                break
        else:
            result.append(row)
    return result


def answers(block: Block, priors: Priors, rows: list[Transient]) -> Iterator[Transient]:
    """A row for each named time that has none, to say what became of it."""
    times = [(sum(window) / 2, NAMED_SIGNAL) for window in priors.expected]
    times += [
        (one.time, NAMED_GLITCH) for one in priors.glitches if one.detector in ("", block.detector)
    ]
    for time, words in times:
        gps = block.epoch + time
        near = [row for row in rows if row.start - GLITCH_SLACK < gps < row.end + GLITCH_SLACK]
        if any(words in row.reason for row in near):
            continue
        why, verdict = (
            "nothing stands out",
            Verdict.KEPT if words == NAMED_SIGNAL else Verdict.FLAGGED,
        )
        if not block.within(time):
            why, verdict = "it is too near an end or a gap", Verdict.FLAGGED
        elif any(row.verdict == Verdict.FLAGGED and row.snr_before for row in near):
            why = "what lies there is flagged and left"
        elif words == NAMED_GLITCH and any(
            row.verdict == Verdict.KEPT and row.snr_before for row in near
        ):
            why = "all that stands out may be a signal"
        yield row_over(block, (time, time), "Other", verdict, f"{words}, but {why}")
