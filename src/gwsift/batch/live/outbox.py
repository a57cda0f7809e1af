"""The folder of results: whole frames, a growing table, and a bookmark to go on from."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from gwsift.batch.live.frames import Frame
from gwsift.batch.overview import TABLE, cells
from gwsift.errors import GwsiftError
from gwsift.io.output import check_can_write, write_csv, writing
from gwsift.jobs.findings import COLUMNS, Transient

BOOKMARK, STAGE = "watch.json", ".gwsift-watch"


class Outbox:
    """The bookmark is written last. After a crash, what it does not cover is done again.

    Attributes:
        done: By detector, the GPS time up to which the frames and the rows are written.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._table = folder, folder / TABLE
        self.done, length = self._read_bookmark()
        if self._table.exists() and self._table.stat().st_size > length:
            os.truncate(self._table, length)
        self._mark()

    def _read_bookmark(self) -> tuple[dict[str, float], int]:
        path = self._folder / BOOKMARK
        if not path.exists():
            if self._table.exists():
                raise GwsiftError(f"{self._table} is from another run; write elsewhere")
            return {}, 0
        try:
            saved = json.loads(path.read_text())
            return {name: float(gps) for name, gps in saved["done"].items()}, int(saved["bytes"])
        except (ValueError, KeyError, TypeError, AttributeError):
            raise GwsiftError(f"{path} is damaged, so there is no telling where to go on") from None

    def publish(
        self, frames: Sequence[Frame], rows: Sequence[Transient], done: Mapping[str, float]
    ) -> None:
        """Write rows before their frames. A frame that is there already is never replaced."""
        if not self._table.exists() or not self._table.stat().st_size:  # It may be rotated.
            write_csv(self._folder / STAGE / TABLE, COLUMNS, [])
            (self._folder / STAGE / TABLE).replace(self._table)
        if rows:
            write_csv(self._table, None, map(cells, rows))
        for frame in frames:
            if not (self._folder / frame.name).exists():
                with writing(self._folder / STAGE / frame.name) as path:
                    frame.write(path)
                    path.replace(self._folder / frame.name)
        self.done |= {name: max(gps, self.done.get(name, gps)) for name, gps in done.items()}
        self._mark()

    def _mark(self) -> None:
        length = self._table.stat().st_size if self._table.exists() else 0
        with writing(self._folder / STAGE / BOOKMARK) as path:
            path.write_text(json.dumps({"done": self.done, "bytes": length}) + "\n")
            path.replace(self._folder / BOOKMARK)


@contextmanager
def open_outbox(folder: Path, inputs: Sequence[Path]) -> Iterator[Outbox]:
    """Take a folder for this process alone. The lock goes with the process, however that ends."""
    if folder.exists() and not folder.is_dir():
        raise GwsiftError(f"{folder} is a file, but the results need a folder")
    if folder.exists() and any(one.exists() and folder.samefile(one) for one in inputs):
        raise GwsiftError(f"{folder} is being watched, so the results must go elsewhere")
    check_can_write(folder)
    (folder / STAGE).mkdir(parents=True, exist_ok=True)
    with (folder / STAGE / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GwsiftError(f"another gwsift watch is writing to {folder}") from None
        for abandoned in (folder / STAGE).glob("*.gwf*"):
            abandoned.unlink()
        yield Outbox(folder)
