"""Writing results without harm: whole files or none, and never over an input."""

import csv
import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gwsift.errors import GwsiftError, describe

# What makes a spreadsheet take a cell for a formula (OWASP's list for CSV injection).
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_writable(paths: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuse to write over an input, or over any other file unless ``overwrite`` is set."""
    paths = list(paths)
    for folder in {path.parent for path in paths}:
        if folder.is_file():
            raise GwsiftError(f"{folder} is a file, but the results need a folder")
    existing = [path for path in paths if os.path.lexists(path)]
    taken = {_identity(path) for path in inputs if path.exists()} if existing else set()
    for path in existing:
        if path.exists() and _identity(path) in taken:
            raise GwsiftError(f"{path} is an input and is never overwritten; write elsewhere")
        if path.is_dir():
            raise GwsiftError(f"{path} is a folder, so a file cannot be written there")
    if existing and not overwrite:
        raise GwsiftError(f"{existing[0]} exists; pass --overwrite to replace it")


def check_can_write(folder: Path) -> None:
    """Try a folder, or where it is to be made: permissions do not tell of a full disk."""
    nearest = next(one for one in (folder, *folder.absolute().parents) if one.exists())
    try:
        with TemporaryDirectory(prefix=".gwsift-", dir=nearest) as trial:
            Path(trial, "trial").write_text("\n")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from error


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Name ``path``, as it will be once it has left its hidden folder, in an error of writing."""
    try:
        yield path
    # HDF5 and the frame library raise RuntimeError, at times while they handle the first error.
    except (OSError, RuntimeError) as error:
        raise _about(path, error) from error


def _about(path: Path, error: BaseException) -> OSError:
    first = next((one for one in (error, error.__context__) if isinstance(one, OSError)), error)
    named = Path(getattr(first, "filename", None) or path)
    if named.name == f"{path.name}.tmp":  # The frame library's own draft.
        named = path
    public = Path(*(part for part in named.parts if not part.startswith(".gwsift-")))
    number = getattr(first, "errno", None)
    cause = os.strerror(number) if number else describe(first)
    return OSError(number or errno.EIO, cause, str(public))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def staged(
    folder: Path, inputs: Iterable[Path] = (), overwrite: bool = False, name: str = ""
) -> Iterator[Path]:
    """Give a hidden folder to write in, whose files move to ``folder`` only if all goes well.

    With a ``name``, the hidden folder that a killed process left under that name is removed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for abandoned in folder.glob(f".gwsift-{name}-*") if name else ():
        shutil.rmtree(abandoned, ignore_errors=True)
    with writing(folder):
        hidden = TemporaryDirectory(prefix=f".gwsift-{name}-", dir=folder)
    with hidden as stage:
        yield Path(stage)
        written = sorted(Path(stage).iterdir())
        check_writable([folder / path.name for path in written], inputs, overwrite)
        for path in written:
            with writing(path):
                path.replace(folder / path.name)


def write_csv(path: Path, columns: Iterable[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    """Write a table or, without ``columns``, add to one.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    mode, head = ("a", ()) if columns is None else ("w", (columns,))
    with writing(path), path.open(mode, newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_as_text, row) for row in (*head, *rows))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
