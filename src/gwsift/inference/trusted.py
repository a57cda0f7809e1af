"""A block's data as a search for signals may take them."""

import numpy as np

from gwsift.inference.block import Block
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment

# Seconds over which the data fade in from where they are not searched.
FADE = 0.05


def searched_only(block: Block, data: Segment) -> Segment:
    """Some of a block's data, zero near its ends and its gaps."""
    samples = data.samples.copy()
    gaps = np.r_[data.start - 1, block.searched.ravel(), data.end + 1].reshape(-1, 2)
    for start, end in gaps:
        edges = (np.array([start - FADE, end + FADE]) - data.start) * data.rate
        first, stop = np.clip(edges, 0, data.size).astype(int)
        times = data.start + np.arange(first, stop) / data.rate
        samples[first:stop] *= ramp(np.maximum(start - times, times - end) / FADE + 0.5)
    return data.holding(samples)
