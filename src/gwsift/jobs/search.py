"""The search for signals in one block of all detectors: explain the loudest trigger, and repeat."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from gwsift.inference.block import Block
from gwsift.inference.envelope import Matches
from gwsift.inference.excess import Excess, find_excess
from gwsift.inference.scenes import Search, merged
from gwsift.jobs.event import Event
from gwsift.jobs.recovery import TEMPLATE, Candidate, Verdict
from gwsift.jobs.wanted import WINDOW, Wanted
from gwsift.strain.segment import Span

# Independent matches per second of the narrowest model, one heavy merger. No match that is
# fainter than noise gives at this rate of trials can be significant.
LEAST_TRIALS = 100.0
# The log evidence of a burst falls short of its best box's gain by at least this.
BOX_COST = 4.0
# The log of the false alarms per second at which a transient near a named time counts as loud.
LOUD_RATE = float(np.log(1e-6))
# Share of a burst's power at each end that does not count as reaching a named time.
ENDS = 0.05

# Says which spans, given as their starts and their ends, are of interest.
Reached = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Searcher:
    """Goes through the detectors' blocks, on one clock, and takes out what it explains.

    Attributes:
        searched: The spans in which any detector is searched, as rows.
    """

    def __init__(self, blocks: Mapping[str, Block], wanted: Wanted) -> None:
        self._blocks, self._wanted, self._priors = dict(blocks), wanted, wanted.priors
        spans = np.vstack([np.empty((0, 2)), *(block.searched for block in blocks.values())])
        self.searched = np.reshape(merged(spans), (-1, 2))
        self._excess: list[Excess] = []
        if blocks and (wanted.burst or wanted.noisy):
            self._excess = find_excess(blocks, self._least_gain(wanted.log_rate))

    def within(self, times: np.ndarray) -> np.ndarray:
        """Whether times are searched."""
        return np.searchsorted(self.searched.ravel(), times) % 2 == 1

    def everywhere(self) -> Iterator[Candidate]:
        """Explain each significant trigger, loudest first."""
        return self._loud(self._wanted.log_rate, lambda starts, ends: starts <= ends)

    def at(self, times: np.ndarray) -> Iterator[Candidate]:
        """Explain named times. Those that crowd around one transient share its row."""
        window, log_rate = self._wanted.window, self._wanted.log_rate
        yield from (Candidate(time, Verdict.UNSEARCHED) for time in times[~self.within(times)])
        times = times[self.within(times)]
        reach = max([0, *(sum(one.shapes.span) for one in self._wanted.families)]) + window + 0.5

        def reached(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
            return times.searchsorted(ends + reach) > times.searchsorted(starts - reach)

        # Part of something loud nearby could pass for a signal at a named time, so it goes first.
        loud = self._loud(min(log_rate, LOUD_RATE), reached)
        found = [one for one in loud if np.any(_distance(one, times) <= window)]
        for time in times.tolist():
            if all(
                row.verdict == Verdict.NOTHING or _distance(row, time) > window for row in found
            ):
                near = self._explain((time - window, time + window), log_rate)
                found += [row for row in near if _distance(row, time) <= window + WINDOW] or [
                    Candidate(time, Verdict.NOTHING)
                ]
        yield from found

    @cached_property
    def _searches(self) -> dict[str, Search]:
        return {name: Search.of(block) for name, block in self._blocks.items()}

    def _least_gain(self, log_rate: float) -> float:
        return BOX_COST + self._wanted.log_trials - log_rate

    def _loud(self, log_rate: float, reached: Reached) -> Iterator[Candidate]:
        """What is significant at a rate: the templates' matches, and then the excess power left."""
        least = np.sqrt(2 * max(np.log(LEAST_TRIALS) + self._wanted.log_trials - log_rate, 0))
        matches = {
            name: Matches(self._wanted.families, block, least, reached)
            for name, block in self._blocks.items()
            if self._wanted.families
        }
        while found := [m for n in matches if (m := matches[n].loudest(self._blocks[n].data))]:
            time = max(found)[1]
            yield from (rows := self._around(time, log_rate))
            for one in matches.values():
                one.close([time, *(row.time for row in rows)], WINDOW)
        for excess in list(self._excess):
            loud = excess.gain > self._least_gain(log_rate)
            if loud and excess in self._excess and reached(*np.array(excess.span)):
                yield from self._around(excess.time, log_rate)

    def _around(self, time: float, log_rate: float) -> list[Candidate]:
        rows = self._explain((time - WINDOW, time + WINDOW), log_rate)
        return [row for row in rows if row.verdict != Verdict.NOTHING]

    def _explain(self, window: Span, log_rate: float) -> list[Candidate]:
        """The rows of whatever is significant at a window, which is then out of the data."""
        blocks = {n: b for n, b in self._blocks.items() if b.within(sum(window) / 2)}
        if not blocks:
            return []
        near = (one for one in self._excess if one.span[0] < window[1] and window[0] < one.span[1])
        excess = next(near, None)
        event = Event(blocks, self._wanted, window, excess.span if excess else None, log_rate)
        if not event.stands_out:
            return [event.nothing]
        rows, left, signals = event.explained(self._searches, self._priors)
        self._blocks |= left
        self._priors = replace(self._priors, known=self._priors.known + signals)
        self._excess = [one for one in self._excess if one is not excess]
        return rows or [event.nothing]


def _distance(row: Candidate, times: np.ndarray | float) -> np.ndarray:
    """Seconds from some times to a row's, or to the body of a signal that no template fixes."""
    start = end = row.time
    if row.arrivals and row.prior != TEMPLATE:
        start, end = row.arrival.body(ENDS)
    return np.maximum(start - times, times - end)
