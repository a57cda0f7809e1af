"""``gwsift clean``."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from gwsift.cli import options
from gwsift.cli.inputs import by_detector, read_spectra, spectrum_files
from gwsift.cli.terminal import progress_bar
from gwsift.errors import GwsiftError

if TYPE_CHECKING:
    from gwsift.inference.scenes import NamedGlitch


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
    model: options.GlitchModel = None,
    band: options.Band = None,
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
    from gwsift.cli.table import print_run
    from gwsift.io.reading import read, survey
    from gwsift.io.times import to_gps
    from gwsift.jobs.settings import Settings
    from gwsift.models.model import Model
    from gwsift.strain.series import end_time

    signals, glitches = tuple(map(to_gps, signal or ())), tuple(map(_named_glitch, glitch or ()))
    with progress_bar() as show:
        found = survey(files or [], channel, detector, event, start, end, sample_rate, t0, show)
    _complain(map(str, found.failures))
    if not found.pieces:
        raise typer.Exit(1)
    with progress_bar() as show:
        time = found.event_time
        if time and any(piece.t0 <= time <= end_time(piece) for piece in found.pieces):
            signals = (*signals, time)
        detectors = sorted({piece.detector for piece in found.pieces})
        fits = by_detector(waveform, detectors, shared=False)
        settings = Settings(
            signals=signals,
            glitches=glitches,
            asd=read_spectra(asd, psd, detectors),
            band=band,
            waveform={name: read(path, detector=name)[name].load() for name, path in fits.items()},
            model=Model.load(model) if model else None,
            whitened=whitened,
        )
        others = [*spectrum_files(asd, psd, detectors), *fits.values()]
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
    from gwsift.inference.scenes import NamedGlitch
    from gwsift.io.times import to_gps

    found = re.fullmatch(r"(?:([A-Za-z]\d):)?([^@]+)(?:@(\d+\.?\d*)-(\d+\.?\d*))?", text.strip())
    if not found:
        raise GwsiftError(f"--glitch takes [IFO:]TIME[@LOW-HIGH], not {text!r}")
    detector, time, low, high = found.groups("")
    return NamedGlitch(to_gps(time), detector.upper(), (float(low), float(high)) if low else None)


def _complain(causes: Iterable[str]) -> None:
    for cause in causes:
        typer.echo(f"gwsift: {cause}", err=True)
