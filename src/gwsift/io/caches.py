"""Lists of files: LAL caches and frame file lists."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from gwsift.errors import GwsiftError
from gwsift.io.names import span_in_name

CACHE_SUFFIXES = (".lcf", ".cache", ".ffl")


def files_in_cache(cache: Path, start: float, end: float) -> list[Path]:
    """The files listed, less those outside a GPS span. Of a file's copies, a local one is taken."""
    copies: dict[str, list[str]] = {}
    for location, span in _entries(cache, ()):
        named = span_in_name(Path(location))
        first, length = span or named or (0, math.inf)
        listed = copies.setdefault(Path(location).name if named else location, [])
        listed += [location] * (first < end and start < first + length)
    if not copies:
        raise GwsiftError("lists no files")
    paths = []
    for listed in filter(None, copies.values()):
        if not (local := [Path(location) for location in listed if "://" not in location]):
            raise GwsiftError(f"lists {listed[0]!r}, which is not a local file")
        paths.append(next(filter(Path.exists, local), local[0]))
    return paths


def _entries(cache: Path, outer: tuple[Path, ...]) -> Iterator[tuple[str, tuple[float, ...]]]:
    """Each file's place, and its start and duration if given. A list may name further lists."""
    if any(map(cache.samefile, outer)):
        raise GwsiftError(f"{cache} lists itself")
    for line in map(str.strip, cache.read_text("utf-8-sig").splitlines()):
        if not line or line.startswith("#"):
            continue
        match line.split(maxsplit=4):
            case [_, _, *span, location] if _is_span(span) and not re.fullmatch(
                r"[\d.]+", location
            ):
                pass  # A LAL cache: observatory, description, start, duration, URL.
            case [location, *rest] if _is_span(span := rest[:2]):
                pass  # A frame file list: path, start, duration, and two times of events.
            case _:
                location, span = line, []
        if location.startswith("file:"):
            location = unquote(urlsplit(location).path)
        if "://" not in location and not Path(location).exists():
            location = str(cache.parent / location)
        if Path(location).suffix.lower() in CACHE_SUFFIXES:
            yield from _entries(Path(location), (*outer, cache))
        else:
            yield location, tuple(map(float, span)) if "-" not in span else ()


def _is_span(fields: list[str]) -> bool:
    """Whether these are two times. A LAL cache has a dash for one that it does not know."""
    return bool(re.fullmatch(r"([\d.]+|-) ([\d.]+|-)", " ".join(fields)))
