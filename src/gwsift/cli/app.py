"""The ``gwsift`` command: its subcommands, and how their failures reach the user."""

import gc
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from gwsift import __version__
from gwsift.cli.clean import clean
from gwsift.cli.compiling import announce_compiling
from gwsift.cli.demo import demo
from gwsift.cli.denoise import denoise
from gwsift.cli.match import match
from gwsift.cli.show import show
from gwsift.cli.train import train
from gwsift.cli.watch import watch
from gwsift.errors import GwsiftError, describe

# New objects between searches for garbage. At Python's default of 700 to 2000, these searches take
# a tenth of a short command, whose imports make half a million objects and no garbage.
GARBAGE_THRESHOLD = 50_000


class _Commands(TyperGroup):
    """Subcommands whose bad input ends in one line on stderr, not in a traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (GwsiftError, OSError, MemoryError) as error:
            typer.echo(f"gwsift: {describe(error)}", err=True)
            raise typer.Exit(1) from None


# Without Rich markup, help is quick and brackets in what users type stay as they are.
app = typer.Typer(
    cls=_Commands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command()(clean)
app.command()(watch)
app.command()(denoise)
app.command()(match)
app.command()(train)
app.command()(show)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"gwsift {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Subtract glitches from gravitational-wave strain and recover waveforms."""


def main() -> None:
    """Run the command line."""
    # Batch systems evict a job with SIGTERM. Unwinding removes its unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    announce_compiling()
    gc.set_threshold(GARBAGE_THRESHOLD)
    try:
        app()
    except SystemExit as ending:
        # Or Python, as it exits, walks through every library's objects. After a failure it must:
        # an error may hold an open frame file, which the frame library would report as a leak.
        if not ending.code:
            gc.freeze()
        raise
