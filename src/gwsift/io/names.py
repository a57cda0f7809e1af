"""File names by LIGO-T050017: ``L-L1_TAG-GPS-DURATION.suffix``."""

import math
import re
from pathlib import Path

from gwsift.strain.series import UNKNOWN_DETECTOR, Source, detector_of, end_time

SITES = {
    "H1": ("h1", "hanford", "lho"),
    "L1": ("l1", "livingston", "llo"),
    "V1": ("v1", "virgo"),
    "K1": ("k1", "kagra"),
    "G1": ("g1", "geo600"),
}


def file_name(source: Source, tag: str, suffix: str) -> str:
    """The name of a file that covers ``source``, in whole seconds."""
    detector = detector_of(source.name) or UNKNOWN_DETECTOR
    start, end = math.floor(source.t0), math.ceil(end_time(source))
    return f"{detector[0]}-{detector}_{tag}-{start}-{end - start}{suffix}"


def span_in_name(path: Path) -> tuple[float, float] | None:
    """The GPS start and the duration that a file's name states."""
    found = re.fullmatch(r"[A-Z]+-[^-]+-(\d+(?:\.\d+)?)-(\d+)\.\D.*", path.name)
    return (float(found[1]), float(found[2])) if found and int(found[2]) else None


def type_in_name(path: Path) -> str:
    """The observatory and the kind of data that a file's name states, as in ``L-L1_HOFT_C00``."""
    return path.name.rsplit("-", 2)[0] if span_in_name(path) else ""


def detector_in_name(path: Path) -> str | None:
    """The detector that a file's name mentions, if it mentions just one."""
    if found := re.match(r"([A-Z])-(\1\d)[_-]", path.name):
        return found[2]
    # In lower case, v1 is a version.
    words = set(re.split(r"[\W_]", path.name)) & {*SITES, "h1", "l1"}
    return words.pop().upper() if len(words) == 1 else None


def detector_in_words(text: str) -> str | None:
    """The detector that a text such as ``LIGO_Hanford_PSD`` mentions, if it mentions just one."""
    words = re.split(r"[\W_]", text.casefold())
    found = {detector for word in words for detector, names in SITES.items() if word in names}
    return found.pop() if len(found) == 1 else None
