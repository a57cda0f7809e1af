"""The band of frequencies in which data can be used."""

import numpy as np
from scipy import ndimage

from gwsift.errors import GwsiftError
from gwsift.strain.gaps import ramp
from gwsift.strain.spectrum import Spectrum

Band = tuple[float, float]

# Hz. Calibration holds from 10 Hz, where the noise is a wall; some analyses start there.
LOWEST = 12.0
# Share of the Nyquist frequency that anti-alias filters leave usable.
HIGHEST = 0.98
# Filters fade in over these shares of the band's lower and upper edge. Narrower ones ring longer.
RAMPS = (0.25, 0.04)
# Detector noise rises away from the most sensitive band. Where it has fallen for good to this
# share of its level further in, a filter has cut the data off.
DEAD = 0.5


def live_band(spectrum: Spectrum) -> Band:
    """The band, in Hz, between the roll-offs that filters have left in a spectrum."""
    grid = np.geomspace(LOWEST / 2, spectrum.frequencies[-1], 2000)
    level, inward = ndimage.median_filter(spectrum.at(grid), 9, mode="nearest"), 50
    inner = ndimage.median_filter(level, inward, mode="nearest")
    below = np.maximum.accumulate(level)[:-inward] < DEAD * inner[inward:]
    above = np.maximum.accumulate(level[::-1])[::-1][inward:] < DEAD * inner[:-inward]
    low = grid[:-inward][below & (grid[:-inward] < 100)].max(initial=0) * 1.02
    high = grid[inward:][above & (grid[inward:] > 100)].min(initial=np.inf) * 0.99
    return float(low), float(high)


def as_band(band: Band) -> Band:
    """A user's band, checked."""
    if not (len(band) == 2 and 0 < band[0] < band[1]):
        raise GwsiftError(f"band must be two rising positive frequencies in Hz, not {band}")
    return float(band[0]), float(band[1])


def common_band(sample_rate: float, wanted: Band | None, *limits: Band) -> Band:
    """The part of the ``wanted`` band, by default the widest, that lies within all ``limits``."""
    lows, highs = zip(
        (LOWEST, np.inf) if wanted is None else as_band(wanted),
        (0, HIGHEST * sample_rate / 2),
        *limits,
        strict=True,
    )
    low, high = float(max(lows)), float(min(highs))
    if high < 2 * low:
        raise GwsiftError(
            f"the data, spectrum and band share less than an octave: {low:g} to {high:g} Hz"
        )
    return low, high


def band_window(frequencies: np.ndarray, band: Band, softness: float = 1.0) -> np.ndarray:
    """One inside ``band``, fading to zero at its edges over ``softness`` times `RAMPS`."""
    rise = (frequencies / band[0] - 1) / (softness * RAMPS[0])
    fall = (1 - frequencies / band[1]) / (softness * RAMPS[1])
    return ramp(np.minimum(rise, fall))
