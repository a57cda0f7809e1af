"""Where in a block a family matches best, kept up to date as transients are taken out."""

import numpy as np

from gwsift.priors.bank import in_groups
from gwsift.priors.signal import Family
from gwsift.strain.segment import Segment

# Seconds between the times that a blind search tells apart.
STEP = 0.02
# Seconds that are filtered at once, unless the atoms need more. Longer ones leave the cache.
DURATION = 8.0


def step_times(data: Segment) -> np.ndarray:
    """The middle of each whole `STEP` of the data."""
    return data.start + STEP * (np.arange(int(data.size / data.rate / STEP)) + 0.5)


class Envelope:
    """The highest SNR of each group of a family's atoms in each `STEP` of some data."""

    def __init__(self, family: Family, data: Segment) -> None:
        self._before, self._after = family.shapes.span
        span, whole = sum(family.shapes.span), data.size / data.rate
        self._bank = family.bank(data, min(max(DURATION, 2 * span), max(whole, span)))
        self._groups = in_groups(len(family.shapes))
        self._snr = np.full((len(self._groups), len(step_times(data))), np.inf, np.float32)
        self._seen: Segment | None = None

    def update(self, data: Segment, open_: np.ndarray, least: float) -> np.ndarray:
        """The highest SNR in each step, exact in the ``open_`` steps where it passes ``least``.

        Taking a transient out raises no match, so only the groups that passed are filtered again,
        and only where the data have changed.
        """
        bank, steps = self._bank, self._snr.shape[1]
        offset, low = data.offset, 0
        while low < steps:
            segment = data.cut(offset, bank.size)
            start = segment.start - data.start
            last = offset + bank.size >= data.offset + data.size
            high = steps if last else int((start + bank.duration - self._after) / STEP)
            due = np.flatnonzero((self._snr[:, low:high][:, open_[low:high]] > least).any(axis=1))
            if due.size and (self._seen is None or (segment - self._seen).samples.any()):
                snr = bank.envelope(segment.samples, [self._groups[index] for index in due])
                edges = (np.arange(low, high + 1) * STEP - start) * (snr.shape[1] / bank.duration)
                edges = np.clip(edges.astype(int), 0, snr.shape[1] - 1)
                self._snr[due, low:high] = np.maximum.reduceat(snr, edges, axis=1)[:, :-1]
            offset, low = data.offset + round((high * STEP - self._before) * data.rate), high
        self._seen = data
        return self._snr.max(axis=0)
