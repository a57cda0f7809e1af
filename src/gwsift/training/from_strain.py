"""Whitened glitches from strain and a trigger list, leaving out what may be a signal."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import Block
from gwsift.jobs.blocks import plan
from gwsift.jobs.findings import Transient
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import block_of, sift
from gwsift.strain.series import (
    UNKNOWN_DETECTOR,
    Source,
    as_strain,
    by_detector,
    end_time,
    for_each,
)
from gwsift.strain.spectrum import as_spectrum
from gwsift.strain.triggers import Triggers
from gwsift.training.examples import CONTEXT, REACH, isolate
from gwsift.training.sweep import Progress

# Seconds by which a trigger may miss the span of its transient, or an example its peak. Lists
# give a peak time to a few milliseconds, but another tiling may put the peak elsewhere.
SLACK = 0.1


def from_strain(
    strain: Any,
    triggers: Triggers,
    sample_rate: float | None,
    t0: float | None,
    asd: Any,
    progress: Progress,
) -> tuple[list[np.ndarray], dict[str, int]]:
    """The isolated glitch at each trigger, and the number of triggers left out for each reason.

    Cleaning finds and judges the transients, so nothing that it would leave alone is learned.
    """
    sources: dict[str, Source] = by_detector(  # What `gwsift.read` gives stays on disk.
        strain, lambda one: one if hasattr(one, "load") else as_strain(one, sample_rate, t0)
    )
    spectra = for_each("asd", asd, sources)
    settings = Settings(asd={name: as_spectrum(one) for name, one in spectra.items()})
    seen = {name: _seen_by(name, source, triggers) for name, source in sources.items()}
    inside = np.any(list(seen.values()), axis=0)
    if not inside.any():
        covered = ", ".join(f"{n} {s.t0:.0f} to {end_time(s):.0f}" for n, s in sources.items())
        raise GwsiftError(f"none of the {len(triggers)} triggers lies in the strain: {covered}")
    times = np.sort(triggers.times[inside])
    spans = [span for span in plan(sources, settings) if np.ptp(times.searchsorted(span))]

    glitches, used = [], np.zeros(len(triggers), bool)
    reasons = np.where(inside, "no transient found", "not in the strain").astype(object)
    for done, span in enumerate(spans, 1):
        here = (triggers.times >= span[0]) & (triggers.times < span[1])
        for name, findings in sift(sources, span, settings).items():
            rows = np.flatnonzero(here & seen[name])
            found = list(_triggered(findings.transients, triggers.times, rows))
            block = block_of(name, sources[name], span, settings) if found else None
            for transient, on_it in found:
                if block is None or _beside_a_signal(transient, findings.transients):
                    reasons[on_it] = "may be a signal"
                elif (glitch := _isolated(block, transient.time)) is None:
                    reasons[on_it] = "too faint"
                else:
                    glitches.append(glitch)
                    reasons[on_it], used[on_it[0]] = "on the same glitch", True
        progress("Finding examples", done, len(spans))
    return glitches, dict(Counter(reasons[~used]))


def _seen_by(name: str, source: Source, triggers: Triggers) -> np.ndarray:
    """Which triggers may be this detector's and lie in its span."""
    ours = np.isin(triggers.detectors, ["", name]) | (name == UNKNOWN_DETECTOR)
    return ours & (triggers.times >= source.t0) & (triggers.times < end_time(source))


def _triggered(
    transients: list[Transient], times: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[Transient, np.ndarray]]:
    """Each transient that one of the triggers in ``rows`` is nearest to, with those rows."""
    if not transients:
        return
    start, peak, end = np.array([(t.start, t.time, t.end) for t in transients]).T[:, :, None]
    on_it = (times[rows] >= start - SLACK) & (times[rows] <= end + SLACK)
    nearest = np.where(on_it, abs(times[rows] - peak), np.inf).argmin(axis=0)
    for index in np.unique(nearest[on_it.any(axis=0)]):
        yield transients[index], rows[(nearest == index) & on_it[index]]


def _beside_a_signal(transient: Transient, transients: list[Transient]) -> bool:
    """Whether cleaning left it in the data, or left something that its example would take in."""
    return any(
        other.patch is None and other.start - REACH < transient.time < other.end + REACH
        for other in transients
    )


def _isolated(block: Block, gps: float) -> np.ndarray | None:
    time = gps - block.epoch
    reach = min(CONTEXT, *abs(block.stretch_at(time) - time))
    return isolate(block.data.around(time, 2 * reach).samples, block.data.rate, within=SLACK)
