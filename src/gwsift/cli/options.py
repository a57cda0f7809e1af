"""Options and terminal output that the commands share."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gwsift.errors import GwsiftError

if TYPE_CHECKING:
    from rich.console import Console

    from gwsift.io.recording import Recording
    from gwsift.strain.spectrum import Spectrum

Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="Strain: GWF, HDF5, text, CSV, npy, or a LAL cache of them."),
]
Channel = Annotated[
    list[str] | None,
    Option("--channel", metavar="NAME", help="Channel to read, where a file holds several."),
]
Detector = Annotated[
    list[str] | None,
    Option(
        "--detector",
        metavar="IFO",
        help="Detector to use or fetch, such as L1; or that of a file which does not say.",
    ),
]
Event = Annotated[
    str | None,
    Option("--event", metavar="NAME|TIME", help="Fetch open data around an event or a time."),
]
Start = Annotated[str | None, Option("--start", metavar="TIME", help="Start, as GPS or UTC.")]
End = Annotated[str | None, Option("--end", metavar="TIME", help="End, as GPS or UTC.")]
SampleRate = Annotated[
    float | None,
    Option("--sample-rate", metavar="HZ", help="Rate of a file that does not say, or to fetch."),
]
T0 = Annotated[
    str | None,
    Option("--t0", metavar="TIME", help="Time of the first sample of a file that does not say."),
]
Asd = Annotated[
    list[str] | None,
    Option("--asd", metavar="[IFO:]FILE", help="The noise's amplitude spectral density."),
]
Psd = Annotated[
    list[str] | None,
    Option("--psd", metavar="[IFO:]FILE", help="The noise's power spectral density."),
]
GlitchModel = Annotated[
    str | None, Option("--model", metavar="FILE", help="A glitch model from 'gwsift train'.")
]
Band = Annotated[
    tuple[float, float] | None,
    Option("--band", metavar="LOW HIGH", help="Search and fit only here, Hz."),
]
Whitened = Annotated[bool, Option("--whitened", help="The strain is already whitened.")]
TimeUnit = Annotated[
    str | None,
    Option("--time-unit", metavar="s|ms|us|M", help="Unit of a catalog's times."),
]
TotalMass = Annotated[
    list[float] | None,
    Option("--total-mass", metavar="MSUN", help="For times in M; repeat it for several masses."),
]
SkipBefore = Annotated[
    float | None,
    Option("--skip-before", metavar="TIME", help="Drop a catalog's samples before this time."),
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the results of an earlier run.")]

_PREFIXED = re.compile(r"([A-Za-z]\d)[:=](.+)")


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


def read_strain(files: list[Path] | None, **options: Any) -> "dict[str, Recording]":
    """`gwsift.read`, with a progress bar for downloads."""
    from gwsift.io.reading import read

    with progress_bar() as show:
        return read(files or [], progress=show, **options)


def by_detector(
    values: list[str] | None, detectors: Iterable[str], shared: bool = True
) -> dict[str, Path]:
    """The file for each detector, from values such as ``L1:FILE``.

    ``FILE`` alone is for the only detector or, if it may be ``shared``, for all.
    """
    files, detectors = {}, list(detectors)
    for value in values or []:
        found = _PREFIXED.fullmatch(value)
        if not found and not shared and len(detectors) > 1:
            raise _whose(value, detectors)
        for detector in [found[1].upper()] if found else detectors:
            if detector not in detectors:
                strain = ", ".join(detectors)
                raise GwsiftError(f"{value!r} is for {detector}; the strain is {strain}")
            if detector in files:
                raise GwsiftError(f"{value!r} is a second file for {detector}")
            files[detector] = Path(found[2] if found else value).expanduser()
    return files


def _whose(value: str, detectors: list[str]) -> GwsiftError:
    return GwsiftError(f"say which detector {value!r} is for, as in {detectors[0]}:{value}")


def spectrum_files(
    asd: list[str] | None, psd: list[str] | None, detectors: Iterable[str]
) -> list[Path]:
    """The files that ``--asd`` and ``--psd`` name, of which a detector may have only one."""
    return list(by_detector([*(asd or []), *(psd or [])], detectors).values())


def read_spectra(
    asd: list[str] | None, psd: list[str] | None, detectors: Iterable[str]
) -> "dict[str, Spectrum]":
    """The spectra that ``--asd`` and ``--psd`` name, by detector."""
    from gwsift.io import spectra
    from gwsift.strain.series import UNKNOWN_DETECTOR

    detectors, values = list(detectors), [*(asd or []), *(psd or [])]
    chosen: dict[str, Spectrum] = {}
    spectrum_files(asd, psd, detectors)  # Refuses two files for one detector.
    for value in values:
        files = by_detector([value], detectors)
        path = next(iter(files.values()))
        held = spectra.read_spectra(path, psd=value in (psd or []))
        if len(files) > 1 and "" in held:
            raise _whose(value, detectors)
        # A file's only spectrum may stand in for another detector's, if the user says so.
        lent = len(held) == 1 and (_PREFIXED.fullmatch(value) or detectors == [UNKNOWN_DETECTOR])
        chosen |= {name: spectra.choose(held, None if lent else name, path) for name in files}
    return chosen
