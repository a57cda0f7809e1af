"""One trigger of `denoise`: the core decides what is there, and the wanted models recover it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from gwsift.inference.account import Account, loudness
from gwsift.inference.block import Block
from gwsift.inference.burst import Burst
from gwsift.inference.decide import Decision, decide
from gwsift.inference.scenes import Priors, Scene, Search, find_spans
from gwsift.inference.signals import Signal
from gwsift.jobs import by_bursts, by_templates
from gwsift.jobs.recovery import TEMPLATE, Candidate, Verdict
from gwsift.jobs.wanted import WINDOW, Wanted
from gwsift.priors.wave import WAVE_RATE
from gwsift.strain.segment import Segment, Span

# A template cannot win whose log likelihood in the loudest detector is under this share of a
# burst's log evidence. Where one does fit, that share is over a half.
MINOR = 0.35

Blocks = Mapping[str, Block]


class Outcome(NamedTuple):
    """The rows of an event, the blocks less what they explain, and the templates' signals in it."""

    rows: list[Candidate]
    left: Blocks
    signals: tuple[Signal, ...]


@dataclass(frozen=True, eq=False)
class Event:
    """A ``window`` in which a signal may peak, and the span of any ``excess`` power there.

    What noise gives at more than the ``log_rate`` per second is no signal.
    """

    blocks: Blocks
    wanted: Wanted
    window: Span
    excess: Span | None
    log_rate: float

    @cached_property
    def _match(self) -> Candidate | None:
        families = self.wanted.families
        return by_templates.best_match(self.blocks, self.wanted, self.window) if families else None

    @cached_property
    def _burst(self) -> Burst | None:
        """The wave, were nothing else in the data."""
        return by_bursts.burst_at(self.blocks, self.wanted, self.excess) if self.excess else None

    @property
    def _matches(self) -> bool:
        return self._match is not None and self._match.log_rate <= self.log_rate

    def _is_rare(self, burst: Burst) -> bool:
        return self.wanted.log_trials - burst.log_evidence <= self.log_rate

    @property
    def stands_out(self) -> bool:
        """Whether Gaussian noise seldom gives what is here."""
        return self._matches or (self._burst is not None and self._is_rare(self._burst))

    @cached_property
    def nothing(self) -> Candidate:
        """The row for the likeliest signal, were it noise."""
        rows = [self._match] if self._match else []
        if not self._matches and self._burst:
            rows.append(by_bursts.in_gaussian_noise(self._burst, self.wanted))
        none = Candidate(np.nan, Verdict.NOTHING, self.wanted.burst or "")
        best = min(rows, key=lambda row: row.log_rate, default=none)
        return replace(best, time=sum(self.window) / 2, prior="")

    def explained(self, searches: Mapping[str, Search], priors: Priors) -> Outcome:
        """What the core makes of it, and a burst of whatever that leaves in the data."""
        # In one detector nothing tells a wave of any shape from a glitch.
        lone = len(self.blocks) == 1 and self.wanted.burst
        decision = None if lone and not self._matches else self._decide(searches, priors)
        outcome, sure = Outcome([], self.blocks, ()), None
        if decision:
            sure = decision.account if decision.complete else None
            found = by_templates.signal_rows(decision, self.wanted, self.log_rate) if sure else ()
            signals = sure.signals if sure else ()
            left = _less(self.blocks, signals, decision.account, waves=True)
            outcome = Outcome([*found, *self._glitches(decision)], left, signals)
        if self.excess:
            outcome = self._with_burst(outcome, None if lone else sure, self.excess, searches)
        rows = [row for row in outcome.rows if not self._is_slight(row)]
        return outcome._replace(rows=[self._with_data(row) for row in rows])

    def _decide(self, searches: Mapping[str, Search], priors: Priors) -> Decision | None:
        """The core's decision on the scene here, if there is any."""
        priors = replace(priors, expected=(self.window,) if self._matches else ())
        named = [self.window, *priors.spans(), *filter(None, [self.excess])]
        spans = find_spans([searches[name].triggers for name in self.blocks], named)
        span = next(span for span in spans if span[0] <= sum(self.window) / 2 < span[1])
        if not (scene := Scene.of(self.blocks, searches, span, priors)):
            return None
        if self._needs_no_template:
            # Templates are most of the core's work, and can only add reasons to keep something.
            quick = decide(replace(scene, priors=replace(scene.priors, families=(), expected=())))
            if not quick.account.glitches():
                return quick
        return decide(scene)

    @property
    def _needs_no_template(self) -> bool:
        """Whether several detectors see one wave, of which no wanted template holds much."""
        if len(self.blocks) == 1 or not (burst := self._burst):
            return False
        held = self._match.snr**2 / 2 if self._match else 0
        return held < MINOR * burst.log_evidence and burst.alone.max() < burst.log_evidence

    def _glitches(self, decision: Decision) -> Iterator[Candidate]:
        for glitch in decision.account.glitches():
            name, rate = glitch.detector, self.nothing.log_rate
            snr = decision.account.fits[name].mean(glitch.parts).snr
            odds = decision.log_odds(name, glitch.time)
            yield Candidate(glitch.time, Verdict.GLITCH, "", snr, rate, odds, name)

    def _with_burst(
        self,
        outcome: Outcome,
        glitchy: Account | None,
        excess: Span,
        searches: Mapping[str, Search],
    ) -> Outcome:
        """A burst in place of the templates at the excess, or beside them, if the evidence says so.

        The glitches of the ``glitchy`` account stay glitches. If any shape is wanted, the burst
        takes the place of templates that are not.
        """

        def here(time: float) -> bool:
            return excess[0] - WINDOW < time < excess[1] + WINDOW

        def row_of(burst: Burst) -> Candidate:
            rates = [by_bursts.log_glitch_rate(b, searches[n], excess) for n, b in data.items()]
            return by_bursts.among_glitches(burst, self.wanted, np.array(rates), self.log_rate)

        own = [one for one in outcome.signals if here(one.time)]
        far = tuple(one for one in outcome.signals if not here(one.time))
        asked = [row for row in outcome.rows if row.verdict == Verdict.SIGNAL and here(row.time)]
        data = _less(self.blocks, far, glitchy)
        rest, beside, to_beat = _less(data, own), None, -np.inf
        if own and (asked or not self.wanted.burst):
            if not (beside := self._fit(rest, excess)) or beside.log_evidence < 0:
                return outcome
            to_beat = sum(one.log_odds for one in own) + beside.log_evidence - np.log(WAVE_RATE)
        whole = self._fit(data, excess)
        if whole and whole.log_evidence > to_beat and self._is_rare(whole):
            row, on_top = row_of(whole), list(by_bursts.glitches_on(whole))
            # The core's atoms fit a glitch in fewer degrees of freedom than blobs do.
            if glitchy and (cores := _cores(glitchy, on_top)):
                less = {n: b.less(cores[n]) if n in cores else b for n, b in data.items()}
                if (again := self._fit(less, excess)) and row_of(again).log_rate < row.log_rate:
                    data, whole, row = less, again, row_of(again)
            rows = [
                one
                for one in outcome.rows
                if not here(one.time) or (one.verdict == Verdict.GLITCH and glitchy)
            ]
            rows += [row, *on_top]
            return Outcome(rows, by_bursts.less_burst(data, whole), far)
        start = next((row for row in asked if row.model == self.wanted.noisy), None)
        if start and beside and (more := row_of(beside)).verdict == Verdict.SIGNAL:
            both = {name: one.beside(more.arrivals[name]) for name, one in start.arrivals.items()}
            joined = replace(start, prior=f"{TEMPLATE} and {more.prior}").holding(both)
            rows = [joined if row is start else row for row in outcome.rows]
            return outcome._replace(rows=rows, left=by_bursts.less_burst(rest, beside))
        return outcome

    def _fit(self, blocks: Blocks, excess: Span) -> Burst | None:
        same = all(block is self.blocks[name] for name, block in blocks.items())
        return self._burst if same else by_bursts.burst_at(blocks, self.wanted, excess)

    def _is_slight(self, row: Candidate) -> bool:
        """Whether it is a glitch too faint to have been a trigger."""
        return row.verdict == Verdict.GLITCH and row.snr**2 < -2 * self.log_rate

    def _with_data(self, row: Candidate) -> Candidate:
        recorded = {
            name: self.blocks[name].data.on(one.whitened).in_noise_of(one.whitened.whitener)
            for name, one in row.arrivals.items()
        }
        return replace(row, recorded=recorded)


def _cores(account: Account, glitches: list[Candidate]) -> dict[str, Segment]:
    """By detector, the loudest part at a glitch's time of those that the core left in the data."""
    cores = {}
    for glitch in glitches:
        fit, near = account.fits[glitch.detector], (glitch.time - WINDOW, glitch.time + WINDOW)
        if parts := [part for part in fit.parts if part.wave and part.overlaps(near)]:
            cores[glitch.detector] = fit.mean([max(parts, key=loudness)])
    return cores


def _less(
    blocks: Blocks, signals: Iterable[Signal], account: Account | None = None, waves: bool = False
) -> Blocks:
    """The blocks less some signals and an account's glitches, and its ``waves`` if asked."""
    result = {}
    for name, block in blocks.items():
        taken = [one.waveforms[name] for one in signals if name in one.waveforms]
        if account and (parts := [p for p in account.parts.get(name, ()) if waves or not p.wave]):
            taken.append(account.fits[name].mean(parts))
        result[name] = reduce(Block.less, taken, block)
    return result
