"""The layouts in which simulations are published: SXS, LIGO–Virgo's NR format, and Richers'."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.arrays import Arrays, check_size
from gwsift.io.tables import Table

# In units of the total mass: over twenty samples in a cycle of the ringdown.
_STEP = 0.5
# 10 kpc in cm, the distance at which other catalogs give a supernova's strain.
_DISTANCE = 3.0856775814913674e22
_MODE = re.compile(r"(?<![A-Za-z])l\d+_m-?\d+")
# What SXS publishes beside the strain at infinity.
_SXS_OTHERS = re.compile(
    r"(Horizons|Matter|ExtraWaveforms|(Psi4_Asymptotic|_FiniteRadii)\w*)\.h5$|metadata\.txt$"
)
# What tells apart SXS's versions of one waveform: resolution, and correction for the drift of the
# centre of mass, in the name of a file; the extrapolation to infinity, in that of a group.
_SXS_FILE = re.compile(r"(?:Lev(\d+)[/:_])?rhOverM_Asymptotic_GeometricUnits(_CoM)?(_Mem)?\.h5$")
_SXS_GROUP = re.compile(r"(Extrapolated_N\d|OutermostExtraction)\.dir/Y_l2_m2\.dat$")
_LVC_PARAMETERS = re.compile(r"mass[12]|eta|spin[12][xyz]|eccentricity")
_RICHERS_STRAIN, _RICHERS_NAME = "strain*dist(cm)", re.compile(r"A(\d+)w([\d.]+)_(.+)")


class Run(NamedTuple):
    """One waveform in a file. It has no name of its own if the file is one simulation."""

    name: str
    table: Table
    parameters: dict[str, Any]


def one_file_each(names: list[str]) -> dict[str, str]:
    """The files of a catalog that stand for its simulations, each with the name to give it."""
    best: dict[str, tuple[tuple[int, bool], str]] = {}
    for name in names:
        if found := _SXS_FILE.search(name):
            run, rank = name[: found.start()], (int(found[1] or -1), bool(found[2]))
            best[run] = max(best.get(run, (rank, name)), (rank, name))
    others = [n for n in names if not (_SXS_FILE.search(n) or _SXS_OTHERS.search(n))]
    runs = {name: run.rstrip("/:_") or name for run, (_, name) in best.items()}
    return {name: name for name in _dominant_modes(others)} | runs


def wanted_arrays(names: list[str]) -> list[str]:
    """The arrays of an HDF5 file that hold its waveforms and their parameters."""
    if extrapolations := sorted(filter(_SXS_GROUP.search, names)):
        # The lowest order of extrapolation is the least noisy in the merger and the ringdown.
        return list({_SXS_GROUP.sub("", name): name for name in extrapolations[::-1]}.values())
    splines = [name for name in names if name.startswith(("amp_l2_m2/", "phase_l2_m2/"))]
    return splines or _dominant_modes(names)


def _dominant_modes(names: list[str]) -> list[str]:
    """The names, less those of other modes of a waveform whose (2, 2) mode is there."""
    held = set(names)
    return [
        name for name in names if (main := _MODE.sub("l2_m2", name)) == name or main not in held
    ]


def published_runs(arrays: Arrays, origin: str) -> Iterator[Run]:
    """The waveforms of a file in one of the layouts; none if it has another."""
    if _SXS_OTHERS.search(origin):
        raise GwsiftError(f"{origin} is not SXS's strain at infinity; give its rhOverM file")
    if "sxs_format" in arrays.attributes and not any(map(_MODE.search, arrays)):
        raise GwsiftError(
            f"{origin}: SXS's packed format {arrays.attributes['sxs_format']} is not read; "
            "convert it to the LIGO–Virgo format with the sxs package"
        )
    if "amp_l2_m2/X" in arrays:
        stated = {k: v for k, v in arrays.attributes.items() if _LVC_PARAMETERS.fullmatch(k)}
        yield Run("", _from_splines(arrays, origin), stated)
    for name, rows in arrays.items():
        if found := _SXS_GROUP.search(name) or re.fullmatch(r"Y_l2_m2\.dat", name):
            columns = dict(zip(("t/M", "real", "imag"), rows.T, strict=True))
            yield Run(name[: found.start()].rstrip("/"), Table.from_columns(origin, columns), {})
        elif name.endswith(f"/{_RICHERS_STRAIN}") and rows.any():
            group = name.removesuffix(_RICHERS_STRAIN)
            columns = {"time (s)": arrays[f"{group}t-tb(s)"], "strain": rows / _DISTANCE}
            table, run = Table.from_columns(f"{origin}[{group}]", columns), group.split("/")[-2]
            yield Run(run, table, _reduced_data(arrays, run))


def _from_splines(arrays: Arrays, origin: str) -> Table:
    """The (2, 2) mode. Its amplitude and phase each have their own knots, few in a cycle."""
    from scipy.interpolate import make_interp_spline

    knots = {part: arrays[f"{part}_l2_m2/X"] for part in ("amp", "phase")}
    start, end = max(x[0] for x in knots.values()), min(x[-1] for x in knots.values())
    check_size(int(24 * (end - start) / _STEP), origin)
    columns = {"t/M": (times := np.arange(start, end, _STEP))}
    for part, x in knots.items():
        degree = int(arrays.get(f"{part}_l2_m2/deg", 3))
        columns[part] = make_interp_spline(x, arrays[f"{part}_l2_m2/Y"], degree)(times)
    return Table.from_columns(origin, columns)


def _reduced_data(arrays: Arrays, run: str) -> dict[str, Any]:
    """A supernova's row of parameters. The rows are not in the order of the waveforms."""
    keys = [arrays.get(f"reduced_data/{key}") for key in ("A(km)", "omega_0(rad|s)", "EOS")]
    if not (found := _RICHERS_NAME.fullmatch(run)) or any(key is None for key in keys):
        return {}
    size, spin, state = map(np.asarray, keys)
    fits = (abs(size - float(found[1])) < 1) & np.isclose(spin, float(found[2]))
    rows = np.flatnonzero(fits & (state.astype(str) == found[3]))
    return {
        name.removeprefix("reduced_data/"): column[row]
        for row in rows[:1]
        for name, column in arrays.items()
        if name.startswith("reduced_data/") and column.shape == size.shape
    }
