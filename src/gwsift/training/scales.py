"""Learning one sliding-window dictionary from examples that are already free of noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_TRAINED_ATOMS, MAX_TRAINED_LENGTH
from gwsift.models.contents import Scale
from gwsift.sparse import learn
from gwsift.strain.gaps import ramp

# As in Torres-Forné et al. 2016 and 2020.
PATCHES = 30_000
# Stretched and turned copies that the patches come from, shared among the examples.
COPIES = 1000
# An example with less of its energy than this below a scale's Nyquist frequency is left to the
# faster scales: the little there is would be mostly leakage.
MIN_SHARE = 0.3
# Share of the Nyquist frequency above which examples fade out, so that atoms can be resampled.
PASSBAND = 0.8


@dataclass(frozen=True)
class Plan:
    """One dictionary to learn: ``count`` atoms of ``length`` samples at ``sample_rate`` Hz.

    The ``penalty`` applies to patches whose norm is at most one.
    """

    length: int
    count: int
    sample_rate: float
    penalty: float = 0.1

    def __post_init__(self) -> None:
        for name, value, least, most in (
            ("atom length", self.length, 4, MAX_TRAINED_LENGTH),
            ("atom count", self.count, 1, MAX_TRAINED_ATOMS),
        ):
            if not (isinstance(value, int | np.integer) and least <= value <= most):
                raise GwsiftError(f"the {name} is a whole number, {least} to {most}, not {value}")
        if not 0 < self.penalty <= 0.5:
            raise GwsiftError(f"the penalty lies above 0 and up to 0.5, not {self.penalty}")


@dataclass(frozen=True)
class Variation:
    """How copies of an example differ from it, besides their shift in time."""

    stretch: float = 1.0  # Greatest factor by which time runs faster or slower.
    turn: bool = False  # Whether the phase is turned by any angle. Complex examples always are.


# Glitches of one class differ in peak frequency by about this factor, and take any phase.
GLITCH_VARIATION = Variation(stretch=1.4, turn=True)


def at_rate(
    example: np.ndarray, sample_rate: float, plan: Plan, stretch: float = 1.0, phase: float = 0.0
) -> np.ndarray | None:
    """An example at a plan's rate, stretched and turned, with room for a window at either end.

    None if it lies mostly above that rate's band.
    """
    ratio = stretch * plan.sample_rate / sample_rate
    margin = int(plan.length / ratio) + 1
    size = fft.next_fast_len(len(example) + 2 * margin, real=True)
    padded = np.zeros(size, example.dtype)
    padded[margin : margin + len(example)] = example / abs(example).max()
    if np.iscomplexobj(padded):
        spectrum = fft.rfft((padded * np.exp(1j * phase)).real)
    else:
        spectrum = fft.rfft(padded) * np.exp(1j * phase)
    wanted = round(size * ratio)
    if abs(fft.next_fast_len(wanted, real=True) / wanted - 1) < abs(stretch - 1):
        wanted = fft.next_fast_len(wanted, real=True)
    kept = spectrum[: wanted // 2 + 1]
    kept = kept * ramp((1 - np.arange(len(kept)) / (wanted / 2)) / (1 - PASSBAND))
    if np.vdot(kept, kept).real <= MIN_SHARE * np.vdot(spectrum, spectrum).real:
        return None
    return fft.irfft(kept, wanted)


def learn_scale(
    examples: Sequence[np.ndarray],
    sample_rate: float,
    plan: Plan,
    variation: Variation = GLITCH_VARIATION,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Scale | None:
    """Learn the planned dictionary; None if no example lies in its band.

    The ``examples``, at ``sample_rate`` Hz, are free of noise and end near zero. Each counts
    the same, whatever its amplitude and length.
    """
    rng = np.random.default_rng(seed)
    usable = [each for each in examples if at_rate(each, sample_rate, plan) is not None]
    if not usable:
        return None
    varied = variation != Variation() or any(map(np.iscomplexobj, usable))
    copies = max(len(usable), COPIES if varied else 0)
    patches = []
    for index in range(copies):
        example = usable[index % len(usable)]
        stretch = variation.stretch ** rng.uniform(-1, 1)
        phase = rng.uniform(0, 2 * np.pi) if variation.turn or np.iscomplexobj(example) else 0.0
        copy = at_rate(example, sample_rate, plan, stretch, phase)
        if copy is not None:
            patches.append(_patches(copy, plan.length, -(-PATCHES // copies), rng))
    learned = learn(np.concatenate(patches), plan.count, plan.penalty, seed=seed, progress=progress)
    return Scale(learned.atoms.astype(np.float32), plan.sample_rate)


def _patches(samples: np.ndarray, length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Windows drawn in proportion to their norm, and scaled so that the greatest norm is one."""
    energy = np.cumsum(np.append(0, samples**2))
    norms = np.sqrt(energy[length:] - energy[:-length])
    starts = rng.choice(len(norms), count, p=norms / norms.sum())
    return (sliding_window_view(samples, length)[starts] / norms.max()).astype(np.float32)
