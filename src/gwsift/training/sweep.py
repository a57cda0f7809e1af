"""Choosing each scale's atom length, count and penalty by how it does on held-out examples."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import compress, groupby, product
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_SAMPLE_RATE, MAX_SWEEP
from gwsift.models.contents import Scale
from gwsift.sparse import mismatch
from gwsift.training.scales import Plan, Variation, at_rate, learn_scale

Progress = Callable[[str, float, float], None]

# The published split keeps a fifth of the examples out of training.
HOLDOUT = 0.2
# Held-out examples are recovered from white noise at the published test's SNR, with a penalty
# in standard deviations that noise rarely passes, at least this many times in all.
TEST_SNR = 20.0
TEST_PENALTY = 3.0
TRIALS = 40


@dataclass(frozen=True)
class Sweep:
    """The plans to try, grouped by sample rate, and the share of examples to score them on."""

    plans: tuple[Plan, ...]
    holdout: float
    seed: int

    @classmethod
    def over(
        cls,
        rates: Any,
        lengths: Any,
        counts: Any,
        penalties: Any,
        holdout: float | None = None,
        seed: int = 0,
    ) -> "Sweep":
        """Every combination of the values, each a number or a list of them."""
        axes = [dict.fromkeys(np.ravel(v).tolist()) for v in (rates, lengths, counts, penalties)]
        size = int(np.prod([len(axis) for axis in axes]))
        if not 0 < size <= MAX_SWEEP:
            raise GwsiftError(f"a sweep tries 1 to {MAX_SWEEP} dictionaries, not {size}")
        for rate in axes[0]:
            if not 32 <= rate <= MAX_SAMPLE_RATE:
                raise GwsiftError(f"atoms are learned at 32 to {MAX_SAMPLE_RATE} Hz, not {rate:g}")
        choosing = size > len(axes[0])
        if holdout is None:
            holdout = HOLDOUT if choosing else 0.0
        if not 0 <= holdout < 1 or (choosing and not holdout):
            raise GwsiftError(f"the held-out share must lie between 0 and 1, not {holdout:g}")
        if seed < 0:
            raise GwsiftError(f"the seed must not be negative, as {seed} is")
        plans = (Plan(n, count, float(rate), p) for rate, n, count, p in product(*axes))
        return cls(tuple(plans), holdout, seed)


def learn_scales(
    examples: Sequence[np.ndarray],
    sample_rate: float,
    sweep: Sweep,
    variation: Variation,
    progress: Progress,
    families: Sequence[str] | None = None,
) -> tuple[tuple[Scale, ...], list[dict[str, Any]]]:
    """One dictionary for each rate that some example suits, and a row of scores for each plan.

    Plans are scored without the held-out examples, and the best at each rate is then learned
    from all. Examples of one of ``families`` stay on one side of the split.
    """
    training, held_out = _split(examples, families, sweep)
    scales, scores = [], []
    for rate, group in groupby(sweep.plans, lambda plan: plan.sample_rate):
        plans = list(group)
        trials = _trials(held_out, sample_rate, max(plans, key=lambda p: p.length), sweep.seed)
        errors = np.full(len(plans), np.nan)
        for index, plan in enumerate(plans if trials else []):
            if scale := learn_scale(training, sample_rate, plan, variation, sweep.seed):
                errors[index] = _mean_mismatch(scale, trials)
            progress(f"Scoring at {rate:g} Hz", index + 1, len(plans))
        best = int(np.nan_to_num(errors, nan=np.inf).argmin())
        report = partial(progress, f"Learning at {rate:g} Hz")
        if scale := learn_scale(examples, sample_rate, plans[best], variation, sweep.seed, report):
            scales.append(scale)
            for index, plan in enumerate(plans):
                error = None if np.isnan(errors[index]) else round(float(errors[index]), 5)
                scores.append({**asdict(plan), "mismatch": error, "kept": index == best})
    if not scales:
        highest = max(plan.sample_rate for plan in sweep.plans)
        raise GwsiftError(f"every example lies above the band of atoms at {highest:g} Hz")
    return tuple(scales), scores


def _split(
    examples: Sequence[np.ndarray], families: Sequence[str] | None, sweep: Sweep
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    if not sweep.holdout:
        return list(examples), []
    names, family = np.unique(families or np.arange(len(examples)), return_inverse=True)
    if len(names) < 2:
        raise GwsiftError("a held-out score needs two or more examples, and there is one")
    held = np.clip(round(sweep.holdout * len(names)), 1, len(names) - 1)
    out = np.random.default_rng(sweep.seed).permutation(len(names))[family] < held
    return list(compress(examples, ~out)), list(compress(examples, out))


def _trials(
    examples: list[np.ndarray], sample_rate: float, plan: Plan, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of an example and the same in noise, which all plans at one rate share."""
    rng = np.random.default_rng(seed)
    truths = [at_rate(example, sample_rate, plan) for example in examples]
    scaled = [TEST_SNR * truth / np.linalg.norm(truth) for truth in truths if truth is not None]
    repeats = -(-TRIALS // max(len(scaled), 1))
    return [(truth, truth + rng.normal(size=len(truth))) for truth in scaled * repeats]


def _mean_mismatch(scale: Scale, trials: list[tuple[np.ndarray, np.ndarray]]) -> float:
    step = max(1, scale.atoms.shape[1] // 16)
    fits = ((scale.dictionary.reconstruct(noisy, TEST_PENALTY, step), t) for t, noisy in trials)
    return float(np.mean([mismatch(fit, truth) if fit.any() else 1.0 for fit, truth in fits]))
