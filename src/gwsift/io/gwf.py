"""Frame files.

They are read through gwframe's binding of FrameCPP, because its ``read`` passes over a vector's own
start offset, and unpacks the samples to tell their number.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import gwframe
import numpy as np
from gwframe import _core as framecpp
from gwframe.types import Compression

from gwsift.errors import GwsiftError
from gwsift.io.masks import MASK_NAME, Mask
from gwsift.io.piece import Extras, File, Piece, Timing, chunks, paste, settle_timing
from gwsift.limits import MAX_LOADED_SAMPLES, MIN_DURATION
from gwsift.strain.series import Source, end_time

# Samples up to which a file is one frame, at a cost of 300 MB: 1024 s at 4096 Hz. Given no end
# time, PyCBC reads only a file's first frame.
ONE_FRAME = 2**22


class _Vector(NamedTuple):
    """One channel's samples in one frame, still packed."""

    t0: float
    lag: float  # Seconds by which they start after the frame.
    rate: float
    size: int
    unit: str
    data: Any  # The channel's structure. Its vector must not outlive it.
    flags: np.ndarray  # One for each equal share of the samples; any but zero marks it invalid.

    @property
    def end(self) -> float:
        return self.t0 + self.size / self.rate

    def unpack(self, invalid: float) -> np.ndarray:
        values = self.data.get_data_vector(0).get_data_uncompressed()
        if values.dtype.kind == "c":
            raise GwsiftError(f"channel {self.data.get_name()!r} is complex, so it is not strain")
        if not self.flags.any():
            return values
        return np.where(self.flags.repeat(len(values) // len(self.flags)), invalid, values)


class _Frames:
    """An open file, with the GPS span of each frame."""

    def __init__(self, file: File) -> None:
        self._stream = framecpp.IFrameFStream(str(file.path))
        contents = self._stream.get_toc()
        self.starts = np.add(contents.get_time_s(), np.multiply(contents.get_time_ns(), 1e-9))
        self.ends = self.starts + contents.get_dt()
        kinds = {"adc": contents.get_adc(), "sim": contents.get_sim(), "proc": contents.get_proc()}
        self.kinds = {channel: kind for kind in kinds for channel in kinds[kind]}

    def within(self, start: float, end: float) -> list[int]:
        """The frames that overlap a GPS span, in order of time."""
        order = self.starts.argsort()
        return order[(self.starts[order] < end) & (self.ends[order] > start)].tolist()

    def vectors(self, channel: str, frames: Iterable[int]) -> Iterator[_Vector]:
        """What these frames hold of a channel, which may be nothing."""
        for frame in frames:
            try:
                data = getattr(self._stream, f"read_fr_{self.kinds[channel]}_data")(frame, channel)
            except ValueError as error:
                if "does not exist in frame" in str(error):
                    continue
                raise
            if not data.get_data_size():
                continue
            packed = data.get_data_vector(0)
            axis, size = packed.get_dim(0), packed.get_n_data()
            if size > MAX_LOADED_SAMPLES:
                raise GwsiftError(
                    f"has {size} samples in a frame; the limit is {MAX_LOADED_SAMPLES}"
                )
            lag = data.get_time_offset() + axis.start_x
            flags = _flags(data, size) if self.kinds[channel] == "adc" else np.zeros(1)
            t0 = float(self.starts[frame]) + lag
            yield _Vector(t0, lag, 1 / axis.dx, size, packed.get_unit_y(), data, flags)


def _flags(adc: Any, size: int) -> np.ndarray:
    """A raw channel's marks of invalid data: by LIGO's extra vector, or else for the frame."""
    for extra in map(adc.get_aux_vector, range(adc.get_aux_size())):
        if extra.get_name() == "dataValid" and extra.get_n_data() and not size % extra.get_n_data():
            return extra.get_data_uncompressed() | bool(adc.get_data_valid())
    return np.array([adc.get_data_valid()])


_open = lru_cache(maxsize=6)(_Frames)  # Three detectors, on either side of a cut between files.


@lru_cache(maxsize=3)
def _last_frame(channel: str) -> dict[tuple[File, int], list[tuple[float, np.ndarray]]]:
    """Room for one unpacked frame of each detector: the next block mostly reads the same."""
    return {}


def _unpacked(file: File, channel: str, frame: int) -> list[tuple[float, np.ndarray]]:
    kept = _last_frame(channel)
    if (runs := kept.get((file, frame))) is None:
        kept.clear()
        runs = [(one.t0, one.unpack(np.nan)) for one in _open(file).vectors(channel, [frame])]
        kept[file, frame] = runs
    return runs


@dataclass(frozen=True)
class FramePiece(Piece):
    """A channel of a frame file, in one frame or many."""

    first_time: float  # Of the file's first sample.
    lag: float  # Seconds by which the samples start after their frame.
    unit: str = "strain"

    def _read(self, start: int, stop: int) -> np.ndarray:
        samples = np.full(stop - start, np.nan)
        low, high = (self.first_time + index / self.sample_rate for index in (start, stop))
        for frame in _open(self.file).within(low - max(self.lag, 0), high - min(self.lag, 0)):
            self._paste(samples, start, frame)
        return samples

    def _paste(self, samples: np.ndarray, start: int, frame: int) -> None:
        """In a call of its own, so that a long frame is let go before the next is unpacked."""
        for t0, values in _unpacked(self.file, self.key, frame):
            paste(samples, round((t0 - self.first_time) * self.sample_rate) - start, values)

    def masks(self) -> list[Mask]:
        masks, file = [], _open(self.file)
        for channel in filter(MASK_NAME.search, file.kinds):
            ours = file.within(self.t0, end_time(self)) if channel[:2] == self.key[:2] else []
            if vectors := list(file.vectors(channel, ours)):
                t0, rate, runs = vectors[0].t0, vectors[0].rate, [one.unpack(0) for one in vectors]
                values = np.zeros(round((vectors[-1].end - t0) * rate), runs[0].dtype)
                for vector, run in zip(vectors, runs, strict=True):
                    paste(values, round((vector.t0 - t0) * rate), run)
                # GWOSC names the bits in the unit, as in "0:DATA 1:CBC_CAT1".
                bits = tuple(re.findall(r"\d+:(\S+)", vectors[0].unit))
                masks.append(Mask(channel, t0, rate, values, bits))
        return masks


def channels(file: File) -> list[str]:
    """The channels, other than masks."""
    return [name for name in _open(file).kinds if not MASK_NAME.search(name)]


def open_piece(file: File, channel: str, given: Timing) -> Piece:
    """One of the channels, from the first frame that holds it to the last."""
    opened = _open(file)
    frames = opened.within(-np.inf, np.inf)
    if (first := next(opened.vectors(channel, frames), None)) is None:
        raise GwsiftError(f"holds no samples of {channel!r}")
    t0, lag, rate, _, unit, *_ = first
    size = round((next(opened.vectors(channel, frames[:0:-1]), first).end - t0) * rate)
    rate, start = settle_timing(Timing(rate, t0), given, file.path, size)
    return FramePiece(file, "gwf", channel, channel, rate, start, size, t0, lag, unit)


def write(path: Path, sources: Sequence[Source], extras: Extras) -> None:
    """Write channels of one rate and span, and the masks."""
    rate, t0, size = sources[0].sample_rate, sources[0].t0, sources[0].size
    frames = [(0, size)] if size <= ONE_FRAME else chunks(sources[0])
    if t0 < 0:
        raise GwsiftError(f"a frame cannot start at GPS {t0}; choose another --format")
    unit = extras.like.unit if isinstance(extras.like, FramePiece) else FramePiece.unit
    # Compressing noise saves 4% and takes longer than cleaning it. In a short file it is quick,
    # and saves the zeros of the glitch model.
    packing = Compression.GZIP if size < MIN_DURATION * rate else Compression.RAW
    with gwframe.FrameWriter(path, packing, 1, frame_spec=8) as writer:
        for number, (start, stop) in enumerate(frames):
            span = t0 + start / rate, t0 + stop / rate
            frame = gwframe.Frame(
                span[0], (stop - start) / rate, "gwsift", frame_number=number, frame_spec=8
            )
            frame.add_history("gwsift", extras.history)
            for source in sources:
                samples = np.ascontiguousarray(source.read(start, stop), float)
                frame.add_channel(source.name, samples, rate, unit)
            for mask in extras.masks:
                bits = "".join(f"{bit}:{name} " for bit, name in enumerate(mask.bits))
                frame.add_channel(mask.channel, mask.over(*span).values, mask.rate, bits)
            writer.write_frame(frame)
    try:  # The library overlooks an error in its last megabyte.
        _Frames(File.at(path))
    except Exception:
        with path.open("ab") as file:
            file.write(bytes(2**20))  # To be told why, if the cause lasts.
        raise RuntimeError("was cut short as it was written; is the disk full?") from None
