"""Waveform catalogs: a folder or archive of tables, or an HDF5 or npz file of them."""

import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from itertools import chain, groupby
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.arrays import check_size, holds_arrays, read_arrays
from gwsift.io.piece import reading
from gwsift.io.simulations import Run, one_file_each, published_runs, wanted_arrays
from gwsift.io.tables import Table, name_key, read_table
from gwsift.io.waveform_tables import STRAIN_NAMES, TIME_NAMES, Clock, as_waveforms
from gwsift.limits import MAX_CATALOG_WAVEFORMS
from gwsift.models.catalog import Catalog, Waveform

_TAR = re.compile(r"\.(tar(\.(gz|bz2|xz))?|tgz|tbz2?|txz)$", re.I)
_DATA_SUFFIX = re.compile(r"(\.(txt|dat|csv|tsv|asc|out|h5|hdf5?|np[yz]))?(\.gz)?$", re.I)
# What people keep beside their waveforms. Any other file must be one, so that none is lost.
_NOT_DATA = re.compile(
    r"(^|/)(\.[^./]|__MACOSX|read_?me|licen[cs]e|citation|copying|thumbs\.db|desktop\.ini)"
    r"|\.(md|rst|pdf|png|jpe?g|svg|eps|html?|py|ipynb|sh|json|ya?ml|bib|tex)$",
    re.I,
)
_PARAMETER_FILE = re.compile(r"(^|[/_-])param(eter)?s\.(csv|tsv|txt|dat)$", re.I)


def read_catalog(
    path: str | Path,
    parameters: str | Path | None = None,
    time_unit: str | None = None,
    total_mass: float | Sequence[float] | None = None,
    start: float | None = None,
) -> Catalog:
    """Read a waveform catalog.

    Args:
        path: A folder, tar or zip archive of text tables, an HDF5 or npz file, or one table.
            Each has columns of time and strain, or of time and a real and an imaginary part.
            The layouts of SXS, of LIGO–Virgo's NR format and of Richers et al. are known too.
        parameters: A text table with a column of the waveforms' names. A ``parameters.csv``
            among the waveforms is used by default.
        time_unit: ``"s"``, ``"ms"``, ``"us"``, or ``"M"`` for units of the total mass. It may
            be left out where the header gives it, or where the times can only be seconds.
        total_mass: In solar masses, for times in ``M``. With several, each waveform is
            included at each.
        start: Drop the samples before this time, in the catalog's own unit.
    """
    path, clock = Path(path), Clock.checked(time_unit, total_mass, start)
    listed = read_table(parameters) if parameters else None
    waveforms: dict[str, Waveform] = {}
    runs: list[tuple[str, dict[str, Any]]] = []  # The name and stated parameters of each.
    size = 0  # Members may be packed themselves, and each mass makes a copy.
    with reading(path):
        for member, origin, file in _members(path, Path(parameters) if parameters else None):
            if _PARAMETER_FILE.search(member):
                listed = listed or read_table(origin, file)
                continue
            for stem, table, stated in _runs(member, origin, file, alone=origin == str(path)):
                for suffix, waveform in as_waveforms(table, clock).items():
                    if stem + suffix in waveforms:
                        raise GwsiftError(f"{path} holds two waveforms named {stem!r}")
                    waveforms[stem + suffix] = waveform
                    runs.append((stem, stated))
                    check_size(size := size + waveform.times.nbytes + waveform.strain.nbytes, path)
                _check_count(len(waveforms), path)
    if not waveforms:
        raise GwsiftError(f"{path} holds no waveforms")
    stems, rows = zip(*runs, strict=True)
    columns = {key: _column(rows, key) for key in dict.fromkeys(chain(*rows))}
    columns |= _parameters(listed, stems) if listed else {}
    if len(clock.masses) > 1:
        columns["total_mass"] = np.resize(clock.masses, len(stems))
    names = list(waveforms)
    # A folder that holds them all is no part of their names.
    while all("/" in name for name in names) and len({n.split("/")[0] for n in names}) == 1:
        names = [name.split("/", 1)[1] for name in names]
    catalog = Catalog(dict(zip(names, waveforms.values(), strict=True)), columns, str(path))
    return catalog.select(sorted(names))


def _check_count(count: int, path: Path) -> None:
    if count > MAX_CATALOG_WAVEFORMS:
        raise GwsiftError(f"{path} holds more than {MAX_CATALOG_WAVEFORMS} waveforms or files")


def _members(path: Path, skip: Path | None) -> Iterator[tuple[str, str, IO[bytes] | None]]:
    """Each data file's name in the catalog, its name in errors, and its bytes."""
    with ExitStack() as stack:
        if path.is_dir():
            files = (f for f in path.rglob("*") if f.is_file() and not (skip and f.samefile(skip)))
            held: dict[str, tuple[int, Callable[[], Any]]] = {
                f.relative_to(path).as_posix(): (f.stat().st_size, partial(f.open, "rb"))
                for f in sorted(files)
            }
        elif path.suffix.lower() == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(path))
            entries = (entry for entry in zipped.infolist() if not entry.is_dir())
            held = {e.filename: (e.file_size, partial(zipped.open, e)) for e in entries}
        elif _TAR.search(path.name):
            tar, held = stack.enter_context(tarfile.open(path)), {}
            for count, entry in enumerate(tar):
                check_size(entry.offset_data + entry.size, path)
                _check_count(count, path)
                if entry.isfile():
                    held[str(PurePosixPath(entry.name))] = 0, partial(tar.extractfile, entry)
        else:
            yield path.name, str(path), None
            return
        names = one_file_each([name for name in held if not _NOT_DATA.search(name)])
        check_size(sum(held[name][0] for name in names), path)
        for name, (_, opened) in held.items():
            if name in names:
                with opened() as file:  # Going back in a packed member would unpack it anew.
                    yield (
                        names[name],
                        f"{path}/{name}",
                        file if path.is_dir() else BytesIO(file.read()),
                    )


def _runs(member: str, origin: str, file: IO[bytes] | None, alone: bool) -> Iterator[Run]:
    """The waveforms in one file, under their names in the catalog."""
    stem = _DATA_SUFFIX.sub("", member, count=1)
    if not holds_arrays(origin):
        yield Run(stem, read_table(origin, file), {})
        return
    arrays = read_arrays(origin, file, wanted_arrays)
    with reading(origin):
        runs = list(published_runs(arrays, origin))
    runs = runs or [Run(name, table, {}) for name, table in _array_tables(arrays, origin)]
    for run in runs:
        if alone:
            yield run._replace(name=run.name or stem)
        else:
            yield run._replace(name=stem if len(runs) == 1 else f"{stem}/{run.name}")


def _column(rows: Sequence[dict[str, Any]], key: str) -> np.ndarray:
    """A parameter that the files state, as numbers or else as text."""
    try:
        return np.array([row.get(key, np.nan) for row in rows], float)
    except ValueError:
        return np.array([np.array(row.get(key, "")).astype(str).item() for row in rows])


def _array_tables(arrays: dict[str, np.ndarray], origin: str) -> Iterator[tuple[str, Table]]:
    """Arrays that are tables by themselves, or that lie beside an array of times."""
    paths = [PurePosixPath(name) for name, array in arrays.items() if array.ndim]
    for group, members in groupby(sorted(paths, key=lambda p: p.parent), lambda p: p.parent):
        siblings = {member.name: arrays[str(member)] for member in members}
        prefix = f"{group}/" if group.name else ""
        time = next((name for name in siblings if name_key(name) in TIME_NAMES), None)
        if time is None:
            for name, array in siblings.items():
                yield prefix + name, Table.from_array(f"{origin}[{prefix}{name}]", array)
        elif any(name_key(n) in STRAIN_NAMES and a.ndim == 1 for n, a in siblings.items()):
            yield prefix[:-1], Table.from_columns(f"{origin}[{prefix or '/'}]", siblings)
        else:
            times = siblings.pop(time)
            for name, array in siblings.items():
                for index, row in enumerate(np.atleast_2d(array)):
                    label = prefix + name + (f"_{index}" if array.ndim > 1 else "")
                    columns = {time: times, "strain": row}
                    yield label, Table.from_columns(f"{origin}[{label}]", columns)


def _parameters(table: Table, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The table's other columns, in the order of the waveforms that its best column names."""
    if not table.names:
        raise GwsiftError(f"{table.origin} needs a header that names the parameters")
    wanted = [_name_key(name) for name in names]
    keys = [list(map(_name_key, table.text(index))) for index in range(len(table.columns))]
    column = max(range(len(keys)), key=lambda index: len(set(keys[index]) & set(wanted)))
    row_of: dict[str, int] = {}
    for row, key in enumerate(keys[column]):
        if row_of.setdefault(key, row) != row and key in wanted:
            name = str(table.text(column)[row])
            raise GwsiftError(f"{table.where(row)}: {name!r} is listed a second time")
    if not row_of.keys() & set(wanted):
        raise GwsiftError(f"no column of {table.origin} names a waveform, such as {names[0]!r}")
    rows = [row_of.get(key, -1) for key in wanted]  # The last row is one added for "unknown".
    columns = {}
    for index, name in enumerate(table.names):
        if index != column and name:
            if name in columns:
                raise GwsiftError(f"{table.origin} has more than one column named {name!r}")
            if table.is_numeric(index):
                columns[name] = np.append(table.numbers(index, blanks=True), np.nan)[rows]
            else:
                columns[name] = np.append(table.text(index), "")[rows]
    return columns


def _name_key(name: str) -> str:
    """``SXS:BBH:0001`` is ``runs/sxs_bbh_0001.txt``, and ``7.0`` is ``007.dat``."""
    stem = _DATA_SUFFIX.sub("", name.rpartition("/")[2], count=1)
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", re.sub(r"[\s:_]+", "_", stem.casefold()))
