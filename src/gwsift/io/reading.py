"""The one path by which every command reads strain."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gwsift.errors import GwsiftError
from gwsift.io import channels, gwf
from gwsift.io.caches import CACHE_SUFFIXES, files_in_cache
from gwsift.io.formats import reader_of
from gwsift.io.names import detector_in_name, type_in_name
from gwsift.io.piece import File, Piece, Timing, UnreadableError, reading
from gwsift.io.recording import Recording, join
from gwsift.io.times import Time, to_gps
from gwsift.strain.series import UNKNOWN_DETECTOR, detector_of, end_time

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Names = str | Iterable[str] | None
# Called with a task's name, how much of it is done, and how much there is.
Progress = Callable[[str, float, float], None]

# A GPS time, a date or a time of day; a detector, or a channel or file that is prefixed with one.
_OPTION_VALUE = re.compile(r"\d[\d.,:+ TZ-]*(UTC)?|[A-Z]\d(:.+)?", re.IGNORECASE)


def no_progress(task: str, done: float, total: float) -> None:
    """A `Progress` that shows nothing."""


@dataclass
class Survey:
    """What a set of files holds."""

    pieces: list[Piece] = field(default_factory=list)
    failures: list[UnreadableError] = field(default_factory=list)
    event_time: float | None = None  # GPS time of the catalog event that was fetched.


def read(
    files: Paths = (),
    *,
    channel: Names = None,
    detector: Names = None,
    event: Time | None = None,
    start: Time | None = None,
    end: Time | None = None,
    sample_rate: float | None = None,
    t0: Time | None = None,
    progress: Progress = no_progress,
) -> dict[str, Recording]:
    """Open strain in files or at GWOSC. Samples are read when they are needed.

    Args:
        files: GWF, HDF5, text, CSV or npy files, or LAL caches of them, in any order.
        channel: The channel, or one for each detector, where a file holds several.
        detector: The detectors to use or to fetch. Files that do not say which detector they
            are from take these in order.
        event: Instead of files, fetch open data around this event or time.
        start: Leave out what comes before this time, given as GPS seconds or a UTC date.
        end: Leave out this time and what comes after it.
        sample_rate: In Hz, of files that do not state theirs, or of the open data to fetch.
        t0: Time of the first sample of a file that does not state it.
        progress: Called with a task's name, the amount done and the total.

    Returns:
        A `Recording` for each detector, such as ``"L1"``, with NaN between its files.
    """
    found = survey(files, channel, detector, event, start, end, sample_rate, t0, progress)
    if found.failures:
        raise found.failures[0]
    return join(found.pieces)


def survey(
    files: Paths = (),
    channel: Names = None,
    detector: Names = None,
    event: Time | None = None,
    start: Time | None = None,
    end: Time | None = None,
    sample_rate: float | None = None,
    t0: Time | None = None,
    progress: Progress = no_progress,
) -> Survey:
    """As `read`, but a bad file is only noted, and the others are not yet joined."""
    paths = [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))
    wanted, detectors = _names(channel), list(map(channels.as_detector, _names(detector)))
    span = (-math.inf if start is None else to_gps(start), math.inf if end is None else to_gps(end))
    if span[0] >= span[1]:
        raise GwsiftError(f"the start, GPS {span[0]}, is not before the end, GPS {span[1]}")
    found = Survey()
    if paths and event is not None:
        raise GwsiftError("give files or --event, not both; --signal protects a time in files")
    if not paths:
        if event is None and not (detectors and math.isfinite(span[1] - span[0])):
            raise GwsiftError("give files of strain, --event, or --detector with --start and --end")
        from gwsift.io.open_data import fetch

        paths, span, found.event_time = fetch(event, detectors, span, sample_rate, progress)

    given = Timing(sample_rate, None if t0 is None else to_gps(t0))
    paths, whole = _expand(paths, span, found.failures), []
    unclear: dict[Path, list[str]] = {}  # The channels of the files that gave no strain.
    for done, path in enumerate(paths, 1):
        try:
            with reading(path):
                file, reader = File.at(path), reader_of(path)
                unclear[path] = reader.channels(file)
                names = channels.choose(unclear[path], wanted, detectors)
                whole += [reader.open_piece(file, name, given) for name in names]
                del unclear[path]
        except UnreadableError as failure:
            found.failures.append(failure)
        progress("Opening files", done, len(paths))

    gaps = _frames_without_the_channel(unclear, whole)
    found.failures = [failure for failure in found.failures if failure.path not in gaps]
    whole = _with_detectors(whole, wanted, detectors)
    found.pieces = [part for piece in whole if (part := piece.between(*span))]
    if not found.failures:
        _check_all_found(whole, found.pieces, wanted, detectors, span)
    return found


def _names(names: Names) -> list[str]:
    """One name or several, which may also be joined by commas."""
    listed = [names] if isinstance(names, str) else names or []
    return [name.strip() for text in listed for name in text.split(",") if name.strip()]


def _expand(
    paths: list[Path], span: tuple[float, float], failures: list[UnreadableError]
) -> list[Path]:
    """Each file once, with caches replaced by what they list. Workers need absolute paths."""
    files = []
    for path in paths:
        # Were this only noted as a bad file, "--signal A B" would clean with B unprotected.
        if _OPTION_VALUE.fullmatch(str(path)) and not path.exists():
            raise GwsiftError(f"{str(path)!r} is not a file; repeat an option for each value")
        try:
            with reading(path):
                is_cache = path.suffix.lower() in CACHE_SUFFIXES
                files += files_in_cache(path, *span) if is_cache else [path]
        except UnreadableError as failure:
            failures.append(failure)
    return list(dict.fromkeys(path.absolute() for path in files))


def _frames_without_the_channel(held: dict[Path, list[str]], pieces: list[Piece]) -> set[Path]:
    """The files that merely lack the channel that other frames of their type have."""
    usual = defaultdict(set)
    for piece in pieces:
        if piece.format == "gwf":
            usual[type_in_name(piece.path)].add(piece.key)
    return {
        path
        for path, names in held.items()
        if (keys := usual[type_in_name(path)]) and keys.isdisjoint(names) and reader_of(path) is gwf
    }


def _with_detectors(pieces: list[Piece], wanted: list[str], detectors: list[str]) -> list[Piece]:
    """Give each piece a name that starts with its detector."""
    owners = [detector_of(piece.name) or detector_in_name(piece.path) for piece in pieces]
    hints = detectors or [prefix for name in wanted if (prefix := detector_of(name.upper()))]
    spare = [detector for detector in hints if detector not in owners] or hints
    if None in owners and len(spare) > 1 and len(spare) != owners.count(None):
        raise GwsiftError(
            f"{owners.count(None)} of the files do not name their detector, but "
            f"{len(spare)} detectors are left for them: {', '.join(spare)}"
        )
    named = []
    for piece, owner in zip(pieces, owners, strict=True):
        owner = owner or (spare.pop(0) if len(spare) > 1 else (*spare, UNKNOWN_DETECTOR)[0])
        fitting = (name for name in wanted if detector_of(name.upper()) in (None, owner))
        if not detectors or owner in detectors:
            name = channels.qualified(piece.name or next(fitting, ""), owner)
            named.append(replace(piece, name=name))
    return named


def _check_all_found(
    whole: list[Piece],
    kept: list[Piece],
    wanted: list[str],
    detectors: list[str],
    span: tuple[float, float],
) -> None:
    names = sorted({piece.name for piece in whole})
    for name in wanted:
        if whole and not any(channels.matches(held, name) for held in names):
            raise GwsiftError(f"no file has channel {name!r}; they hold {channels.listing(names)}")
    for detector in detectors:
        if all(detector != detector_of(name) for name in names):
            raise GwsiftError(f"no file holds strain of {detector}")
    for detector in {name[:2] for name in names} - {piece.detector for piece in kept}:
        own = [piece for piece in whole if piece.detector == detector]
        raise GwsiftError(
            f"GPS {span[0]} to {span[1]} is outside the data: {detector} covers "
            f"{min(piece.t0 for piece in own)} to {max(map(end_time, own))}"
        )
    if not kept:
        raise GwsiftError(f"no file covers GPS {span[0]} to {span[1]}")
