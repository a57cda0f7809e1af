"""The search for waves of no set shape: where the detectors' summed power stands out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gwsift.inference.block import Block
from gwsift.inference.network import Frames, Network
from gwsift.inference.scenes import merged
from gwsift.inference.trusted import searched_only
from gwsift.priors.excess import box_gain, loud_boxes
from gwsift.strain.segment import Span

# Seconds in the frames that are searched, and in the longest box.
FRAMES, LONGEST = (1 / 64, 1 / 8), 1.0
# Seconds. Boxes this close in time are one transient, but none lasts longer than the second number.
GAP, WHOLE = 0.3, 3.0


class Excess(NamedTuple):
    """A transient's span, the middle of its best box, and what this gains."""

    span: Span
    time: float
    gain: float


def find_excess(blocks: Mapping[str, Block], least: float) -> list[Excess]:
    """The transients with a box that gains more than ``least``, the loudest first."""
    data = {name: searched_only(block, block.data) for name, block in blocks.items()}
    span = min(one.start for one in data.values()), max(one.end for one in data.values())
    network = Network.over(data, span)
    boxes = np.hstack([_boxes(Frames(network, seconds), blocks, least) for seconds in FRAMES])
    cores, gains = _distinct(boxes, least, len(blocks))
    found = []
    for start, end in merged(cores + np.array([-GAP, GAP]) / 2):
        left = np.flatnonzero((cores[:, 0] > start) & (cores[:, 1] < end))
        while left.size:  # They are in order of gain.
            near = abs(cores[left] - cores[left[0]].mean()).max(axis=1) <= WHOLE / 2
            near[0] = True
            whole = float(cores[left[near]].min()), float(cores[left[near]].max())
            found.append(Excess(whole, float(cores[left[0]].mean()), float(gains[left[0]])))
            left = left[~near]
    return sorted(found, key=lambda one: -one.gain)


def _boxes(frames: Frames, blocks: Mapping[str, Block], least: float) -> np.ndarray:
    """Rows of each loud box's start, end, lowest and highest frequency, pixels and excess power."""
    power = np.zeros(frames.unmoved.shape[1:], np.float32)
    for block, pixels in zip(blocks.values(), frames.unmoved, strict=True):
        level = block.level
        bands = np.searchsorted(
            np.sqrt(level.frequencies[1:] * level.frequencies[:-1]), frames.frequencies
        )
        by_band = np.array([np.interp(frames.times, level.times, row) for row in level.power], "f")
        power += np.square(abs(pixels)) / by_band.T[:, bands]
    times, rates = frames.seconds / 2, 1 / frames.seconds
    boxes = loud_boxes(power / len(blocks), least, len(blocks), round(LONGEST / times))
    start, low = frames.times[0] + (boxes.row - 0.5) * times, (boxes.column - 0.5) * rates
    count = boxes.rows * boxes.columns
    ends = start + boxes.rows * times, low + boxes.columns * rates
    return np.array([start, ends[0], low, ends[1], count, count * (boxes.level - 1)])


def _distinct(boxes: np.ndarray, least: float, freedom: int) -> tuple[np.ndarray, np.ndarray]:
    """The spans and gains of the boxes that stand out beyond what better ones explain of them."""
    spans: list[Span] = []
    gains: list[float] = []
    while True:
        start, end, low, high, count, excess = boxes
        gain = box_gain(1 + excess / count, count, freedom)
        if not np.any(gain > least):
            return np.reshape(spans, (-1, 2)), np.array(gains)
        best = gain.argmax()
        spans.append((start[best], end[best]))
        gains.append(gain[best])
        # A box that crosses it holds its power too, and one within its time tells nothing new.
        shared = (start < end[best]) & (end > start[best])
        crossed = shared & (low < high[best]) & (high > low[best])
        inside = (start >= start[best]) & (end <= end[best])
        boxes[5] = np.where(crossed, np.maximum(excess - excess[best], 0), excess) * ~inside
        boxes = boxes[:, (gain > least) & (boxes[5] > 0)]
