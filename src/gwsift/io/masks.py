"""Masks and state vectors: what a file says of the quality of its data, and of injections."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gwsift.io.output import write_csv
from gwsift.strain.gaps import runs

# The names of such channels at GWOSC, LIGO, Virgo and KAGRA.
MASK_NAME = re.compile(r"(DQ|INJ)MASK$|STATE_?VECTOR|DQ_VECTOR", re.IGNORECASE)
# Data that fail one of these hold a transient signal, or are not strain at all.
INJECTED, INVALID = ("NO_CBC_HW_INJ", "NO_BURST_HW_INJ"), ("DATA", "HOFT_OK")
# The tests that the bits stand for where a file does not name them, by the end of the channel's
# name. LIGO's and Virgo's state vectors agree in these (LIGO-G1700234).
_USUAL_BITS = {
    "DQMASK": {"DATA": 0},
    "INJMASK": {"NO_CBC_HW_INJ": 0, "NO_BURST_HW_INJ": 1},
    "(CALIB|ANALYSIS)_STATE_VECTOR.*": {"HOFT_OK": 0, "NO_CBC_HW_INJ": 6, "NO_BURST_HW_INJ": 7},
}


@dataclass(frozen=True)
class Mask:
    """Evenly spaced words. A bit is set where the data pass the test that it stands for."""

    channel: str
    t0: float
    rate: float
    values: np.ndarray
    bits: tuple[str, ...] = ()  # The tests' names, from the lowest bit.

    @property
    def kind(self) -> str:
        """``DQ`` or ``INJ`` for GWOSC's two masks, and otherwise empty."""
        found = MASK_NAME.search(self.channel)
        return (found[1] or "").upper() if found and self.rate == 1 else ""

    @property
    def words(self) -> np.ndarray:
        """The values as integers; some detectors store them as floats."""
        return np.nan_to_num(self.values, posinf=0, neginf=0).astype(np.int64)

    def over(self, start: float, end: float) -> "Mask":
        """The mask from GPS ``start`` to ``end``.

        A word that straddles two of the mask's own passes only the tests that both pass.
        """
        low, high = (start - self.t0) * self.rate, (end - self.t0) * self.rate
        begins = low + np.arange(math.ceil(high - low))
        padded = np.pad(self.words, 1)
        first, last = (
            padded.take(index.astype(int) + 1, mode="clip")
            for index in (np.floor(begins), np.ceil(np.minimum(begins + 1, high)) - 1)
        )
        return replace(self, t0=start, values=(first & last).astype(self.values.dtype))

    def failing(self, *tests: str) -> list[tuple[float, float]]:
        """The GPS spans that fail any of these tests, of those that the mask holds."""
        usual = (bits for name, bits in _USUAL_BITS.items() if re.search(name + "$", self.channel))
        bits = {name: bit for bit, name in enumerate(self.bits)} or next(usual, {})
        if not (self.bits or self.kind or (self.words > 0b11).any()):
            tests = tuple(set(tests) - set(INJECTED))  # It uses none but its two lowest bits.
        wanted = sum(1 << bits[test] for test in tests if test in bits)
        spans = self.t0 + runs(self.words & wanted != wanted) / self.rate
        return [(start, end) for start, end in spans.tolist()]


def write_masks(path: Path, masks: Sequence[Mask], start: float, end: float) -> None:
    """Write CSV at the fastest mask's rate: each mask, and a column of 0 and 1 for each test."""
    rate = max(mask.rate for mask in masks)
    seconds = np.arange(math.ceil((end - start) * rate)) / rate
    columns = {"time": start + seconds}
    for mask in masks:
        words = mask.over(start, end).words.take((seconds * mask.rate).astype(int), mode="clip")
        columns[f"{mask.kind}MASK" if mask.kind else mask.channel] = words
        columns |= {name: words >> bit & 1 for bit, name in enumerate(mask.bits)}
    write_csv(path, columns, zip(*(column.tolist() for column in columns.values()), strict=True))
