"""The cleaning of one block: read, condition, find, infer, decide, subtract."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import sub

import numpy as np

from gwsift.inference.block import Block, Noise, at_rate, read_block, working_rate
from gwsift.inference.decide import Decision, decide
from gwsift.inference.scenes import SIGNAL_SLACK, Priors, Scene, Search, find_spans
from gwsift.inference.signals import Signal
from gwsift.jobs.findings import Findings, Stretch, Transient
from gwsift.jobs.injections import sparing_injections
from gwsift.jobs.ledger import Ledger
from gwsift.jobs.patches import CUT_SLACK
from gwsift.jobs.reviewing import review
from gwsift.jobs.settings import Settings
from gwsift.priors.signal import shipped_families
from gwsift.strain.segment import Segment, Span, moved
from gwsift.strain.series import Source
from gwsift.strain.simulate import design_spectrum
from gwsift.strain.spectrum import estimate_spectrum
from gwsift.strain.tiles import Tiles
from gwsift.strain.whiten import Whitener
from gwsift.threads import one_thread

# Seconds. Only a longer glitch can spoil enough of a block to corrupt its spectrum.
LONG = 1.0
# If a block's spectrum falls by this factor anywhere once its glitches are out, they are fitted
# again under the new one; at most so many times.
CORRUPTED, PASSES = 1.4, 3


@one_thread
def sift(sources: Mapping[str, Source], span: Span, settings: Settings) -> dict[str, Findings]:
    """Clean one GPS span of all detectors, again if their glitches had corrupted a spectrum."""
    blocks = {n: b for n in sources if (b := block_of(n, sources[n], span, settings))}
    for turn in range(1, PASSES + 1):
        ledgers = explain(blocks, priors_of(blocks, span[0], settings))
        rows = {name: ledger.close() for name, ledger in ledgers.items()}
        noise = {name: _noise_after(ledger, settings) for name, ledger in ledgers.items()}
        corrupted = [
            name for name in blocks if _has_fallen(blocks[name].data.whitener, noise[name])
        ]
        if not corrupted or turn == PASSES:
            break
        blocks |= {name: blocks[name].whitened_by(noise[name]) for name in corrupted}
    found, mergers = {name: Findings() for name in sources}, settings.mergers()
    for name, block in blocks.items():
        spared = sparing_injections(rows[name], sources[name], mergers)
        found[name] = _findings(block, spared, noise[name], span)
        found[name].reviews = [
            review(block, ledgers[name], rows[name], time, noise[name])
            for time in mergers
            if span[0] <= time < span[1]
        ]
    return found


def explain(
    blocks: Mapping[str, Block],
    priors: Priors,
    find: Callable[[Sequence[Tiles], Sequence[Span]], list[Span]] = find_spans,
    judge: Callable[[Scene], Decision] = decide,
) -> dict[str, Ledger]:
    """Find the scenes, decide each, and subtract its glitches. A stream has its own rules."""
    ledgers = {name: Ledger(block, priors) for name, block in blocks.items()}
    searches = {name: Search.of(ledger.block, priors.sought) for name, ledger in ledgers.items()}
    for span in find([search.triggers for search in searches.values()], priors.spans()):
        left = {name: ledger.block for name, ledger in ledgers.items()}
        if scene := Scene.of(left, searches, span, priors):
            decision = judge(scene)
            for name in scene.data:
                ledgers[name].enter(decision)
            priors = replace(priors, known=priors.known + decision.account.waves)
    return ledgers


def block_of(
    detector: str, source: Source, span: Span, settings: Settings, whitener: Whitener | None = None
) -> Block | None:
    """A detector's block, with times from the span's start. A stream knows its ``whitener``."""
    rate = working_rate(source.sample_rate)
    asd = settings.asd.get(detector)
    noise = Noise(asd, None, settings.band)
    if settings.whitened:
        noise = Noise(None, asd or design_spectrum(rate), settings.band)
    return read_block(detector, source, span, span[0], replace(noise, whitener=whitener), rate)


def priors_of(blocks: Mapping[str, Block], epoch: float, settings: Settings) -> Priors:
    """What the user has said, in the blocks' time."""
    waveforms: dict[float, dict[str, Segment]] = defaultdict(dict)
    for name, peak in settings.peaks().items():
        if name in blocks:
            time = min(settings.mergers(), key=lambda time: abs(time - peak)) - epoch
            waveforms[time][name] = _whitened(blocks[name], settings.waveform[name])
    times = np.array(settings.mergers()) - epoch
    alone = next(iter(blocks)) if len(blocks) == 1 else ""
    return Priors(
        settings.groups(),
        shipped_families(),
        tuple((time - SIGNAL_SLACK, time + SIGNAL_SLACK) for time in times.tolist()),
        True,
        tuple(
            one._replace(time=one.time - epoch, detector=one.detector or alone)
            for one in settings.glitches
        ),
        tuple(Signal("waveform", time, each, {}) for time, each in waveforms.items()),
        settings.sought_groups(),
    )


def _whitened(block: Block, waveform: Source) -> Segment:
    """A user's waveform as it stands in a block."""
    data, native = block.data, waveform.sample_rate
    shift = round((block.epoch + data.start - waveform.t0) * native)
    samples = moved(waveform.read(0, waveform.size), shift, round(data.size * native / data.rate))
    samples = samples if native == data.rate else at_rate(samples, native, data.rate)
    return data.holding(data.whitener.whiten_data(moved(samples, 0, data.size), block.stretches))


def _noise_after(ledger: Ledger, settings: Settings) -> Whitener:
    """The whitener for a block's strain less its glitches."""
    block, whitener = ledger.block, ledger.block.data.whitener
    given = block.detector in settings.asd and not settings.whitened
    if given or sum(entry.span[1] - entry.span[0] for entry in ledger.entries) < LONG:
        return whitener
    cleaned = reduce(
        sub, (one.taken.strain for one in ledger.entries), block.data.holding(block.strain)
    )
    spectrum = estimate_spectrum(cleaned.samples, cleaned.rate, block.stretches)
    return Whitener(spectrum, cleaned.rate, whitener.band, whitener.seconds, whitener.undone)


def _has_fallen(before: Whitener, after: Whitener) -> bool:
    grid = np.geomspace(*before.band, 400)
    ratios = before.spectrum.at(grid) / after.spectrum.at(grid)
    return bool(np.convolve(ratios, np.ones(12) / 12, "valid").max() > CORRUPTED)


def _findings(block: Block, rows: list[Transient], noise: Whitener, span: Span) -> Findings:
    """The part of a block's rows that concerns a GPS span."""
    rows = [r for r in rows if r.end >= span[0] - CUT_SLACK and r.start <= span[1] + CUT_SLACK]
    stretches = [
        Stretch(start, end, noise.spectrum, noise.band)
        for start, end in np.clip(block.epoch + block.searched, *span).tolist()
        if start < end
    ]
    rate = block.source.sample_rate
    cut = (span[0] - block.source.t0) * rate, rate
    return Findings(rows, stretches, cut)
