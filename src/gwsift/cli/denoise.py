"""``gwsift denoise``, and what ``gwsift match`` shares with it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gwsift.cli import options
from gwsift.cli.inputs import read_spectra, read_strain, spectrum_files
from gwsift.cli.terminal import console, progress_bar
from gwsift.errors import GwsiftError

if TYPE_CHECKING:
    from gwsift.io.recording import Recording
    from gwsift.jobs.recovery import Recovery

Time = Annotated[
    list[str] | None,
    Option("--time", metavar="TIME", help="Look only here, and find fainter signals; repeatable."),
]
TriggerList = Annotated[
    Path | None, Option("--triggers", metavar="FILE", help="Look only at this list's times.")
]
Window = Annotated[
    float, Option(metavar="SECONDS", help="How far from a named time the signal may peak.")
]
FalseAlarm = Annotated[
    float,
    Option(metavar="CHANCE", help="Of a signal in noise: per named time, else per hour."),
]
Band = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="Use only this band, in Hz.")
]
Sky = Annotated[
    tuple[float, float] | None,
    Option(metavar="RA DEC", help="The source's direction in radians, if it is known."),
]

# The files that every run writes.
CANDIDATES, WAVEFORMS, PICTURE = "candidates.csv", "waveforms.csv", "waveforms.png"
# Rows that fit on a screen.
MAX_ROWS = 40
# Share of a signal's whitened power that is cut from each end of its rows in the table.
CUT = 1e-4


def denoise(
    files: options.Files = None,
    *,
    output: options.Output,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="supernova, bbh, burst (any shape), or a file from 'gwsift train'; repeatable. "
            "By default, supernova and bbh.",
        ),
    ] = None,
    time: Time = None,
    triggers: TriggerList = None,
    sky: Sky = None,
    window: Window = 0.1,
    false_alarm: FalseAlarm = 0.01,
    band: Band = None,
    asd: options.Asd = None,
    psd: options.Psd = None,
    channel: options.Channel = None,
    detector: options.Detector = None,
    event: options.Event = None,
    start: options.Start = None,
    end: options.End = None,
    sample_rate: options.SampleRate = None,
    t0: options.T0 = None,
    format: Annotated[
        str, Option(metavar="NAME", help="Of the waveform: hdf5, gwf, txt, csv or npy.")
    ] = "hdf5",
    overwrite: options.Overwrite = False,
) -> None:
    """Find signals in strain and recover their waveforms, each as one wave in all detectors.

    Times are GPS seconds or UTC dates.
    """
    from gwsift.io.formats import FORMATS, Extras, format_named
    from gwsift.io.names import file_name
    from gwsift.io.output import check_can_write, check_writable, staged, writing
    from gwsift.jobs.denoise import denoise as recover

    models, kind = model or ["supernova", "bbh"], FORMATS[format_named(format)]
    sources = read_strain(
        files, channel=channel, detector=detector, event=event, start=start, end=end,
        sample_rate=sample_rate, t0=t0,
    )  # fmt: skip
    series = {name: file_name(one, "WAVEFORM", kind.suffix) for name, one in sources.items()}
    names = [*series.values(), CANDIDATES, WAVEFORMS, PICTURE]
    inputs = input_files(sources, asd, psd, triggers, *models)
    check_writable([output / name for name in names], inputs, overwrite)
    check_can_write(output)
    job = partial(recover, model=models, sky=sky, window=window, false_alarm=false_alarm, band=band)
    recovery = run(job, sources, asd, psd, time, triggers)
    with staged(output, inputs, overwrite) as stage:
        write_recovery(stage, recovery)
        for name, part in recovery.items():
            with writing(stage / series[name]) as path:
                kind.write(path, part.track(), Extras())
    print_recovery(recovery)
    console().print(f"\nResults in {output}:", *names, sep="\n  ")


def input_files(
    sources: "Mapping[str, Recording]", asd: list[str] | None, psd: list[str] | None, *others: Any
) -> list[Path]:
    """Every file that a run reads, and so must not overwrite."""
    spectra = spectrum_files(asd, psd, sources)
    strain = [path for source in sources.values() for path in source.paths]
    return [*strain, *spectra, *(Path(other) for other in others if other)]


def run(
    job: Callable[..., Any],
    sources: "Mapping[str, Recording]",
    asd: list[str] | None,
    psd: list[str] | None,
    time: list[str] | None,
    triggers: Path | None,
) -> Any:
    """Call ``job`` on the strain, with its spectra and its times."""
    from gwsift.io.times import to_gps
    from gwsift.io.triggers import read_triggers

    if time and triggers:
        raise GwsiftError("give --time or --triggers, not both")
    times: Any = [to_gps(one) for one in time] if time else None
    if triggers:
        times = read_triggers(triggers, detector=next(iter(sources)) if len(sources) == 1 else None)
    spectra = read_spectra(asd, psd, sources)
    with progress_bar() as show:
        return job(sources, asd=spectra, time=times, progress=partial(show, " ".join(sources)))


def write_recovery(folder: Path, recovery: "Recovery") -> None:
    """Write the table of candidates, the signals' samples with their bands, and the picture."""
    from gwsift.io.output import write_csv, writing
    from gwsift.report.waveform import plot_waveform

    columns = recovery.columns()
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    write_csv(folder / CANDIDATES, list(columns), rows)
    heads = [f"{kind}{end}" for kind in ("strain", "whitened") for end in ("", "_lower", "_upper")]
    write_csv(
        folder / WAVEFORMS, ["detector", "model", "time", "offset", *heads], _samples(recovery)
    )
    with writing(folder / PICTURE) as path:
        plot_waveform(recovery).savefig(path, dpi=110)


def _samples(recovery: "Recovery") -> Iterator[tuple[Any, ...]]:
    for name, part in recovery.items():
        for one in part.signals:
            fit, (whitened, strain) = one.arrival, one.arrival.intervals
            lags, kept = (fit.whitened.times - fit.time).round(9), fit.span(CUT)
            columns = lags, fit.strain, *strain, fit.whitened.samples, *whitened
            for row in zip(*(column[kept].tolist() for column in columns), strict=True):
                yield name, one.model, one.time, *row


def print_recovery(recovery: "Recovery") -> None:
    """Print a line for each candidate, one for a wave's other detectors, and the outcome."""
    terminal, line = console(), "{:3} {:>15} {:16} {:10} {:>7} {:>6} {:>9}"
    rows = recovery.candidates
    if rows:
        heads = "IFO", "GPS time", "verdict", "model", "SNR", "sigma", "log odds"
        terminal.print(line.format(*heads), style="bold")
    shown = sorted(rows, key=lambda one: (not one.arrivals, -one.snr))[:MAX_ROWS]
    for one in sorted(shown, key=lambda one: one.time):
        values = (
            f"{value:.1f}".replace("nan", "-") for value in (one.snr, one.sigma, one.log_odds)
        )
        terminal.print(
            line.format(one.detector, f"{one.time:.4f}", one.verdict, one.model, *values)
        )
        if len(one.arrivals) > 1:
            each = (
                f"{name} SNR {one.arrivals[name].whitened.snr:.1f} at {1000 * delay:+.1f} "
                f"± {1000 * one.arrivals[name].delay_error:.1f} ms"
                for name, delay in one.delays.items()
            )
            terminal.print("    " + ", ".join(each))
    if len(shown) < len(rows):
        terminal.print(f"  {len(shown)} of {len(rows)}; {CANDIDATES} has all.")
    count = len(recovery.signals)
    found = f"{count or 'no'} signal{'s' if count > 1 else ''}"
    terminal.print(f"{', '.join(recovery)}: {found} in {recovery.searched:.1f} s searched")
