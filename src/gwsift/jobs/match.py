"""Which of a catalog's own waveforms explain a signal, and what they say about its source."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.arrival import QUANTILES
from gwsift.jobs.recovery import Recovery
from gwsift.models.alignment import SHAPE_RATE, align, are_chirps, as_shapes
from gwsift.models.catalog import Catalog
from gwsift.models.model import Model
from gwsift.models.shapes import Shapes
from gwsift.priors.signal import Look
from gwsift.priors.waveforms import probabilities
from gwsift.sparse import Dictionary
from gwsift.strain.segment import real
from gwsift.threads import one_thread

# These were set on left-out supernovae of the training set, and on simulated mergers.
# The LASSO's penalty in units of the noise, and as a share of a loud signal's SNR.
PENALTY, PENALTY_SHARE = 4.0, 0.15
# No waveform of a catalog is the signal itself. For the spread of an estimate, this share of the
# signal's power is added to the noise's variance, which makes a 90% interval hold about 90%.
# It is less for chirps (True), which differ from one another in fewer ways.
COARSENESS = {False: 0.05, True: 0.015}
# The waveforms that take part in the LASSO: the best this many.
CONTENDERS = 256
# Seconds from the best match within which every other waveform must peak.
REACH = 0.03


@dataclass(frozen=True)
class Match:
    """The catalog waveforms that explain the loudest signal. Both tables are empty without one.

    Attributes:
        table: An Astropy table, best first: each waveform's ``name``, its ``weight`` (its share
            of the LASSO's fit), the ``snr`` that it reaches alone, and its parameters.
        estimates: An Astropy table with, for each numeric ``parameter``, its ``estimate`` and the
            ``lower`` and ``upper`` end of a 90% interval. None reaches beyond the catalog.
        recovery: The signal, as `denoise` gives it with the catalog for a model.
    """

    table: Any
    estimates: Any
    recovery: Recovery

    def estimate(self, parameter: str) -> tuple[float, float, float]:
        """A parameter's estimate, and the lower and upper end of its 90% interval."""
        for name, *values in self.estimates.iterrows():
            if name == parameter:
                return float(values[0]), float(values[1]), float(values[2])
        known = ", ".join(self.estimates["parameter"]) or "none"
        raise GwsiftError(f"there is no estimate of {parameter!r}; there are {known}")


@one_thread
def catalog_model(catalog: Catalog) -> Model:
    """A model whose shapes are the catalog's waveforms as they are, with names and parameters."""
    waveforms = catalog.sampled(SHAPE_RATE)
    for name, waveform in zip(catalog.names, waveforms, strict=True):
        if len(waveform) < 4:
            raise GwsiftError(f"{name!r} in {catalog.origin} lasts under 1 ms; check its time unit")
    chirps = are_chirps(waveforms)
    rows, reference = align(waveforms, SHAPE_RATE, chirps)
    shapes = replace(
        as_shapes(rows, SHAPE_RATE, reference, chirps),
        labels=tuple(catalog.names),
        parameters={name: np.asarray(column) for name, column in catalog.parameters.items()},
    )
    return Model("signal", "strain", shapes=shapes, origin={"name": "catalog"})


@one_thread
def rank(recovery: Recovery, shapes: Shapes) -> Match:
    """Rank the ``shapes`` with which a signal was recovered, and estimate their parameters."""
    from astropy.table import Table

    signal = recovery.loudest
    if signal and signal.arrival.look:
        snrs, weights = _lasso(signal.arrival.look)
        variance = 1 + COARSENESS[shapes.free_phase] * snrs.max() ** 2
        odds = probabilities(snrs**2 / (2 * variance) + np.log(shapes.weights))
        # A sum of bursts is much like a burst between them. A sum of chirps is no chirp.
        votes = odds if shapes.free_phase else odds + weights
        estimates = _estimates(shapes.parameters, votes, odds)
    else:
        snrs, weights, estimates = np.zeros(0), np.zeros(0), []
    rows = np.argsort(-weights)[: np.count_nonzero(weights)]
    names = np.array(shapes.labels or [f"#{row}" for row in range(len(shapes))])
    columns = {"name": names[rows], "weight": weights[rows], "snr": snrs[rows]}
    for name, column in shapes.parameters.items():
        columns[f"catalog_{name}" if name in columns else name] = column[rows]
    heads = "parameter", "estimate", "lower", "upper"
    summary = Table(rows=estimates or None, names=heads, dtype=(str, float, float, float))
    return Match(Table(columns), summary, recovery)


def _lasso(look: Look) -> tuple[np.ndarray, np.ndarray]:
    """Each waveform's SNR at its best time and phase, and its share of a LASSO fit of them all."""
    scan, bank = look.scan.spread_over(len(look.bank.shapes)), look.bank
    near = np.flatnonzero(abs(scan.times - scan.peak_time) <= REACH)
    columns = near[scan.power[:, near].argmax(axis=1)]
    matches = scan.snr[np.arange(len(columns)), columns]
    rows = np.argsort(-abs(matches))[:CONTENDERS]
    atoms = bank.atoms(rows, scan.times[columns[rows]]) * np.sign(matches[rows, None])
    # A signal that was only just found must still leave something above the penalty.
    penalty = min(max(PENALTY, PENALTY_SHARE * scan.peak_snr), 0.8 * scan.peak_snr)
    data = real(look.data.spectrum[None, : bank.reach])
    weights = np.zeros(len(matches))
    weights[rows] = Dictionary(real(atoms * bank.gain[: bank.reach])).code(data, penalty)[0]
    weights = np.maximum(weights, 0)
    return abs(matches).astype(float), weights / weights.sum()


def _estimates(
    parameters: Mapping[str, np.ndarray], votes: np.ndarray, odds: np.ndarray
) -> list[tuple[str, float, float, float]]:
    """Each numeric parameter's median under ``votes``, and its spread under ``odds``."""
    estimates = []
    for name, column in parameters.items():
        known = np.isfinite(column) if column.dtype.kind in "fiu" else np.zeros(len(column), bool)
        if odds[known].sum() > 0.5:
            values = column[known].astype(float)
            middle = np.quantile(values, 0.5, weights=votes[known], method="inverted_cdf")
            low, high = np.quantile(values, QUANTILES, weights=odds[known], method="inverted_cdf")
            estimates.append((name, middle, min(low, middle), max(high, middle)))
    return estimates
