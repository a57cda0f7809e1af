"""Where in a block a family matches best, kept up to date as transients are taken out."""

from collections.abc import Callable, Sequence

import numpy as np

from gwsift.inference.block import Block
from gwsift.priors.leaders import LIKENESS, leaders_of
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
    """The highest SNR of a family's atoms in each `STEP` of data, where it passes ``least``."""

    def __init__(self, family: Family, data: Segment, least: float) -> None:
        self._before, self._after = family.shapes.span
        span, whole = sum(family.shapes.span), data.size / data.rate
        self._bank = family.bank(data, min(max(DURATION, 2 * span), max(whole, span)))
        self._leaders, self._least = leaders_of(family.shapes), least
        self._snr = np.full(len(step_times(data)), np.inf, np.float32)
        # By the first step of each segment, the atoms that passed there.
        self._passed: dict[int, np.ndarray] = {}
        self._seen: Segment | None = None

    def update(self, data: Segment, open_: np.ndarray) -> np.ndarray:
        """The SNR in each step, as it now stands in the ``open_`` ones.

        Taking a transient out raises no match, so only the atoms that passed are filtered again,
        and only where the data have changed.
        """
        bank, steps = self._bank, len(self._snr)
        offset, low = data.offset, 0
        while low < steps:
            segment = data.cut(offset, bank.size)
            start = segment.start - data.start
            last = offset + bank.size >= data.offset + data.size
            high = steps if last else int((start + bank.duration - self._after) / STEP)
            due = np.any(self._snr[low:high][open_[low:high]] > self._least)
            if due and (self._seen is None or (segment - self._seen).samples.any()):
                edges = (np.arange(low, high + 1) * STEP - start) / bank.duration
                self._snr[low:high] = self._filtered(segment.samples, low, edges)
            offset, low = data.offset + round((high * STEP - self._before) * data.rate), high
        self._seen = data
        return self._snr

    def _filtered(self, samples: np.ndarray, key: int, edges: np.ndarray) -> np.ndarray:
        """The highest SNR between each two ``edges``, which are shares of the segment."""

        def passing(rows: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
            peaks, highest = [np.empty(0)], np.zeros(len(edges))
            for snr in self._bank.envelope(samples, rows):
                places = np.clip((edges * snr.shape[1]).astype(int), 0, snr.shape[1] - 1)
                peaks.append(snr[:, places[0] : places[-1] + 1].max(axis=1))
                if peaks[-1].max() > self._least:
                    highest = np.maximum(highest, np.maximum.reduceat(snr.max(axis=0), places))
            return rows[np.concatenate(peaks) > least], highest[:-1]

        if key not in self._passed:
            leaders, _ = passing(np.unique(self._leaders), LIKENESS * self._least)
            self._passed[key] = np.flatnonzero(np.isin(self._leaders, leaders))
        self._passed[key], highest = passing(self._passed[key], self._least)
        return highest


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
        self._envelopes = [Envelope(family, block.data, least) for family in families]

    def loudest(self, data: Segment) -> tuple[float, float] | None:
        """The SNR and the time of the best that is left in the block's data."""
        snr = np.max([one.update(data, self._open) for one in self._envelopes], axis=0)
        self._open &= snr > self._least
        best = np.where(self._open, snr, 0).argmax()
        return (float(snr[best]), float(self._times[best])) if self._open.any() else None

    def close(self, times: Sequence[float], reach: float) -> None:
        """Look no more within so many seconds of some times."""
        self._open &= abs(np.subtract.outer(self._times, times)).min(axis=1) > reach
