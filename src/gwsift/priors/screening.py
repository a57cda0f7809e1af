"""Screening learned groups, so that none makes a merger pass for a glitch.

The threshold on the odds is calibrated for the shipped groups. A group that holds much of some
merger's power, and more than any shipped group does, would undo that.
"""

from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from gwsift.models.grouping import RATE, best_matches
from gwsift.models.groups import Group
from gwsift.models.model import Model
from gwsift.priors import learned
from gwsift.priors.signal import shipped_families
from gwsift.strain.segment import Segment
from gwsift.strain.simulate import design_spectrum
from gwsift.strain.spectrum import Spectrum
from gwsift.strain.whiten import Whitener

# A group may hold this share of a merger's power, or this much more than the shipped ones do.
HARMLESS, BEYOND = 0.45, 0.02
# One that holds this share counts as no commoner than a shipped group of that shape is.
SIMILAR, RARE = 0.85, 0.003
# Seconds on which groups and mergers are compared, and one template in so many is tried.
SECONDS, THINNING = 2, 6
# Hz. Mergers are whitened by design noise with each of these walls; O3 had one near the second.
WALLS = (10.0, 32.0)
# The shipped groups come mostly from smooth fits. One that a user has learned from so many
# recordings leaves this share of their detail.
WELL_KNOWN, KNOWN_DETAIL = 30, 0.1
# The templates most like a group that are checked against the shipped groups.
CHECKED = 6


@lru_cache(maxsize=4)
def safe_groups(groups: tuple[Group, ...]) -> tuple[Group, ...]:
    """Each group with as many of its atoms as are safe, and none if its first is not."""
    return tuple(safe for group in groups if (safe := _safe(group)))


def _safe(group: Group) -> Group | None:
    mergers = _mergers()
    atoms = group.spectra(SECONDS, mergers.shape[1])
    for rank in range(len(atoms), 0, -1):
        held = best_matches(mergers[:, : atoms.shape[1]], atoms[:rank], SECONDS * RATE)[0]
        closest = np.argsort(-held)[:CHECKED]
        if all(held[row] < HARMLESS or held[row] < _shipped(row) + BEYOND for row in closest):
            rate = min(group.rate, RARE) if held.max() > SIMILAR else group.rate
            detail = KNOWN_DETAIL if group.count >= WELL_KNOWN else 1.0
            group = replace(group, rate=rate, detail=detail)
            return replace(group, atoms=group.atoms[:rank], variances=group.variances[:rank])
    return None


@cache
def _whiteners() -> list[Whitener]:
    design = design_spectrum(RATE)
    grid = np.maximum(design.frequencies, 1)
    spectra = (
        Spectrum(design.frequencies, design.asd * np.hypot(1, (wall / grid) ** 4)) for wall in WALLS
    )
    return [Whitener(spectrum, RATE, (12.0, 1000.0)) for spectrum in spectra]


@cache
def _mergers() -> np.ndarray:
    """Whitened templates of unit norm that peak at time zero, as `coefficients`."""
    size, tables = SECONDS * RATE, []
    for offset, whitener in enumerate(_whiteners()):
        frequencies = whitener.frequencies(size)[: size // 4]
        gain = whitener.response(size)[: size // 4]
        for shapes in (one.shapes for one in shipped_families() if one.name == "merger"):
            rows = np.arange(offset * THINNING // 2, len(shapes), THINNING)
            tables.append(shapes.spectra(frequencies, rows) * (gain / gain.max()))
    table = np.vstack(tables)
    return (table / np.linalg.norm(table, axis=1, keepdims=True)).astype(np.complex64)


@cache
def _shipped(row: int) -> float:
    """The share of a template's power that the likeliest shipped group holds."""
    snr, empty = 100, Segment(np.zeros(SECONDS * RATE), 0, _whiteners()[0])
    data = empty.holding(
        np.roll(empty.with_spectrum(snr * _mergers()[row]).samples, empty.size // 2)
    )
    pick = learned.pick(data, (SECONDS / 2 - 0.05, SECONDS / 2 + 0.01), Model.load("glitch").groups)
    return (pick[0].snr / snr) ** 2
