"""Short stretches of strain to subtract, and the draws that scatter around them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from gwsift.errors import GwsiftError
from gwsift.inference.uncertainty import Uncertainty
from gwsift.limits import MAX_DRAWS
from gwsift.strain.gaps import ramp
from gwsift.strain.resample import resample
from gwsift.strain.segment import from_coefficients, moved

# Seconds. Blocks on both sides of a cut report what comes this close to it, so that neither can
# leave a transient to the other. Their patches fade into each other over as long.
CUT_SLACK = 0.25


class Patch(NamedTuple):
    """A short stretch of strain, and the index of its first sample in the source."""

    start: int
    samples: np.ndarray

    def plus(self, other: "Patch") -> "Patch":
        start = min(self.start, other.start)
        stop = max(one.start + len(one.samples) for one in (self, other))
        return Patch(start, added((self, other), start, stop))

    def on_one_side(self, cut: float, rate: float, side: int) -> "Patch":
        """The patch faded out before (1) or after (−1) a sample of the source."""
        lag = (self.start + np.arange(len(self.samples)) - cut) / rate
        return Patch(self.start, self.samples * ramp(0.5 + side * lag / (2 * CUT_SLACK)))


def added(patches: Iterable[Patch], start: int, stop: int) -> np.ndarray:
    """The sum of some patches over samples ``start`` to ``stop`` of the source."""
    total = np.zeros(stop - start)
    for first, samples in patches:
        low, high = max(first, start), min(first + len(samples), stop)
        if low < high:
            total[low - start : high - start] += samples[low - first : high - first]
    return total


@dataclass(frozen=True, eq=False)
class Colouring:
    """The linear map from a whitened model, periodic on its window, to a patch.

    Attributes:
        fade: The factor on each sample of the window.
        lead: Samples of padding before the window.
        gain: From whitened to strain, at each frequency of the padded window.
        taper: The factor on each sample of that strain.
        size: Its length at the source's rate.
        start: The index of its first sample in the source.
        kept: The part of it that makes the patch.
    """

    fade: np.ndarray
    lead: int
    gain: np.ndarray
    taper: np.ndarray
    size: int
    start: int
    kept: slice

    def strain(self, samples: np.ndarray) -> np.ndarray:
        """The padded strain, at the model's rate."""
        padded = moved(samples * self.fade, -self.lead, len(self.taper))
        return fft.irfft(fft.rfft(padded) * self.gain) * self.taper

    def patch(self, strain: np.ndarray) -> Patch:
        return Patch(self.start + self.kept.start, resample(strain, self.size)[self.kept].copy())


@dataclass(frozen=True, eq=False)
class Scatter:
    """How a patch's draws differ from it. ``side`` is for `Patch.on_one_side`, at a cut."""

    uncertainty: Uncertainty
    colouring: Colouring
    side: tuple[float, float, int] | None = None

    def draw(self, seed: int, index: int) -> Patch:
        """The error of one draw, which depends on no other glitch and on no other draw."""
        colouring = self.colouring
        rng = np.random.default_rng([seed, index, abs(colouring.start + colouring.kept.start)])
        error = from_coefficients(self.uncertainty.draw(rng), len(colouring.fade))
        patch = colouring.patch(colouring.strain(error))
        return patch.on_one_side(*self.side) if self.side else patch


def check_draws(count: int, seed: int) -> None:
    """Refuse a number of draws, or a seed, that is out of bounds."""
    for name, value, most in (("number of draws", count, MAX_DRAWS), ("seed", seed, 2**63)):
        if not (isinstance(value, int | np.integer) and 0 <= value <= most):
            raise GwsiftError(f"the {name} must be a whole number from 0 to {most}, not {value!r}")
