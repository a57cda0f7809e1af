"""One channel of one file, read on demand."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from gwsift.errors import GwsiftError, describe
from gwsift.io.masks import Mask
from gwsift.io.names import span_in_name
from gwsift.io.times import to_gps
from gwsift.limits import MAX_FILE_SAMPLES
from gwsift.strain.series import Source, check_sample_rate

# Fraction of a sample within which two times are the same. A float64 holds a GPS time to
# 0.24 µs, which is 0.016 of a sample at the highest rate; tables often round to 1 µs.
SAME_SAMPLE = 0.1
# Seconds that are copied at once: 8 MB at 16384 Hz.
CHUNK_DURATION = 64


class UnreadableError(GwsiftError):
    """A file that cannot be read. The other files of a run may still be good."""

    path: Path


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    """Turn whatever a format's library raises on a damaged file into `UnreadableError`."""
    try:
        yield
    except UnreadableError:
        raise
    except Exception as cause:
        message = describe(cause)
        if not isinstance(cause, GwsiftError | MemoryError) and not getattr(cause, "errno", None):
            message = f"damaged, truncated or not in the format that its name says ({message})"
        error = UnreadableError(message if str(path) in message else f"{path}: {message}")
        error.path = Path(path)
        raise error from cause


class File(NamedTuple):
    """A file as it is now: a key for caches that a change to the file does not fool."""

    path: Path
    size: int
    modified: int

    @classmethod
    def at(cls, path: Path) -> "File":
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)


class Timing(NamedTuple):
    """The rate in Hz and the GPS start, as far as a file or the user states them."""

    sample_rate: float | None = None
    t0: float | None = None


def settle_timing(stated: Timing, given: Timing, path: Path, size: int) -> tuple[float, float]:
    """The rate and start from what the file states, else the user gives, else its name says."""
    if size > MAX_FILE_SAMPLES:
        raise GwsiftError(f"declares {size} samples; the limit is {MAX_FILE_SAMPLES} in one file")
    if size == 0:
        raise GwsiftError("holds no samples")
    span = span_in_name(path)
    rate = given.sample_rate if stated.sample_rate is None else stated.sample_rate
    # A file that was cut short would give some other rate than a power of two.
    if rate is None and span and math.log2(size / span[1]).is_integer():
        rate = size / span[1]
    if rate is None:
        raise GwsiftError("does not state its sample rate; give --sample-rate")
    check_sample_rate(rate)
    rate = round(float(rate), 6)
    if given.sample_rate is not None and not math.isclose(rate, given.sample_rate):
        raise GwsiftError(f"is sampled at {rate:g} Hz, not at the {given.sample_rate:g} Hz given")
    # A file that counts from zero has not said when that was.
    if stated.t0 and given.t0 is not None and abs(stated.t0 - given.t0) * rate > SAME_SAMPLE:
        raise GwsiftError(f"starts at GPS {stated.t0}, not at the {given.t0} given")
    t0 = stated.t0 or given.t0
    if t0 is None and span:
        if size != round(span[1] * rate):
            raise GwsiftError(f"holds {size / rate:g} s, not the {span[1]:g} s named; give --t0")
        t0 = span[0]
    return rate, to_gps(float(t0 or 0))


@dataclass(frozen=True)
class Piece(ABC):
    """A `Source` in a file. It holds no samples and no open file, so it can go to a worker."""

    file: File
    format: str
    key: str  # Where the file keeps the channel.
    name: str
    sample_rate: float
    t0: float
    size: int
    skipped: int = field(default=0, kw_only=True)  # The file's samples before t0.

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def detector(self) -> str:
        """The prefix that `survey` has given its name."""
        return self.name[:2]

    def read(self, start: int, stop: int) -> np.ndarray:
        """Samples ``start`` to ``stop``, as float64."""
        with reading(self.path):
            stored = self._read(self.skipped + start, self.skipped + min(stop, self.size))
            return np.asarray(stored, float)

    @abstractmethod
    def _read(self, start: int, stop: int) -> np.ndarray:
        """Samples counted from the start of the file."""

    def masks(self) -> list[Mask]:
        """The masks that the file holds beside the strain."""
        return []

    def failing(self, *tests: str) -> list[tuple[float, float]]:
        """The GPS spans in which the file's masks fail any of these tests."""
        return _failing(self, tests)

    def between(self, start: float, end: float) -> Self | None:
        """The samples from GPS ``start`` up to ``end``, if there are any."""
        first, stop = (
            math.ceil(np.clip((time - self.t0) * self.sample_rate - SAME_SAMPLE, 0, self.size))
            for time in (start, end)
        )
        if first >= stop:
            return None
        t0 = self.t0 + first / self.sample_rate
        return replace(self, t0=t0, size=stop - first, skipped=self.skipped + first)


@lru_cache(maxsize=2048)  # A block of three detectors' one-second files, for two sets of tests.
def _failing(piece: Piece, tests: tuple[str, ...]) -> list[tuple[float, float]]:
    with reading(piece.path):
        return [span for mask in piece.masks() for span in mask.failing(*tests)]


class Extras(NamedTuple):
    """What a writer stores beside the samples, as far as its format can."""

    history: str = ""  # One line on how the samples were made.
    masks: tuple[Mask, ...] = ()
    like: Piece | None = None  # An input, whose layout and metadata are kept.


def chunks(source: Source) -> Iterator[tuple[int, int]]:
    """Sample ranges that cover ``source``, each small enough to hold in memory."""
    step = round(CHUNK_DURATION * source.sample_rate)
    return ((start, min(start + step, source.size)) for start in range(0, source.size, step))


def paste(into: np.ndarray, offset: int, samples: np.ndarray) -> None:
    """Copy the part of ``samples`` that falls in ``into`` when its first is at ``offset``."""
    low, high = max(offset, 0), min(offset + len(samples), len(into))
    if low < high:
        into[low:high] = samples[low - offset : high - offset]
