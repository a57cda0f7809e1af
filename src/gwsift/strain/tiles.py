"""Constant-Q tiles of whitened data: the frame in which transients are found and measured.

A tile has the spectrum exp(−(q·ln(f / frequency))² / 4): a sine-Gaussian, but for a shape that
stays positive in frequency at low q. Its SNR is maximised over phase, so in Gaussian noise SNR²
is χ² with two degrees of freedom.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from gwsift.strain.band import Band


class Tiling(NamedTuple):
    """A set of tiles: its values of q and how closely they lie, 1 being about half-overlapping."""

    qs: tuple[float, ...]
    density: float


# Keeps nine tenths of a sine-Gaussian's SNR on average, at a fraction of the cost of FINE.
COARSE = Tiling((4.0, 12.0, 40.0), 1.0)
# The range of q of Omicron's and gwpy's scans. Keeps at least 85% of a sine-Gaussian's SNR.
FINE = Tiling((3.0, 6.0, 12.0, 24.0, 48.0), 1.5)
# A tile's spectrum is cut where q·|ln(f / frequency)| passes this, which loses 0.5% of its energy.
REACH = 2.83
# Rows with fewer times than this cost more in calls than in arithmetic, so they share more lengths.
FEW_TIMES = 256
# Tiles touch if they are within this many of their combined widths in time and in frequency.
TOUCH = 2.0
# The q from which a tile is part of a tone or a chirp. Blips and heavy mergers stay below it.
NARROW = 10.0


class Tiles(NamedTuple):
    """Tiles as parallel arrays: time in seconds from the first sample, frequency in Hz, q, SNR."""

    time: np.ndarray
    frequency: np.ndarray
    q: np.ndarray
    snr: np.ndarray

    @property
    def duration(self) -> np.ndarray:
        """Seconds from each tile's centre at which its amplitude has fallen to 1/e."""
        return self.q / (2 * np.pi * self.frequency)

    @classmethod
    def joined(cls, parts: "list[Tiles]") -> "Tiles":
        return cls(*map(np.concatenate, zip(np.empty((4, 0)), *parts, strict=True)))

    def take(self, which: np.ndarray) -> "Tiles":
        return Tiles(*(column[which] for column in self))

    def within(self, span: tuple[float, float]) -> "Tiles":
        return self.take((self.time >= span[0]) & (self.time <= span[1]))

    def top(self) -> "Tiles":
        """The loudest tile alone, or none if there is none."""
        return self.take(np.argsort(-self.snr)[:1])

    def loudest(self) -> float:
        return float(self.snr.max(initial=0.0))

    def spans(self) -> np.ndarray:
        """The first and the last time at which each tile stands out of the noise, as rows."""
        reach = self.duration * np.sqrt(np.log(np.maximum(self.snr, math.e)))
        return np.column_stack([self.time - reach, self.time + reach])

    def extent(self) -> tuple[float, float]:
        """The first and the last time at which any does."""
        spans = self.spans()
        return float(spans.min()), float(spans.max())

    def band(self) -> Band:
        """The frequencies that they cover."""
        spread = np.exp(2 / self.q)
        return float((self.frequency / spread).min()), float((self.frequency * spread).max())

    def distances(self, others: "Tiles") -> np.ndarray:
        """Squared distances, in combined widths, between these (rows) and ``others``."""
        apart = np.subtract.outer(self.time, others.time)
        apart /= np.hypot.outer(self.duration, others.duration)
        detuned = np.subtract.outer(np.log(self.frequency), np.log(others.frequency))
        detuned /= np.hypot.outer(2 / self.q, 2 / others.q)
        return apart**2 + detuned**2

    def touch(self, others: "Tiles") -> np.ndarray:
        """Which of these lie within `TOUCH` of any of ``others``."""
        return self.distances(others).min(axis=1, initial=np.inf) < TOUCH**2

    def peaks(self, most: int) -> "Tiles":
        """Loudest first, up to ``most`` tiles that touch no louder one among those kept."""
        order = np.argsort(-self.snr)
        kept: list[int] = []
        while order.size and len(kept) < most:
            kept.append(order[0])
            order = order[~self.take(order).touch(self.take(order[:1]))]
        return self.take(np.array(kept, int))


class _Rows(NamedTuple):
    """Rows of tiles that share a number of times, so that one FFT call serves them all."""

    frequency: np.ndarray
    q: np.ndarray
    first_bins: np.ndarray
    windows: np.ndarray
    times: int


def tile_spectra(frequencies: np.ndarray, centre: np.ndarray, q: np.ndarray) -> np.ndarray:
    """The unnormalised spectra of tiles at time zero, one per row, at positive ``frequencies``."""
    distance = np.square(q[:, None] / 2 * (np.log(frequencies) - np.log(centre)[:, None]))
    return np.exp(-np.minimum(distance, 25))  # Smaller values would underflow, which is slow.


@lru_cache(maxsize=48)
def _layout(size: int, sample_rate: float, band: Band, tiling: Tiling) -> list[_Rows]:
    step = sample_rate / size
    groups: dict[int, list[tuple[float, float, int, int]]] = {}
    for q in tiling.qs:
        count = int(np.log(band[1] / band[0]) * q * tiling.density / 2) + 1
        for centre in np.geomspace(*band, 2 * count + 1)[1::2]:
            low = int(max(centre * np.exp(-REACH / q), band[0]) / step) + 1
            high = min(int(min(centre * np.exp(REACH / q), band[1]) / step) + 1, size // 2)
            if high - low >= 4:  # Otherwise the tile is about as long as the data.
                needed = (high - low) * tiling.density
                steps = (4, 5, 6) if needed > FEW_TIMES else (4,)
                times = min(n << max(math.ceil(math.log2(needed / n)), 0) for n in steps)
                groups.setdefault(times, []).append((centre, q, low, high))
    layout = []
    for times, rows in groups.items():
        centres, qs, lows, highs = map(np.array, zip(*rows, strict=True))
        bins = lows[:, None] + np.arange(times)
        windows = tile_spectra(bins * step, centres, qs) * (bins < highs[:, None])
        windows *= np.sqrt(2 / size) / np.linalg.norm(windows, axis=1, keepdims=True)
        layout.append(_Rows(centres, qs, lows, windows.astype(np.float32), times))
    return layout


def _snrs(
    white: np.ndarray, sample_rate: float, band: Band, tiling: Tiling
) -> Iterator[tuple[_Rows, np.ndarray]]:
    """Each group of rows, with the SNR of its tiles by row and time."""
    spectrum = fft.rfft(white.astype(np.float32, copy=False))
    whole_hertz = float(np.floor(band[0])), float(np.ceil(band[1]))  # So that layouts are reused.
    layout = _layout(len(white), sample_rate, whole_hertz, tiling)
    most = max((rows.times for rows in layout), default=1)
    from_each_bin = sliding_window_view(np.append(spectrum, np.zeros(most, np.complex64)), most)
    for rows in layout:
        tiles = from_each_bin[rows.first_bins, : rows.times]
        tiles *= rows.windows
        yield rows, np.abs(fft.ifft(tiles, norm="forward", overwrite_x=True))


def scan(
    white: np.ndarray,
    sample_rate: float,
    band: Band,
    threshold: float,
    tiling: Tiling = FINE,
    span: tuple[float, float] = (0.0, np.inf),
) -> Tiles:
    """The tiles louder than ``threshold`` within ``span`` (seconds) of periodic whitened data."""
    duration, found = len(white) / sample_rate, []
    for rows, snr in _snrs(white, sample_rate, band, tiling):
        if (loud := (snr.ravel() >= threshold).nonzero()[0]).size:
            row, column = np.divmod(loud, rows.times)
            time = column * (duration / rows.times)
            found.append(Tiles(time, rows.frequency[row], rows.q[row], snr.ravel()[loud]))
    return Tiles.joined(found).within(span)


def q_scan(
    white: np.ndarray, sample_rate: float, band: Band, q: float, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A picture of whitened data: rising frequencies in Hz, and SNR by frequency and time.

    ``times`` are seconds from the first sample. Each pixel holds at least its loudest tile.
    """
    frequencies, image = [], []
    for rows, snr in _snrs(white, sample_rate, band, Tiling((q,), 4.0)):
        grid = np.arange(rows.times) * len(white) / sample_rate / rows.times
        nearest = np.rint(np.interp(grid, times, np.arange(len(times)), -1, -1)).astype(int)
        for row in snr:
            pixels = np.interp(times, grid, row)
            np.maximum.at(pixels, nearest[nearest >= 0], row[nearest >= 0])
            image.append(pixels)
        frequencies += list(rows.frequency)
    order = np.argsort(frequencies)
    return np.array(frequencies)[order], np.array(image)[order]
