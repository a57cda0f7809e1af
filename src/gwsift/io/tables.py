"""The one reader of text tables: strain, spectra, triggers, catalogs and their parameters."""

import gzip
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from gwsift.errors import GwsiftError, describe
from gwsift.io.table_layout import MISSING, Layout, filled, find_layout, split_rows
from gwsift.limits import MAX_LINE_LENGTH, MAX_TABLE_CHARACTERS, MAX_TABLE_VALUES

# Characters parsed at once: enough to hide NumPy's call overhead, and small beside the result.
CHUNK_CHARACTERS = 2**20
# Lines of a quoted cell that may reach beyond them.
_CELL_LINES = 100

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
    """Columns of float64, or of text where some cell is not a number."""

    origin: str  # The file, as errors name it.
    names: tuple[str, ...]  # Empty if there is no header.
    columns: list[np.ndarray]
    preamble: str  # Everything above the first row: comments, titles and the header.
    line_numbers: list[Sequence[int]]  # Of each row, a chunk at a time.
    decimal_comma: bool = False
    row_word: str = "line"

    @classmethod
    def from_array(cls, origin: str, array: np.ndarray) -> "Table":
        """A structured array, or one with a few columns along either axis, as a table."""
        names = array.dtype.names or ()
        if array.ndim not in ((1,) if names else (1, 2)) or 0 in array.shape[1:]:
            raise GwsiftError(f"{origin} has shape {array.shape} and is not a table")
        if names:
            return cls.from_columns(origin, {name: array[name] for name in names})
        rows = np.atleast_2d(array)
        columns = rows if array.ndim == 1 or 0 < len(rows) < rows.shape[1] else rows.T
        table = cls.from_columns(origin, {str(n): column for n, column in enumerate(columns)})
        return replace(table, names=())

    @classmethod
    def from_columns(cls, origin: str, columns: Mapping[str, np.ndarray]) -> "Table":
        """Named arrays of equal length as a table."""
        shapes = {name: column.shape for name, column in columns.items()}
        shape, *others = set(shapes.values())
        if others or len(shape) != 1:
            raise GwsiftError(f"{origin} has ragged columns, of shapes {shapes}")
        typed = [
            column.astype(_TEXT if column.dtype.kind in "OSUV" else np.result_type(column, float))
            for column in columns.values()
        ]
        return cls(origin, tuple(columns), typed, "", [range(1, shape[0] + 1)], row_word="row")

    def __len__(self) -> int:
        return len(self.columns[0])

    def find(self, *aliases: str) -> int | None:
        """Index of the column with the earliest of these names; case, blanks and units aside."""
        keys = [name_key(name) for name in self.names]
        for alias in map(name_key, aliases):
            if keys.count(alias) > 1:
                name = self.names[keys.index(alias)]
                raise GwsiftError(f"{self.origin} has more than one column named {name!r}")
            if alias in keys:
                return keys.index(alias)
        return None

    def unit(self, column: int) -> str | None:
        """The unit that the header gives in brackets, as in ``time (ms)``."""
        found = _UNIT.search(self.names[column]) if self.names else None
        return found[1].strip() if found else None

    def where(self, row: int) -> str:
        """The file and line of a row, to start an error with."""
        number = next(islice(chain(*self.line_numbers), row, None))
        return f"{self.origin}, {self.row_word} {number}"

    def numbers(self, column: int, finite: bool = False, blanks: bool = False) -> np.ndarray:
        """A column as float64.

        With ``finite``, NaN and infinity are refused too. With ``blanks``, an empty cell or one
        such as ``n/a`` is NaN.
        """
        values = self.columns[column]
        if values.dtype == _TEXT:
            cells, values = values, np.empty(len(values))
            for row, cell in enumerate(cells):
                missing = blanks and (cell in ("", "-") or MISSING.fullmatch(cell))
                number = _as_numbers(["nan" if missing else cell], self.decimal_comma)
                if number is None:
                    raise GwsiftError(
                        f"{self.where(row)}: {cell[:60]!r} in column {column + 1} "
                        "is not a plain number"
                    )
                values[row] = number[0]
        if finite and not np.isfinite(values).all():
            row = int(np.isfinite(values).argmin())
            raise GwsiftError(
                f"{self.where(row)}: {values[row]} in column {column + 1} is not a finite number"
            )
        return values

    def is_numeric(self, column: int) -> bool:
        """Whether a column is meant as numbers: most of the cells that are filled in are."""
        if self.columns[column].dtype != _TEXT:
            return True
        cells = [c for c in self.columns[column] if c and not MISSING.fullmatch(c)]
        return 2 * sum(_as_numbers([c], True) is not None for c in cells) > len(cells)

    def text(self, column: int) -> np.ndarray:
        """A column as strings."""
        return np.array(self.columns[column].tolist(), dtype=str)


def name_key(name: str) -> str:
    """A name without its unit, case, blanks or punctuation: how names are compared."""
    return re.sub(r"[\W_]", "", _UNIT.sub("", name)).casefold()


def read_table(path: str | Path, file: IO[bytes] | None = None) -> Table:
    """Read a whole text table. The arguments are those of `read_chunks`."""
    chunks, values = [], 0
    for chunk in read_chunks(path, file):
        chunks.append(chunk)
        values += len(chunk) * len(chunk.columns)
        if values > MAX_TABLE_VALUES:
            raise GwsiftError(f"{path} holds more than {MAX_TABLE_VALUES} values")
    first, columns = chunks[0], []
    for _ in range(len(first.columns)):
        parts = [chunk.columns.pop(0) for chunk in chunks]
        if any(part.dtype == _TEXT for part in parts):
            parts = [_as_text(part, first.decimal_comma) for part in parts]
        columns.append(np.concatenate(parts))
    return replace(first, columns=columns, line_numbers=[c.line_numbers[0] for c in chunks])


def read_chunks(
    path: str | Path, file: IO[bytes] | None = None, may_be_empty: bool = False
) -> Iterator[Table]:
    """Read a text table, gzipped if its name ends in ``.gz``, some thousand rows at a time.

    ``file``, such as a member of an archive, is read in place of ``path``, which then only names
    it. With ``may_be_empty``, a file without rows gives one table that has just the names.
    """
    origin = str(path)
    if found := _OTHER_FORMATS.search(origin):
        raise GwsiftError(f"{origin}: {found[1].upper()} files are not read; convert it to CSV")
    with reading(origin), file or Path(path).open("rb") as raw:
        binary: Any = gzip.GzipFile(fileobj=raw) if origin.lower().endswith(".gz") else raw
        blocks = _blocks(io.TextIOWrapper(binary, "utf-8-sig", "replace"), origin)
        lines = next(blocks, [])
        layout = find_layout(lines, origin)
        head = Table(
            origin, layout.names, [], "".join(lines[: layout.skip]), [], layout.decimal_comma
        )
        if layout.skip == len(lines):
            if not may_be_empty or next(blocks, None):
                raise GwsiftError(f"{origin} holds no rows of numbers, as UTF-8 text")
            yield replace(head, columns=[np.empty(0)] * max(layout.width, 1))
        before = layout.skip
        for block in chain([lines[before:]], blocks):
            columns, numbers = _parse(block, before, layout, origin)
            before += len(block)
            if numbers:
                yield replace(head, columns=columns, line_numbers=[numbers])


@contextmanager
def reading(origin: str | Path) -> Iterator[None]:
    """Turn what the libraries raise for a missing or damaged file into an error that names it."""
    try:
        yield
    except GwsiftError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or describe(error)
        raise GwsiftError(f"cannot read {origin}: {cause}") from error


def _blocks(stream: IO[str], origin: str) -> Iterator[list[str]]:
    """The lines, in blocks of whole rows."""
    total = 0
    while any(parts := [stream.read(CHUNK_CHARACTERS), stream.readline(MAX_LINE_LENGTH)]):
        if len(parts[1]) == MAX_LINE_LENGTH:
            raise GwsiftError(f"{origin} has a line of more than {MAX_LINE_LENGTH} characters")
        quotes = sum(part.count('"') for part in parts)
        while quotes % 2 and parts[-1] and len(parts) < _CELL_LINES:
            parts.append(stream.readline(MAX_LINE_LENGTH))
            quotes += parts[-1].count('"')
        if (total := total + sum(map(len, parts))) > MAX_TABLE_CHARACTERS:
            raise GwsiftError(f"{origin} holds more than {MAX_TABLE_CHARACTERS} characters")
        yield io.StringIO("".join(parts)).readlines()


def _parse(
    lines: list[str], before: int, layout: Layout, origin: str
) -> tuple[list[np.ndarray], Sequence[int]]:
    """The columns of some lines that have so many ``before`` them, and each row's line."""
    if any(map(str.strip, lines)):
        with suppress(ValueError):  # NumPy's parser is ten times as fast, where all are numbers.
            separator = layout.separator.strip(" ") or None
            values = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
            if values.shape == (len(lines), layout.width) and not layout.decimal_comma:
                return list(values.T.copy()), range(before + 1, before + 1 + len(lines))
    rows = list(split_rows(lines, layout.separator))
    for line, cells in rows:
        if len(cells) < layout.width or any(cells[layout.width :]):
            raise GwsiftError(
                f"{origin}, line {before + line}: {layout.separator.join(cells)[:60]!r} has "
                f"{filled(cells)} values where other rows have {layout.width}"
            )
    columns = []
    for column in islice(zip(*(cells for _, cells in rows), strict=False), layout.width):
        numbers = _as_numbers(column, layout.decimal_comma)
        columns.append(np.array(column, _TEXT) if numbers is None else numbers)
    return columns, [before + line for line, _ in rows]


def _as_numbers(cells: Sequence[str], decimal_comma: bool) -> np.ndarray | None:
    if decimal_comma:
        if any(map(_THOUSANDS.fullmatch, cells)):
            return None
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array([float(cell.translate(_SPELLING)) for cell in cells])
    except ValueError:
        return None


def _as_text(column: np.ndarray, decimal_comma: bool) -> np.ndarray:
    if column.dtype == _TEXT or not decimal_comma:
        return column.astype(_TEXT)
    return np.strings.replace(column.astype(_TEXT), ".", ",")
