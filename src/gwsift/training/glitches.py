"""From examples of glitches to a model: groups for the core, and sliding-window dictionaries."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.models.grouping import RATE, Examples, learn_groups
from gwsift.models.groups import Group
from gwsift.models.model import Model
from gwsift.priors.screening import safe_groups
from gwsift.strain.gaps import taper
from gwsift.training.examples import Example
from gwsift.training.scales import GLITCH_VARIATION
from gwsift.training.sweep import Progress, Sweep, learn_scales

# Every example matches its family's leader this well. Closer families have too few members to
# average their noise away; the atoms after the first hold what differs within one.
LIKENESS = 0.6
# Fewer examples make no family, unless that is all their class has.
FEWEST = 3
# Seconds that a group's examples are cut to: the shorter, if nearly all of them fit into it.
SECONDS = (1, 2)


def glitch_model(
    examples: Sequence[Example],
    left_out: Counter[str],
    source: str,
    sweep: Sweep,
    progress: Progress,
) -> Model:
    """The model of some examples. ``left_out`` counts, by reason, those that gave none."""
    if not examples:
        reasons = "".join(f"; {reason}: {count}" for reason, count in left_out.items())
        raise GwsiftError(f"there is no example to learn from{reasons}")
    groups, ungrouped = _groups(examples)
    progress("Learning families", 1, 1)
    smooth = [one.smoothed() for one in examples]
    scales, scores = learn_scales(smooth, RATE, sweep, GLITCH_VARIATION, progress)
    origin = {"source": source, "examples": len(examples), "left_out": dict(left_out)}
    origin |= {"in_no_family": ungrouped, "scores": scores}
    return Model("glitch", "whitened", scales, origin=origin, groups=groups)


def _groups(examples: Sequence[Example]) -> tuple[tuple[Group, ...], dict[str, int]]:
    """The safe groups, and by reason the number of examples that are in none of them."""
    lengths = np.array([one.duration for one in examples])
    short = [one for one in examples if one.duration < 0.9 * SECONDS[-1]]
    half = (
        RATE
        // 2
        * SECONDS[int(np.mean((lengths > 0.8 * SECONDS[0]) & (lengths < 0.9 * SECONDS[-1])) > 0.1)]
    )
    groups: list[Group] = []
    if short:
        fade = taper(2 * half, 20).astype(np.float32)
        middle = slice(len(short[0].noisy) // 2 - half, len(short[0].noisy) // 2 + half)
        noisy = np.array([one.noisy[middle] * fade for one in short])
        masked = np.array([one.masked[middle] * fade for one in short])
        rows = Examples(noisy, masked, np.array([one.snr for one in short]), np.ones(len(short)))
        groups = learn_groups(rows, np.array([one.label for one in short]), LIKENESS)
    sizes = Counter(one.label for one in short)
    large = [group for group in groups if group.count >= FEWEST or sizes[group.label] < FEWEST]
    safe = safe_groups(tuple(large))
    counts = [
        len(examples),
        len(short),
        *(sum(one.count for one in kept) for kept in (large, safe)),
    ]
    reasons = "too long", "like too few others", "like a merger"
    named = (replace(one, label=one.label or f"Family_{n}") for n, one in enumerate(safe, 1))
    return tuple(named), {
        why: int(n) for why, n in zip(reasons, -np.diff(counts), strict=True) if n
    }
