"""From a catalog's waveforms to a signal model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import fft

from gwsift.errors import GwsiftError
from gwsift.models.alignment import SHAPE_RATE, align, are_chirps, as_shapes, hearing
from gwsift.models.model import Model
from gwsift.models.shapes import Shapes
from gwsift.strain.resample import resample
from gwsift.strain.segment import real

# Each waveform is learned at these speeds too: a slightly lighter or heavier source.
SPEEDS = (0.96, 1.0, 1.04)
# A burst's atom takes this share from its nearest neighbours, this many of them. What they agree
# on stays, and what is particular to one simulation fades.
BLEND, BLENDED = 0.25, 4


def train_signal_model(
    waveforms: Sequence[np.ndarray],
    sample_rate: float,
    *,
    origin: Mapping[str, Any] | None = None,
) -> Model:
    """Learn whole-waveform atoms from noise-free strain.

    Args:
        waveforms: Evenly sampled, of any lengths and sizes, not aligned. Complex ones are modes.
        sample_rate: In Hz.
        origin: What to record about them.
    """
    if not len(waveforms):
        raise GwsiftError("a signal model needs at least one waveform")
    for index, waveform in enumerate(waveforms):
        if np.ndim(waveform) != 1 or len(waveform) < 4:
            raise GwsiftError(f"waveform {index} is not a row of four or more samples")
        if not (np.isfinite(waveform).all() and waveform.any()):
            raise GwsiftError(f"waveform {index} is all zero or holds NaN")
    chirps = are_chirps(waveforms)
    rows, reference = align(waveforms, sample_rate, chirps)
    if sample_rate > SHAPE_RATE:
        size = max(round(rows.shape[1] * SHAPE_RATE / sample_rate), 4)
        ratio, rows = size / rows.shape[1], resample(rows, size)
        reference, sample_rate = round(reference * ratio), sample_rate * ratio
    if not chirps:
        rows = _blended(rows, sample_rate)
    shapes = as_shapes(rows, sample_rate, reference, chirps)
    how = {"waveforms": len(rows), "free_phase": chirps, "speeds": SPEEDS}
    return Model("signal", "strain", shapes=_at_speeds(shapes), origin={**(origin or {}), **how})


def _blended(rows: np.ndarray, sample_rate: float) -> np.ndarray:
    """Move each row towards the rows most like it, as they stand or turned over."""
    if len(rows) <= BLENDED:
        return rows
    size = 2 * rows.shape[1]
    frequencies = fft.rfftfreq(size, 1 / sample_rate)
    spectra = fft.rfft(rows, size)
    heard = spectra * hearing(frequencies)
    norms = np.linalg.norm(heard, axis=1, keepdims=True)
    spectra, heard = spectra / norms, heard / norms
    # Onsets are known to a millisecond or so.
    shifts = np.exp(2j * np.pi * np.outer(np.linspace(-1.5e-3, 1.5e-3, 31), frequencies))
    table, blended = real(heard.astype(np.complex64)), np.empty_like(spectra)
    for index, row in enumerate(heard):
        overlaps = table @ real((shifts.conj() * row).astype(np.complex64)).T
        overlaps[index] = 0
        best = abs(overlaps).argmax(axis=1)
        overlap = overlaps[np.arange(len(rows)), best]
        near = np.argsort(-abs(overlap))[:BLENDED]
        others = overlap[near] @ (spectra[near] * shifts[best[near]]) / BLENDED
        blended[index] = (1 - BLEND) * spectra[index] + BLEND * others
    return fft.irfft(blended, size)[:, : rows.shape[1]]


def _at_speeds(shapes: Shapes) -> Shapes:
    """Every shape at each of `SPEEDS`. Rounding costs a mismatch under 1e-5 and halves the file."""
    copies = [shapes.regrid(shapes.frequencies / speed) for speed in SPEEDS]
    return replace(
        shapes,
        amplitude=np.vstack([copy.amplitude for copy in copies]).astype(np.float16).astype("f4"),
        phase=np.round(np.vstack([copy.phase for copy in copies]) * 128) / 128,
        weights=np.tile(shapes.weights, len(SPEEDS)),
        span=(shapes.span[0] / min(SPEEDS), shapes.span[1] / min(SPEEDS)),
    )
