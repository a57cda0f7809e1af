"""Matching pursuit over tiles: a quick outline of a transient of any shape."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gwsift.fitting.bank import coefficients, from_coefficients
from gwsift.fitting.segment import Segment
from gwsift.strain.tiles import Tiles, Tiling

# From the widest blip to a second of scattered light.
FRAME = Tiling((1.5, 3.0, 6.0, 12.0, 24.0, 48.0), 1.0)
# SNR at which a tile that touches the outline joins it. It gave the least error on H1 blips.
TOUCHING = 4.5
# SNR at which any other tile does. Noise reaches it about once a minute.
APART = 5.3
# Tiles touch if they are within this many of their combined widths in time and in frequency.
TOUCH = 2.0
# One round takes separate tiles down to this share of its loudest, which is above their echoes.
ROUND_DEPTH = 0.4
# Bounds the time that one transient can take, and still outlines a whistle of SNR 500.
MAX_ROUNDS = 120
# Tiles in an outline. The loudest real glitches need about 200; louder noise needs thousands.
MOST_TILES = 300
# Seconds of data to outline a transient in: the first that holds it, with a second to spare.
DURATIONS = (2.0, 4.0, 8.0)
# Seconds at each end of those data in which no tile is taken.
BORDER = 0.25
# What naming one more tile costs in log evidence: its place among a few hundred, and its weight.
TILE_COST = 8.0

Allowed = Callable[[Tiles], np.ndarray]


@dataclass(frozen=True)
class Outline:
    """The tiles taken from a segment, loudest first, each with the SNR that it took.

    ``parts`` holds, row by row, the Fourier coefficients of what each took.
    """

    segment: Segment
    tiles: Tiles
    parts: np.ndarray

    def __len__(self) -> int:
        return len(self.parts)

    def take(self, which: np.ndarray) -> "Outline":
        return Outline(self.segment, self.tiles.take(which), self.parts[which])

    def total(self) -> Segment:
        return self.segment.holding(from_coefficients(self.parts.sum(axis=0), self.segment.size))

    def log_evidence(self) -> float:
        """About the log of the Bayes factor for these tiles against noise."""
        return float(np.sum(self.tiles.snr**2 / 2 - TILE_COST))

    def extent(self) -> tuple[float, float]:
        return extent_of(self.tiles)

    def continuous(self, span: tuple[float, float] | None = None) -> "Outline":
        """The tiles that reach a span, by default the first tile, without a gap in time."""
        if not len(self):
            return self
        spans = _spans(self.tiles)
        order = np.argsort(spans[:, 0])
        gaps = spans[order[1:], 0] > np.maximum.accumulate(spans[order[:-1], 1])
        group = np.append(0, np.cumsum(gaps))[np.argsort(order)]
        start, end = span or spans[0]
        return self.take(np.isin(group, group[(spans[:, 1] > start) & (spans[:, 0] < end)]))


def _spans(tiles: Tiles) -> np.ndarray:
    reach = tiles.duration * np.sqrt(np.log(np.maximum(tiles.snr, math.e)))
    return np.column_stack([tiles.time - reach, tiles.time + reach])


def extent_of(tiles: Tiles) -> tuple[float, float]:
    """The first and the last time at which any of the tiles stands out of the noise."""
    spans = _spans(tiles)
    return float(spans.min()), float(spans.max())


def distances(tiles: Tiles, others: Tiles) -> np.ndarray:
    """Squared distances, in combined widths, between ``tiles`` (rows) and ``others``."""
    apart = np.subtract.outer(tiles.time, others.time)
    apart /= np.hypot.outer(tiles.duration, others.duration)
    detuned = np.subtract.outer(np.log(tiles.frequency), np.log(others.frequency))
    detuned /= np.hypot.outer(2 / tiles.q, 2 / others.q)
    return apart**2 + detuned**2


def pursue(segment: Segment, allowed: Allowed | None = None) -> Outline:
    """Take ``allowed`` tiles out of a segment, loudest first, until only noise is left."""
    gain = segment.whitener.passing(segment.size).astype(np.float32)
    span = segment.start + BORDER, segment.end - BORDER
    taken, parts = Tiles.joined([]), [np.empty((0, len(gain)), np.complex64)]
    left = coefficients(segment.samples).astype(np.complex64)
    for _ in range(MAX_ROUNDS):
        tiles = segment.holding(from_coefficients(left, segment.size)).tiles(TOUCHING, span, FRAME)
        if allowed:
            tiles = tiles.take(allowed(tiles))
        tiles = tiles.take(tiles.snr > ROUND_DEPTH * tiles.loudest())
        usable = tiles.snr > APART
        usable[~usable] = (distances(tiles.take(~usable), taken) < TOUCH**2).any(axis=1)
        if not usable.any():
            break
        chosen = peaks(tiles.take(usable), MOST_TILES - len(taken.snr))
        atoms = segment.spectra(chosen, slice(None)) * gain
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
        for atom in atoms:
            atom *= np.vdot(atom, left)
            left -= atom
        chosen = chosen._replace(snr=np.linalg.norm(atoms, axis=1).astype(float))
        taken = Tiles.joined([taken, chosen])
        parts.append(atoms)
        # What is left lies where the atoms cannot reach, or the work has reached its bound.
        if chosen.loudest() < TOUCHING / 2 or len(taken.snr) >= MOST_TILES:
            break
    return Outline(segment, taken, np.vstack(parts))


def pursue_around(
    data: Segment, time: float, allowed: Allowed | None = None, first: Outline | None = None
) -> Outline:
    """Outline the whole of the transient at ``time``, going on from a ``first`` short outline."""
    outline = first if first is not None else pursue(data.around(time, DURATIONS[0]), allowed)
    for shorter, longer in pairwise(DURATIONS):
        if not len(outline) or max(abs(np.array(outline.extent()) - time)) < shorter / 2 - 0.75:
            break
        outline = pursue(data.around(time, longer), allowed)
    return outline


def peaks(tiles: Tiles, most: float = np.inf) -> Tiles:
    """The tiles that touch no louder one among those kept, loudest first."""
    order = np.argsort(-tiles.snr)
    kept: list[int] = []
    while order.size and len(kept) < most:
        kept.append(order[0])
        order = order[distances(tiles.take(order), tiles.take(order[:1]))[:, 0] >= TOUCH**2]
    return tiles.take(np.array(kept, int))
