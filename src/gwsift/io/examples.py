"""Whitened examples of glitches, one in each row of an array in an npy, npz or HDF5 file."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.arrays import holds_arrays, read_arrays
from gwsift.io.tables import name_key
from gwsift.io.triggers import DETECTOR_NAMES, LABEL_NAMES
from gwsift.strain.triggers import choose

EXAMPLE_NAMES = ("whitened", "examples")


def read_examples(
    path: str | Path,
    classes: Iterable[str] = (),
    detectors: Iterable[str] = (),
    sample_rate: float | None = None,
) -> tuple[np.ndarray, float, np.ndarray]:
    """The examples of the given classes and detectors, their sample rate in Hz, and classes.

    They are the file's only table, or the one named ``whitened`` or ``examples``. Arrays named
    ``label``, ``detector`` and ``sample_rate`` may lie beside it.
    """
    if not holds_arrays(path):
        raise GwsiftError(f"{path} is not named as an npy, npz or HDF5 file of examples")
    arrays = {name_key(name): array for name, array in read_arrays(path).items()}

    def named(*names: str) -> np.ndarray | None:
        keys = (name_key(name) + plural for name in names for plural in ("", "s"))
        return next((arrays[key] for key in keys if key in arrays), None)

    tables = [array for array in arrays.values() if array.ndim == 2]
    examples = tables[0] if len(tables) == 1 else named(*EXAMPLE_NAMES)
    if examples is None or examples.ndim != 2:
        shapes = {name: array.shape for name, array in list(arrays.items())[:8]}
        raise GwsiftError(f"{path} needs one table of examples, or one named 'whitened': {shapes}")
    keep, columns = np.ones(len(examples), bool), {}
    for column, wanted, what in (
        (named(*LABEL_NAMES), classes, "class"),
        (named(*DETECTOR_NAMES), detectors, "detector"),
    ):
        values = columns[what] = (
            np.full(len(examples), "") if column is None else column.astype(str)
        )
        if values.shape != keep.shape:
            raise GwsiftError(f"{path} has {values.size} {what} names for {keep.size} examples")
        try:
            keep &= choose(values, wanted, what)
        except GwsiftError as error:
            raise GwsiftError(f"{path}: {error}") from None

    stored = named("sample_rate")
    if stored is not None and stored.size == 1 and stored.dtype.kind in "fiu":
        if sample_rate not in (None, stored.item()):
            raise GwsiftError(f"{path} is sampled at {stored.item():g} Hz, not {sample_rate:g}")
        sample_rate = float(stored.item())
    if sample_rate is None:
        raise GwsiftError(f"{path} does not give its sample rate; state it with --sample-rate")
    return examples[keep], sample_rate, columns["class"][keep]
