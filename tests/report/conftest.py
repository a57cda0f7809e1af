"""Runs made up from known glitches, so that the report is tested apart from the cleaner."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from gwsift.jobs.findings import Findings, Stretch, Transient, Verdict
from gwsift.jobs.patches import Patch
from gwsift.strain import simulate
from gwsift.strain.series import Strain

RATE, T0, DURATION = 2048, 1_260_000_000, 40
BAND = (12.0, 1000.0)
SPECTRUM = simulate.design_spectrum(RATE)


class Run(NamedTuple):
    source: Strain
    findings: Findings


def _row(time, verdict, snr=20.0, **changes):
    subtracted = verdict in (Verdict.SUBTRACTED, Verdict.PARTIAL)
    row = Transient(
        "L1", T0 + time, T0 + time - 0.05, T0 + time + 0.05, 30.0, 300.0, snr,
        4.0 if subtracted else snr, 0.4 if subtracted else np.nan, 12.0, "Blip", verdict,
        f"the reason why it was {verdict}",
    )  # fmt: skip
    return replace(row, **changes)


@pytest.fixture(scope="session")
def make_row():
    """Makes a transient from its seconds into the run, its verdict and any other fields."""
    return _row


@pytest.fixture(scope="session")
def run():
    """Four blips of SNR 30, one of each verdict, and a gap from 30 to 32 s."""
    size, rows = RATE * DURATION, []
    samples = simulate.noise(np.random.default_rng(0), size, RATE, SPECTRUM)
    removed = {Verdict.SUBTRACTED: 1, Verdict.KEPT: 0, Verdict.PARTIAL: 0.6, Verdict.FLAGGED: 0}
    for time, (verdict, share) in zip((6, 12, 18, 24), removed.items(), strict=True):
        glitch = simulate.at_snr(simulate.blip(size, RATE, time, 70, 2), 30, RATE, SPECTRUM)
        samples += glitch
        start = (time - 1) * RATE
        patch = Patch(start, share * glitch[start : start + 2 * RATE]) if share else None
        rows.append(_row(time, verdict, 28.0 + share, patch=patch))
    rows[2] = replace(rows[2], snr_after=11.5, p_value=1e-24)
    samples[30 * RATE : 32 * RATE] = np.nan
    spans = (1.5, 16), (16, 28.5), (33.5, 38.5)
    stretches = [Stretch(T0 + start, T0 + end, SPECTRUM, BAND) for start, end in spans]
    return Run(Strain(samples, RATE, T0, "L1:STRAIN"), Findings(rows, stretches))
