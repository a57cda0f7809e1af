"""One detector's record of a block: what is kept, what is subtracted, and a row for each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gwsift.inference.account import Cluster, connected
from gwsift.inference.block import Block
from gwsift.inference.decide import Decision
from gwsift.inference.invariants import Kept, harmful, hides_a_signal
from gwsift.inference.scenes import FOUND, TRAIN, Priors, loud_tiles, merged
from gwsift.inference.signals import Signal
from gwsift.inference.uncertainty import Uncertainty
from gwsift.jobs import rows
from gwsift.jobs.check import MARGIN, checked
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.patches import Scatter
from gwsift.jobs.subtract import Subtraction, subtraction
from gwsift.strain.band import Band
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles

TOO_MUCH = "too much is going on to tell glitches from signals"
HIDES = "a merger may be inside it; to subtract it, name it as both signal and glitch"
FAINT = "too faint to tell from noise or from a signal"
WAVES = {
    "Burst": "another detector sees it too",
    "Inspiral": "may be an inspiral",
    "Supernova": "may be the turbulent phase of a supernova",
}


class Entry(NamedTuple):
    """A subtraction, with what its check needs: where to look, and the ``waves`` to overlook."""

    row: Transient
    taken: Subtraction
    span: Span
    band: Band | None
    waves: Segment


class Ledger:
    """The record of one detector's block.

    Attributes:
        block: What is left to explain.
        entries: The subtractions.
        glitches: All that were found, whether or not it is safe to subtract them.
        signals: Those that show in this detector.
        unresolved: The times of the scenes that outran the bounds on work.
    """

    def __init__(self, block: Block, priors: Priors) -> None:
        self.block, self._priors = block, priors
        self.entries: list[Entry] = []
        self.glitches: list[Cluster] = []
        self.signals: list[Signal] = []
        self.unresolved: list[float] = []
        self._rows: list[Transient] = []
        self._kept: list[Kept] = []
        for signal in priors.known:
            waveform = signal.waveforms.get(block.detector)
            if waveform and waveform.snr:
                self.block = self.block.less(waveform)
                self.signals.append(signal)
                if (peak := waveform.around(signal.time - 1, 4.0)).snr:
                    tiles, reason = rows.body(peak), rows.NAMED_SIGNAL
                    self._rows.append(rows.row_of(block, tiles, "Merger", Verdict.KEPT, reason))

    def enter(self, decision: Decision) -> None:
        """Keep a scene's signals and subtract its glitches."""
        name, account = self.block.detector, decision.account
        fit = account.fits[name]
        if swell := decision.swells.get(name):
            self._rows.append(rows.noise_row(self.block, swell.span, swell.power))
        if not decision.complete:
            loud = loud_tiles(fit.data, FOUND, account.scene.searched[name])
            self._list(loud, Verdict.FLAGGED, TOO_MUCH)
            self.unresolved.append(sum(account.scene.span) / 2)
            return
        for signal in account.signals:
            if (waveform := signal.waveforms.get(name)) and signal.log_odds > 0:
                reason = rows.reason_to_keep(signal, self._priors, name)
                self._keep(waveform, signal.kind.capitalize(), reason, decision)
                self.block = self.block.less(waveform)
                self.signals.append(signal)
        for wave in connected(name, [p for p in fit.parts if p.wave and p.label in WAVES]):
            self._keep(fit.mean(wave.parts), wave.core.label, WAVES[wave.core.label], decision)
        for glitch in account.glitches():
            if glitch.detector == name:
                self.glitches.append(glitch)
                self._subtract(glitch, decision)
        left = loud_tiles(fit.residual, FOUND, account.scene.searched[name])
        for signal in (*account.waves, *account.scene.priors.known):
            left = left.take(signal.along(name, left) < 1)
        self._list(left, Verdict.KEPT, FAINT)

    def _list(self, left: Tiles, verdict: Verdict, reason: str) -> None:
        """Give a row to each run of tiles, unless a subtraction's row speaks for it."""
        for start, end in merged(left.spans() + np.array([-MARGIN, MARGIN])):
            if not any(start < one.span[1] and one.span[0] < end for one in self.entries):
                tiles = left.take((left.time > start) & (left.time < end)).peaks(8)
                self._rows.append(rows.row_of(self.block, tiles, "Other", verdict, reason))

    def _keep(self, waveform: Segment, label: str, reason: str, decision: Decision) -> None:
        whitener, fit = self.block.data.whitener, decision.account.fits[self.block.detector]
        if (waveform := waveform.in_noise_of(whitener)).snr < 1:
            return
        known = [entry.taken.whitened for entry in self.entries]
        known.append(fit.mean(part for part in fit.parts if not part.wave).in_noise_of(whitener))
        self._kept.append(Kept(waveform, sum(one @ waveform for one in known)))
        row = rows.row_of(self.block, rows.body(waveform), label, Verdict.KEPT, reason)
        odds = decision.log_odds(row.detector, row.time - self.block.epoch, of_signal=True)
        self._rows.append(replace(row, log_odds=odds))

    def _subtract(self, glitch: Cluster, decision: Decision) -> None:
        account, name, span = decision.account, glitch.detector, glitch.span
        fit, row = account.fits[name], rows.glitch_row(self.block, account, glitch)
        named, band = [g for g in self._priors.glitches if g.covers(name, glitch.tiles)], None
        if not named:
            odds = [decision.log_odds(name, part.tiles.top().time[0]) for part in glitch.parts]
            row = replace(row, log_odds=float(np.fmax.reduce(odds)))
            if hides_a_signal(account, glitch):
                self._rows.append(row.left(Verdict.FLAGGED, HIDES))
                return
        elif len(bands := [one.band for one in named if one.band]) == len(named):
            band = float(np.min(bands)), float(np.max(bands))
            row = replace(row, reason=rows.NAMED_GLITCH, f_low=band[0], f_high=band[1])
        else:
            row = replace(row, reason=rows.NAMED_GLITCH)
        taken = subtraction(self.block, fit.data.with_spectrum(fit.model(glitch.parts)), span, band)
        waves = fit.mean(part for part in fit.parts if part.wave)
        error = Uncertainty.of(account, glitch)
        scatter = Scatter(error, taken.colouring)
        row = replace(row, uncertainty=error.snr, patch=taken.patch, scatter=(scatter,))
        self.entries.append(Entry(row, taken, span, band, waves))
        self.block = self.block.less(taken.whitened)

    def _lonely(self) -> list[Transient]:
        """The faint glitches with no sure one near. Signals alone can look like a train."""
        found = [entry.row for entry in self.entries]
        sure = np.array([row.time for row in found if not row.log_odds < self._priors.threshold])
        return [row for row in found if not any(abs(sure - row.time) < TRAIN)]

    def close(self) -> list[Transient]:
        """Undo what would harm a signal, check what is left, and give all rows."""
        block, lonely = self.block, self._lonely()
        self.entries = [e for e in self.entries if all(e.row is not row for row in lonely)]
        result = self._rows + [r.left(Verdict.KEPT, FAINT) for r in lonely if r.snr_before > FOUND]
        undone = harmful(self._kept, [entry.taken.whitened for entry in self.entries])
        for index, (row, _, span, band, waves) in enumerate(self.entries):
            if index in undone:
                reason = "subtracting it would take part of a signal"
                result.append(row.left(Verdict.FLAGGED, reason))
            else:
                left = block.data.over(span, 2.0).in_noise_of(waves.whitener) - waves
                result.append(checked(row, left, span, band))
        self.entries = [entry for index, entry in enumerate(self.entries) if index not in undone]
        result += [
            rows.noise_row(block, span, block.level.over(span)) for span in block.level.spans()
        ]
        result = rows.one_row_a_signal(result)
        return sorted(
            [*result, *rows.answers(block, self._priors, result)], key=lambda row: row.time
        )
