"""Obeying what files say of their data: that some are not valid, or hold an injected signal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gwsift.inference.scenes import merged
from gwsift.io.masks import INJECTED, INVALID
from gwsift.io.recording import Recording
from gwsift.jobs.findings import Findings, Transient, Verdict
from gwsift.jobs.rows import NAMED_GLITCH

REASON = "the file marks an injected signal here"


@dataclass(frozen=True)
class Valid(Recording):
    """A recording with gaps where its masks say that there is no strain."""

    @classmethod
    def of(cls, recording: Recording) -> "Valid":
        return cls(**vars(recording))

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = super().read(start, stop)
        for piece in self.covering(start, stop):
            for span in piece.failing(*INVALID):
                samples[slice(*(max(self.index(time) - start, 0) for time in span))] = np.nan
        return samples


def sparing_injections(found: Findings, recording: Recording, named: Sequence[float]) -> Findings:
    """The findings, with nothing subtracted where a merger or a burst is marked as injected.

    The user has the last word: a named glitch goes, and so does one that was fitted together with
    a signal at one of the ``named`` GPS times.
    """
    marked = [span for piece in recording.pieces for span in piece.failing(*INJECTED)]
    spans = [
        span
        for span in merged(np.reshape(marked, (-1, 2)))
        if not any(span[0] <= t <= span[1] for t in named)
    ]

    def spared(row: Transient) -> Transient:
        inside = any(first < row.end and row.start < last for first, last in spans)
        if not inside or row.verdict in (Verdict.KEPT, Verdict.NOISY) or NAMED_GLITCH in row.reason:
            return row
        left = row.left(Verdict.KEPT, REASON)
        return replace(left, label="Injection", snr_after=row.snr_before, p_value=math.nan)

    return replace(found, transients=list(map(spared, found.transients)))
