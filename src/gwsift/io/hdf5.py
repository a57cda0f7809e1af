"""HDF5 files, in the layouts of GWOSC, gwpy and PyCBC."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.channels import qualified
from gwsift.io.masks import MASK_NAME, Mask
from gwsift.io.piece import Extras, File, Piece, Timing, chunks, settle_timing
from gwsift.io.times import to_utc
from gwsift.limits import MAX_LOADED_SAMPLES, MIN_SAMPLE_RATE
from gwsift.strain.series import Source, detector_of, end_time

# For each layout, the attributes that hold the seconds between samples and the GPS start.
_TIMING = {
    "gwosc": ("Xspacing", "Xstart"),
    "hdf5": ("dx", "x0"),
    "pycbc": ("delta_t", "start_time"),
}
_GWOSC_STRAIN = "strain/Strain"
# The start of the names of a mask's datasets: ...mask, ...Shortnames and ...Descriptions.
_GWOSC_MASKS = {"DQ": "quality/simple/DQ", "INJ": "quality/injections/Inj"}
# So many zeros in a row, as in a glitch model, are left as a hole, which takes no disk space.
_HOLE = 2**14


@dataclass(frozen=True)
class Hdf5Piece(Piece):
    """A dataset of an HDF5 file."""

    def _read(self, start: int, stop: int) -> np.ndarray:
        with h5py.File(self.path) as file:
            return file[self.key][start:stop]

    def masks(self) -> list[Mask]:
        masks = []
        with h5py.File(self.path) as file:
            for key, channel in _mask_channels(file, self.detector).items():
                rate, t0 = _timing(file[key])[1]
                if rate and t0 is not None:
                    values = file[key][: max(math.ceil((end_time(self) - t0) * rate), 0)]
                    names = file.get(key.removesuffix("mask") + "Shortnames", ())[:64]
                    masks.append(Mask(channel, t0, rate, values, tuple(map(_text, names))))
        return sorted(masks, key=lambda mask: mask.channel)


def _mask_channels(file: h5py.File, detector: str) -> dict[str, str]:
    """The datasets that are a detector's masks, each with its channel."""
    channels = {
        key: qualified(key.rpartition("/")[2], detector)
        for key in _rows(file)
        if MASK_NAME.search(key) and detector_of(key.rpartition("/")[2]) in (None, detector)
    }
    for kind, stem in _GWOSC_MASKS.items():
        if f"{stem}mask" in channels:
            name = _gwosc_name(file[f"{stem}mask"], f"GWOSC-{kind}MASK")
            channels[f"{stem}mask"] = f"{detector}:{name}"
    return channels


def _gwosc_name(dataset: h5py.Dataset, default: str) -> str:
    """The channel, less its detector, that GWOSC's newer files give beside a dataset."""
    return _text(dataset.parent["GWOSCmeta"][()]) if "GWOSCmeta" in dataset.parent else default


def _rows(file: h5py.File) -> dict[str, h5py.Dataset]:
    items: dict[str, Any] = {}
    file.visititems(items.__setitem__)
    return {key: item for key, item in items.items() if getattr(item, "ndim", 0) == 1}


def channels(file: File) -> list[str]:
    """The names of the series that may be strain."""
    with h5py.File(file.path) as opened:
        return list(_series(opened))


def open_piece(file: File, channel: str, given: Timing) -> Piece:
    """One of the channels."""
    with h5py.File(file.path) as opened:
        dataset = _series(opened)[channel]
        if dataset.chunks and dataset.chunks[0] > MAX_LOADED_SAMPLES:
            raise GwsiftError(
                f"has {dataset.chunks[0]} samples in a chunk; the limit is {MAX_LOADED_SAMPLES}"
            )
        layout, stated = _timing(dataset)
        rate, t0 = settle_timing(stated, given, file.path, len(dataset))
        return Hdf5Piece(file, layout, dataset.name[1:], channel, rate, t0, len(dataset))


def _series(file: h5py.File) -> dict[str, h5py.Dataset]:
    if _GWOSC_STRAIN in file and "meta/Detector" in file:
        kind = _gwosc_name(file[_GWOSC_STRAIN], "Strain")  # The name that gwpy gives it.
        return {f"{_text(file['meta/Detector'][()])}:{kind}": file[_GWOSC_STRAIN]}
    rows = [
        item
        for key, item in _rows(file).items()
        if item.dtype.kind == "f" and not MASK_NAME.search(key)
        if _text(item.attrs.get("xunit", "s")) == "s" and "delta_f" not in item.attrs
    ]
    fast = [row for row in rows if (_timing(row)[1].sample_rate or 0) >= MIN_SAMPLE_RATE]
    series = {}
    for row in fast or rows:
        key, name = row.name[1:], _text(row.attrs.get("name", ""))
        named = detector_of(name) and not detector_of(key) and name not in series
        series[name if named else key] = row
    return series


def _timing(dataset: h5py.Dataset) -> tuple[str, Timing]:
    for layout, (spacing, start) in _TIMING.items():
        if spacing in dataset.attrs:
            step = float(dataset.attrs[spacing])
            rate = 1 / step if step else math.inf
            return layout, Timing(rate, float(dataset.attrs.get(start, 0)))
    return "hdf5", Timing()


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def write_gwpy(path: Path, source: Source, extras: Extras) -> None:
    """Write the one dataset that ``TimeSeries.read(path)`` looks for."""
    like = _like(extras, "hdf5")
    key = (like.key if like else source.name).replace("/", "_") or "strain"
    with _writing(path, key, source, extras, "hdf5") as dataset:
        if like:
            with h5py.File(like.path) as original:
                # gwpy takes every attribute as an argument, and so refuses any others.
                for name in ("unit", "name", "channel"):
                    if isinstance(value := original[like.key].attrs.get(name), str):
                        dataset.attrs[name] = value
        dataset.attrs["xunit"] = "s"
        if source.name and "name" not in dataset.attrs:
            dataset.attrs["name"] = source.name


def write_pycbc(path: Path, source: Source, extras: Extras) -> None:
    """Write what PyCBC's ``load_timeseries`` reads."""
    like = _like(extras, "pycbc")
    with _writing(path, like.key if like else "data", source, extras, "pycbc") as dataset:
        dataset.attrs["name"] = source.name


def write_gwosc(path: Path, source: Source, extras: Extras) -> None:
    """Write GWOSC's layout, with the masks and with all else that an input in it held."""
    detector, _, kind = source.name.partition(":")
    start, duration = _whole(source.t0), _whole(source.size / source.sample_rate)
    time_axis = {"Xstart": start, "Xlabel": "GPS time", "Xunits": "second"}
    with _writing(path, _GWOSC_STRAIN, source, extras, "gwosc") as strain:
        file = strain.file
        strain.attrs.update(time_axis, Npoints=source.size, Ylabel="Strain", Yunits="")
        like = _like(extras, "gwosc")
        meta: dict[str, Any] = {"GPSstart": start, "Duration": duration}
        if not like or like.skipped:
            meta["UTCstart"] = to_utc(start)
        meta |= {"Detector": detector, "Observatory": detector[0], "Type": "StrainTimeSeries"}
        file.update({f"meta/{name}": value for name, value in meta.items()})
        if kind != "Strain":
            file["strain/GWOSCmeta"] = kind
        stems = {_GWOSC_MASKS[mask.kind]: mask for mask in extras.masks if mask.kind}
        for mask in extras.masks:
            stem = _GWOSC_MASKS.get(mask.kind, "")
            key = f"{stem}mask" if stems.get(stem) is mask else f"quality/{mask.channel}"
            file[key] = values = mask.over(start, start + duration).values
            file[key].attrs.update(
                time_axis, Xspacing=1 / mask.rate, Npoints=len(values), Bits=len(mask.bits)
            )
        if like:
            with h5py.File(like.path) as original:
                _complete(file, original)
        for stem, mask in stems.items() if not like else ():
            file[stem.rpartition("/")[0] + "/GWOSCmeta"] = mask.channel.partition(":")[2]
            for part in ("Shortnames", "Descriptions"):
                file[stem + part] = np.array([bit.encode() for bit in mask.bits], "S")


def _whole(value: float) -> float:
    return int(value) if value == int(value) else value


def _like(extras: Extras, layout: str) -> Piece | None:
    return extras.like if extras.like and extras.like.format == layout else None


def _complete(new: h5py.HLObject, original: h5py.HLObject) -> None:
    """Copy the attributes and members that ``new`` lacks."""
    new.attrs.update({key: original.attrs[key] for key in original.attrs if key not in new.attrs})
    for key in original if isinstance(original, h5py.Group) else ():
        if key in new:
            _complete(new[key], original[key])
        elif isinstance(original.get(key, getlink=True), h5py.HardLink):
            original.copy(key, new)


@contextmanager
def _writing(
    path: Path, key: str, source: Source, extras: Extras, layout: str
) -> Iterator[h5py.Dataset]:
    """Give a dataset with its timing and history to add to, then write it with the samples.

    The HDF5 library crashes when a disk fills. So it lays the file out in memory, with room for
    the samples at the end, and Python does the writing.
    """
    head = io.BytesIO()
    with h5py.File(head, "w") as file:
        if like := _like(extras, layout):
            with h5py.File(like.path) as original:
                file.attrs.update(original.attrs)
        file.attrs["gwsift"] = extras.history
        dataset = file.create_dataset(key, (source.size,), float, fill_time="never")
        dataset.attrs.update(zip(_TIMING[layout], (1 / source.sample_rate, source.t0), strict=True))
        yield dataset
        dataset[0] = 0  # Makes the room.
        offset, width = dataset.id.get_offset(), dataset.dtype.itemsize
    with path.open("wb") as stream:
        stream.write(head.getbuffer())
        for start, stop in chunks(source):
            samples = np.ascontiguousarray(source.read(start, stop), float)
            for first in range(0, len(samples), _HOLE):
                if (part := samples[first : first + _HOLE]).view(np.uint64).any():
                    stream.seek(offset + (start + first) * width)
                    stream.write(part.data)
        stream.truncate(max(offset + source.size * width, head.getbuffer().nbytes))
