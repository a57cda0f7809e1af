"""Splitting a run into segments of time that can be cleaned without each other."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gwsift.errors import GwsiftError
from gwsift.io.names import detector_in_name, span_in_name
from gwsift.io.piece import Piece
from gwsift.io.reading import Survey
from gwsift.jobs.blocks import check_detectors
from gwsift.jobs.settings import Settings
from gwsift.strain.segment import Span
from gwsift.strain.series import Source, end_time

# Seconds beyond which nothing in a file bears on a block: more than a block's padding, and than
# the inspiral of two neutron stars lasts from 20 Hz.
REACH = 256


def split(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Group files, of any detectors, that lie within `REACH` of each other."""
    groups: list[list[Piece]] = []
    reached = -math.inf
    for piece in sorted(pieces, key=lambda piece: piece.t0):
        if piece.t0 > reached + REACH:
            groups.append([])
        groups[-1].append(piece)
        reached = max(reached, end_time(piece))
    return groups


def judged_together(pieces: list[Piece], independent: bool) -> list[list[Piece]]:
    """The segments of a run: of all detectors at once, or of each by itself."""
    if not independent:
        return split(pieces)
    detectors = sorted({piece.detector for piece in pieces})
    return [each for name in detectors for each in split(p for p in pieces if p.detector == name)]


def spans_given(found: Survey) -> list[tuple[str, Span]]:
    """The detector and the span of each input, by its name if it cannot be read."""
    spans = [(piece.detector, (piece.t0, end_time(piece))) for piece in found.pieces]
    for failure in found.failures:
        detector, span = detector_in_name(failure.path), span_in_name(failure.path)
        spans += [(detector, (span[0], sum(span)))] if detector and span else []
    return sorted(spans)


def overlaps(source: Source, start: float, end: float) -> bool:
    """Whether any of a source lies in a GPS span."""
    return source.t0 < end and start < end_time(source)


def settings_for(pieces: list[Piece], settings: Settings) -> Settings:
    """The settings, less the named times, spectra and waveforms that concern other files."""
    start, end = min(piece.t0 for piece in pieces), max(map(end_time, pieces))
    detectors = {piece.detector for piece in pieces}
    return replace(
        settings,
        signals=tuple(time for time in settings.signals if start <= time <= end),
        glitches=tuple(
            one
            for one in settings.glitches
            if start <= one.time <= end and one.detector in {"", *detectors}
        ),
        asd={name: asd for name, asd in settings.asd.items() if name in detectors},
        waveform={
            name: waveform
            for name, waveform in settings.waveform.items()
            if name in detectors and overlaps(waveform, start, end)
        },
    )


def check_named_times(pieces: list[Piece], unreadable: list[Path], settings: Settings) -> None:
    """Refuse a named time or a waveform that no file covers, or by its name should cover."""
    spans = [(piece.t0, end_time(piece)) for piece in pieces]
    spans += [(span[0], sum(span)) for span in map(span_in_name, unreadable) if span]
    extent = f"GPS {min(piece.t0 for piece in pieces)} to {max(map(end_time, pieces))}"
    for kind, times in settings.named_times().items():
        for time in times:
            if not any(start <= time <= end for start, end in spans):
                raise GwsiftError(f"the {kind} at GPS {time} is outside the data, {extent}")
    check_detectors(settings, {piece.detector for piece in pieces})
    for name, waveform in settings.waveform.items():
        own = (piece for piece in pieces if piece.detector == name)
        if not any(overlaps(piece, waveform.t0, end_time(waveform)) for piece in own):
            raise GwsiftError(
                f"the waveform for {name} starts at GPS {waveform.t0}, outside the data, {extent}"
            )
