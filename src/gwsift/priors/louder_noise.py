"""The louder-noise component: swells, fades and lock losses. It is never subtracted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from gwsift.strain.frames import to_frames
from gwsift.strain.gaps import ramp, runs
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles
from gwsift.strain.whiten import FILTER_LENGTH

# Seconds in a frame: so few that a fast whistle fills a minority of its bins.
FRAME = 1 / 16
# Frames in the running median, of which a glitch fills a minority, and in the one that follows a
# quick rise where the level has passed the last number.
FRAMES, QUICK, STEEP = 41, 5, 9.0
# The first is in fact this percentile, since a whistle can fill nearly half of the frames.
PERCENTILE = 33
# In noise this much louder nothing is looked for: its lines ring, and it may be a lock loss.
HOPELESS = 30.0
# Hz. The edges of the bands that have a level of their own. Arches can fill what lies below the
# first, which therefore takes the level above it.
EDGES = (56.0, 200.0, 600.0)
# Standard deviations, and the least factor in power, by which a level must pass the spectrum's.
SURE, LEAST = 5.0, 1.3
# Whitening spreads this share of a level over the length of its filter, at the lines' notches.
ECHO = 1e-3
# A level under this share of a loud glitch nearby is its ringing, which goes when it does.
RINGING = 1e-4
# Seconds that a swell within a scene lasts at least, and what its span and each band's level cost
# in log evidence.
BRIEFEST, SPAN_COST, BAND_COST = 1.0, 6.0, 3.0


class Swell(NamedTuple):
    """Noise of so many times the usual power in each octave, over a span."""

    span: Span
    frequencies: np.ndarray
    power: np.ndarray
    log_evidence: float

    @classmethod
    def of(cls, data: Segment) -> "Swell":
        """The likeliest in some data. It may be too brief or too low for a `Level` to see."""
        length, (low, high) = 2 * round(BRIEFEST * data.rate / 8), data.whitener.band
        edges = np.geomspace(1.3 * low, 0.96 * high, max(round(np.log2(high / low)), 2))
        bins = np.rint(edges * length / data.rate).astype(int)
        sums = np.add.reduceat(abs(to_frames(data.samples, length)[:-1]) ** 2, bins, axis=1)[:, :-1]
        sums = np.cumsum(np.pad(sums, ((1, 0), (0, 0))), axis=0, dtype=float)
        first, stop = np.triu_indices(len(sums), min(8, len(sums) - 1))
        pixels = np.outer(stop - first, np.maximum(np.diff(bins), 1))
        power = np.maximum((sums[stop] - sums[first]) / pixels, 1)
        gains = np.maximum(pixels / 2 * (power - 1 - np.log(power)) - BAND_COST, 0)
        best = gains.sum(axis=1).argmax()
        start, end = (
            data.start + (np.array([first[best], stop[best]]) + 0.5) * length / 2 / data.rate
        )
        power = np.where(gains[best] > 0, power[best], 1)
        return cls(
            (start, end), np.sqrt(edges[:-1] * edges[1:]), power, gains[best].sum() - SPAN_COST
        )


@dataclass(frozen=True)
class Level:
    """The noise's power over its spectrum's, by band and frame: one, or significantly more."""

    frequencies: np.ndarray
    times: np.ndarray
    power: np.ndarray

    @classmethod
    def of(cls, data: Segment) -> "Level":
        """The median over each band and a few seconds, widened to cover a quick rise."""
        length, (low, high) = round(FRAME * data.rate), data.whitener.band
        frames = data.samples[: data.size // length * length].reshape(-1, length)
        live = np.flatnonzero(frames[:, length // 2])  # The others lie in gaps.
        window = np.hanning(length).astype(np.float32)
        power = abs(fft.rfft(frames[live].astype(np.float32) * window)) ** 2 / (window @ window)
        inner = [edge for edge in EDGES[1:] if 2 * low < edge < high / 1.5]
        edges = np.array([max(min(EDGES[0], high / 3), low), *inner, 0.96 * high])
        levels = np.ones((len(edges) - 1, len(frames)))
        for row, band in enumerate(
            np.split(power, np.ceil(edges * FRAME).astype(int), axis=1)[1:-1]
        ):
            levels[row, live] = _level(band) if band.size else 1
        times = data.start + (np.arange(len(frames)) + 0.5) * length / data.rate
        return cls(np.sqrt(edges[:-1] * edges[1:]), times, levels)

    def over(self, span: Span) -> np.ndarray:
        """Each band's highest level within a span."""
        inside = abs(self.times - sum(span) / 2) <= (span[1] - span[0] + FRAME) / 2
        return self.power[:, inside].max(axis=1, initial=1)

    def discount(self, tiles: Tiles) -> Tiles:
        """The tiles with their SNR in the noise that surrounds them."""
        band = abs(np.log(tiles.frequency[:, None] / self.frequencies)).argmin(axis=1)
        frame = np.minimum(self.times.searchsorted(tiles.time - FRAME / 2), len(self.times) - 1)
        return tiles._replace(snr=tiles.snr / np.sqrt(self.power[band, frame]))

    def gated(self, data: Segment) -> Segment:
        """The data without their hopeless parts, which would leak into everything else."""
        open_ = self.power.max(axis=0) < HOPELESS
        return (
            data
            if open_.all()
            else data.holding(data.samples * ramp(np.interp(data.times, self.times, open_)))
        )

    def spans(self) -> list[Span]:
        """The times at which any band is louder."""
        return [
            (self.times[first] - FRAME / 2, self.times[stop - 1] + FRAME / 2)
            for first, stop in runs(self.power.max(axis=0) > 1)
        ]


def _level(power: np.ndarray) -> np.ndarray:
    """The level of one band, from its power by frame and bin."""
    count, reach = power.shape[1], round(FILTER_LENGTH / FRAME) + QUICK
    median = np.partition(power, (count - 1) // 2, axis=1)[:, (count - 1) // 2] / np.log(2)
    level = ndimage.percentile_filter(median, PERCENTILE, FRAMES, mode="mirror")
    level *= np.exp(0.6 / np.sqrt(count))  # From that percentile to the median.
    level[level < np.minimum(1 + RINGING * ndimage.maximum_filter1d(median, reach), STEEP)] = 1
    # The spread of a median of medians of exponentials, neighbours among which are correlated.
    least = max(np.exp(SURE * np.sqrt(5 / (count * min(FRAMES, len(median))))), LEAST)
    islands, _ = ndimage.label(level > np.sqrt(least))
    level = np.where(np.isin(islands, islands[level > least]), level, 1)
    quick = ndimage.median_filter(median, QUICK, mode="nearest")
    level = np.maximum(level, quick * (ndimage.maximum_filter1d(level, FRAMES // 2) > STEEP))
    echo = ECHO * ndimage.maximum_filter1d(level, reach)
    return np.maximum(ndimage.maximum_filter1d(level, FRAMES // 3), echo)
