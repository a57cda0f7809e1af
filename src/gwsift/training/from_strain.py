"""Examples of glitches from strain, leaving out what may be a signal."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import Block
from gwsift.jobs.blocks import plan
from gwsift.jobs.findings import Transient
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import block_of, sift
from gwsift.limits import MIN_DURATION
from gwsift.strain.segment import Span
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
from gwsift.training.examples import CONTEXT, REACH, Example, isolate
from gwsift.training.sweep import Progress

# Seconds by which a trigger may miss the span of its transient, or an example its peak. Lists
# give a peak time to a few milliseconds, but another tiling may put the peak elsewhere.
SLACK = 0.1
# Seconds within which two transients are one example.
SAME_GLITCH = 0.5


def from_strain(
    strain: Any,
    triggers: Triggers | None,
    sample_rate: float | None,
    t0: float | None,
    asd: Any,
    progress: Progress,
) -> tuple[list[Example], Counter[str]]:
    """The glitch at each trigger, or else every glitch, and the number left out for each reason.

    Cleaning finds and judges the transients, so nothing that it would leave alone is learned.
    """
    stretches: list[dict[str, Source]] = [
        # What `gwsift.read` gives stays on disk.
        by_detector(
            each, lambda one: one if hasattr(one, "load") else as_strain(one, sample_rate, t0)
        )
        for each in (strain if is_several(strain) else [strain])
    ]
    usable = [
        {name: one for name, one in each.items() if one.size >= MIN_DURATION * one.sample_rate}
        for each in stretches
    ]
    stretches = [each for each in usable if each] or stretches
    spectra = for_each("asd", asd, {name for sources in stretches for name in sources})
    settings = Settings(asd={name: as_spectrum(one) for name, one in spectra.items()})
    jobs = [(sources, span) for sources in stretches for span in plan(sources, settings)]
    listed = triggers or Triggers(*np.empty((3, 0)))
    everyone = [item for sources in stretches for item in sources.items()]
    inside = np.any([_seen_by(name, source, listed) for name, source in everyone], axis=0)
    if triggers is not None:
        if not inside.any():
            covered = ", ".join(f"{n} {s.t0:.0f} to {end_time(s):.0f}" for n, s in everyone)
            raise GwsiftError(f"none of the {len(triggers)} triggers lies in the strain: {covered}")
        times = np.sort(triggers.times[inside])
        jobs = [job for job in jobs if np.ptp(times.searchsorted(job[1]))]

    examples, unlisted = [], Counter[str]()
    reasons = np.where(inside, "no transient found", "not in the strain").astype(object)
    for done, (sources, span) in enumerate(jobs, 1):
        here = (listed.times >= span[0]) & (listed.times < span[1])
        for name, findings in sift(sources, span, settings).items():
            transients = [one for one in findings.transients if one.snr_before]
            rows = np.flatnonzero(here & _seen_by(name, sources[name], listed))
            found = list(
                _loudest(transients, span)
                if triggers is None
                else _triggered(transients, listed.times, rows)
            )
            block = block_of(name, sources[name], span, settings) if found else None
            for transient, on_it in found:
                if block is None or _beside_a_signal(transient, transients):
                    reason = "may be a signal"
                elif (example := _isolated(block, transient.time)) is None:
                    reason = "too faint"
                else:
                    examples.append(
                        example._replace(label=str(max(listed.labels[on_it], default="")))
                    )
                    reason = ""
                unlisted[reason] += not on_it.size
                reasons[on_it], reasons[on_it[:1]] = reason or "on the same glitch", reason
        progress("Finding examples", done, len(jobs))
    left_out = unlisted + Counter(reasons)
    del left_out[""]
    return examples, left_out


def is_several(strain: Any) -> bool:
    """Whether it is a list of series, or of dicts of them."""
    return (
        isinstance(strain, list | tuple)
        and all(isinstance(one, Mapping) or hasattr(one, "sample_rate") for one in strain)
        and bool(strain)
    )


def _loudest(transients: list[Transient], span: Span) -> Iterator[tuple[Transient, np.ndarray]]:
    """The transients of a span that are no piece of a louder one, with no triggers."""
    for one in transients:
        near = [other for other in transients if abs(other.time - one.time) < SAME_GLITCH]
        if span[0] <= one.time < span[1] and one is max(near, key=lambda row: row.snr_before):
            yield one, np.empty(0, int)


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


def _isolated(block: Block, gps: float) -> Example | None:
    time = gps - block.epoch
    reach = min(CONTEXT, *abs(block.stretch_at(time) - time))
    return isolate(block.data.around(time, 2 * reach).samples, block.data.rate, within=SLACK)
