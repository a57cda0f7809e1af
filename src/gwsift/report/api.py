"""Pictures and the report of results held in memory."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from gwsift.errors import GwsiftError
from gwsift.io.output import check_writable, staged, writing
from gwsift.jobs.clean import Result
from gwsift.report.comparison import DURATION_RANGE, Q_RANGE, compare, compare_spectra
from gwsift.report.figures import draw_spectra, draw_transient
from gwsift.report.page import write_report
from gwsift.strain.series import UNKNOWN_DETECTOR, detector_of


def plot(
    result: Result,
    index: int | None = None,
    *,
    duration: float | None = None,
    q: float | None = None,
) -> Figure:
    """Plot a transient's Q-scans before and after cleaning, and the whitened data with the model.

    Args:
        result: One detector's result of `gwsift.clean`.
        index: A row of ``result.transients``; by default the loudest.
        duration: Seconds to show; by default, enough for the transient.
        q: The quality factor of both scans; by default, that of the loudest tile.
    """
    rows = _one(result).findings.transients
    if not rows:
        raise GwsiftError("there is no transient to plot: none was found")
    if index is None:
        index = int(np.argmax([row.snr_before for row in rows]))
    if not isinstance(index, int | np.integer) or not -len(rows) <= index < len(rows):
        raise GwsiftError(f"index must be a row from 0 to {len(rows) - 1}, not {index!r}")
    for name, value, (low, high) in ("duration", duration, DURATION_RANGE), ("q", q, Q_RANGE):
        if value is not None and not low <= value <= high:
            raise GwsiftError(f"{name} must be from {low:g} to {high:g}, not {value}")
    comparison = compare(result.source, result.findings, rows[index], duration, q)
    return draw_transient(pyplot.figure(), comparison)


def plot_spectrum(result: Result) -> Figure:
    """Plot one detector's spectrum before and after cleaning, around its loudest subtraction."""
    spectra = compare_spectra(_one(result).source, result.findings)
    return draw_spectra(pyplot.figure(), spectra)


def save_report(
    result: Result | Mapping[str, Result], path: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """Write the HTML report of what `gwsift.clean` returned, for one detector or for several."""
    if not isinstance(result, Mapping):
        result = {detector_of(_one(result).source.name) or UNKNOWN_DETECTOR: result}
    sources = {name: _one(one).source for name, one in result.items()}
    findings = {name: one.findings for name, one in result.items()}
    path, settings = Path(path), _one(next(iter(result.values()), None)).settings
    check_writable([path], (), overwrite)
    with staged(path.parent, overwrite=overwrite) as stage, writing(path):
        write_report(stage / path.name, sources, findings, settings)


def _one(result: object) -> Result:
    if not isinstance(result, Result):
        raise GwsiftError(
            f"expected one detector's result of gwsift.clean, not a {type(result).__name__}"
        )
    return result
