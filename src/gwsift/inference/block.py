"""Conditioning: one detector's padded block of strain, whitened."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import fft

from gwsift.errors import GwsiftError
from gwsift.limits import MIN_DURATION
from gwsift.priors.louder_noise import Level
from gwsift.strain.band import Band, common_band
from gwsift.strain.gaps import faded, good_stretches, runs
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment, Span
from gwsift.strain.series import Source
from gwsift.strain.spectrum import Spectrum
from gwsift.strain.whiten import EDGE, Whitener, condition

# Seconds. A block is about this long: enough to know the noise well, and short against its drift.
BLOCK = 128.0
# Seconds of its neighbours that a block reads, to see all of a glitch or a merger across the cut.
PADDING = 8.0
# Hz. Strain is searched and fitted at this rate at most; what lies above its band stays as it is.
RATE = 4096
# Seconds at each end of a stretch that a change of rate spoils.
FADE = 1 / 16


@dataclass(frozen=True)
class Noise:
    """What the user says of one detector's noise.

    Attributes:
        asd: Its spectrum, if that is not to be estimated.
        undone: The spectrum that was divided out, if the data are already whitened.
        band: The frequencies to use.
        recorded: Whether the data are known to hold noise, and so may correct ``asd``.
        whitener: The one to use as it is, in place of all the above.
    """

    asd: Spectrum | None = None
    undone: Spectrum | None = None
    band: Band | None = None
    recorded: bool = True
    whitener: Whitener | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """Times are in seconds from the GPS time ``epoch``, which all detectors' blocks share.

    Attributes:
        strain: At the working rate, zero in the gaps.
        stretches: The first and the stop index of each stretch of it between gaps, as rows.
        data: The same, whitened, less whatever has been explained so far.
        level: Where the noise is louder than its spectrum says.
    """

    detector: str
    source: Source
    epoch: float
    strain: np.ndarray
    stretches: np.ndarray
    data: Segment
    level: Level

    @property
    def edge(self) -> float:
        """`EDGE`, or less for a short simulation."""
        return min(EDGE, np.diff(self.stretches).max() / self.data.rate / 4)

    @cached_property
    def spans(self) -> np.ndarray:
        """The stretches, in seconds."""
        return self.data.start + self.stretches / self.data.rate

    @cached_property
    def searched(self) -> np.ndarray:
        """The same, less their unreliable ends."""
        return self.spans + np.array([self.edge, -self.edge])

    def within(self, times: np.ndarray | float) -> np.ndarray:
        """Whether times are searched."""
        return np.searchsorted(self.searched.ravel(), times) % 2 == 1

    def stretch_at(self, time: float) -> np.ndarray:
        """The span of the stretch nearest to a time."""
        return self.spans[np.maximum(self.spans[:, 0] - time, time - self.spans[:, 1]).argmin()]

    def whitened_by(self, whitener: Whitener) -> "Block":
        """The block afresh, in other noise."""
        samples = whitener.whiten_data(self.strain, self.stretches)
        data = replace(self.data, samples=samples, whitener=whitener)
        level = Level.of(data)
        return replace(self, data=level.gated(data), level=level)

    def less(self, whitened: Segment) -> "Block":
        """The block less something that was fitted in its noise, or in louder noise."""
        return replace(self, data=self.data - whitened.in_noise_of(self.data.whitener))


def read_block(
    detector: str, source: Source, span: Span, epoch: float, noise: Noise, rate: float
) -> Block | None:
    """Read a GPS span with its padding and whiten it at a ``rate``; None if it holds too little.

    A change of rate needs whole numbers of Hz.
    """
    native = source.sample_rate
    seconds = np.floor(span[0] - source.t0 - PADDING), np.ceil(span[1] - source.t0 + PADDING)
    first, stop = (
        np.clip(np.rint(np.multiply(seconds, native)), 0, source.size).astype(int).tolist()
    )
    strain = np.asarray(source.read(first, stop), float) if first < stop else np.empty(0)
    stretches = good_stretches(strain)
    if (
        not noise.recorded
        and noise.asd
        and strain.any()
        and np.diff(stretches).sum() < len(strain) / 2
    ):
        stretches = runs(np.isfinite(strain))  # A simulated signal with no noise around it.
    stretches = stretches[np.diff(stretches)[:, 0] >= min(4 * EDGE * native, len(strain))]
    known = noise.asd or noise.whitener
    if not stretches.size or (not known and np.diff(stretches).sum() < MIN_DURATION * native):
        return None
    if rate != native:
        strain = at_rate(faded(strain, stretches, round(FADE * native), len(strain)), native, rate)
        stretches = np.rint((stretches / native + [FADE, -FADE]) * rate).astype(int)
    band = common_band(native, noise.band)
    try:
        whitener = noise.whitener or condition(
            strain, rate, noise.asd, band, stretches, noise.recorded, noise.undone
        )
    except GwsiftError:
        if not noise.asd and len(stretches) > 1:
            return None  # The gaps leave too little to estimate the noise from.
        raise
    data = Segment(np.empty(0), round(first * rate / native), whitener, source.t0 - epoch)
    return Block(
        detector, source, epoch, strain, stretches, data, Level(*np.ones((3, 0)))
    ).whitened_by(whitener)


def working_rate(least: float) -> int:
    """The power of two from ``least`` Hz up at which strain is fitted, but no more than `RATE`."""
    return int(min(2 ** np.ceil(np.log2(least)), RATE))


def at_rate(samples: np.ndarray, native: float, rate: float) -> np.ndarray:
    """Samples that fade to zero at both ends, at another whole number of Hz."""
    seconds = fft.next_fast_len(int(np.ceil(len(samples) / native)), real=True)
    padded = np.pad(samples, (0, round(seconds * native) - len(samples)))
    return resample(padded, round(seconds * rate))[: round(len(samples) * rate / native)]
