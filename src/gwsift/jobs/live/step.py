"""One step of the stream: search what has become due, and let the core judge any scene there."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np

from gwsift.errors import describe
from gwsift.inference.block import Block
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.injections import sparing_injections
from gwsift.jobs.ledger import Ledger
from gwsift.jobs.live.agenda import Agenda
from gwsift.jobs.live.lane import Lane, flag
from gwsift.jobs.live.leading_edge import is_sequel
from gwsift.jobs.live.timing import CLEAR, HORIZON, LAG, LATE, Late
from gwsift.jobs.reviewing import review
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import block_of, explain, priors_of
from gwsift.strain.gaps import good_stretches
from gwsift.strain.segment import Span

# Seconds of new data after which a transient that goes on is fitted again, at the soonest.
REFIT = 0.5
# Seconds before the newest sample at which a scene starts, at the earliest. That leaves a fit two
# seconds of an arch that has left the stream, to hold its phase.
BACK = 5.0

AT_THE_END = "the data ended too soon after it to rule out a signal"
FAILED = "its fit failed: {}"
UNSEARCHED = "not searched: {}"


class Step:
    """The work on some detectors whose data in view end at one time.

    The ``others`` are witnesses: what they hold counts, but is judged in their own steps.
    On the ``last`` step before a pause, all that is in view is due.
    """

    def __init__(
        self, lanes: Sequence[Lane], others: Collection[Lane], settings: Settings, last: bool
    ) -> None:
        self._lanes, self._others, self._settings, self._last = lanes, others, settings, last
        self._now = lanes[0].time(lanes[0].size)
        self._horizon = self._now - (0 if last else HORIZON)

    def take(self, checkpoint: Callable[[], None]) -> None:
        """Make all before the lag final. ``checkpoint`` raises `Late` when time is up."""
        due = [lane for lane in self._lanes if self._look(lane)]
        try:
            if due:
                self._judge(checkpoint)
        except Late:
            self._pass(due, LATE)
        except (ArithmeticError, LookupError, ValueError) as error:  # One scene stops no stream.
            self._pass(due, FAILED.format(describe(error)))
        for lane in self._lanes:
            lane.looked = max(lane.looked, self._horizon)
            if not lane.draft.running:
                lane.draft.settled = max(lane.draft.settled, self._horizon)
            lane.finalize(0 if self._last else LAG)

    def _look(self, lane: Lane) -> bool:
        """Search what has become due in one detector, and tell whether the core has to run."""
        lane.lookout.learn(lane)
        draft, span = lane.draft, (max(lane.looked, lane.draft.settled), self._horizon)
        if not lane.lookout.whitener:
            draft.give_up(lane.final, self._horizon, lane.lookout.trouble)
            reason = UNSEARCHED.format(lane.lookout.trouble)
            draft.told += [flag(lane.detector, one, reason) for one in _recorded(lane, span)]
            return False
        if span[0] >= span[1]:
            return False
        tiles = None if self._last else lane.lookout.triggers(lane, span)
        if tiles is None:
            return bool(draft.running or _recorded(lane, span))
        named = [*self._settings.mergers(), *self._settings.named_times()["glitch"]]
        times = np.append(tiles.time, [time for time in named if span[0] <= time < span[1]])
        if len(times) == len(tiles.time) and is_sequel(draft.running, tiles):
            draft.follow(times, self._horizon)
            return False
        again = draft.running and self._now - lane.judged >= REFIT
        return bool(again) or not draft.covers(times)

    def _judge(self, checkpoint: Callable[[], None]) -> None:
        """Run the core from a little before what is unsettled up to the newest data."""
        span, blocks = (self._now - BACK, self._now), {}
        for lane in (*self._lanes, *self._others):
            checkpoint()
            noise = lane.lookout.whitener
            if noise and (block := block_of(lane.detector, lane, span, self._settings, noise)):
                blocks[lane.detector] = block
        priors = replace(priors_of(blocks, span[0], self._settings), checkpoint=checkpoint)
        settled = min(lane.draft.settled for lane in self._lanes)
        agenda = Agenda(settled - span[0], self._horizon - span[0], BACK)
        ledgers = explain(blocks, priors, agenda.spans, agenda.judge)
        rows = {
            lane: ledgers[lane.detector].close() for lane in self._lanes if lane.detector in blocks
        }
        for lane in self._lanes:
            if lane in rows:
                ours = list(agenda.explained(rows[lane], span[0]))
                ours = sparing_injections(ours, lane, self._settings.mergers())
                self._enter(lane, blocks[lane.detector], ledgers[lane.detector], ours, agenda)
            else:
                lane.draft.give_up(lane.final, self._horizon, "the data ended")

    def _enter(
        self, lane: Lane, block: Block, ledger: Ledger, rows: list[Transient], agenda: Agenda
    ) -> None:
        draft, before = lane.draft, lane.draft.settled
        if self._last:
            young = [row.patch and row.start > self._now - CLEAR for row in rows]
            rows = [
                row.left(Verdict.FLAGGED, AT_THE_END) if is_young else row
                for row, is_young in zip(rows, young, strict=True)
            ]
        transients = [row for row in rows if row.verdict != Verdict.NOISY]
        draft.revise(transients, block, lane.final, self._horizon, agenda.whole and not agenda.late)
        for row in rows:
            start, end = max(row.start, lane.looked), min(row.end, self._horizon)
            if row.verdict == Verdict.NOISY and start < end:
                draft.told.append(replace(row, time=(start + end) / 2, start=start, end=end))
        times = [time for time in self._settings.mergers() if before <= time < draft.settled]
        lane.reviews += [review(block, ledger, rows, time, block.data.whitener) for time in times]
        lane.judged = self._now

    def _pass(self, due: Collection[Lane], reason: str) -> None:
        """Leave the data as they are, and say why."""
        for lane in self._lanes:
            draft = lane.draft
            if lane in due or draft.running:
                draft.told.append(flag(lane.detector, (draft.settled, self._horizon), reason))
            draft.give_up(lane.final, self._horizon, reason)


def _recorded(lane: Lane, span: Span) -> list[Span]:
    """The parts of a GPS span that hold data."""
    start, stop = (round((time - lane.t0) * lane.sample_rate) for time in span)
    stretches = good_stretches(lane.read(start, max(start, stop))).tolist()
    return [(lane.time(start + low), lane.time(start + high)) for low, high in stretches]
