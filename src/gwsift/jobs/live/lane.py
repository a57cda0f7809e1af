"""One detector's passage through the stream: what has come, what is in view, and what has left."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.jobs.clean import Result
from gwsift.jobs.findings import Findings, Stretch, Transient, Verdict
from gwsift.jobs.live.draft import Draft
from gwsift.jobs.live.lookout import Lookout
from gwsift.jobs.live.tape import Tape
from gwsift.jobs.live.timing import HISTORY, LAG, STEP
from gwsift.jobs.patches import Patch, added
from gwsift.jobs.review import Review
from gwsift.jobs.settings import Settings
from gwsift.strain.segment import Span
from gwsift.strain.series import Strain
from gwsift.strain.spectrum import Spectrum

# The share of a sample by which a chunk may miss the grid. GPS times round to 0.004 at 16384 Hz.
OFF_GRID = 0.1

DROPPED = "not searched: it came after later samples had been returned"


def flag(detector: str, span: Span, reason: str) -> Transient:
    """The row of a span that passed unchanged, and unjudged."""
    place = sum(span) / 2, *span, np.nan, np.nan
    return Transient(detector, *place, 0.0, 0.0, np.nan, np.nan, "Other", Verdict.FLAGGED, reason)


@dataclass
class Released(Findings):
    """The findings of one push. A row comes once, but its glitch may lie in several results."""

    model: np.ndarray = field(default_factory=lambda: np.empty(0))

    def glitch_model(self, start: int, stop: int) -> np.ndarray:
        return self.model[start:stop].copy()

    def drawn(self, seed: int, index: int) -> Iterator[Patch]:
        raise GwsiftError("a stream keeps no posterior to draw from; use gwsift.clean")

    def spectrum(self) -> Spectrum:
        if not self.stretches:
            raise GwsiftError("the noise was not known yet when these samples passed")
        return super().spectrum()


class Lane:
    """A `Source` of the strain in view, less its settled glitches.

    Attributes:
        size: The samples in view, which follow those that have come a step at a time.
        final: Those that no fit may change any more.
        looked: The GPS time up to which it has been searched.
        judged: The GPS time that was newest when the core last ran.
        injected: The GPS spans that its chunks mark as holding an injected signal.
    """

    def __init__(self, detector: str, first: Strain, settings: Settings) -> None:
        self.detector, self._settings = detector, settings
        self.name, self.sample_rate, self.t0 = first.name, first.sample_rate, first.t0
        self.size = self.final = self._returned = self._end = 0
        self.looked = self.judged = first.t0
        self.draft = Draft(self.t0, self.sample_rate)
        self.lookout = Lookout(detector, settings, self.t0)
        self.reviews: list[Review] = []
        self.injected: list[Span] = []
        self._tape = Tape(round(self.sample_rate))
        self._breaks: list[tuple[int, int]] = []

    def read(self, start: int, stop: int) -> np.ndarray:
        strain = self._tape.read(start, stop)
        return strain - added(self.draft.fits, start, stop) if self.draft.fits else strain

    def time(self, index: int) -> float:
        return self.t0 + index / self.sample_rate

    @property
    def end(self) -> float:
        """GPS time just after the last sample that has come."""
        return self.time(self._end)

    def place(self, chunk: Strain) -> int:
        """The index of a chunk's first sample."""
        if chunk.sample_rate != self.sample_rate:
            raise GwsiftError(
                f"{self.detector}: a chunk at {chunk.sample_rate:g} Hz cannot follow those at "
                f"{self.sample_rate:g} Hz"
            )
        index = (chunk.t0 - self.t0) * self.sample_rate
        if abs(index - round(index)) > OFF_GRID:
            raise GwsiftError(
                f"{self.detector}: a chunk starts at {chunk.t0}, between the samples of the others"
            )
        return round(index)

    def receive(self, chunk: Strain) -> None:
        """Take a chunk in. Of repeated samples the first stand."""
        start = self.place(chunk)
        stop, open_from = start + chunk.size, max(start, self.final)
        for low, high in self._tape.missing(start, max(min(stop, self.final), start)).tolist():
            self.draft.told.append(flag(self.detector, (self.time(low), self.time(high)), DROPPED))
        if open_from >= stop:
            return
        self._tape.write(open_from, chunk.samples[open_from - start :])
        self._end = max(self._end, stop)
        recent = [span for span in self.injected if span[1] > self.time(self.final) - HISTORY]
        self.injected = [*recent, *chunk.injected]

    @property
    def next_size(self) -> int:
        """The samples that the next step brings into view."""
        return min(self.size + round(STEP * self.sample_rate), self._end)

    def jump(self, index: int) -> None:
        """Begin afresh after a gap that is too long to fill, once all before it is final."""
        self._breaks.append((self._end, index))
        self.size = self.final = self._end = index
        self.looked = self.judged = self.draft.settled = self.time(self.size)
        self.lookout = Lookout(self.detector, self._settings, self.looked)

    def finalize(self, lag: float = LAG) -> None:
        self.final = max(self.final, self.size - int(lag * self.sample_rate))

    def release(self) -> Result | None:
        """The final samples that have not been returned, up to a break; None if there are none."""
        if self._breaks and self._returned == self._breaks[0][0]:
            self._returned = self._breaks.pop(0)[1]
        start, stop = self._returned, min([self.final, *(one[0] for one in self._breaks[:1])])
        if start >= stop:
            return None
        span, draft, noise = (self.time(start), self.time(stop)), self.draft, self.lookout.whitener
        # A row waits for its samples, unless no more of them are in view.
        until = span[1] if stop < self._end else np.inf
        rows = sorted((row for row in draft.told if row.time < until), key=lambda row: row.time)
        findings = Released(
            [replace(row, scatter=()) for row in rows],
            [Stretch(*span, noise.spectrum, noise.band)] if noise else [],
            reviews=[one for one in self.reviews if one.time < until],
            model=draft.model(start, stop),
        )
        strain = Strain(self._tape.read(start, stop), self.sample_rate, span[0], self.name)
        draft.told = [row for row in draft.told if row.time >= until]
        self.reviews = [one for one in self.reviews if one.time >= until]
        self._returned, past = stop, min(stop, self.size - round(HISTORY * self.sample_rate))
        self._tape.forget(past)
        draft.forget(past)
        return Result(strain, findings, self._settings)
