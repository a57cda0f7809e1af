"""The one reader of text tables: strain, spectra, triggers, catalogs and their parameters."""

import gzip
import io
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count, filterfalse, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.piece import reading
from gwsift.io.table_layout import MISSING, NUMBER, Layout, find_layout, split_rows
from gwsift.limits import MAX_LINE_LENGTH, MAX_TABLE_CHARACTERS, MAX_TABLE_VALUES

# Lines in which the first row must come. Comments and titles take far fewer.
_HEAD_LINES = 5000
_OTHER_FORMATS = re.compile(
    r"\.(root|xml|json|fits|parquet|feather|pkl|pickle|mat|sqlite|db|gwf|xlsx?|ods)(\.gz)?$", re.I
)
_TEXT = np.dtypes.StringDType()
# Fortran's exponent and the typographic minus. Python would take the name 10_20 for 1020.
_SPELLING = str.maketrans("Dd−_", "ee-?")
# Among decimal commas, this may be a fraction or a whole number.
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}\.\d{3}")
_UNIT = re.compile(r"\s*[(\[](.*)[)\]]\s*$")


@dataclass(frozen=True)
class Table:
    """Columns of numbers, or of text that becomes numbers on demand."""

    origin: str  # The file, as errors name it.
    names: tuple[str, ...]  # Empty if there is no header.
    columns: list[np.ndarray]
    preamble: str = ""  # Everything above the first row: comments, titles and the header.
    other_lines: Collection[int] | None = None  # Of a text file, those on which no row ends.
    decimal_comma: bool = False

    @classmethod
    def from_array(cls, origin: str, array: np.ndarray) -> "Table":
        """A structured array, or one with a few columns along either axis, as a table."""
        if names := array.dtype.names:
            return cls.from_columns(origin, {name: array[name] for name in names})
        if array.ndim not in (1, 2) or not array.size:
            raise GwsiftError(f"{origin} has shape {array.shape} and is not a table")
        rows = np.atleast_2d(array)
        columns = rows if len(rows) < rows.shape[1] else rows.T
        return replace(cls.from_columns(origin, dict(enumerate(columns))), names=())

    @classmethod
    def from_columns(cls, origin: str, columns: Mapping[Any, np.ndarray]) -> "Table":
        """Named arrays of equal length as a table."""
        shapes = {name: column.shape for name, column in columns.items()}
        shape, *others = set(shapes.values())
        if others or len(shape) != 1:
            raise GwsiftError(f"{origin} has ragged columns, of shapes {shapes}")
        typed = [
            column.astype(_TEXT if column.dtype.kind in "OSUV" else np.result_type(column, float))
            for column in columns.values()
        ]
        return cls(origin, tuple(columns), typed)

    def __len__(self) -> int:
        return len(self.columns[0])

    def find(self, *aliases: str) -> int | None:
        """Index of the column with the earliest of these names; case, blanks and units aside."""
        keys = [name_key(name) for name in self.names]
        key = next((key for key in map(name_key, aliases) if key in keys), None)
        if key and keys.count(key) > 1:
            raise GwsiftError(f"{self.origin} has more than one column named {key!r}")
        return keys.index(key) if key else None

    def unit(self, column: int) -> str | None:
        """The unit that the header gives in brackets, as in ``time (ms)``."""
        found = _UNIT.search(self.names[column]) if self.names else None
        return found[1].strip() if found else None

    def where(self, row: int) -> str:
        """The file and line of a row, to start an error with."""
        if self.other_lines is None:
            return f"{self.origin}, row {row + 1}"
        lines = filterfalse(self.other_lines.__contains__, count(1))
        return f"{self.origin}, line {next(islice(lines, row, None))}"

    def refuse(self, wrong: np.ndarray, values: np.ndarray, why: str) -> None:
        """Raise for the first row that is ``wrong``, if any. ``why`` has ``{}`` for its value."""
        if wrong.any():
            row = int(wrong.argmax())
            raise GwsiftError(f"{self.where(row)}: {why.format(values[row])}")

    def numbers(self, column: int, finite: bool = False, blanks: bool = False) -> np.ndarray:
        """A column as float64.

        With ``finite``, NaN and infinity are refused too. With ``blanks``, an empty cell or one
        such as ``n/a`` is NaN.
        """
        values, place = self.columns[column], f"in column {column + 1} is not a"
        if values.dtype == _TEXT:
            cells, values = values, np.empty(len(values))
            for row, cell in enumerate(cells):
                try:
                    values[row] = np.nan if blanks and _is_blank(cell) else self._number(cell)
                except ValueError:
                    message = f"{self.where(row)}: {cell[:60]!r} {place} plain number"
                    raise GwsiftError(message) from None
        if finite:
            self.refuse(~np.isfinite(values), values, f"{{}} {place} finite number")
        return values

    def _number(self, cell: str) -> float:
        if self.decimal_comma and not _THOUSANDS.fullmatch(cell):
            cell = cell.replace(",", ".")
        elif self.decimal_comma:
            raise ValueError(cell)
        return float(cell.translate(_SPELLING))

    def is_numeric(self, column: int) -> bool:
        """Whether a column is meant as numbers: most of its first cells that are filled in are."""
        if self.columns[column].dtype != _TEXT:
            return True
        cells = list(islice(filterfalse(_is_blank, self.columns[column]), 1000))
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells)

    def text(self, column: int) -> np.ndarray:
        """A column as strings."""
        return np.array(self.columns[column].tolist(), dtype=str)


def _is_blank(cell: str) -> bool:
    return cell in ("", "-") or bool(MISSING.fullmatch(cell))


def name_key(name: str) -> str:
    """A name without its unit, case, blanks or punctuation: how names are compared."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name)).casefold()


def read_table(
    path: str | Path,
    file: IO[bytes] | None = None,
    may_be_empty: bool = False,
    limit: int = MAX_TABLE_VALUES,
) -> Table:
    """Read a text table, gzipped if its name ends in ``.gz``.

    ``file``, such as a member of an archive, is read in place of ``path``, which then only names
    it. With ``may_be_empty``, a file without rows gives a table that has just the names.
    """
    origin = str(path)
    if found := _OTHER_FORMATS.search(origin):
        raise GwsiftError(f"{origin}: {found[1].upper()} files are not read; convert it to CSV")
    with reading(origin), file or Path(path).open("rb") as raw:
        binary: Any = gzip.GzipFile(fileobj=raw) if origin.lower().endswith(".gz") else raw
        stream = io.TextIOWrapper(binary, "utf-8-sig", "replace")
        head = list(islice(_lines(stream, origin, set()), _HEAD_LINES))
        layout = find_layout(head, origin)
        others = set(range(1, layout.skip + 1))
        if layout.skip < len(head):
            values = _values(stream, origin, layout, others, limit // layout.width + 1)
        elif may_be_empty and len(head) < _HEAD_LINES:
            values = np.empty((0, layout.width or 1))
        else:
            raise GwsiftError(f"{origin} holds no rows of numbers, as UTF-8 text")
    if values.size > limit:
        raise GwsiftError(f"{origin} holds more than {limit} values")
    preamble = "".join(head[: layout.skip])
    return Table(origin, layout.names, list(values.T), preamble, others, layout.decimal_comma)


def _lines(stream: IO[str], origin: str, empty: set[int]) -> Iterator[str]:
    """All lines, within the limits. The numbers of the ``empty`` ones are noted."""
    stream.seek(0)
    total = 0
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_LENGTH), ""), 1):
        if len(line) == MAX_LINE_LENGTH:
            raise GwsiftError(f"{origin} has a line of more than {MAX_LINE_LENGTH} characters")
        if (total := total + len(line)) > MAX_TABLE_CHARACTERS:
            raise GwsiftError(f"{origin} holds more than {MAX_TABLE_CHARACTERS} characters")
        if line.isspace():
            empty.add(number)
        yield line


def _values(
    stream: IO[str], origin: str, layout: Layout, others: set[int], most: int
) -> np.ndarray:
    """At ``most`` so many rows: as numbers if NumPy reads them all, and otherwise as text."""
    lines = islice(_lines(stream, origin, others), layout.skip, None)
    try:
        separator = layout.separator.strip(" ") or None
        rest = islice(filter(str.strip, lines), most)
        values = np.loadtxt(rest, delimiter=separator, comments=None, ndmin=2)
        if values.shape[1] == layout.width and not layout.decimal_comma:
            return values
    except ValueError as error:
        if isinstance(error, GwsiftError):
            raise

    def rows() -> Iterator[list[str]]:
        previous = layout.skip
        for line, cells in split_rows(_lines(stream, origin, others), layout.separator):
            if line > layout.skip:
                others.update(range(previous + 1, previous := line))
                yield layout.checked(cells, f"{origin}, line {line}")

    cells = np.fromiter(chain.from_iterable(islice(rows(), most)), object).astype(_TEXT)
    return cells.reshape(-1, layout.width)
