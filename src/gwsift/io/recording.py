"""One detector's strain across consecutive files."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.masks import INJECTED
from gwsift.io.piece import SAME_SAMPLE, Piece, paste
from gwsift.limits import MAX_LOADED_SAMPLES
from gwsift.strain.series import Strain, end_time


@dataclass(frozen=True)
class Recording:
    """A `Source` whose samples stay in their files until they are read."""

    name: str
    sample_rate: float
    t0: float
    size: int
    pieces: tuple[Piece, ...] = field(repr=False)  # In order of time.

    @property
    def paths(self) -> list[Path]:
        """The files."""
        return [piece.path for piece in self.pieces]

    @property
    def injected(self) -> tuple[tuple[float, float], ...]:
        """The GPS spans that the files mark as holding an injected merger or burst."""
        return tuple(span for piece in self.pieces for span in piece.failing(*INJECTED))

    def index(self, time: float) -> int:
        """The sample nearest to a GPS time."""
        return round((time - self.t0) * self.sample_rate)

    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples ``start`` to ``stop`` as float64, NaN where no file covers them."""
        samples = np.full(max(min(stop, self.size) - start, 0), np.nan)
        for piece in self.covering(start, stop):
            first = self.index(piece.t0)
            low, high = max(start - first, 0), min(stop - first, piece.size)
            if low < high:
                paste(samples, first + low - start, piece.read(low, high))
        return samples

    def load(self) -> Strain:
        """All of the samples, in memory."""
        if self.size > MAX_LOADED_SAMPLES:
            raise GwsiftError(
                f"{self.name} spans {self.size} samples, and at most {MAX_LOADED_SAMPLES} are "
                "loaded at once; choose a part with --start and --end"
            )
        return Strain(self.read(0, self.size), self.sample_rate, self.t0, self.name, self.injected)

    def covering(self, start: int, stop: int) -> tuple[Piece, ...]:
        """The files that hold any of samples ``start`` to ``stop``."""
        return self.within(*(self.t0 + index / self.sample_rate for index in (start, stop))).pieces

    def within(self, start: float, end: float) -> "Recording":
        """The same span and sample numbers, with only the files that touch these GPS times."""
        first = bisect_right(self.pieces, start, key=end_time)
        last = bisect_left(self.pieces, end, key=lambda piece: piece.t0)
        return replace(self, pieces=self.pieces[first:last])

    def keeping(self, wanted: Callable[[Piece], bool]) -> "Recording":
        """The same, with gaps in place of the files that are not wanted."""
        return replace(self, pieces=tuple(filter(wanted, self.pieces)))


def join(pieces: Iterable[Piece]) -> dict[str, Recording]:
    """One recording for each detector."""
    by_detector = defaultdict(list)
    for piece in sorted(pieces, key=lambda piece: piece.t0):
        by_detector[piece.detector].append(piece)
    return {detector: _join(by_detector[detector]) for detector in sorted(by_detector)}


def join_stretches(pieces: Iterable[Piece]) -> list[dict[str, Recording]]:
    """The same for each stretch of time apart, and within one for each of a detector's rates."""
    sets: dict[tuple[float, int], list[Piece]] = defaultdict(list)
    rates: dict[str, list[float]] = defaultdict(list)
    start = end = -np.inf
    for piece in sorted(pieces, key=lambda piece: piece.t0):
        if piece.t0 > end + 1:
            start = piece.t0
            rates.clear()
        end, known = max(end, end_time(piece)), rates[piece.detector]
        known += [] if piece.sample_rate in known else [piece.sample_rate]
        sets[start, known.index(piece.sample_rate)].append(piece)
    return [join(each) for each in sets.values()]


def _join(pieces: list[Piece]) -> Recording:
    first, rate = pieces[0], pieces[0].sample_rate
    for earlier, later in pairwise(pieces):
        both = f"{earlier.path} and {later.path}"
        gap = (later.t0 - end_time(earlier)) * rate
        if gap < -SAME_SAMPLE:
            raise GwsiftError(
                f"{both} both hold {first.detector} at GPS {later.t0}; give one of them, "
                "or name their detectors with --detector"
            )
        if later.sample_rate != rate:
            raise GwsiftError(
                f"{both} differ in sample rate: {rate:g} and {later.sample_rate:g} Hz"
            )
        if abs(gap - round(gap)) > SAME_SAMPLE:
            raise GwsiftError(f"{both} are {gap:.2f} samples apart, which is not a whole number")
    size = round((end_time(pieces[-1]) - first.t0) * rate)
    return Recording(first.name, rate, first.t0, size, tuple(pieces))
