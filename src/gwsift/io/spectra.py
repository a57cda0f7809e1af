"""A user's amplitude or power spectral density, from a file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.arrays import holds_arrays, holds_xml, read_arrays
from gwsift.io.channels import as_detector, listing
from gwsift.io.names import detector_in_words
from gwsift.io.piece import reading
from gwsift.io.tables import Table, read_table
from gwsift.strain.spectrum import Spectrum

FREQUENCY_NAMES = ("frequency", "frequencies", "freq", "f", "frequency_hz", "freq_hz", "f_hz")
# The first of these in a column's name says what it holds. Bilby calls the ASD h(f).
_DENSITY = re.compile(r"(asd|amplitude.spectral|sqrt|√|^h\(f\)$)|(psd|power.spectral)", re.I)
# Where PESummary and PyCBC keep spectra among much else.
_PSDS = re.compile(r"(^|/)psds/")


def read_spectrum(path: str | Path, psd: bool = False, detector: str | None = None) -> Spectrum:
    """Read frequencies in Hz and an ASD in 1/√Hz or, with ``psd``, a PSD in 1/Hz.

    A density that the file calls an ASD or a PSD is taken as what it says. Where it is missing,
    it becomes zero. Of a file with several detectors' spectra, that of ``detector`` is read.
    """
    return choose(read_spectra(path, psd), detector, path)


def choose(spectra: dict[str, Spectrum], detector: str | None, path: str | Path) -> Spectrum:
    """A detector's among the spectra of a file or, if none is given, the only one."""
    if detector is None and len(spectra) == 1:
        return next(iter(spectra.values()))
    if chosen := spectra.get(as_detector(detector) if detector else "") or spectra.get(""):
        return chosen
    wish = f"none of {detector}" if detector else "give detector= to choose"
    raise GwsiftError(f"{path} holds the spectra of {listing(list(spectra))}: {wish}")


def read_spectra(path: str | Path, psd: bool = False) -> dict[str, Spectrum]:
    """A file's spectrum for each detector that it names, or its only one under ``""``."""
    found: dict[str, dict[str, tuple[Table, int, int]]] = {}
    for table in _tables(path):
        first = table.find(*FREQUENCY_NAMES) or 0
        for name, column in _densities(table, first).items():
            found.setdefault(detector_in_words(name) or "", {})[name] = table, first, column
    if len(found) > 1:
        found.pop("", None)
    spectra = {}
    for detector, columns in found.items():
        kinds = {name: _is_psd(name) for name in columns}
        kind = next((kind for kind in (psd, not psd) if kind in kinds.values()), None)
        names = [name for name in columns if kinds[name] == kind]
        one, *others = (_spectrum(*columns[name], psd if kind is None else kind) for name in names)
        # The analyses of one event in a catalog's release mostly share their spectra.
        if not all(np.array_equal(one.asd, other.asd) for other in others):
            raise GwsiftError(f"{path} holds different spectra, {listing(names)}; save one alone")
        spectra[detector] = one
    if not spectra:
        raise GwsiftError(f"{path} holds no spectrum")
    return spectra


def _is_psd(name: str) -> bool | None:
    return bool(found[2]) if (found := _DENSITY.search(name)) else None


def _tables(path: str | Path) -> list[Table]:
    """The file's text table, or a table for each of its series."""
    origin = str(path)
    if holds_xml(path):
        from igwn_ligolw.utils import load_filename
        from lal.series import PSDContentHandler, read_psd_xmldoc

        with reading(path):
            held = read_psd_xmldoc(load_filename(origin, contenthandler=PSDContentHandler), None)
        series = {
            f"{name} psd": np.c_[one.f0 + one.deltaF * np.arange(one.data.length), one.data.data]
            for name, one in held.items()
            if one is not None
        }
    elif holds_arrays(path):
        arrays = read_arrays(path, None, lambda names: list(filter(_PSDS.search, names)) or names)
        if len(arrays) > 1 and all(array.ndim == 1 for array in arrays.values()):
            return [Table.from_columns(origin, arrays)]
        # PyCBC's searches scale the strain so that single precision holds its square.
        scale = [1, float(arrays.attributes.get("dynamic_range_factor", 1)) ** -2]
        series = {k: v if scale[1] == 1 else v * scale for k, v in arrays.items() if v.size > 2}
    else:
        return [read_table(path)]
    tables = {name: Table.from_array(origin, array) for name, array in series.items()}
    named = (n for n, one in tables.items() if len(one.columns) == 2 and not one.names)
    if not origin.lower().endswith(".npy"):  # Its array has only the file's name.
        tables |= {name: replace(tables[name], names=("frequency", name)) for name in named}
    return list(tables.values())


def _densities(table: Table, first: int) -> dict[str, int]:
    """The columns that may hold a density, by name."""
    others = [n for n in range(len(table.columns)) if n != first and table.is_numeric(n)]
    if not table.names and len(others) == 5:
        # BayesWave follows the median PSD with the ends of its 50% and 90% intervals.
        median, *ends = (table.numbers(n) for n in others)
        if (np.diff([ends[2], ends[0], median, ends[1], ends[3]], axis=0) >= 0).all():
            return {"psd": others[0]}
    names = {table.names[n]: n for n in range(len(table.names)) if n != first}
    known = {k: n for k, n in names.items() if _is_psd(k) is not None or detector_in_words(k)}
    if not known and len(others) != 1:
        raise GwsiftError(
            f"{table.origin} has {len(others) + 1} columns of numbers; a spectrum needs two, "
            "or a header that names 'frequency' and 'asd', 'psd' or the detectors"
        )
    return {k: n for k, n in known.items() if n in others} or known or {"": others[0]}


def _spectrum(table: Table, first: int, second: int, psd: bool) -> Spectrum:
    frequencies = table.numbers(first, finite=True).real
    if (table.unit(first) or "").lower() == "khz":
        frequencies = frequencies * 1000
    density = np.nan_to_num(table.numbers(second, blanks=True).real, nan=0, posinf=0)
    if np.count_nonzero(density) < 2 or not np.ptp(frequencies):
        raise GwsiftError(f"{table.origin} gives a density at fewer than two frequencies")
    table.refuse(frequencies < 0, frequencies, "the frequency {:g} is negative")
    table.refuse(density < 0, density, "the density {:g} is negative")
    steps = np.diff(frequencies, prepend=frequencies[0]) * np.sign(frequencies[-1] - frequencies[0])
    table.refuse(steps < 0, frequencies, "the frequency {:g} is out of order")
    frequencies, rows = np.unique(frequencies, return_index=True)
    return Spectrum(frequencies, np.sqrt(density[rows]) if psd else density[rows])
