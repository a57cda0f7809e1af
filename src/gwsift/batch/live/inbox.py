"""The folders that are followed: which frames are new, and when to stop waiting for a detector."""

import heapq
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from gwsift.errors import GwsiftError
from gwsift.io.names import span_in_name, type_in_name

# Seconds that a frame waits for those of the other detectors, which are best judged with it.
PATIENCE = 0.5
# Seconds after which a folder is listed though its time stamp, which may be coarse, is the same.
RELIST = 0.5


class Arrival(NamedTuple):
    """A frame file, its GPS span by its name, and the time on the clock when it was first seen."""

    start: float
    end: float
    path: Path
    seen: float


class Inbox:
    """The frames in some folders, each once and the oldest first."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._listed: dict[Path, set[str]] = {folder: set() for folder in folders}
        for folder in self._listed:
            if not folder.is_dir():
                raise GwsiftError(f"{folder} is not a folder")
        self._stamps: dict[Path, tuple[int, float]] = {}
        self._queue: list[Arrival] = []
        self._ends: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._queue)

    def look(self, now: float, wanted: Callable[[Arrival], bool]) -> None:
        """Queue what has appeared. Listing, unlike inotify, works on network file systems too."""
        for folder, known in self._listed.items():
            try:
                stamp = folder.stat().st_mtime_ns, now // RELIST
                if stamp == self._stamps.get(folder):
                    continue
                self._stamps[folder] = stamp
                self._listed[folder] = names = set(os.listdir(folder))  # noqa: PTH208
            except FileNotFoundError:  # A distributor that restarts makes its folder anew.
                continue
            for path in (folder / name for name in names - known if name.endswith(".gwf")):
                if span := span_in_name(path):
                    arrival = Arrival(span[0], sum(span), path, now)
                    if wanted(arrival):
                        heapq.heappush(self._queue, arrival)

    def take(self, now: float) -> list[Arrival]:
        """The oldest frames, unless a detector that has kept up so far may be about to join."""
        taken: list[Arrival] = []
        while self._queue and (not taken or self._queue[0].start == taken[0].start):
            taken.append(heapq.heappop(self._queue))
        if not taken:
            return []
        awaited = {feed for feed, end in self._ends.items() if end == taken[0].start}
        here = {type_in_name(one.path): one.end for one in taken}
        if awaited - set(here) and now - min(one.seen for one in taken) < PATIENCE:
            for one in taken:
                heapq.heappush(self._queue, one)
            return []
        self._ends |= {feed: max(end, self._ends.get(feed, end)) for feed, end in here.items()}
        return taken
