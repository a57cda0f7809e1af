"""One detector's padded block of strain, whitened, as it is being cleaned."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from gwsift.cleaning.findings import Transient
from gwsift.cleaning.protect import Guards
from gwsift.cleaning.settings import Settings
from gwsift.fitting.evidence import Banks
from gwsift.fitting.segment import Segment
from gwsift.limits import MIN_DURATION
from gwsift.models.model import Model, Scale
from gwsift.strain.band import common_band
from gwsift.strain.gaps import faded, good_stretches
from gwsift.strain.resample import resample
from gwsift.strain.series import Source
from gwsift.strain.simulate import design_spectrum
from gwsift.strain.tiles import Tiles
from gwsift.strain.whiten import EDGE, FADE, condition

# Hz. All strain is searched and fitted at this rate; what lies above its band is left as it is.
RATE = 4096


@dataclass
class Block:
    """Times are in seconds from the block's first sample, which is sample ``first`` of the source.

    Attributes:
        data: The whitened strain less the user's waveform and what has been subtracted so far.
        recorded: The whitened strain as it came.
        stretches: The start and end of each stretch of data between gaps, one per row.
        model: The glitch model, which judges, fits and classifies.
        added: The user's dictionaries. They join in a fit only where no signal is near.
    """

    detector: str
    source: Source
    first: int
    data: Segment
    recorded: Segment
    stretches: np.ndarray
    banks: Banks
    model: Model
    added: tuple[Scale, ...]
    waveform_known: bool
    guards: Guards = field(default_factory=Guards)
    transients: list[Transient] = field(default_factory=list)
    kept: list[tuple[Segment, float]] = field(default_factory=list)  # Signals, and their SNR.

    @property
    def t0(self) -> float:
        return self.source.t0 + self.first / self.source.sample_rate

    @property
    def searched(self) -> np.ndarray:
        """The stretches, less their unreliable ends."""
        inner = self.stretches + np.array([EDGE, -EDGE])
        return inner[inner[:, 0] < inner[:, 1]]

    def within(self, times: np.ndarray | float) -> np.ndarray:
        """Whether times are searched."""
        return np.searchsorted(self.searched.ravel(), times) % 2 == 1

    def allows(self, tiles: Tiles) -> np.ndarray:
        """Which tiles may be taken for a glitch: those searched and not guarded."""
        return self.within(tiles.time) & self.guards.allow(tiles)

    def stretch_at(self, time: float) -> np.ndarray:
        return self.stretches[max(int(self.stretches[:, 0].searchsorted(time)) - 1, 0)]


def whiten_block(
    detector: str, source: Source, span: tuple[float, float], settings: Settings
) -> Block | None:
    """Read a GPS span, estimate its noise and whiten it. None if it holds too little data."""
    rate = round(source.sample_rate)
    first, last = np.clip(np.rint((np.array(span) - source.t0) * rate), 0, source.size).astype(int)
    samples = source.read(int(first), int(last)) if first < last else np.empty(0)
    stretches = good_stretches(samples)
    stretches = stretches[np.diff(stretches)[:, 0] > 2 * EDGE * rate]
    if np.diff(stretches).sum() < MIN_DURATION * rate:
        return None
    seconds = fft.next_fast_len(-(-len(samples) // rate), real=True)

    def prepared(series: np.ndarray) -> np.ndarray:
        return resample(
            faded(series, stretches, round(FADE * rate), seconds * rate), seconds * RATE
        )

    strain, asd = prepared(samples), settings.asd.get(detector)
    unfaded = np.rint((stretches / rate + [FADE, -FADE]) * RATE).astype(int)
    band = common_band(rate, settings.band)
    given = None if settings.whitened else asd
    whitener = condition(strain, RATE, given, band, unfaded, recorded=True)
    recorded = Segment(whitener.whiten(strain), 0, whitener)
    data = recorded.holding(recorded.samples.copy())
    if waveform := settings.waveform.get(detector):
        shift = round((waveform.t0 - source.t0) * rate) - int(first)
        placed = Segment(waveform.samples, shift, whitener).cut(0, len(samples)).samples
        data.samples[:] -= whitener.whiten(prepared(placed))
    undone = (asd or design_spectrum(RATE)) if settings.whitened else None
    model = settings.glitch_model()
    tools = Banks(whitener, model, undone), model, settings.added_scales(), bool(waveform)
    return Block(detector, source, int(first), data, recorded, stretches / rate, *tools)
