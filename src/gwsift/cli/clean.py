"""``gwsift clean``."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gwsift.cli import options

if TYPE_CHECKING:
    from gwsift.batch.run import Run
    from gwsift.inference.scenes import NamedGlitch

# Outputs that are named one by one. More are counted.
MAX_NAMED = 8


def clean(
    files: options.Files = None,
    *,
    output: options.Output,
    signal: Annotated[
        list[str] | None,
        Option(metavar="TIME", help="A merger is here: protect it, subtract what lies on it."),
    ] = None,
    glitch: Annotated[
        list[str] | None,
        Option(
            metavar="[IFO:]TIME[@LOW-HIGH]", help="A glitch is here, in this band: subtract it."
        ),
    ] = None,
    waveform: Annotated[
        list[str] | None,
        Option(metavar="[IFO:]FILE", help="Your best fit to the signal, as the detector saw it."),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="FILE", help="A glitch model from 'gwsift train'.")
    ] = None,
    band: Annotated[
        tuple[float, float] | None, Option(metavar="LOW HIGH", help="Search and fit only here, Hz.")
    ] = None,
    asd: options.Asd = None,
    psd: options.Psd = None,
    whitened: options.Whitened = False,
    independent: Annotated[
        bool, Option("--independent", help="Judge each detector by itself, for time slides.")
    ] = False,
    channel: options.Channel = None,
    detector: options.Detector = None,
    event: options.Event = None,
    start: options.Start = None,
    end: options.End = None,
    sample_rate: options.SampleRate = None,
    t0: options.T0 = None,
    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Write gwf, hdf5 (gwpy's layout), gwosc, pycbc, txt, csv or npy, "
            "not the input's format.",
        ),
    ] = None,
    report: Annotated[bool, Option(help="Write report.html.")] = True,
    draws: Annotated[
        int, Option(metavar="N", help="Also write N glitch models drawn from the posterior.")
    ] = 0,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same draws.")] = 0,
    overwrite: options.Overwrite = False,
    resume: Annotated[
        bool, Option("--resume", help="Keep finished files; replace what is out of date.")
    ] = False,
    workers: Annotated[int, Option(metavar="N", help="Number of local processes.")] = 1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Find glitches in strain, subtract them, and leave signals alone.

    Times are GPS seconds or UTC dates. Options that name a time, a channel or a detector may be
    repeated. Give the files of all detectors at once: a transient that several see is kept.
    For a search's time slides that is not safe: pass --independent.
    """
    from gwsift.batch.run import clean_files
    from gwsift.io.reading import read, survey
    from gwsift.io.times import to_gps
    from gwsift.jobs.settings import Settings
    from gwsift.models.model import Model
    from gwsift.strain.series import end_time

    signals, glitches = tuple(map(to_gps, signal or ())), tuple(map(_named_glitch, glitch or ()))
    with options.progress_bar() as show:
        found = survey(files or [], channel, detector, event, start, end, sample_rate, t0, show)
    _complain(map(str, found.failures))
    if not found.pieces:
        raise typer.Exit(1)
    with options.progress_bar() as show:
        time = found.event_time
        if time and any(piece.t0 <= time <= end_time(piece) for piece in found.pieces):
            signals = (*signals, time)
        detectors = sorted({piece.name[:2] for piece in found.pieces})
        fits = options.by_detector(waveform, detectors, shared=False)
        settings = Settings(
            signals=signals,
            glitches=glitches,
            asd=options.read_spectra(asd, psd, detectors),
            band=band,
            waveform={name: read(path, detector=name)[name].load() for name, path in fits.items()},
            model=Model.load(model) if model else None,
            whitened=whitened,
        )
        spectra = options.by_detector([*(asd or []), *(psd or [])], detectors)
        others = [*spectra.values(), *fits.values()]
        run = clean_files(
            found,
            output,
            settings,
            independent=independent,
            format=format,
            overwrite=overwrite,
            resume=resume,
            report=report,
            draws=draws,
            seed=seed,
            workers=workers,
            scheduler=scheduler,
            other_inputs=[*others, Path(model)] if model and Path(model).is_file() else others,
            progress=show,
        )
    if run.outputs:
        print_run(run)
    if run.failures:
        _complain(run.failures[len(found.failures) :])
        raise typer.Exit(1)


def _named_glitch(text: str) -> "NamedGlitch":
    from gwsift.errors import GwsiftError
    from gwsift.inference.scenes import NamedGlitch
    from gwsift.io.times import to_gps

    found = re.fullmatch(r"(?:([A-Za-z]\d):)?([^@]+)(?:@(\d+\.?\d*)-(\d+\.?\d*))?", text.strip())
    if not found:
        raise GwsiftError(f"--glitch takes [IFO:]TIME[@LOW-HIGH], not {text!r}")
    detector, time, low, high = found.groups("")
    return NamedGlitch(to_gps(time), detector.upper(), (float(low), float(high)) if low else None)


def print_run(run: "Run") -> None:
    """Print what was found, and where the results are."""
    from gwsift.cli.table import print_reviews, print_summaries, print_transients

    terminal = options.console()
    print_transients(run.transients)
    terminal.print()
    print_summaries(run.summaries)
    print_reviews(run.reviews)
    if run.reused:
        terminal.print(f"Already cleaned and left as they were: {run.reused} (--overwrite redoes).")
    names = [path.name for path in run.outputs]
    if len(names) > MAX_NAMED:
        names[2:-4] = [f"... {len(names) - 6} more"]
    terminal.print(f"\nResults in {run.outputs[0].parent}:", *names, sep="\n  ")
    if run.others:
        more = f" and {len(run.others) - 1} more" if len(run.others) > 1 else ""
        terminal.print(f"! Left by other runs, and not in the table: {run.others[0].name}{more}")
    if run.frame_channels:
        terminal.print(f"The cleaned strain is in channel {' and '.join(run.frame_channels)}.")


def _complain(causes: Iterable[str]) -> None:
    for cause in causes:
        typer.echo(f"gwsift: {cause}", err=True)
