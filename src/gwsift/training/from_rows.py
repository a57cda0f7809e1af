"""Examples of glitches from rows of whitened samples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.strain.series import check_sample_rate
from gwsift.training.examples import Example, isolate
from gwsift.training.sweep import Progress

# Samples below which a row cannot show both a transient and its noise.
SHORTEST = 64


def from_rows(
    rows: Any, sample_rate: Any, labels: Sequence[str] | None, progress: Progress
) -> tuple[list[Example], Counter[str]]:
    """The glitch in each row, and the number of rows left out for each reason."""
    if sample_rate is None:
        raise GwsiftError("whitened examples need their sample rate")
    rates = _for_each("sample_rate", sample_rate, len(rows))
    names = _for_each("labels", "" if labels is None else labels, len(rows)).astype(str)
    examples, left_out = [], Counter[str]()
    for done, (row, rate, name) in enumerate(
        zip(map(np.asarray, rows), rates, names, strict=True), 1
    ):
        check_sample_rate(rate)
        if row.ndim != 1 or row.dtype.kind not in "fiu" or len(row) < SHORTEST:
            left_out[f"not {SHORTEST} or more real numbers"] += 1
        elif not np.isfinite(row).all():
            left_out["NaN or infinite values"] += 1
        elif example := isolate(row, rate):
            examples.append(example._replace(label=str(name)))
        else:
            left_out["too faint"] += 1
        progress("Isolating examples", done, len(rows))
    return examples, left_out


def _for_each(option: str, given: Any, count: int) -> np.ndarray:
    if np.ndim(given) and len(given) != count:
        raise GwsiftError(f"{option}= has {len(given)} values for {count} examples")
    return np.broadcast_to(given, count)
