"""The scan on which a waveform's final fit rests."""

from dataclasses import replace

import numpy as np

from gwsift.priors.signal import Family, Hiding, Look
from gwsift.strain.segment import Segment, Span

# So many of the best chirps are scanned again at times so many times closer. On the first grid a
# light binary's best template can fall between two times, which trebles the mismatch.
BEST, CLOSER = 96, 3


def closer_look(family: Family, data: Segment, window: Span, hiding: Hiding | None = None) -> Look:
    """A family's look with all of its templates."""
    look = replace(family, quick=False).look(data, window, hiding)
    if not family.shapes.free_phase:
        return look
    scan = look.scan
    rows = np.sort(scan.rows[np.argsort(-scan.log_odds.max(axis=1))[:BEST]])
    within = float(scan.times[0]), float(scan.times[-1])
    return replace(
        look, scan=look.bank.scan(look.data.samples, within, look.nuisance, CLOSER, rows)
    )
