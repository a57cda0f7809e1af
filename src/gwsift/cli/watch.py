"""``gwsift watch``."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gwsift.cli import options
from gwsift.cli.terminal import console


def watch(
    folders: Annotated[
        list[Path], Argument(metavar="DIR", help="Folders in which short GWF files appear.")
    ],
    *,
    output: options.Output,
    channel: options.Channel = None,
    model: options.GlitchModel = None,
    band: options.Band = None,
    budget: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Work allowed for each second of data: 0.7, or inf."),
    ] = None,
    idle: Annotated[
        float | None, Option(metavar="SECONDS", help="End when no frame has come for so long.")
    ] = None,
) -> None:
    """Clean frames as they arrive, two seconds behind.

    Writes a frame for each one that comes, and adds to transients.csv. Run it again with the same
    output to go on where it stopped.
    """
    from gwsift.batch.live import watch as following
    from gwsift.batch.live.lag import Lags
    from gwsift.cli.table import print_row
    from gwsift.jobs.live.stream import Stream
    from gwsift.jobs.live.timing import BUDGET

    terminal, lags = console(), Lags()
    stream = Stream(model=model, band=band, budget=BUDGET if budget is None else budget)
    try:
        for written in following.watch(
            folders, output, stream, channel or (), math.inf if idle is None else idle
        ):
            lags.add(written.lags)
            for row in written.rows:
                print_row(row, terminal)
    finally:
        if lags.frames:
            terminal.print(str(lags))
