"""Cleaning files into a folder: what ``gwsift clean`` does."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gwsift.batch.folder import Folder
from gwsift.batch.jobs import Job, plan_jobs
from gwsift.batch.overview import (
    REPORT,
    REVIEW,
    SEGMENTS,
    TABLE,
    Outcome,
    Page,
    in_order,
    plan_overviews,
    plan_pages,
)
from gwsift.batch.products import CLEAN_ENDING, Draws
from gwsift.batch.schedule import work_through
from gwsift.batch.segments import check_named_times, judged_together, spans_given
from gwsift.errors import GwsiftError
from gwsift.io.formats import format_named
from gwsift.io.piece import Piece
from gwsift.io.reading import Progress, Survey, no_progress
from gwsift.io.recording import Recording
from gwsift.jobs.findings import Transient
from gwsift.jobs.patches import check_draws
from gwsift.jobs.review import Review
from gwsift.jobs.settings import Settings
from gwsift.report.summary import Summary, combined

INDEPENDENT = "Each detector was judged by itself."


@dataclass(frozen=True)
class Run:
    """The outcome of `clean_files`."""

    summaries: list[Summary]  # For each detector, its transients and the time not searched.
    outputs: list[Path]  # The cleaned strain, then the tables and the report.
    reused: int  # Inputs that an earlier run had finished.
    failures: list[str]  # One line for each reason that an input was not cleaned.
    frame_channels: tuple[str, ...] = ()  # Where frame files hold the cleaned strain.
    reviews: tuple[Review, ...] = ()  # Of each named signal in each detector.
    others: tuple[Path, ...] = ()  # The records of results in the folder that are not this run's.

    @property
    def transients(self) -> list[Transient]:
        """Those of all detectors, in order of time."""
        return in_order(self.summaries)


def clean_files(
    strain: Mapping[str, Recording] | Survey,
    folder: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
    independent: bool = False,
    format: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    report: bool = True,
    draws: int = 0,
    seed: int = 0,
    workers: int = 1,
    scheduler: Any = None,
    other_inputs: Iterable[Path] = (),
    note: str = "",
    progress: Progress = no_progress,
) -> Run:
    """Clean files of any length block by block, and write the results to a folder.

    Files that an earlier run finished with the same inputs and settings are not cleaned again.
    A file that fails is listed in the result, and the others go on.

    Args:
        strain: What `gwsift.read` returns.
        folder: Where to write. It is made if need be.
        settings: Named times, spectra and the like; by default, none.
        independent: Judge each detector by itself, as a time-slide background needs.
        format: The format to write, such as ``"gwf"``; by default, that of each input.
        overwrite: Clean every file again, and replace the earlier results.
        resume: Replace earlier results, but only those that are incomplete or out of date.
        report: Whether to write ``report.html``.
        draws: How many glitch models to draw from the posterior and write for each input.
        seed: The same seed gives the same draws.
        workers: Number of local processes.
        scheduler: The address of a Dask scheduler, or a Dask cluster, to use instead.
        other_inputs: Files that the settings came from, to list in the report and keep safe.
        note: A line to show under the report's title.
        progress: Called with a task's name, the amount done and the total.
    """
    if not isinstance(strain, Survey):
        strain = Survey([piece for recording in strain.values() for piece in recording.pieces])
    folder, settings, other_inputs = Path(folder), settings or Settings(), list(other_inputs)
    inputs = [*(piece.path for piece in strain.pieces), *other_inputs]
    inputs += [failure.path for failure in strain.failures]
    check_draws(draws, seed)
    jobs, segments, failures = _plan(
        strain, settings, format and format_named(format), Draws(draws, seed), independent
    )
    if not jobs:
        return Run([], [], 0, failures)
    pages = plan_pages(segments)
    planned = plan_overviews(pages, settings, report)
    output = Folder(folder, jobs, planned, inputs, overwrite, resume)
    output.check()

    failed = work_through(output, workers, scheduler, progress)
    causes = defaultdict(list)
    for job, cause in failed.items():
        causes[cause].append(job.products.piece)
    failures += [_about(pieces, cause) for cause, pieces in causes.items()]
    finished = {job.products.piece: job.products for job in jobs if job not in failed}
    if not finished:
        return Run([], [], 0, failures)

    outcome = Outcome(
        {name: Page(folder, pieces, finished) for name, pieces in pages.items()},
        spans_given(strain),
        failures,
        settings,
        other_inputs,
        f"{note} {INDEPENDENT}".strip() if independent else note,
    )
    records = [products.name("record") for products in finished.values()]
    output.publish(outcome.overviews(), records, progress)
    names = [products.name("clean") for products in finished.values()]
    names += [name for name in (TABLE, SEGMENTS, REVIEW, REPORT) if name in planned]
    frames = [piece for piece, products in finished.items() if products.format == "gwf"]
    return Run(
        combined(outcome.summaries),
        [folder / name for name in names],
        len(jobs) - len(output.todo),
        failures,
        tuple(sorted({one.name + CLEAN_ENDING for one in frames})),
        tuple(outcome.reviews),
        output.others(records),
    )


def _plan(
    found: Survey, settings: Settings, format: str | None, draws: Draws, independent: bool
) -> tuple[list[Job], list[list[Piece]], list[str]]:
    """The jobs, the segments that they make up, and why any file has no job."""
    jobs, segments, failures = [], [], list(map(str, found.failures))
    settings.groups()  # A model of the wrong kind is no fault of any one file.
    if found.pieces:
        check_named_times(found.pieces, [failure.path for failure in found.failures], settings)
    for pieces in judged_together(found.pieces, independent):
        try:
            jobs += plan_jobs(pieces, settings, format, draws)
            segments.append(pieces)
        except GwsiftError as error:
            failures.append(_about(pieces, str(error)))
    return jobs, segments, failures


def _about(pieces: list[Piece], cause: str) -> str:
    """A cause of failure, with the files that it concerns unless it names them."""
    if any(str(piece.path) in cause for piece in pieces):
        return cause
    more = f" and {len(pieces) - 1} more" if len(pieces) > 1 else ""
    return f"{pieces[0].path}{more}: {cause}"
