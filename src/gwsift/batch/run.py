"""Cleaning files into a folder: what ``gwsift clean`` does."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gwsift.batch.jobs import Job, plan_jobs
from gwsift.batch.overview import REVIEW, TABLE, plan_pages, write_reviews, write_table
from gwsift.batch.products import CLEAN_ENDING, Draws
from gwsift.batch.record import is_finished
from gwsift.batch.schedule import work_through
from gwsift.batch.segments import check_named_times, split
from gwsift.errors import GwsiftError
from gwsift.io.formats import format_named
from gwsift.io.output import check_writable, staged
from gwsift.io.piece import Piece
from gwsift.io.reading import Progress, Survey, no_progress
from gwsift.io.recording import Recording
from gwsift.jobs.findings import Transient
from gwsift.jobs.patches import check_draws
from gwsift.jobs.review import Review
from gwsift.jobs.settings import Settings
from gwsift.report.summary import Summary, summarise


@dataclass(frozen=True)
class Run:
    """The outcome of `clean_files`."""

    summaries: list[Summary]  # For each detector, its transients and the time not searched.
    outputs: list[Path]  # The cleaned strain, then the table and the report.
    reused: int  # Inputs that an earlier run had finished.
    failures: list[str]  # One line for each reason that an input was not cleaned.
    frame_channels: tuple[str, ...] = ()  # Where frame files hold the cleaned strain.
    reviews: tuple[Review, ...] = ()  # Of each named signal in each detector.

    @property
    def transients(self) -> list[Transient]:
        """Those of all detectors, in order of time."""
        rows = (row for summary in self.summaries for row in summary.transients)
        return sorted(rows, key=lambda row: row.time)


def clean_files(
    strain: Mapping[str, Recording] | Survey,
    folder: str | os.PathLike[str],
    settings: Settings | None = None,
    *,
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
    folder, settings, replace = Path(folder), settings or Settings(), overwrite or resume
    inputs = [*(piece.path for piece in strain.pieces), *other_inputs]
    protected = [*inputs, *(failure.path for failure in strain.failures)]
    check_draws(draws, seed)
    jobs, segments, failures = _plan(
        strain, settings, format and format_named(format), Draws(draws, seed)
    )
    if not jobs:
        return Run([], [], 0, failures)
    todo = [j for j in jobs if overwrite or not is_finished(folder, j.products, j.description)]
    pages = plan_pages(segments)
    overviews = [folder / TABLE, *[folder / REVIEW] * bool(settings.mergers())]
    overviews += [folder / page.name for page in pages if report]
    stale = [path for path in overviews if todo or resume or not path.exists()]
    _check_folder(folder, todo, stale, protected, replace)

    failed = work_through(todo, folder.absolute(), replace, workers, scheduler, progress)
    for job in todo if not draws else ():
        if job not in failed:  # An earlier run's draws would be of other results.
            (folder / job.products.name("draws")).unlink(missing_ok=True)
    causes = defaultdict(list)
    for job, cause in failed.items():
        causes[cause].append(job.products.piece)
    failures += [_about(pieces, cause) for cause, pieces in causes.items()]
    finished = {job.products.piece: job.products for job in jobs if job not in failed}
    if not finished:
        return Run([], [], 0, failures)

    results = {folder / page.name: page.results(folder, finished) for page in pages}
    frames = [piece for piece, products in finished.items() if products.format == "gwf"]
    run = Run(
        [summarise(n, held[n], found[n]) for held, found in results.values() for n in held],
        [*(folder / products.name("clean") for products in finished.values()), *overviews],
        len(jobs) - len(todo),
        failures,
        tuple(sorted({one.name + CLEAN_ENDING for one in frames})),
        tuple(r for _, found in results.values() for one in found.values() for r in one.reviews),
    )
    note = " ".join([note, *(f"Not cleaned: {line}." for line in failures)]).strip()
    for path in stale:
        with staged(folder, protected, replace) as stage:
            if path.name == TABLE:
                write_table(stage / TABLE, run.transients)
            elif path.name == REVIEW:
                write_reviews(stage / REVIEW, run.reviews)
            else:
                from gwsift.report.page import write_report

                progress("Drawing the report", 0, 1)
                write_report(stage / path.name, *results[path], settings, inputs, note=note)
    for path in {*results, folder / REVIEW} - set(overviews) if todo and replace else ():
        path.unlink(missing_ok=True)  # An earlier run's would describe other results.
    return run


def _plan(
    found: Survey, settings: Settings, format: str | None, draws: Draws
) -> tuple[list[Job], list[list[Piece]], list[str]]:
    """The jobs, the segments that they make up, and why any file has no job."""
    jobs, segments, failures = [], [], list(map(str, found.failures))
    settings.groups()  # A model of the wrong kind is no fault of any one file.
    if found.pieces:
        check_named_times(found.pieces, [failure.path for failure in found.failures], settings)
    for pieces in split(found.pieces):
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


def _check_folder(
    folder: Path, todo: list[Job], overviews: list[Path], inputs: list[Path], replace: bool
) -> None:
    """Refuse, before any work, to write where it would do harm."""
    paths = [folder / name for job in todo for name in sorted(job.products.names())] + overviews
    if len(set(paths)) < len(paths):
        raise GwsiftError("two inputs lie within one second, so their results would share a name")
    check_writable(paths, inputs, overwrite=True)
    for path in paths:
        if os.path.lexists(path) and not replace:
            raise GwsiftError(
                f"{path} is from another run; pass --overwrite to start afresh, "
                "or --resume to redo only what has changed"
            )
    folder.mkdir(parents=True, exist_ok=True)
