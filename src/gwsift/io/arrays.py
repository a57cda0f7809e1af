"""Small HDF5, npz and npy files as named arrays, refused unread if they claim to be huge."""

from collections.abc import Callable, Iterable, Mapping
from os import SEEK_END
from pathlib import Path
from types import MappingProxyType
from typing import IO, Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.piece import reading
from gwsift.limits import MAX_CATALOG_BYTES

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
ARRAY_SUFFIXES = (*HDF5_SUFFIXES, ".npz", ".npy")


def holds_arrays(path: str | Path) -> bool:
    """Whether the name is that of an HDF5, npz or npy file."""
    return str(path).lower().endswith(ARRAY_SUFFIXES)


def holds_xml(path: str | Path) -> bool:
    """Whether the name is that of a LIGO_LW document."""
    return str(path).lower().endswith((".xml", ".xml.gz"))


class Arrays(dict[str, np.ndarray]):
    """The arrays of a file by their paths there, with the attributes of the file itself."""

    attributes: Mapping[str, Any] = MappingProxyType({})


def read_arrays(
    path: str | Path,
    file: IO[bytes] | None = None,
    choose: Callable[[list[str]], Iterable[str]] = list,
) -> Arrays:
    """The arrays in a file. A gwpy or PyCBC series becomes two columns, x and y.

    ``file``, such as a member of an archive, is read in place of ``path``. Of an HDF5 file, only
    the arrays are read whose paths ``choose`` returns when given them all.
    """
    name = str(path)
    with reading(name), file or Path(path).open("rb") as stream:
        if name.lower().endswith(HDF5_SUFFIXES):
            return _read_hdf5(stream, name, choose)
        if name.lower().endswith(".npy"):
            check_size(stream.seek(0, SEEK_END), name)
            stream.seek(0)
            return Arrays({Path(name).stem: np.lib.format.read_array(stream, allow_pickle=False)})
        archive: Any = np.lib.npyio.NpzFile(stream, allow_pickle=False)
        check_size(sum(member.file_size for member in archive.zip.infolist()), name)
        return Arrays(archive)


def check_size(size: int, origin: str | Path) -> None:
    """Refuse a file or archive that unpacks to ``size`` bytes, if that is past the limit."""
    if size > MAX_CATALOG_BYTES:
        raise GwsiftError(
            f"{origin} unpacks to at least {size} bytes; the limit is {MAX_CATALOG_BYTES}"
        )


def _read_hdf5(
    stream: IO[bytes], origin: str, choose: Callable[[list[str]], Iterable[str]]
) -> Arrays:
    import h5py

    with h5py.File(stream) as file:
        if any("pandas_type" in item.attrs for item in filter(None, file.values())):
            raise GwsiftError(f"{origin}: pandas' HDF5 files are not read; convert it to CSV")
        items: dict[str, h5py.HLObject] = {}
        file.visititems(items.__setitem__)
        names = [name for name, item in items.items() if isinstance(item, h5py.Dataset)]
        datasets = {name: items[name] for name in choose(names)}
        check_size(sum(item.nbytes for item in datasets.values() if item.shape), origin)
        arrays = Arrays()
        arrays.attributes = dict(file.attrs)
        for name, item in datasets.items():
            if item.external or item.is_virtual:
                raise GwsiftError(f"{origin}: {name!r} is kept in another file")
            values = np.asarray(item.asstr()[()] if item.dtype.kind == "O" else item[()])
            if values.ndim == 1 and (step := item.attrs.get("dx", item.attrs.get("delta_f"))):
                axis = item.attrs.get("x0", 0.0) + step * np.arange(len(values))
                values = np.column_stack([axis, values])
            arrays[name] = values
        return arrays
