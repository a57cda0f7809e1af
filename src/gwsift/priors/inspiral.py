"""Stretches of inspiral through a given tile: the light binaries that a merger bank misses."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from gwsift.models.shapes import Shapes
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment
from gwsift.strain.tiles import Tiles

SOLAR_SECONDS = 4.925490947641267e-6
# Solar masses. From below the lightest neutron stars to where the merger bank takes over, in
# steps of 1.5%, which move the phase of a stretch by about half a radian.
CHIRP_MASSES = np.geomspace(0.7, 14, 200)
# Seconds of inspiral on each side of the tile.
REACH = 1.25
# A stretch ends at this multiple of the tile's frequency, before spin and mass ratio tell.
HIGHEST = 3.0
# Solar masses. A heavier chirp mass gives no ridge of ten cycles.
HEAVIEST = 60.0
# A ridge follows an inspiral if it strays from it in time by less than this share of its length.
ASTRAY = 0.25
# Seconds by which a stretch of inspiral may mistake the time of its merger.
COALESCENCE = 0.08
# Multiples of an inspiral's frequency, with the most of its power that lies between them: twice
# all for a chirp mass that is off by 40%, and a fifth for the other harmonics.
TRACK = {(0.75, 1.35): 2.0, (0.4, 2.2): 0.2}


def leading_time(frequency: np.ndarray | float, chirp_mass: np.ndarray | float) -> np.ndarray:
    """Seconds that a binary takes from a frequency in Hz to its merger, to leading order."""
    return (
        5
        / 256
        * np.multiply(chirp_mass, SOLAR_SECONDS) ** (-5 / 3)
        * (np.pi * frequency) ** (-8 / 3)
    )


def time_to_merger(frequency: np.ndarray | float, chirp_mass: np.ndarray | float) -> np.ndarray:
    """The same for equal masses without spin, to 2PN order."""
    v = np.cbrt(np.pi * np.multiply(chirp_mass, SOLAR_SECONDS) * 4**0.6) * np.cbrt(frequency)
    return leading_time(frequency, chirp_mass) * (1 + v * v * (3.8651 + v * (8.979 * v - 20.106)))


def frequency_before(seconds: np.ndarray | float, chirp_mass: float) -> np.ndarray:
    """The inverse of `time_to_merger`, in Hz; in the last cycles, the frequency of the merger."""
    grid = np.geomspace(1700 / chirp_mass, 1, 200)
    times = np.maximum.accumulate(time_to_merger(grid, chirp_mass))
    return np.exp(np.interp(np.log(seconds), np.log(times), np.log(grid)))


def inspiral_through(ridge: Tiles) -> tuple[float, float] | None:
    """The time of merger and the chirp mass, if the tiles of a ridge rise as an inspiral does."""
    masses, weights = np.geomspace(CHIRP_MASSES[0], HEAVIEST, 300)[:, None], ridge.snr**2
    mergers = ridge.time + np.maximum(time_to_merger(ridge.frequency, masses), 0)
    times = np.average(mergers, axis=1, weights=weights)
    strayed = np.average((mergers - times[:, None]) ** 2, axis=1, weights=weights)
    best = strayed.argmin()
    if strayed[best] < ASTRAY**2 * np.cov(ridge.time, aweights=weights, ddof=0):
        return float(times[best]), float(masses[best, 0])
    return None


def power_along(waveform: Segment, merger: float, chirp_mass: float, tiles: Tiles) -> np.ndarray:
    """The most squared SNR that the whole inspiral of a fitted waveform may have in each tile."""
    frequencies = np.maximum(waveform.frequencies, 1)
    density = frequencies ** (-7 / 3) * waveform.whitener.wave_response(waveform.size) ** 2
    # The inspiral's amplitude, from the frequencies at which the fit has its power.
    fitted = abs(waveform.spectrum) ** 2
    scale = fitted @ fitted / (fitted @ density + 1e-300)
    edges = tiles.frequency * np.exp(np.outer([-1.25, 1.25], 1 / tiles.q))
    within = scale * np.diff(np.interp(edges, frequencies, np.cumsum(density)), axis=0)[0]
    reach = tiles.duration + COALESCENCE
    low, high = frequency_before(
        np.maximum(merger - tiles.time + np.outer([1, -1], reach), 1e-4), chirp_mass
    )
    high[merger - tiles.time < reach] = np.inf
    shares = [
        share * ((tiles.frequency > low * first) & (tiles.frequency < high * last))
        for (first, last), share in TRACK.items()
    ]
    return within * np.max(shares, axis=0) * (tiles.time < merger + reach)


def inspirals(frequency: float) -> Shapes | None:
    """The inspirals that pass ``frequency`` at time zero."""
    left = time_to_merger(frequency, CHIRP_MASSES)
    possible = left > 0.03
    if not possible.any():
        return None
    masses, left = CHIRP_MASSES[possible, None], left[possible, None]
    grid = frequency * np.geomspace(1 / 5, HIGHEST, 900)
    remaining = np.minimum.accumulate(time_to_merger(grid, masses), axis=1)
    time = np.clip(left - np.maximum(remaining, 0), -REACH, REACH)
    amplitude = (grid / frequency) ** (-7 / 6) * ramp(5 * (1 - abs(time) / REACH))
    amplitude *= remaining > 0
    phase = -2 * np.pi * cumulative_trapezoid(time, grid, initial=0)
    return Shapes(
        grid,
        amplitude.astype(np.float32) + np.float32(1e-6),
        phase.astype(np.float32),
        np.ones(len(masses)),
        span=(REACH, REACH),
        free_phase=True,
        parameters={"chirp_mass": masses[:, 0], "time_to_merger": left[:, 0]},
    )
