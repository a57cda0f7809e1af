"""Checksums that tell whether a result still belongs to its inputs and to this program."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import gwsift

# A fingerprint reads so many evenly spaced runs of so many bytes: all of a file up to 8 MB, and
# too little of a long one to hold up a cluster while one process goes through every input.
RUNS, RUN_BYTES = 32, 2**18


def fingerprint(path: Path) -> str:
    """Tells files apart that share a name, a size and a time, as those from archives may."""
    digest, size = hashlib.sha256(), path.stat().st_size
    with path.open("rb") as file:
        for run in range(RUNS):
            file.seek(max(file.tell(), (size - RUN_BYTES) * run // (RUNS - 1)))
            digest.update(file.read(RUN_BYTES))
    return digest.hexdigest()


@cache
def build() -> str:
    """The version, with a checksum of the code and the models: these change between releases."""
    root = Path(gwsift.__file__).parent
    files = sorted(path for path in root.rglob("*") if path.suffix in (".py", ".h5"))
    return f"{gwsift.__version__}+{checksum(list(map(fingerprint, files)))[:12]}"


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


def checksum(value: Any) -> str:
    """The SHA-256 of a value in JSON's types."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
