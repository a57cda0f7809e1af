"""Where in a block a family matches best, kept up to date as transients are taken out."""

from collections.abc import Callable, Sequence

import numpy as np

from gwsift.inference.block import Block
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


class Matches:
    """The matches of some families in a block that pass an SNR, where they are ``reached``."""

    def __init__(
        self,
        families: Sequence[Family],
        block: Block,
        least: float,
        reached: Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> None:
        self._times, self._least = step_times(block.data), least
        self._open = block.within(self._times) & reached(self._times, self._times)
        self._envelopes = [Envelope(family, block.data) for family in families]

    def loudest(self, data: Segment) -> tuple[float, float] | None:
        """The SNR and the time of the best that is left in the block's data."""
        snr = np.max([one.update(data, self._open, self._least) for one in self._envelopes], axis=0)
        self._open &= snr > self._least
        best = np.where(self._open, snr, 0).argmax()
        return (float(snr[best]), float(self._times[best])) if self._open.any() else None

    def close(self, times: Sequence[float], reach: float) -> None:
        """Look no more within so many seconds of some times."""
        self._open &= abs(np.subtract.outer(self._times, times)).min(axis=1) > reach
