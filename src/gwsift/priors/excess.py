"""Excess power: the boxes of a spectrogram, of every size and shape, that are louder than noise."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

# Large boxes are few, and fit a slanting wave badly, so each counts as this much likelier for each
# e-fold in area. With one, every shape of box would trigger as often in noise.
FAVOUR = 0.8


class Boxes(NamedTuple):
    """Parallel arrays, in pixels: each box's first row and column, and its extent in both.

    ``level`` is its mean power, and ``gain`` what `box_gain` gives.
    """

    row: np.ndarray
    column: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    level: np.ndarray
    gain: np.ndarray


def box_gain(level: Any, count: Any, freedom: float) -> Any:
    """The log likelihood of a mean power over so many pixels against noise, with the `FAVOUR`."""
    return freedom * count / 2 * (level - 1 - np.log(level)) + FAVOUR * np.log(count / 4)


def loud_boxes(power: np.ndarray, least: float, freedom: float = 1.0, longest: int = 256) -> Boxes:
    """The boxes of at most ``longest`` rows that gain more than ``least``.

    Pixels have a mean ``power`` of one in noise, and so many real degrees of ``freedom``. Sides are
    powers of two, and boxes of one shape overlap by half.
    """
    found = [np.empty((6, 0))]
    for rows, strips in _sums(power, longest):
        for columns, sums in _sums(np.ascontiguousarray(strips.T), power.shape[1]):
            count = rows * columns
            needed = max(least - box_gain(1.0, count, freedom), 1)
            column, row = np.nonzero(sums > count * _level_for(2 * needed / (freedom * count)))
            if row.size:
                level = sums[column, row] / count
                gain = box_gain(level, count, freedom)
                corner = row * rows // 2, column * columns // 2
                found.append(np.array(np.broadcast_arrays(*corner, rows, columns, level, gain)))
    return Boxes(*np.hstack(found))


def _sums(values: np.ndarray, most: int) -> Iterator[tuple[int, np.ndarray]]:
    """Sums over 2, 4, 8, … rows, at steps of half as many."""
    count = 2
    while len(values) > 1 and count <= most:
        sums = values[:-1] + values[1:]
        yield count, sums
        values, count = sums[::2], 2 * count


def _level_for(target: float) -> float:
    """The level above one at which level − 1 − ln(level) reaches a target, by Newton's method."""
    level = 1 + target + (2 * target) ** 0.5
    for _ in range(2):
        level -= (level - 1 - np.log(level) - target) / (1 - 1 / level)
    return float(level)
