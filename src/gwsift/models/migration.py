"""Groups for a model that has only sliding-window atoms, as those of format version 1 have."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gwsift.limits import MAX_GROUP_DURATION
from gwsift.models.contents import Scale
from gwsift.models.grouping import RATE, Examples, learn_groups
from gwsift.models.groups import Group
from gwsift.strain.gaps import taper
from gwsift.strain.resample import resample
from gwsift.strain.segment import moved

# Atoms are shifted pieces of a few glitches, so those this alike share a group.
LIKENESS = 0.8
# The share of all glitches that such groups together stand for: few atoms are a whole glitch.
SHARE = 0.1


def groups_from(scales: Sequence[Scale]) -> tuple[Group, ...]:
    """Each scale's whitened atoms, taken as examples of glitches and learned from again."""
    groups = []
    for scale in scales:
        atoms = scale.atoms[scale.atoms.any(axis=1)].astype(float)
        atoms *= taper(atoms.shape[1], 10)
        atoms = resample(atoms, max(round(scale.duration * RATE), 2))
        size = int(
            RATE * min(2 ** np.ceil(np.log2(max(2 * scale.duration, 0.25))), MAX_GROUP_DURATION)
        )
        rows = moved(atoms, (atoms.shape[1] - size) // 2, size).astype(np.float32)
        rows = rows[np.linalg.norm(rows, axis=1) > 0]
        ones = np.ones(len(rows))
        groups += learn_groups(
            Examples(rows, rows, 20 * ones, ones, 0.0), np.full(len(rows), ""), LIKENESS
        )
    return tuple(replace(one, rate=SHARE * one.rate / len(scales), count=0) for one in groups)
