"""The record of one cleaned file: what went in, what was found, and what came out.

It is the last of a file's outputs to appear, so it also tells a later run that the file is done.
"""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gwsift import __version__
from gwsift.batch.identity import build, checksum, fingerprint
from gwsift.batch.products import Products
from gwsift.io.formats import FORMATS
from gwsift.io.output import writing
from gwsift.io.piece import File, Piece
from gwsift.io.recording import Recording
from gwsift.io.spectra import read_spectrum
from gwsift.jobs.findings import COLUMNS, Findings, Stretch, Transient, Verdict
from gwsift.jobs.patches import Patch
from gwsift.jobs.review import Review, Trace
from gwsift.strain.segment import Span
from gwsift.strain.series import end_time
from gwsift.strain.spectrum import Spectrum

# What comes of a record that is missing or damaged.
_NO_RECORD = (OSError, ValueError, KeyError, TypeError)


class State(Enum):
    """What a folder holds of a job's result."""

    FINISHED = auto()
    PROVISIONAL = auto()  # All of it, but made while a file beside it could not be read.
    MISSING = auto()  # None of it, some of it, or the result of another job.


def describe_job(
    products: Products,
    context: Iterable[Piece],
    spans: list[Span],
    settings: Any,
    described: Mapping[Piece, Any],
) -> dict[str, Any]:
    """All that decides a file's result. ``context`` is the files around it, of any detector."""
    own, others = products.piece, [piece for piece in context if piece != products.piece]
    return {
        "gwsift": __version__,
        "build": build(),
        "input": described[own],
        # Hundreds of short files lie within reach, so only those that touch it are spelled out.
        "context": [
            described[p] for p in others if p.t0 <= end_time(own) and own.t0 <= end_time(p)
        ],
        "context_checksum": checksum([described[piece] for piece in others]),
        "blocks": as_json(spans),
        "settings": settings,
        "format": products.format,
        "draws": products.draws._asdict(),
    }


def describe_piece(piece: Piece) -> dict[str, Any]:
    """Which samples of which file."""
    return {
        "file": piece.path.name,
        "bytes": piece.file.size,
        "modified_ns": piece.file.modified,
        "fingerprint": _fingerprint(piece.path),
        "key": piece.key,
        "skipped": piece.skipped,
        "channel": piece.name,
        "sample_rate": piece.sample_rate,
        "start": piece.t0,
        "end": end_time(piece),
    }


def _fingerprint(path: Path) -> str | None:
    try:
        return fingerprint(path)
    except OSError:  # Its own job will fail and say why, while the others go on.
        return None


def as_json(value: Any) -> Any:
    """A value, such as the settings, in JSON's types, with a checksum in place of each array."""
    if dataclasses.is_dataclass(value):
        return {f.name: as_json(getattr(value, f.name)) for f in dataclasses.fields(value)}
    match value:
        case Mapping():
            return {str(key): as_json(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(as_json, value))
        case np.ndarray():
            return f"sha256:{hashlib.sha256(value.tobytes()).hexdigest()}"
        case np.generic():
            return as_json(value.item())
        case None | int() | float() if math.isfinite(value or 0):
            return value
    return str(value)  # JSON has no NaN.


def write_record(
    folder: Path, products: Products, job: dict[str, Any], findings: Findings, unreadable: list[str]
) -> None:
    """Write the record beside the other products. The ``unreadable`` files counted as gaps."""
    piece = products.piece
    paths = [folder / name for name in sorted(products.names() - {products.name("record")})]
    record = {
        "job": job,
        "unreadable": unreadable,
        "outputs": {path.name: path.stat().st_size for path in paths if path.exists()},
        "searched": [
            {"start": stretch.start, "end": stretch.end, "band": stretch.band}
            for stretch in findings.stretches
        ],
        "transients": [
            {name: getattr(row, name) for name in COLUMNS}
            for row in findings.transients
            if piece.t0 <= row.time < end_time(piece)
        ],
        "reviews": [one.summary() | {"signal": one.signal} for one in findings.reviews],
    }
    with writing(folder / products.name("record")) as path:
        path.write_text(json.dumps(as_json(record), indent=1) + "\n")


def state_of(folder: Path, products: Products, job: dict[str, Any]) -> State:
    """Whether the folder holds the whole result of just this job."""
    try:
        record = _read(folder, products)
        sizes = {name: (folder / name).stat().st_size for name in record["outputs"]}
        if record["job"] != job or sizes != record["outputs"]:
            return State.MISSING
        return State.PROVISIONAL if record["unreadable"] else State.FINISHED
    except _NO_RECORD:
        return State.MISSING


def outputs_on_record(folder: Path, products: Products) -> set[str]:
    """The files, in whatever format, that the record in these products' place speaks of."""
    try:
        listed = set(_read(folder, products)["outputs"])
    except _NO_RECORD:
        return set()
    possible = (dataclasses.replace(products, format=form).names() for form in FORMATS)
    return listed & set().union(*possible)


def _read(folder: Path, products: Products) -> Any:
    return json.loads((folder / products.name("record")).read_text())


class SavedFindings(Findings):
    """One detector's findings, whose patches and spectra stay on disk however long the run."""

    def __init__(self, folder: Path, recording: Recording, finished: list[Products]) -> None:
        super().__init__()
        self._folder, self._recording = folder, recording
        self._finished = {products.piece: products for products in finished}
        # Of short files, only the first that a spectrum was used for has it.
        paths = [folder / products.name("asd") for products in finished]
        saved = {path: _SavedSpectrum(File.at(path)) for path in paths if path.exists()}
        spectrum = next(iter(saved.values()), None)
        for products, path in zip(finished, paths, strict=True):
            record, spectrum = _read(folder, products), saved.get(path, spectrum)
            self.transients += map(_transient, record["transients"])
            self.reviews += map(_review, record["reviews"])
            self.stretches += [
                Stretch(span["start"], span["end"], spectrum, tuple(span["band"]))
                for span in record["searched"]
                if spectrum is not None
            ]

    def glitch_model(self, start: int, stop: int) -> np.ndarray:
        models = tuple(
            self._finished[piece].glitch_model(self._folder)
            for piece in self._recording.covering(start, stop)
        )
        return np.nan_to_num(dataclasses.replace(self._recording, pieces=models).read(start, stop))


def _transient(saved: dict[str, Any]) -> Transient:
    row = {name: kind(saved[name]) for name, kind in COLUMNS.items()}
    row["verdict"] = Verdict(row["verdict"])
    # The samples are in the glitch model's file.
    changed = row["verdict"] in (Verdict.SUBTRACTED, Verdict.PARTIAL)
    return Transient(**row, patch=Patch(0, np.empty(0)) if changed else None)


def _review(saved: dict[str, Any]) -> Review:
    known = {name: value for name, value in saved.items() if value is not None}
    known["signal"] = saved["signal"] and Trace(*saved["signal"])
    return Review(**known)


class _SavedSpectrum(Spectrum):
    """A spectrum that is read from its file when it is used."""

    _file: File

    def __init__(self, file: File) -> None:
        object.__setattr__(self, "_file", file)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_read_spectrum(self._file), name)


@lru_cache(maxsize=1)
def _read_spectrum(file: File) -> Spectrum:
    return read_spectrum(file.path)
