"""``gwsift match``."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gwsift.cli import denoise, options
from gwsift.cli.inputs import read_strain
from gwsift.cli.terminal import console

if TYPE_CHECKING:
    from gwsift.jobs.match import Match

MATCHES, ESTIMATES = "matches.csv", "estimates.csv"
# Waveforms and parameters of the ranked table that fit on a screen.
MAX_ROWS, MAX_COLUMNS = 10, 9


def match(
    files: options.Files = None,
    *,
    catalog: Annotated[
        str,
        Option(
            metavar="PATH|bbh",
            help="A folder, archive, HDF5 or npz file of waveforms, or the built-in mergers.",
        ),
    ] = "bbh",
    parameters: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the waveforms' parameters.")
    ] = None,
    time_unit: options.TimeUnit = None,
    total_mass: options.TotalMass = None,
    skip_before: options.SkipBefore = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="DIR", help="Save the results here too.")
    ] = None,
    time: denoise.Time = None,
    sky: denoise.Sky = None,
    window: denoise.Window = 0.1,
    false_alarm: denoise.FalseAlarm = 0.01,
    band: denoise.Band = None,
    asd: options.Asd = None,
    psd: options.Psd = None,
    channel: options.Channel = None,
    detector: options.Detector = None,
    event: options.Event = None,
    start: options.Start = None,
    end: options.End = None,
    sample_rate: options.SampleRate = None,
    t0: options.T0 = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Rank a catalog's waveforms by how well they explain the loudest signal in some strain."""
    from gwsift.io.matching import as_model
    from gwsift.io.matching import match as rank
    from gwsift.io.output import check_can_write, check_writable, staged, write_csv

    sources = read_strain(
        files, channel=channel, detector=detector, event=event, start=start, end=end,
        sample_rate=sample_rate, t0=t0,
    )  # fmt: skip
    names = [MATCHES, ESTIMATES, denoise.CANDIDATES, denoise.WAVEFORMS, denoise.PICTURE]
    inputs = denoise.input_files(sources, asd, psd, catalog, parameters, *Path(catalog).glob("*"))
    if output:
        check_writable([output / name for name in names], inputs, overwrite)
        check_can_write(output)
    model = as_model(catalog, parameters, time_unit, total_mass or None, skip_before)
    job = partial(rank, catalog=model, sky=sky, window=window, false_alarm=false_alarm, band=band)
    result = denoise.run(job, sources, asd, psd, time, None)
    denoise.print_recovery(result.recovery)
    _print_match(result)
    if output:
        signal = result.recovery.loudest
        with staged(output, inputs, overwrite) as stage:
            denoise.write_recovery(stage, result.recovery)
            for file, table in (MATCHES, result.table), (ESTIMATES, result.estimates):
                rows = [(signal and signal.detector, *row) for row in table.iterrows()]
                write_csv(stage / file, ["detector", *table.colnames], rows)
        console().print(f"\nResults in {output}:", *names, sep="\n  ")


def _print_match(result: "Match") -> None:
    if not (signal := result.recovery.loudest):
        return
    terminal = console()
    terminal.print(f"\n{signal.detector}, GPS {signal.time:.4f}:", style="bold")
    ranked = result.table[result.table.colnames[:MAX_COLUMNS]][:MAX_ROWS]
    for table in filter(len, (ranked, result.estimates.copy())):
        for column in table.itercols():
            column.format = ".4g" if column.dtype.kind == "f" else None
        terminal.print(*table.pformat(max_lines=-1, max_width=-1), sep="\n", end="\n\n")
