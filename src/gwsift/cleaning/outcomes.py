"""The two things that can happen to a transient, each of which makes a row of the table."""

import numpy as np

from gwsift.cleaning.block import Block
from gwsift.cleaning.check import SIGNIFICANCE, check, tiles_over
from gwsift.cleaning.classify import classify, features
from gwsift.cleaning.findings import Patch, Transient, Verdict
from gwsift.cleaning.protect import Guard
from gwsift.cleaning.subtract import subtract
from gwsift.fitting.evidence import Match
from gwsift.fitting.glitch import GlitchFit
from gwsift.fitting.pursuit import Outline, extent_of, peaks
from gwsift.fitting.segment import Segment
from gwsift.strain.tiles import Tiles


def remove(
    block: Block,
    tile: Tiles,
    outline: Outline,
    fit: GlitchFit,
    log_odds: float,
    reason: str,
    signal: Segment | None = None,
) -> None:
    """Subtract a fitted glitch and check what is left, but for a ``signal`` fitted with it."""
    extent = outline.extent()
    patch = subtract(block, fit.model, extent)
    left = block.data.around(sum(extent) / 2, 12.0)
    snr, p_value, edge = check(left - signal if signal else left, extent)
    verdict = Verdict.SUBTRACTED
    if p_value < SIGNIFICANCE:
        verdict, reason = Verdict.PARTIAL, f"{reason}; a tile of SNR {snr:.1f} is left"
    if edge:
        reason += f"; some is left at the band's edge, near {edge:.0f} Hz"
    block.guards.append(Guard(*extent, 0))  # What is left there has been accounted for.
    label = classify(features(outline.tiles), block.model.extras)
    _add(block, tile, outline.tiles, (snr, p_value, log_odds), label, verdict, reason, patch)


def leave(
    block: Block,
    tile: Tiles | None,
    signal: Match | None,
    log_odds: float,
    reason: str,
    verdict: Verdict = Verdict.KEPT,
    outline: Outline | None = None,
) -> None:
    """Leave a transient in the data, and guard it and the signal that it may be.

    Without a loudest ``tile``, the transient is that signal.
    """
    body = _body(signal) if signal else Tiles.joined([])
    tile = body.top() if tile is None else tile
    own = outline.tiles if outline else tile
    block.guards.append(Guard(*extent_of(own), tile.snr[0]))
    if signal:
        chirp_mass, waveform = signal.parameter("chirp_mass"), signal.waveform
        seen = block.data.cut(waveform.offset, waveform.size).samples @ waveform.samples
        block.kept.append((waveform, seen / np.linalg.norm(waveform.samples)))
        block.guards.append(Guard.of_merger(signal.time, signal.snr, chirp_mass))
    tiles = Tiles.joined([own, body]) if signal and signal.log_evidence > 0 else own
    label = signal.kind.capitalize() if signal else "Other"
    _add(block, tile, tiles, (tile.snr[0], np.nan, log_odds), label, verdict, reason)


def nothing_at(block: Block, time: float, kind: str, verdict: Verdict = Verdict.FLAGGED) -> None:
    """Report a named time at which there is no transient to deal with."""
    why = "nothing stands out" if block.within(time) else "it is too near an end or a gap"
    gps, (low, high) = float(block.t0 + time), block.data.whitener.band
    figures = 0.0, 0.0, np.nan, np.nan
    account = "Other", verdict, f"named as a {kind}, but {why}"
    block.transients.append(Transient(block.detector, gps, gps, gps, low, high, *figures, *account))


def _body(signal: Match) -> Tiles:
    """The tiles of a signal's waveform that are at least half as loud as its loudest."""
    tiles = tiles_over(signal.waveform, (signal.segment.start, signal.segment.end), signal.snr / 50)
    return peaks(tiles.take(tiles.snr > tiles.loudest() / 2))


def may_be(signal: Match) -> str:
    """The reason for leaving something that a signal matches."""
    kind = f"{'an' if signal.kind == 'inspiral' else 'a'} {signal.kind}"
    return f"may be {kind} of SNR {signal.snr:.1f}"


def _add(
    block: Block,
    tile: Tiles,
    tiles: Tiles,
    figures: tuple[float, float, float],
    label: str,
    verdict: Verdict,
    reason: str,
    patch: Patch | None = None,
) -> None:
    times = block.t0 + np.array([tile.time[0], *extent_of(tiles)])
    spread = np.exp(2 / tiles.q)
    band = (tiles.frequency / spread).min(), (tiles.frequency * spread).max()
    numbers = [*times, *np.clip(band, *block.data.whitener.band), tile.snr[0], *figures]
    time, start, end, f_low, f_high, before, after, p_value, log_odds = map(float, numbers)
    block.transients.append(
        Transient(
            block.detector, time, start, end, f_low, f_high, before, after, p_value, log_odds,
            label, verdict, reason, patch,
        )
    )  # fmt: skip
