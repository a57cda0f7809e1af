"""The model file: plain HDF5 arrays and JSON, so that opening one runs no code."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_MODEL_ARRAYS, MAX_MODEL_BYTES
from gwsift.models.contents import Contents, Scale
from gwsift.models.groups import Group
from gwsift.models.migration import groups_from
from gwsift.models.shapes import Shapes

FORMAT = "gwsift model"
VERSION = 2
SHAPE_ARRAYS = ("frequencies", "amplitude", "phase", "weights")
GROUP_ATTRIBUTES = ("sample_rate", "variances", "label", "rate", "count", "snr")


def write_model(model: Contents, path: Path) -> None:
    """Write beside ``path`` and then rename, so that no partial file is ever seen."""
    with TemporaryDirectory(dir=path.parent, prefix=".gwsift-") as folder:
        draft = Path(folder) / path.name
        with h5py.File(draft, "w", libver=("v110", "v110")) as file:
            file.attrs.update(format=FORMAT, version=VERSION, kind=model.kind, domain=model.domain)
            _write(file, "origin", np.frombuffer(json.dumps(dict(model.origin)).encode(), np.uint8))
            for index, scale in enumerate(model.scales):
                _write(file, f"scales/{index}", scale.atoms).attrs["sample_rate"] = (
                    scale.sample_rate
                )
            for index, one in enumerate(model.groups):
                attributes = _write(file, f"groups/{index}", one.atoms).attrs
                attributes.update({name: getattr(one, name) for name in GROUP_ATTRIBUTES})
            _write_columns(file, "extras", model.extras)
            if (shapes := model.shapes) is not None:
                group = file.create_group("shapes")
                group.attrs.update(span=shapes.span, free_phase=shapes.free_phase)
                for name in SHAPE_ARRAYS:
                    _write(group, name, getattr(shapes, name))
                _write(group, "labels", np.array(shapes.labels, str))
                _write_columns(group, "parameters", shapes.parameters)
        if _size(draft) > MAX_MODEL_BYTES:
            raise GwsiftError(f"the model for {path} is larger than {MAX_MODEL_BYTES >> 20} MiB")
        draft.replace(path)


def read_model(path: Path) -> Contents:
    """Read a model, refusing by name a file that is corrupt, too new or too large."""
    try:
        with h5py.File(path) as file:
            if file.attrs.get("format") != FORMAT:
                raise GwsiftError("it is not a gwsift model")
            if file.attrs["version"] > VERSION:
                raise GwsiftError(
                    f"its format is version {file.attrs['version']} and this gwsift reads up to "
                    f"{VERSION}; upgrade gwsift"
                )
            if _size(path) > MAX_MODEL_BYTES:
                raise GwsiftError(f"it unpacks to more than {MAX_MODEL_BYTES >> 20} MiB")
            scales = (file[f"scales/{index}"] for index in range(len(file.get("scales", ()))))
            model = Contents(
                file.attrs["kind"],
                file.attrs["domain"],
                tuple(Scale(_read(atoms), float(atoms.attrs["sample_rate"])) for atoms in scales),
                _read_shapes(file["shapes"]) if "shapes" in file else None,
                _read_columns(file, "extras"),
                dict(json.loads(_read(file["origin"]).tobytes())),
                tuple(_read_group(file[f"groups/{i}"]) for i in range(len(file.get("groups", ())))),
            )
            return model if file.attrs["version"] > 1 else _from_version_1(model)
    except GwsiftError as error:
        raise GwsiftError(f"cannot use the model {path}: {error}") from None
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise GwsiftError(f"the model {path} is corrupt or not a gwsift model: {cause}") from None


def _from_version_1(model: Contents) -> Contents:
    """Version 1 had no groups. All that it did have stays as it is."""
    return replace(model, groups=groups_from(model.scales)) if model.domain == "whitened" else model


def _size(path: Path) -> int:
    """Bytes that a file's arrays unpack to, found without reading them."""
    links: list[tuple[str, object]] = []
    with h5py.File(path) as file:
        # The walk ends when the callback returns anything but None.
        if file.visititems_links(
            lambda *link: links.append(link) if len(links) < MAX_MODEL_ARRAYS else True
        ):
            raise GwsiftError(f"it holds more than {MAX_MODEL_ARRAYS} arrays")
        size = 0
        for name, link in links:
            item = file[name] if isinstance(link, h5py.HardLink) else None
            if isinstance(item, h5py.Group):
                continue
            if item is None or item.external or item.is_virtual or item.dtype.hasobject:
                raise GwsiftError(f"{name!r} is not a plain array held in the file")
            size += item.nbytes
    return size


def _write(group: h5py.Group, name: str, values: np.ndarray) -> h5py.Dataset:
    values = np.asarray(values)
    if values.dtype.kind == "U":
        values = np.strings.encode(values, "utf-8") if values.size else values.astype("S")
    if not (values.ndim and values.size):
        return group.create_dataset(name, data=values)
    return group.create_dataset(
        name, data=values, compression="gzip", shuffle=True, fletcher32=True
    )


def _read(dataset: h5py.Dataset) -> np.ndarray:
    values = np.asarray(dataset[()])
    if values.dtype.kind == "S":
        return np.strings.decode(values, "utf-8") if values.size else values.astype(str)
    return values


def _write_columns(parent: h5py.Group, name: str, columns: Mapping[str, np.ndarray]) -> None:
    """Arrays go by number, with their name as an attribute: HDF5 reads "T/W" as a path."""
    for index, (key, values) in enumerate(columns.items()):
        _write(parent, f"{name}/{index}", values).attrs["name"] = key


def _read_columns(parent: h5py.Group, name: str) -> dict[str, np.ndarray]:
    datasets = (parent[f"{name}/{index}"] for index in range(len(parent.get(name, ()))))
    return {dataset.attrs["name"]: _read(dataset) for dataset in datasets}


def _read_group(atoms: h5py.Dataset) -> Group:
    sample_rate, variances, label, rate, count, (median, spread) = map(
        atoms.attrs.__getitem__, GROUP_ATTRIBUTES
    )
    snr = float(median), float(spread)
    return Group(
        _read(atoms),
        float(sample_rate),
        np.asarray(variances),
        str(label),
        float(rate),
        int(count),
        snr,
    )


def _read_shapes(group: h5py.Group) -> Shapes:
    frequencies, amplitude, phase, weights = (_read(group[name]) for name in SHAPE_ARRAYS)
    before, after = map(float, group.attrs["span"])
    return Shapes(
        frequencies,
        amplitude.astype(np.float32),
        phase.astype(np.float32),
        weights,
        (before, after),
        bool(group.attrs["free_phase"]),
        tuple(_read(group["labels"]).tolist()),
        _read_columns(group, "parameters"),
    )
