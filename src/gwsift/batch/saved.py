"""Findings read back from a folder, through the records and the files that they list."""

import dataclasses
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gwsift.batch.products import Products
from gwsift.batch.record import read_record
from gwsift.io.piece import File
from gwsift.io.recording import Recording
from gwsift.io.spectra import read_spectrum
from gwsift.jobs.findings import COLUMNS, Findings, Stretch, Transient, Verdict
from gwsift.jobs.patches import Patch
from gwsift.jobs.review import Review, Trace
from gwsift.strain.spectrum import Spectrum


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
            record, spectrum = read_record(folder, products), saved.get(path, spectrum)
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
