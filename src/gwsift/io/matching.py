"""`match`, for a catalog in memory or on disk."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from gwsift.errors import GwsiftError
from gwsift.io.catalogs import read_catalog
from gwsift.jobs.denoise import denoise
from gwsift.jobs.match import Match, catalog_model, rank
from gwsift.models.catalog import Catalog
from gwsift.models.model import Model

# The name of the built-in grid of mergers.
GRID = "bbh"


def match(
    strain: Any,
    catalog: Catalog | Model | str | PathLike[str] = GRID,
    asd: Any = None,
    time: Any = None,
    *,
    parameters: str | Path | None = None,
    time_unit: str | None = None,
    total_mass: float | Sequence[float] | None = None,
    **options: Any,
) -> Match:
    """Rank the waveforms of a catalog by how well they explain the loudest signal in some strain.

    Args:
        strain: As for `denoise`.
        catalog: A `Catalog`, a path for `read_catalog`, or ``"bbh"``, the built-in grid of mergers.
        asd: As for `denoise`.
        time: As for `denoise`.
        parameters: For a path: the table of the waveforms' parameters.
        time_unit: For a path: the unit of its times.
        total_mass: For a path with times in units of the total mass: that mass, or several.
        options: Further arguments of `denoise`.
    """
    model = as_model(catalog, parameters, time_unit, total_mass)
    if model.shapes is None:
        raise GwsiftError("this model has no whole waveforms to match; give its catalog instead")
    return rank(denoise(strain, model, asd, time, **options), model.shapes)


def as_model(catalog: Catalog | Model | str | PathLike[str], *reading: Any) -> Model:
    """The model to match with. ``reading`` holds the further arguments of `read_catalog`."""
    if isinstance(catalog, str | PathLike) and catalog != GRID:
        return catalog_model(read_catalog(Path(catalog), *reading))
    if any(value is not None for value in reading):
        raise GwsiftError("parameters, a time unit and a total mass apply only to a catalog's path")
    if isinstance(catalog, Catalog):
        return catalog_model(catalog)
    if not isinstance(catalog, Model | str):
        raise GwsiftError(f"catalog must be a Catalog, a path or {GRID!r}, not {catalog!r:.60}")
    return Model.load(catalog)
