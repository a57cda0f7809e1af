"""The record of one cleaned file: what went in, what was found, and what came out.

It is the last of a file's outputs to appear, so it also tells a later run that the file is done.
"""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from gwsift import __version__
from gwsift.batch.identity import as_json, build, checksum, fingerprint
from gwsift.batch.products import Products
from gwsift.io.formats import FORMATS
from gwsift.io.output import writing
from gwsift.io.piece import Piece
from gwsift.jobs.findings import COLUMNS, Findings
from gwsift.strain.segment import Span
from gwsift.strain.series import end_time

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
        record = read_record(folder, products)
        sizes = {name: (folder / name).stat().st_size for name in record["outputs"]}
        if record["job"] != job or sizes != record["outputs"]:
            return State.MISSING
        return State.PROVISIONAL if record["unreadable"] else State.FINISHED
    except _NO_RECORD:
        return State.MISSING


def outputs_on_record(folder: Path, products: Products) -> set[str]:
    """The files, in whatever format, that the record in these products' place speaks of."""
    try:
        listed = set(read_record(folder, products)["outputs"])
    except _NO_RECORD:
        return set()
    possible = (dataclasses.replace(products, format=form).names() for form in FORMATS)
    return listed & set().union(*possible)


def read_record(folder: Path, products: Products) -> Any:
    """The record that stands in these products' place."""
    return json.loads((folder / products.name("record")).read_text())
