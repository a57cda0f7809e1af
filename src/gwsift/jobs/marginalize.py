"""Finding the glitches in data as parameter estimation holds them: periodic, in a sharp band."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import Block, working_rate
from gwsift.inference.marginal import Marginal
from gwsift.inference.scenes import SIGNAL_SLACK, Priors
from gwsift.jobs.blocks import check_detectors
from gwsift.jobs.findings import Transient
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import explain
from gwsift.priors.louder_noise import Level
from gwsift.priors.signal import shipped_families
from gwsift.strain.band import common_band
from gwsift.strain.segment import Segment, from_coefficients
from gwsift.strain.series import Strain
from gwsift.strain.spectrum import Spectrum
from gwsift.strain.whiten import EDGE, Whitener
from gwsift.threads import one_thread

# Integrating a glitch out loses a little of a signal's information, where subtracting would lose
# the signal. So doubtful glitches count too: these are for `Priors`.
THRESHOLD, CAUTION = 2.0, 0.4
# Seconds from the Earth's centre to any detector, at the speed of light.
EARTH = 0.022
# The share of their usual width over which filters fade at the edges of a sharp band.
SHARP = 0.05
# The noise in a notch is taken to be this many times as loud as beside it.
NOTCH = 100.0


class Periodic(NamedTuple):
    """One detector's data from zero frequency up, without the Nyquist bin.

    Attributes:
        whitened: `coefficients`, zero wherever the data are not used.
        asd: The noise that they were divided by, infinite there.
    """

    whitened: np.ndarray
    asd: np.ndarray


@one_thread
def marginalize(
    data: Mapping[str, Periodic], start: float, duration: float, time: float, settings: Settings
) -> tuple[dict[str, Marginal], list[Transient]]:
    """The noise of each detector that has glitches, given a signal at a GPS time; and all rows."""
    reach, lag = SIGNAL_SLACK + EARTH, time - start
    if not EDGE < lag < duration - EDGE:
        raise GwsiftError(
            f"the signal's time, {time}, is not inside the data, which start at {start}"
        )
    check_detectors(settings, data)
    highest = max(np.flatnonzero(np.isfinite(one.asd))[-1] for one in data.values()) / duration
    rate = working_rate(2 * highest)
    blocks = {name: _block(name, one, start, duration, rate) for name, one in data.items()}
    priors = Priors(
        settings.groups(),
        shipped_families(),
        ((lag - reach, lag + reach),),
        glitches=tuple(one._replace(time=one.time - start) for one in settings.glitches),
        sought=settings.sought_groups(),
        threshold=THRESHOLD,
        caution=CAUTION,
    )
    marginals, rows = {}, []
    for name, ledger in explain(blocks, priors).items():
        if ledger.unresolved:
            raise GwsiftError(
                f"{name}: too much is going on near GPS {start + ledger.unresolved[0]:.1f} to tell "
                "glitches from the signal; shorten the data or raise their lowest frequency"
            )
        rows += ledger.close()
        if ledger.glitches:
            whitener, asd = blocks[name].data.whitener, data[name].asd
            floor = np.zeros(len(asd))
            known = whitener.floor(round(rate * duration))[: len(asd)]
            floor[: len(known)] = known / np.sqrt(rate / 2)
            parts = [glitch.parts for glitch in ledger.glitches]
            marginals[name] = Marginal(parts, whitener, duration, floor / asd)
    return marginals, rows


def _block(name: str, data: Periodic, start: float, duration: float, rate: int) -> Block:
    used, size = np.flatnonzero(np.isfinite(data.asd)), round(rate * duration)
    bins = np.arange(used[0], used[-1] + 1)
    asd = np.interp(bins, used, data.asd[used]) * np.where(np.isin(bins, used), 1, NOTCH)
    band = common_band(rate, (max(used[0], 1) / duration, used[-1] / duration))
    whitener = Whitener(Spectrum(bins / duration, asd), rate, band, softness=SHARP)
    whitened = Segment(from_coefficients(data.whitened[: size // 2], size), 0, whitener)
    level, stretches = Level.of(whitened), np.array([[0, size]])
    source = Strain(whitened.samples, rate, start)
    return Block(name, source, start, whitened.samples, stretches, whitened, level)
