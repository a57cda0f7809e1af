"""The wave of no set shape at some excess power, and how often noise and glitches give as much."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from gwsift.inference.account import GLITCH_RATE
from gwsift.inference.arrival import peak_time
from gwsift.inference.block import Block
from gwsift.inference.burst import Burst, fit_burst
from gwsift.inference.network import Network
from gwsift.inference.scenes import REACH, Search, in_its_noise, merged
from gwsift.inference.trusted import searched_only
from gwsift.jobs.recovery import ENVELOPE, SHAPELESS, Candidate, Verdict
from gwsift.jobs.wanted import Wanted
from gwsift.priors.envelopes import TAIL
from gwsift.priors.wave import WAVE_RATE
from gwsift.strain.segment import Span

# Seconds, beyond its own length, on each side of an excess in which the rest of a burst may lie.
MARGIN = 0.35


def burst_at(blocks: Mapping[str, Block], wanted: Wanted, excess: Span) -> Burst | None:
    """The posterior of a wave around a span."""
    margin = MARGIN + min(excess[1] - excess[0], 1)
    span = excess[0] - margin, excess[1] + max(margin, TAIL if wanted.noisy else 0)
    data = {
        name: in_its_noise(block, searched_only(block, block.data.over(span, 1)), span)
        for name, block in blocks.items()
    }
    known = wanted.antennas(list(data), excess[0])
    return fit_burst(Network.over(data, span), wanted.envelopes, known, -wanted.log_rate)


def in_gaussian_noise(burst: Burst, wanted: Wanted) -> Candidate:
    """A burst's row, were it noise with no glitches.

    A Bayes factor passes B with a chance under 1/B, and this one is for a wave in a given second.
    """
    learned = burst.learned > 0.5
    return Candidate(
        np.nan,
        Verdict.NOTHING,
        (wanted.noisy if learned else wanted.burst) or wanted.noisy or "",
        float(np.linalg.norm([one.whitened.snr for one in burst.arrivals.values()])),
        wanted.log_trials - burst.log_evidence,
        prior=ENVELOPE if learned else SHAPELESS,
    )


def among_glitches(burst: Burst, wanted: Wanted, log_rates: np.ndarray, limit: float) -> Candidate:
    """A burst's row, given the log of each detector's glitches per second.

    It is a signal if they and the noise give as much at a log rate below the ``limit``.
    """
    row, glitches = in_gaussian_noise(burst, wanted), burst.log_glitches(log_rates)
    row = replace(row, log_odds=glitches - burst.log_evidence - float(np.log(WAVE_RATE)))
    if len(burst.arrivals) == 1 and wanted.burst:
        return replace(row, verdict=Verdict.EITHER).holding(burst.arrivals)
    verdict = Verdict.SIGNAL if row.log_rate + glitches <= limit else Verdict.DOUBTFUL
    return replace(row, verdict=verdict, log_rate=row.log_rate + glitches).holding(burst.arrivals)


def log_glitch_rate(block: Block, search: Search, span: Span) -> float:
    """Of a detector's glitches per second: the usual rate, updated by the block outside a span."""
    tiles = search.triggers
    away = (tiles.time < span[0] - REACH) | (tiles.time > span[1] + REACH)
    times = tiles.time[away & (tiles.snr > search.needed(tiles))]
    count = len(merged(np.add.outer(times, [-REACH, REACH])))
    return float(np.log((count + 1) / (np.diff(block.searched).sum() + 1 / GLITCH_RATE)))


def glitches_on(burst: Burst) -> Iterator[Candidate]:
    """A row for each glitch that was fitted together with a burst."""
    for name, arrival in burst.arrivals.items():
        if (glitch := burst.network.data[name] - arrival.data).snr:
            yield Candidate(peak_time(glitch), Verdict.GLITCH, "", glitch.snr, detector=name)


def less_burst(blocks: Mapping[str, Block], burst: Burst) -> dict[str, Block]:
    """The blocks less a burst and the glitches on it."""
    return {
        name: blocks[name].less(burst.network.data[name] - (one.data - one.whitened))
        for name, one in burst.arrivals.items()
    }
