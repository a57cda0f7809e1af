"""One detector's glitch model as it is written: what is settled, and what may yet be redone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gwsift.inference.block import Block
from gwsift.inference.scenes import LONGEST, MERGER, REACH, merged
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.live.timing import CLEAR, LAG, WHOLE
from gwsift.jobs.patches import CUT_SLACK, Patch, added
from gwsift.strain.gaps import taper
from gwsift.strain.resample import resample

# SNR of what the output lacks of a glitch's last fit, above which its row is `partial`: noise gives
# a tile that loud around one subtraction in a hundred.
MISSED = 5.5

BEGUN = "its subtraction was begun, and faded out: {}"
DOUBTED = "the next fit did not bear it out"
OUTRUN = "SNR {:.1f} of it had left the stream before it was fitted"


class Draft:
    """Each fit takes over from the one before across half a second, so the model never steps.

    Times are GPS, and patches count samples from the detector's first.

    Attributes:
        settled: The time before which every transient has had its last word.
        running: The rows of those that are due but not over, which the next fit replaces.
        fits: The settled glitches as they were fitted, whatever of them came too late to be used.
        told: The rows that are final and have not been handed out.
    """

    def __init__(self, t0: float, rate: float) -> None:
        self._t0, self._rate = t0, rate
        self.settled = t0
        self.running: list[Transient] = []
        self.fits: list[Patch] = []
        self.told: list[Transient] = []
        self._fixed: list[Patch] = []
        self._loose: list[Patch] = []

    def model(self, start: int, stop: int) -> np.ndarray:
        """What is subtracted from some samples."""
        return added(chain(self._fixed, self._loose), start, stop)

    def covers(self, times: np.ndarray) -> bool:
        """Whether all these times lie in transients that are running."""
        return all(any(row.start <= time <= row.end for row in self.running) for time in times)

    def revise(
        self, rows: Sequence[Transient], block: Block, first: int, horizon: float, whole: bool
    ) -> None:
        """Take over a block's rows up to a ``horizon``, for the samples from ``first`` on.

        ``whole`` tells that all beyond the horizon has been judged too.
        """
        gone = self._t0 + first / self._rate
        rows = [
            self._continued(row)
            for row in rows
            if row.end > gone and max(row.time, (row.start + row.end) / 2) > self.settled
        ]
        done, running, settled = _triage(rows, block.epoch + block.data.end, horizon, whole)
        self._withdraw(first, done + running, DOUBTED)
        self._fixed += self._faded(done, block, first)
        self._loose += self._faded(running, block, first)
        self.fits += [row.patch for row in done if row.patch]
        self.running, self.settled = running, max(self.settled, settled)
        self.told += [self._as_done(row, block) for row in done]
        self._report_endless(gone, horizon)

    def _continued(self, row: Transient) -> Transient:
        """A row from its true start, which may lie before the scene that it was fitted in."""
        starts = [one.start for one in self.running if _follows(row, one)]
        return replace(row, start=min([row.start, *starts]))

    def _report_endless(self, cut: float, horizon: float) -> None:
        """What does not end is reported piece by piece."""
        if self.running and horizon - self.settled > LONGEST:
            self.told += [between(row, row.start, cut) for row in self.running if row.start < cut]
            self.running = [between(row, max(row.start, cut), row.end) for row in self.running]
            self.settled = cut

    def follow(self, times: np.ndarray, horizon: float) -> None:
        """Let what is running, and kept, go on to these times with no new fit."""
        last = max(self.running, key=lambda row: row.end)
        longer = replace(last, end=float(times.max(initial=last.end - CLEAR)) + CLEAR)
        self.running = [longer if row is last else row for row in self.running]
        if longer.end < horizon:
            self.told += self.running
            self.running, self.settled = [], horizon
        self._report_endless(horizon, horizon)

    def give_up(self, first: int, horizon: float, cause: str) -> None:
        """Leave all up to a ``horizon`` as it is, from the sample ``first`` on."""
        self._withdraw(first, [], cause)
        self.running, self.settled = [], max(self.settled, horizon)

    def _withdraw(self, first: int, sequels: Sequence[Transient], cause: str) -> None:
        """Fade the running fits out, and give their rows to those that nothing takes over from."""
        self._loose = [self._cut(patch, first, -1) for patch in self._loose]
        for row in self.running:
            if any(_follows(one, row) for one in sequels):
                continue
            if row.patch:
                self.told.append(replace(row, verdict=Verdict.PARTIAL, reason=BEGUN.format(cause)))
            elif row.start < (gone := self._t0 + first / self._rate):
                self.told.append(between(row, row.start, min(row.end, gone)))

    def _faded(self, rows: Iterable[Transient], block: Block, first: int) -> list[Patch]:
        """The rows' patches, faded in after a sample and out before the data end."""
        patches = []
        for row in rows:
            if row.patch:
                end = block.epoch + block.stretch_at(row.time - block.epoch)[1]
                last = (end - self._t0 - 2 * CUT_SLACK) * self._rate
                patches.append(self._cut(self._cut(row.patch, first, 1), last, -1))
        return patches

    def _cut(self, patch: Patch, first: float, side: int) -> Patch:
        """A patch faded in (1) or out (−1) over the half second from a sample on."""
        return patch.on_one_side(first + CUT_SLACK * self._rate, self._rate, side)

    def _as_done(self, row: Transient, block: Block) -> Transient:
        """A row that speaks of what the output lost, which is not always the fit."""
        if not row.patch:
            return row
        seconds = int(len(row.patch.samples) / self._rate) + 1
        start, stop = row.patch.start, row.patch.start + round(seconds * self._rate)
        fitted = added([*self.fits, *(one.patch for one in self.running if one.patch)], start, stop)
        missed = (fitted - self.model(start, stop)) * taper(stop - start, 4 * seconds)
        missed = resample(missed, round(seconds * block.data.rate))
        snr = float(np.linalg.norm(block.data.whitener.whiten(missed)))
        row = replace(row, uncertainty=float(np.hypot(row.uncertainty, snr)))
        if snr < MISSED:
            return row
        return replace(row, verdict=Verdict.PARTIAL, reason=f"{row.reason}; {OUTRUN.format(snr)}")

    def forget(self, before: int) -> None:
        for patches in (self.fits, self._fixed, self._loose):
            patches[:] = [one for one in patches if one.start + len(one.samples) > before]


def _follows(row: Transient, earlier: Transient) -> bool:
    """Whether a row says of a transient what an earlier one did."""
    alike = bool(row.patch) if earlier.patch else row.verdict == earlier.verdict
    return alike and row.repeats(earlier)


def _triage(
    rows: Sequence[Transient], newest: float, horizon: float, whole: bool
) -> tuple[list[Transient], list[Transient], float]:
    """The rows that are done, those that are running, and the time up to which all is settled.

    Rows that overlap share their fate, unless one is about to leave the stream. What is over before
    it is due is done too, which spares fitting it again; but no glitch is trusted that young.
    """
    glitchy = [row for row in rows if row.patch or row.label == "Other"]
    clear = newest - CLEAR if whole else horizon
    young = [row for row in glitchy if row.start >= horizon and row.end > clear]
    limit = min([max(newest - WHOLE, horizon), *(row.start for row in young)])
    groups = merged(np.reshape([(row.start, row.end) for row in rows], (-1, 2)))
    ended = max((end for _, end in groups if end < limit), default=-np.inf)
    start, end = next((span for span in groups if ended < span[0] < horizon), (np.inf, ended))
    later = min((first for first, _ in groups if first > ended), default=np.inf)
    quiet = min(max(clear, ended + MERGER[1]), later - REACH) if whole else horizon
    rows = [row for row in rows if row.end <= end and all(row is not one for one in young)]
    done = [row for row in rows if row.end <= max(ended, newest - LAG)]
    running = [row for row in rows if row.end > max(ended, newest - LAG)]
    return done, running, start if running else max(horizon, ended, quiet)


def between(row: Transient, start: float, end: float) -> Transient:
    """The row of one stretch of a transient."""
    return replace(row, time=min(max(row.time, start), end), start=start, end=max(start, end))
