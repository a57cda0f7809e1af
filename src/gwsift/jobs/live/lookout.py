"""The running spectrum, and the quick search of each new second, which wakes the core."""

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import PADDING
from gwsift.inference.scenes import COARSENESS, FOUND, Search, loud_tiles
from gwsift.jobs.live.timing import HISTORY
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import block_of
from gwsift.limits import MIN_DURATION, MIN_DURATION_WITH_ASD
from gwsift.priors import learned
from gwsift.strain.gaps import good_stretches
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment, Span
from gwsift.strain.series import Source, end_time
from gwsift.strain.tiles import COARSE, Tiles
from gwsift.strain.whiten import Whitener

# Seconds of the quick search's filter, and of strain that it reads. The middle half of that is
# whitened exactly, with no need to predict the future, and holds the second that is due.
FILTER, WINDOW = 2.0, 4
# The SNR that this filter's wider notches, and the coarse grid of a short window, may cost a tile.
SLACK = 0.5

UNKNOWN = "the noise is not known yet"


class Lookout:
    """One detector's watch.

    Attributes:
        whitener: For the latest `HISTORY` seconds; None until they can give one.
        trouble: Why there is none.
    """

    def __init__(self, detector: str, settings: Settings, start: float) -> None:
        self._detector, self._settings = detector, settings
        self.whitener: Whitener | None = None
        self.trouble = UNKNOWN
        self._quick: Whitener | None = None
        given = detector in settings.asd and not settings.whitened
        self._due = start + (MIN_DURATION_WITH_ASD if given else MIN_DURATION)

    def learn(self, source: Source) -> None:
        """Estimate the noise afresh whenever the data have doubled, or turned over."""
        now = end_time(source)
        if now < self._due:
            return
        self._due = now + MIN_DURATION / 2
        try:
            block = block_of(self._detector, source, (now - HISTORY + PADDING, now), self._settings)
        except GwsiftError as error:  # As when lock is lost, and the user's asd no longer holds.
            self.whitener, self.trouble = None, str(error)
            return
        if block is None:
            self.whitener, self.trouble = None, UNKNOWN
            return
        self.whitener = whitener = block.data.whitener
        self._quick = Whitener(whitener.spectrum, whitener.sample_rate, whitener.band, FILTER)
        self._due = now + float(np.diff(block.spans).sum())

    def triggers(self, source: Source, span: Span) -> Tiles | None:
        """The tiles in a GPS span that may make a scene; None if a gap is too near to tell."""
        whitener, size = self._quick, round(WINDOW * source.sample_rate)
        strain = source.read(source.size - size, source.size)
        if whitener is None or np.diff(good_stretches(strain)).sum() < size:
            return None
        rate = round(whitener.sample_rate)
        white = whitener.whiten(resample(strain, WINDOW * rate))
        edge = round(FILTER / 2 * rate)
        data = Segment(white[edge:-edge], edge, whitener, end_time(source) - WINDOW)
        tiles = data.tiles(_LEAST - COARSENESS, span, COARSE)
        if _passing(tiles, COARSENESS).snr.size:
            tiles = loud_tiles(data, _LEAST - SLACK, span)
        else:
            tiles = Tiles.joined([])
        matches = learned.triggers(data, self._settings.sought_groups(), FOUND - SLACK, span)
        return Tiles.joined([_passing(tiles, SLACK), matches])


_ALONE = Search(Tiles.joined([]), np.empty(0))
_LEAST = float(_ALONE.needed(Tiles(*np.array([[0.0], [10.0], [1.0], [0.0]])))[0])


def _passing(tiles: Tiles, slack: float) -> Tiles:
    return tiles.take(tiles.snr > _ALONE.needed(tiles) - slack) if tiles.snr.size else tiles
