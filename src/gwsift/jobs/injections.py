"""Leaving alone what a file marks as an injected signal."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gwsift.inference.scenes import merged
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.rows import NAMED_GLITCH
from gwsift.strain.series import Source

REASON = "the file marks an injected signal here"


def sparing_injections(
    rows: Sequence[Transient], source: Source, named: Sequence[float]
) -> list[Transient]:
    """The rows, with nothing subtracted where a merger or a burst is marked as injected.

    The user has the last word: a named glitch goes, and so does one that was fitted together with
    a signal at one of the ``named`` GPS times.
    """
    marked = getattr(source, "injected", ())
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

    return list(map(spared, rows))
