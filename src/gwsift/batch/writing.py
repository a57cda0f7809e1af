"""Failures to write, under the name by which the user knows the file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gwsift.errors import describe
from gwsift.io.output import staged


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


def check_can_write(folder: Path) -> None:
    """Make the folder, and try it: permissions do not tell of a read-only or a full disk."""
    with writing(folder), staged(folder) as stage:
        (stage / ".gwsift-trial").write_text("\n")
        (stage / ".gwsift-trial").unlink()
