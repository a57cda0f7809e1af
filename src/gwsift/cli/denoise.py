"""``gwsift denoise``, and what ``gwsift match`` shares with it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gwsift.cli import options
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
    Option(metavar="CHANCE", help="Of a signal in Gaussian noise: per named time, else per hour."),
]
Band = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="Use only this band, in Hz.")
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
            help="supernova, bbh, or a file from 'gwsift train'; repeatable. "
            "By default, supernova and bbh.",
        ),
    ] = None,
    time: Time = None,
    triggers: TriggerList = None,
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
    """Find signals in strain and recover their waveforms, one detector at a time.

    Times are GPS seconds or UTC dates.
    """
    from gwsift.io.formats import FORMATS, Extras, format_named
    from gwsift.io.names import file_name
    from gwsift.io.output import check_can_write, check_writable, staged, writing
    from gwsift.jobs.denoise import denoise as recover

    models, kind = model or ["supernova", "bbh"], FORMATS[format_named(format)]
    sources = options.read_strain(
        files, channel=channel, detector=detector, event=event, start=start, end=end,
        sample_rate=sample_rate, t0=t0,
    )  # fmt: skip
    series = {name: file_name(one, "WAVEFORM", kind.suffix) for name, one in sources.items()}
    names = [*series.values(), CANDIDATES, WAVEFORMS, PICTURE]
    inputs = input_files(sources, asd, psd, triggers, *models)
    check_writable([output / name for name in names], inputs, overwrite)
    check_can_write(output)
    job = partial(recover, model=models, window=window, false_alarm=false_alarm, band=band)
    recoveries = for_each_detector(job, sources, asd, psd, time, triggers)
    with staged(output, inputs, overwrite) as stage:
        write_recoveries(stage, recoveries)
        for name, recovery in recoveries.items():
            with writing(stage / series[name]) as path:
                kind.write(path, recovery.track(), Extras())
    print_recoveries(recoveries)
    options.console().print(f"\nResults in {output}:", *names, sep="\n  ")


def input_files(
    sources: "Mapping[str, Recording]", asd: list[str] | None, psd: list[str] | None, *others: Any
) -> list[Path]:
    """Every file that a run reads, and so must not overwrite."""
    spectra = options.by_detector([*(asd or []), *(psd or [])], sources).values()
    strain = [path for source in sources.values() for path in source.paths]
    return [*strain, *spectra, *(Path(other) for other in others if other)]


def for_each_detector(
    job: Callable[..., Any],
    sources: "Mapping[str, Recording]",
    asd: list[str] | None,
    psd: list[str] | None,
    time: list[str] | None,
    triggers: Path | None,
) -> dict[str, Any]:
    """Call ``job`` on each detector's strain, with its spectrum and its times."""
    from gwsift.io.times import to_gps
    from gwsift.io.triggers import read_triggers

    if time and triggers:
        raise GwsiftError("give --time or --triggers, not both")
    spectra, results = options.read_spectra(asd, psd, sources), {}
    with options.progress_bar() as show:
        for name, source in sources.items():
            times: Any = [to_gps(one) for one in time] if time else None
            results[name] = job(
                source,
                asd=spectra.get(name),
                time=read_triggers(triggers, detector=name) if triggers else times,
                progress=partial(show, name),
            )
    return results


def write_recoveries(folder: Path, recoveries: "Mapping[str, Recovery]") -> None:
    """Write the table of candidates, the signals' samples with their bands, and the picture."""
    from gwsift.io.output import write_csv, writing
    from gwsift.jobs.recovery import COLUMNS
    from gwsift.report.waveform import plot_waveform

    rows = [
        (name, *(getattr(one, column) for column in COLUMNS))
        for name, recovery in recoveries.items()
        for one in recovery.candidates
    ]
    write_csv(folder / CANDIDATES, ["detector", *COLUMNS], rows)
    heads = [f"{kind}{end}" for kind in ("strain", "whitened") for end in ("", "_lower", "_upper")]
    write_csv(
        folder / WAVEFORMS, ["detector", "model", "time", "offset", *heads], _samples(recoveries)
    )
    with writing(folder / PICTURE) as path:
        plot_waveform(*recoveries.values()).savefig(path, dpi=110)


def _samples(recoveries: "Mapping[str, Recovery]") -> Iterator[tuple[Any, ...]]:
    for name, recovery in recoveries.items():
        for one in recovery.signals:
            assert one.estimate is not None
            fit, (whitened, strain) = one.estimate, one.intervals
            lags, kept = (fit.whitened.times - fit.time).round(9), fit.span(CUT)
            columns = lags, fit.strain, *strain, fit.whitened.samples, *whitened
            for row in zip(*(column[kept].tolist() for column in columns), strict=True):
                yield name, one.model, one.time, *row


def print_recoveries(recoveries: "Mapping[str, Recovery]") -> None:
    """Print a line for each candidate, and each detector's outcome."""
    terminal, line = options.console(), "{:3} {:>15} {:12} {:10} {:>7} {:>6}"
    rows = [(name, one) for name, each in recoveries.items() for one in each.candidates]
    if rows:
        terminal.print(
            line.format("IFO", "GPS time", "verdict", "model", "SNR", "sigma"), style="bold"
        )
    shown = sorted(rows, key=lambda row: (not row[1].estimate, -row[1].snr))[:MAX_ROWS]
    for name, one in sorted(shown, key=lambda row: row[1].time):
        values = (f"{value:.1f}".replace("nan", "-") for value in (one.snr, one.sigma))
        terminal.print(line.format(name, f"{one.time:.4f}", one.verdict, one.model, *values))
    if len(shown) < len(rows):
        terminal.print(f"  {len(shown)} of {len(rows)}; {CANDIDATES} has all.")
    for name, recovery in recoveries.items():
        count = len(recovery.signals)
        found = f"{count or 'no'} signal{'s' if count > 1 else ''}"
        terminal.print(f"{name}: {found} in {recovery.searched:.1f} s searched")
