"""Cutting any length of strain into blocks that are cleaned independently, in any order."""

from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import BLOCK
from gwsift.jobs.findings import Findings
from gwsift.jobs.settings import Settings
from gwsift.limits import MIN_DURATION, MIN_DURATION_WITH_ASD
from gwsift.strain.band import common_band
from gwsift.strain.segment import Span
from gwsift.strain.series import Source, end_time


def plan(sources: Mapping[str, Source], settings: Settings) -> list[Span]:
    """Check the job, and cut the time that the sources cover into GPS spans."""
    if not sources:
        raise GwsiftError("there is no strain to clean")
    settings.groups()
    for name, source in sources.items():
        _check(name, source, settings)
    covered: list[list[float]] = []
    for start, end in sorted((source.t0, end_time(source)) for source in sources.values()):
        if covered and start <= covered[-1][1]:
            covered[-1][1] = max(covered[-1][1], end)
        else:
            covered.append([start, end])
    check_detectors(settings, sources)
    for kind, times in settings.named_times().items():
        for time in times:
            if not any(start <= time <= end for start, end in covered):
                data = f"{covered[0][0]} to {covered[-1][1]}"
                raise GwsiftError(f"the {kind} time {time} is outside the data, {data}")
    return [span for start, end in covered for span in pairwise(_cuts(start, end))]


def check_detectors(settings: Settings, detectors: Collection[str]) -> None:
    """Refuse a glitch that is named in none of the detectors."""
    for named in settings.glitches:
        if named.detector and named.detector not in detectors:
            raise GwsiftError(f"a glitch is named in {named.detector}, which has no strain")


def _cuts(start: float, end: float) -> list[float]:
    """Cuts at whole multiples of `BLOCK`, so that adding data moves none; no block is short."""
    first, last = np.ceil(start / BLOCK + 0.5), np.floor(end / BLOCK - 0.5)
    return [start, *(BLOCK * np.arange(first, last + 1)).tolist(), end]


def check_rate(name: str, rate: float, settings: Settings) -> None:
    """Refuse a rate that cannot be changed, or that leaves too little of the band."""
    if rate != round(rate):
        raise GwsiftError(f"{name}: the sample rate must be a whole number of Hz, not {rate}")
    common_band(rate, settings.band)


def _check(name: str, source: Source, settings: Settings) -> None:
    rate, waveform = source.sample_rate, settings.waveform.get(name)
    check_rate(name, rate, settings)
    if (
        source.size
        < (
            MIN_DURATION_WITH_ASD
            if name in settings.asd and not settings.whitened
            else MIN_DURATION
        )
        * rate
    ):
        raise GwsiftError(
            f"{name}: {source.size / rate:g} s of strain is too short; estimating the noise needs "
            f"{MIN_DURATION:g} s, and with its asd cleaning needs {MIN_DURATION_WITH_ASD:g} s"
        )
    if waveform is None:
        return
    if waveform.sample_rate != rate:
        raise GwsiftError(
            f"{name}: the waveform's rate is {waveform.sample_rate:g} Hz, the strain's {rate:g}"
        )
    if not np.isfinite(waveform.samples).all() or not waveform.samples.any():
        raise GwsiftError(f"{name}: the waveform is all zeros, or holds NaN")
    if waveform.t0 >= end_time(source) or end_time(waveform) <= source.t0:
        raise GwsiftError(f"{name}: the waveform starts at {waveform.t0}, outside the data")


def require_searched(name: str, findings: Findings) -> None:
    """Refuse strain of which no part could be searched."""
    if not findings.stretches:
        raise GwsiftError(
            f"{name}: the strain is all zeros, NaN or constant, "
            f"or has under {MIN_DURATION:g} s of anything else"
        )
