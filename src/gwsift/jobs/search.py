"""The search for signals in one block: take the loudest match to the core, and repeat."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from gwsift.inference.account import Account
from gwsift.inference.block import Block
from gwsift.inference.decide import Decision, decide
from gwsift.inference.envelope import Envelope, step_times
from gwsift.inference.scenes import Priors, Scene, Search, find_spans
from gwsift.inference.signals import RUNAWAY, Signal
from gwsift.jobs.recovery import Candidate, Verdict
from gwsift.models.model import Model
from gwsift.priors.signal import Estimate, Family, Look, shipped_families
from gwsift.strain.segment import Span

# Independent matches per second of the narrowest model, one heavy merger. No match that is
# fainter than noise gives at this rate of trials can be significant.
LEAST_TRIALS = 100.0
# Seconds either side of its best match within which a blind search fits a signal.
WINDOW = 0.1
# The log of the false alarms per second at which a transient near a named time counts as loud.
LOUD_RATE = float(np.log(1e-6))
# What a merger is called where it was not asked for.
NAMES = {"merger": "bbh", "inspiral": "bbh"}
DETECTOR = "X1"


@dataclass(frozen=True)
class Wanted:
    """What to look for.

    Attributes:
        models: By name.
        times: Seconds from the start of the strain at which to look, rising; None for all.
        window: Seconds either side of a time.
        log_rate: The log of the false alarms allowed per second, for all models together.
    """

    models: Mapping[str, Model]
    times: np.ndarray | None
    window: float
    log_rate: float


class Searcher:
    """Goes through a block, whose clock starts with the strain, and takes out what it explains."""

    def __init__(self, block: Block, wanted: Wanted) -> None:
        self._block, self._wanted = block, wanted
        self._families = [Family.of(name, model) for name, model in wanted.models.items()]
        self._trials = np.log(len(self._families))
        self._search = Search.of(block)
        # Shipped families compete unless a wanted one is of their kind: chirp or burst. That with
        # harmonics always does, or a precessing merger would lose to a glitch.
        kinds = {family.shapes.free_phase for family in self._families}
        mergers, harmonics, supernovae = shipped_families()
        rivals = [
            harmonics,
            *(f for f in (mergers, supernovae) if f.shapes.free_phase not in kinds),
        ]
        self._priors = Priors(Model.load("glitch").groups, (*self._families, *rivals), named=False)
        if any(family.slides for family in self._families):  # Nothing can be weighed against them.
            self._priors = Priors(None, tuple(self._families), named=False)

    def everywhere(self, log_rate: float, near: np.ndarray | None = None) -> Iterator[Candidate]:
        """Explain each significant match, loudest first: all, or those that reach some times."""
        grid = step_times(self._block.data)
        open_ = self._block.within(grid)
        if near is not None:
            reach = max(sum(one.shapes.span) for one in self._families) + self._wanted.window + 0.5
            open_ &= near.searchsorted(grid + reach) > near.searchsorted(grid - reach)
        least = np.sqrt(2 * max(np.log(LEAST_TRIALS) + self._trials - log_rate, 0))
        envelopes = [Envelope(family, self._block.data) for family in self._families]
        while True:
            snr = np.max([one.update(self._block.data, open_, least) for one in envelopes], axis=0)
            if not (open_ := open_ & (snr > least)).any():
                return
            time = float(grid[open_][snr[open_].argmax()])
            open_ &= abs(grid - time) > WINDOW
            for one in self._at((time - WINDOW, time + WINDOW), log_rate):
                if one.verdict != Verdict.NOTHING:
                    open_ &= abs(grid - one.time) > WINDOW
                    yield one

    def at(self, times: np.ndarray) -> Iterator[Candidate]:
        """Explain named times. Those that crowd around one transient share its row."""
        window, log_rate = self._wanted.window, self._wanted.log_rate
        yield from (
            Candidate(time, Verdict.UNSEARCHED) for time in times[~self._block.within(times)]
        )
        times = times[self._block.within(times)]
        # Part of something loud nearby could pass for a signal at a named time, so it goes first.
        loud = self.everywhere(min(log_rate, LOUD_RATE), times)
        found = [one for one in loud if (abs(times - one.time) <= window).any()]
        for time in times.tolist():
            if all(
                one.verdict == Verdict.NOTHING or abs(one.time - time) > window for one in found
            ):
                near = self._at((time - window, time + window), log_rate)
                found += [one for one in near if abs(one.time - time) <= window + WINDOW] or [
                    Candidate(time, Verdict.NOTHING)
                ]
        yield from found

    def _at(self, window: Span, log_rate: float) -> list[Candidate]:
        """What the core makes of a window, if a match in it is significant."""
        priors = replace(self._priors, expected=(window,))
        time, spans = sum(window) / 2, find_spans([self._search.triggers], priors.spans())
        span = next(span for span in spans if span[0] <= time < span[1])
        scene = Scene.of({DETECTOR: self._block}, {DETECTOR: self._search}, span, priors)
        assert scene is not None
        looks = [family.look(scene.data[DETECTOR], window) for family in self._families]
        best = min(looks, key=self._log_rate)
        nothing = Candidate(
            time,
            Verdict.NOTHING,
            best.family.name,
            best.scan.peak_snr,
            log_rate=self._log_rate(best),
        )
        if nothing.log_rate > log_rate:
            return [nothing]
        return list(self._rows(decide(scene), nothing.log_rate, log_rate)) or [nothing]

    def _log_rate(self, look: Look) -> float:
        """The log of how often per second Gaussian noise matches some model this well."""
        return look.scan.log_p_value - np.log(np.ptp(look.scan.times) + 1e-3) + self._trials

    def _as_wanted(self, account: Account, signal: Signal) -> Estimate:
        """The full fit by a wanted family, if one is of the signal's kind."""
        estimate = signal.estimates[DETECTOR]
        family = estimate.look.family
        kin = [one for one in self._families if one.shapes.free_phase == family.shapes.free_phase]
        pieces = [part for part in account.parts[DETECTOR] if part.wave]
        whole = family in kin and not (estimate.rigid or pieces)
        if whole or not kin or signal.kind == "inspiral":
            return estimate
        bare = account.without(pieces)
        view = bare.with_signals(one for one in account.signals if one is not signal).views[
            DETECTOR
        ]
        window = signal.time - WINDOW / 2, signal.time + WINDOW / 2
        looks = (one.look(view.residual, window, view.hiding) for one in kin)
        look = max(looks, key=lambda one: one.scan.log_evidence)
        full = look.fit()
        return full if full.whitened.snr < RUNAWAY * signal.snr else look.fit(rigid=True)

    def _rows(self, decision: Decision, found: float, log_rate: float) -> Iterator[Candidate]:
        account = decision.account
        fit = account.fits[DETECTOR]
        self._block = self._block.less(fit.mean(fit.parts))
        for signal in account.signals if decision.complete else ():
            self._block = self._block.less(signal.waveforms[DETECTOR])
            estimate = self._as_wanted(account, signal)
            rate, wanted = self._log_rate(estimate.look), estimate.look.family in self._families
            repeated = any(
                one.kind == signal.kind and abs(one.time - signal.time) < WINDOW
                for one in self._priors.known
            )
            if (
                rate <= log_rate
                and not repeated
                and (wanted or signal.kind != "inspiral" or not self._priors.known)
            ):
                name = estimate.look.family.name if wanted else NAMES.get(signal.kind, signal.kind)
                odds = decision.log_odds(DETECTOR, estimate.time)
                verdict = Verdict.SIGNAL if wanted else Verdict.OTHER
                yield Candidate(
                    estimate.time, verdict, name, estimate.whitened.snr, rate, odds, estimate
                )
            self._priors = replace(self._priors, known=(*self._priors.known, signal))
        for glitch in account.glitches():
            if (snr := fit.mean(glitch.parts).snr) ** 2 > -2 * log_rate:
                odds = decision.log_odds(DETECTOR, glitch.time)
                yield Candidate(glitch.time, Verdict.GLITCH, "", snr, found, odds)
