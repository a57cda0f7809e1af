"""Strain in columns, alone or after a column of times: text, CSV and NumPy files."""

import gzip
import re
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.names import SITES
from gwsift.io.piece import SAME_SAMPLE, Extras, File, Piece, Timing, chunks, settle_timing
from gwsift.io.tables import read_table
from gwsift.limits import MAX_FILE_SAMPLES, MAX_LOADED_SAMPLES
from gwsift.strain.series import Source, detector_of

# Samples by which a row's time may be off the even grid. A missing row puts some off by 1/2 or
# more; times rounded to 0.1 ms at 4096 Hz, or to 10 µs at 16384 Hz, stay within this.
_TIME_ROUNDING = 0.45
# Rows whose times are checked at once.
_ROWS = 2**20
_TIME_NAMES = ("time", "times", "t", "gps", "gpstime", "seconds")
_PER_SECOND = {"ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}
# What GWOSC's header, and ours, says.
_RATE = re.compile(r"(\d+(?:\.\d+)?)\s+samples\s+per\s+second", re.IGNORECASE)
_START = re.compile(
    r"starting\s+GPS\s+(-?\d+(?:\.\d+)?)\s+duration\s+(\d+(?:\.\d+)?)", re.IGNORECASE
)
_DETECTOR = re.compile(r"strain\s+for\s+(?:\S+\s+for\s+)?([A-Z]\d)\b", re.IGNORECASE)
_CHANNEL = re.compile(r"# channel ([\w%:.~-]+)")


class _Rows:
    """The numbers of a file. Text is parsed once, into a temporary file, to spare memory."""

    def __init__(self, file: File) -> None:
        self.preamble, self.per_second = "", 1.0
        self.names: tuple[str, ...] = ()
        self.time_column: int | None = None
        if file.path.suffix.lower() == ".npy":
            self._map: Any = partial(np.lib.format.open_memmap, file.path, "r")
        else:
            self._parse(file.path)
        array = self._map()
        if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
            raise GwsiftError(f"holds {array.dtype} of shape {array.shape}, not columns of strain")
        self.size, self.width = self.array().shape
        if self.width == 1:
            self.time_column = None
        elif self.time_column is None and not all(map(detector_of, self.names or [""])):
            self.time_column = 0

    def _parse(self, path: Path) -> None:
        head, spool = read_table(path, limit=MAX_LOADED_SAMPLES), TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, spool.close)
        # Notes and empty columns are passed over, but never so that times pass for strain.
        kept = [i for i in range(len(head.columns)) if head.is_numeric(i)]
        kept = kept if len(kept) > 1 else list(range(len(head.columns)))
        for column in kept:
            np.ascontiguousarray(head.numbers(column, blanks=True)).tofile(spool)
        self._map = partial(np.memmap, spool, float, "r", shape=(len(head), len(kept)), order="F")
        names = (head.names[i] for i in kept if head.names)
        head = replace(head, names=tuple(n.upper() if n.upper() in SITES else n for n in names))
        self.preamble, self.names = head.preamble, head.names
        self.time_column = head.find(*_TIME_NAMES)
        self.per_second = _PER_SECOND.get(head.unit(self.time_column or 0) or "s", 1.0)

    def array(self) -> np.ndarray:
        """A row for each sample. It is mapped anew so that what was read does not stay resident."""
        array = self._map()
        if array.ndim == 1:
            return array[:, None]
        return array.T if len(array) <= 2 < array.shape[1] else array

    def channels(self) -> dict[str, int]:
        """The column of each series."""
        columns = [i for i in range(min(self.width, _ROWS)) if i != self.time_column]
        names = [self.names[i] if self.names else f"column{i + 1}" for i in columns]
        if len(columns) > 1:
            return dict(zip(names, columns, strict=True))
        if found := _CHANNEL.search(self.preamble):
            return {unquote(found[1]): columns[0]}
        if found := _DETECTOR.search(self.preamble):
            return {found[1].upper(): columns[0]}
        return {names[0] if detector_of(names[0]) else "": columns[0]}

    def timing(self) -> Timing:
        """The rate and the start, from the column of times or else from the header."""
        if self.time_column is not None:
            return self._timing_of_times(self.time_column)
        rate, start = _RATE.search(self.preamble), _START.search(self.preamble)
        if rate and start and self.size != round(float(rate[1]) * float(start[2])):
            raise GwsiftError(
                f"has {self.size} samples where its header promises {start[2]} s at {rate[1]} Hz; "
                "is it truncated?"
            )
        return Timing(float(rate[1]) if rate else None, float(start[1]) if start else None)

    def _timing_of_times(self, column: int) -> Timing:
        if not 1 < self.size <= MAX_FILE_SAMPLES:
            return Timing()
        first, last = self.array()[[0, -1], column].astype(float) / self.per_second
        if not last > first:
            raise GwsiftError(f"the times in column {column + 1} do not rise: {first} to {last}")
        rate = (self.size - 1) / (last - first)
        if abs(round(rate) - rate) * (last - first) < 2 * _TIME_ROUNDING:
            rate = round(rate)
        for start in range(0, self.size - 1, _ROWS):
            times = self.array()[start : start + _ROWS + 1, column].astype(float) / self.per_second
            off = (times - first) * rate - np.arange(start, start + len(times))
            if not np.abs(off).max() < _TIME_ROUNDING:
                row = int(np.abs(np.diff(off)).argmax())
                raise GwsiftError(
                    f"the times in column {column + 1} are not evenly spaced: {times[row + 1]} "
                    f"follows {times[row]} in row {start + row + 2}"
                )
        # Detectors sample on the GPS second, which restores a start that was rounded in print.
        on_grid = np.floor(first) + round(first % 1 * rate) / rate
        return Timing(rate, on_grid if abs(on_grid - first) * rate < SAME_SAMPLE else first)


_rows = lru_cache(maxsize=6)(_Rows)  # Three detectors, on either side of a cut between files.


@dataclass(frozen=True)
class ColumnPiece(Piece):
    """A column of a table or of an array."""

    column: int
    timed: bool  # Whether the file has a column of times.

    def _read(self, start: int, stop: int) -> np.ndarray:
        return np.array(_rows(self.file).array()[start:stop, self.column], float)


def channels(file: File) -> list[str]:
    """The names of the columns of strain; an empty one if there is just one, unnamed."""
    return list(_rows(file).channels())


def open_piece(file: File, channel: str, given: Timing) -> Piece:
    """One of the channels."""
    rows = _rows(file)
    rate, t0 = settle_timing(rows.timing(), given, file.path, rows.size)
    ending = file.path.name.lower().removesuffix(".gz").rpartition(".")[2]
    form = ending if ending in ("csv", "npy") else "txt"
    form += ".gz" if file.path.suffix.lower() == ".gz" else ""
    column, timed = rows.channels()[channel], rows.time_column is not None
    return ColumnPiece(file, form, channel, channel, rate, t0, rows.size, column, timed)


def _is_timed(path: Path, extras: Extras) -> bool:
    """Times are written, as gwpy and PyCBC expect, unless an input in this format had none."""
    like = extras.like
    return not isinstance(like, ColumnPiece) or like.timed or not path.name.endswith(like.format)


def _blocks(source: Source, timed: bool) -> Iterator[np.ndarray]:
    for start, stop in chunks(source):
        times = [source.t0 + np.arange(start, stop) / source.sample_rate] if timed else []
        yield np.column_stack([*times, np.asarray(source.read(start, stop), float)])


def write_text(path: Path, source: Source, extras: Extras) -> None:
    """Write text under a header like GWOSC's, with every digit that the samples hold."""
    timed = _is_timed(path, extras)
    row = ("," if ".csv" in path.suffixes else " ").join(["%r"] * (1 + timed)) + "\n"
    opener: Any = partial(gzip.open, compresslevel=1) if path.suffix == ".gz" else open
    with opener(path, "wt", encoding="utf-8") as file:
        # Quoted, a name can neither end its comment nor start a spreadsheet's cell.
        file.write(
            f"# channel {quote(source.name, safe=':')}\n"
            f"# This file has {source.sample_rate:.12g} samples per second\n"
            f"# starting GPS {source.t0:.9f} duration {source.size / source.sample_rate:.9f}\n"
            f"# {quote(extras.history, safe=' :()')}\n"
        )
        for block in _blocks(source, timed):
            file.write(row * len(block) % tuple(block.ravel().tolist()))


def write_npy(path: Path, source: Source, extras: Extras) -> None:
    """Write an array of samples, or of rows of a time and a sample."""
    timed = _is_timed(path, extras)
    shape = (source.size, 2) if timed else (source.size,)
    with path.open("wb") as file:
        header = {"descr": np.dtype(float).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for block in _blocks(source, timed):
            file.write(block.data)
