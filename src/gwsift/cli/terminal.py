"""Printing, and progress bars."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def console(stderr: bool = False) -> "Console":
    """A terminal that prints text as it is. Style it with ``style=`` or `rich.text.Text`."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float, float], None]]:
    """Give ``show(task, done, total)``, which draws a bar for each task if stderr is a terminal."""
    from rich import progress

    terminal = console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=terminal,
        transient=True,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(task: str, done: float, total: float) -> None:
        if task not in tasks:
            tasks[task] = bars.add_task(task)
        bars.update(tasks[task], completed=done, total=total, visible=done < total)

    with bars if terminal.is_terminal else nullcontext():
        yield show
