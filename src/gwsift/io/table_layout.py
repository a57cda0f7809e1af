"""Where the rows of a text table start, what separates their cells, and what they are called."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import mode
from typing import NamedTuple

from gwsift.errors import GwsiftError

# Rows from which the layout is inferred. Titles and export details take far fewer.
SAMPLE_ROWS = 60
# What spreadsheets and data frames write for a value that they lack. It is data, not a comment.
MISSING = re.compile(r"#[A-Z/0]{3,}[!?]|#N/A|(?i:n/?a|null|none)")
_COMMENT = re.compile(r"\s*(?!#[A-Z/0]{3,}[!?]|#N/A)(#|%|//|```|sep=.$|$)")
# What is meant as a number, if only with separators of thousands that will be refused.
NUMBER = re.compile(
    r"[-+−]?((\d+([.,]\d*)?|[.,]\d+)([ed][-+−]?\d+)?|\d+([.\xa0]\d{3})+,\d+|nan|inf(inity)?)", re.I
)
_ONE_OR_TWO = re.compile(r"[-+−]?\d+,\d+([ed][-+−]?\d+)?", re.I)
# A number such as 1,234 may have a thousands separator instead.
_DECIMAL_COMMA = re.compile(r"(?![-+−]?[1-9]\d{0,2},\d{3}$)" + _ONE_OR_TWO.pattern, re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|[muµ]?s|k?Hz|M|-|sec(onds)?")

Row = tuple[int, list[str]]  # The count of lines up to its end, and its cells.


class Layout(NamedTuple):
    """How to read the rows of a table."""

    separator: str  # A blank stands for any run of blanks.
    skip: int  # Lines above the data.
    names: tuple[str, ...]
    width: int
    decimal_comma: bool = False

    def checked(self, cells: list[str], where: str) -> list[str]:
        """A row's cells, which must be as many as the others'."""
        if len(cells) < self.width or any(cells[self.width :]):
            raise GwsiftError(
                f"{where}: {self.separator.join(cells)[:60]!r} has {_filled(cells)} values "
                f"where other rows have {self.width}"
            )
        return cells[: self.width]


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    lines = ("" if _COMMENT.match(line) else line for line in lines)
    if separator == " ":
        lines = (line.partition(" # ")[0].strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = ["nan"] if row == [""] else [cell.strip() for cell in row]  # As pandas means "".
        if any(cells):
            yield reader.line_num, cells


def _filled(cells: list[str]) -> int:
    """The number of cells, not counting empty ones at the end."""
    return max((index for index, cell in enumerate(cells, 1) if cell), default=0)


def find_layout(lines: list[str], origin: str) -> Layout:
    """The layout of the table that starts with ``lines``; ``origin`` names it in errors."""
    samples = {mark: list(islice(split_rows(lines, mark), SAMPLE_ROWS)) for mark in ";\t|, "}
    separator = max(samples, key=lambda mark: _fit(samples[mark], mark))
    rows = samples[separator]
    shapes = [(_filled(cells), _numeric(cells)) for _, cells in rows]
    if not any(numeric for _, numeric in shapes):  # At most a header.
        words = re.split(r"[,;|\s]+", lines[rows[-1][0] - 1].strip()) if rows else []
        return Layout(separator, len(lines), tuple(words), len(words))
    width, numeric = usual = mode(shape for shape in reversed(shapes) if shape[1])
    start = shapes.index(usual)
    if rows[start][1] == ["nan"] and shapes[start + 1 : start + 3] == [(1, ()), usual]:
        start += 2  # Between a title and the header, "" is an empty row.
    while start and _is_damaged_data(rows[start - 1], rows[start:], width, numeric):
        start -= 1
    above, data = rows[:start], [cells for _, cells in rows[start:]]
    skip = above[-1][0] if above else 0
    while _COMMENT.match(lines[skip]):
        skip += 1
    names = _header([cells for _, cells in above], lines[:skip], width, max(width, len(data[0])))
    where, first = f"{origin}, line {skip + 1}", separator.join(data[0])
    if not names and separator != " " and above and above[-1][0] == skip and above[-1][1][1:]:
        count = _filled(above[-1][1])
        raise GwsiftError(f"{where}: {width} values, {first!r}, under a header of {count} names")
    if not names and all(_ONE_OR_TWO.fullmatch(separator.join(cells)) for cells in data):
        raise GwsiftError(
            f"{where}: {first!r} may be one number or two; "
            "write decimals with a point, or add a header with two names"
        )
    decimal_comma = any(_DECIMAL_COMMA.fullmatch(cell) for cells in data for cell in cells)
    return Layout(separator, skip, names, max(width, len(names)), decimal_comma)


def _numeric(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells) if NUMBER.fullmatch(cell))


def _fit(rows: list[Row], separator: str) -> int:
    """How much a separator leaves in whole numbers, of the rows below any titles."""
    split = (cells for _, cells in rows[len(rows) // 2 :] if cells[1:] or separator == " ")
    return sum(1 + sum(map(str.isdigit, cells[i])) for cells in split for i in _numeric(cells))


def _is_damaged_data(row: Row, below: list[Row], width: int, numeric: tuple[int, ...]) -> bool:
    """Whether a row is meant as data, so that it must not pass for a title or a header."""
    line, cells = row
    due = [cells[index] for index in numeric if index < len(cells)]
    sound = [bool(NUMBER.fullmatch(cell) or MISSING.fullmatch(cell)) for cell in due]
    if len(cells) < width or (due and sound[0]):
        return bool(due) and (all(sound) or len(cells) >= width)
    return line + 1 == below[0][0] and (
        2 * sum(bool(re.match(r"(?!1/\D)[-+.]?\d", cell)) for cell in due) >= len(due)
        or 2 * len(_numeric(cells)) >= len(cells)
        or any(a == b != "" for _, other in below for a, b in zip(cells, other, strict=False))
    )


def _header(above: list[list[str]], preamble: list[str], width: int, most: int) -> tuple[str, ...]:
    """The names above the data, with a row of units below them. They may be in a comment."""
    match [cells[: _filled(cells)] for cells in above[-2:]]:
        case [names, units] if width <= len(names) <= most and any(map(_UNIT.fullmatch, units)):
            units = [f" ({unit.strip('()[]')})" if unit.strip("-") else "" for unit in units]
            return tuple(map(str.__add__, names, [*units, *[""] * len(names)]))
        case [*_, names] if width <= len(names) <= most:
            return tuple(names)
    last = next((line for line in reversed(preamble) if line.strip()), "").strip("#%/` \t\n")
    for pattern in (r"[^,;|\t]+", r"\S+(?: \S+)*", r'"[^"]*"|\S+(?:\s+[(\[]\S*[)\]])?'):
        if len(names := re.findall(pattern, last)) == width:
            return tuple(name.strip(' "') for name in names)
    return ()
