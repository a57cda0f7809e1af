"""``gwsift demo``."""

from pathlib import Path

from gwsift.cli import options
from gwsift.cli.terminal import console, progress_bar
from gwsift.errors import GwsiftError

NOTE = "These data are simulated by gwsift demo: Gaussian noise, three glitches and a merger."


def demo(
    output: options.Output = Path("gwsift-demo"), overwrite: options.Overwrite = False
) -> None:
    """Simulate strain with glitches and a merger, clean it, and save pictures. Needs no network."""
    from matplotlib.figure import Figure

    from gwsift.batch.overview import REPORT, TABLE
    from gwsift.batch.run import clean_files
    from gwsift.cli.table import print_run
    from gwsift.io.formats import write_series
    from gwsift.io.names import file_name
    from gwsift.io.output import check_writable, staged, writing
    from gwsift.io.reading import read
    from gwsift.jobs.clean import clean
    from gwsift.report.comparison import compare
    from gwsift.report.figures import draw_transient
    from gwsift.report.showcase import INJECTIONS, START, showcase

    # An earlier demo is replaced without asking, but not the results of real data.
    page = output / REPORT
    is_demo = page.is_file() and NOTE.encode() in page.read_bytes()
    check_writable([page, output / TABLE], (), overwrite or is_demo)

    terminal = console()
    terminal.print(NOTE, style="bold")
    for one in INJECTIONS:
        terminal.print(f"  {one.detector}  {START + one.time:14.3f}  {one.kind} of SNR {one.snr}")
    terminal.print("gwsift is told none of this.\n")

    strain = showcase()
    files = {file_name(one, "SIMULATED", ".hdf5"): one for one in strain.values()}
    with staged(output, overwrite=True) as stage:
        for name, series in files.items():
            with writing(stage / name) as path:
                write_series(path, series)
    with progress_bar() as show:
        recordings = read([output / name for name in files])
        run = clean_files(recordings, output, overwrite=True, note=NOTE, progress=show)
    if run.failures:
        raise GwsiftError(run.failures[0])

    pictures = []
    with staged(output, overwrite=True) as stage:
        for result in clean(strain).values():
            for row in result.findings.transients:
                pictures.append(f"{row.detector}_SIMULATED_{row.time:.0f}_{row.verdict}.png")
                figure = draw_transient(Figure(), compare(result.source, result.findings, row))
                figure.text(0.005, 0.01, "Simulated data", weight="bold", size=9)
                with writing(stage / pictures[-1]) as path:
                    figure.savefig(path, dpi=100)
    print_run(run)
    terminal.print("Q-scans before and after:", *pictures, sep="\n  ")
    terminal.print(f"\nOpen {page} in a browser.")
