"""`gwsift watch`: frames in, through a `Stream`, frames out."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gwsift.batch.live.frames import Frame, read_frames
from gwsift.batch.live.inbox import Arrival, Inbox
from gwsift.batch.live.outbox import Outbox, open_outbox
from gwsift.errors import GwsiftError, describe
from gwsift.io.names import detector_in_name
from gwsift.jobs.clean import Result
from gwsift.jobs.findings import Transient
from gwsift.jobs.live.lane import flag
from gwsift.jobs.live.stream import Stream
from gwsift.jobs.live.timing import HISTORY
from gwsift.strain.series import UNKNOWN_DETECTOR, end_time

# Seconds between two looks at the folders, which add half as much to the lag.
POLL = 0.02
# Seconds without a frame after which those that are held are written without their sequel.
PAUSE = 4.0


class Written(NamedTuple):
    """What has just been written.

    Attributes:
        lags: For each frame, seconds since its input appeared; None if that was before the start.
    """

    rows: Sequence[Transient]
    lags: Sequence[float | None]


def watch(
    folders: Sequence[Path],
    output: Path,
    stream: Stream,
    channels: Sequence[str] = (),
    idle: float = math.inf,
) -> Iterator[Written]:
    """Clean the frames that are in some folders, and that come, until none has for ``idle`` s.

    After a restart the last minute is read again, to know the noise, but not written again.
    """
    if not idle >= 0:
        raise GwsiftError(f"the idle time must be zero or more seconds, not {idle}")
    inbox = Inbox(folders)
    with open_outbox(output, folders) as outbox:
        relay = _Relay(stream, outbox, channels)
        looked, heard = -math.inf, time.monotonic()
        while True:
            now = time.monotonic()
            if not inbox or now - looked >= POLL:
                inbox.look(looked := now, relay.needs)
            if arrivals := inbox.take(now):
                yield relay.push(arrivals)
                heard = time.monotonic()
            elif not inbox and relay.holds and now - heard >= min(PAUSE, idle):
                yield relay.flush()
            elif not inbox and now - heard >= idle:
                return
            else:
                time.sleep(POLL)


class _Relay:
    """Holds each frame until the stream has returned all of it."""

    def __init__(self, stream: Stream, outbox: Outbox, channels: Sequence[str]) -> None:
        self._stream, self._outbox, self._channels = stream, outbox, channels
        self._earlier, self._started = dict(outbox.done), time.time()
        self._held: dict[str, list[Frame]] = {}
        self._returned: dict[str, float] = {}

    @property
    def holds(self) -> bool:
        return any(self._held.values())

    def needs(self, arrival: Arrival) -> bool:
        """Whether a frame is unwritten, or part of the past that a restart learns from."""
        return arrival.end > self._done(detector_in_name(arrival.path)) - HISTORY

    def _done(self, detector: str | None) -> float:
        return self._earlier.get(detector or "", -math.inf)

    def push(self, arrivals: Sequence[Arrival]) -> Written:
        frames: dict[str, Frame] = {}
        rows, refused = [], []
        for one in arrivals:
            try:
                frames = read_frames(one.path, self._channels) | frames
            except (GwsiftError, OSError) as error:
                if not self._held and _is_a_wrong_option(error):
                    raise
                detector = detector_in_name(one.path) or UNKNOWN_DETECTOR
                rows.append(flag(detector, (one.start, one.end), f"not read: {describe(error)}"))
        for name, frame in list(frames.items()):
            try:
                self._stream.check({name: frame.strain})
                self._held.setdefault(name, []).append(frame)
            except GwsiftError as error:
                if not self._held:
                    raise
                rows.append(flag(name, (frame.strain.t0, frame.end), f"not searched: {error}"))
                refused.append(frames.pop(name))
        results = self._stream.push({name: frame.usable() for name, frame in frames.items()})
        rows = [row for row in rows if row.end > self._done(row.detector)]
        return self._publish(results or {}, rows, refused)

    def flush(self) -> Written:
        return self._publish(self._stream.flush() or {}, [], [])

    def _publish(
        self, results: Mapping[str, Result], rows: list[Transient], frames: list[Frame]
    ) -> Written:
        for name, result in results.items():
            self._returned[name] = end_time(result.source)
            for frame in self._held[name]:
                frame.take(result)
            if self._returned[name] > self._done(name):
                rows += result.findings.transients
        done = {}
        for name, held in self._held.items():
            whole = [one for one in held if one.end <= self._returned.get(name, -math.inf)]
            held[:] = [one for one in held if one not in whole]
            if new := [one for one in whole if one.end > self._done(name)]:
                done[name] = max(one.end for one in new)
                frames += new
        if frames or rows:
            self._outbox.publish(frames, rows, done)
        now = time.time()
        return Written(rows, [now - f.landed if f.landed > self._started else None for f in frames])


def _is_a_wrong_option(error: Exception) -> bool:
    """Whether the file could be opened, and the trouble is what was asked of it."""
    return isinstance(error, GwsiftError) and isinstance(error.__cause__ or error, GwsiftError)
