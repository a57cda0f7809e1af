"""The matched filter of a bank over a window, and the evidence that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

# The smallest SNR that the prior on amplitudes expects: a fainter transient is never found.
FAINTEST = 4.0
# The SNR of a signal that a glitch may hide.
TYPICAL = 10.0
# Matches whose squared SNR is under the first number are left out of the mean of 1/p. The rest
# come to the second in noise without any outlier: about the log of the number of trials.
USUAL_POWER, NOISE_SURPRISE = 9.0, 10.0
# A match whose squared SNR is this far under the best one's adds nothing to a sum of odds.
NEGLIGIBLE_POWER = 50.0
# With less of its power visible, a signal's amplitude is off by twice its usual error.
HIDDEN = 0.25


@dataclass(frozen=True)
class Scan:
    """The matched filter of every atom at every time in a window.

    Attributes:
        snr: Shape (atoms, times). Its real and imaginary parts have unit variance in noise, and
            its angle is the phase by which the atom must be turned. Real where phase is fixed.
        times: Seconds from the segment's start to the atoms' reference time.
        weights: The atoms' prior probabilities; a leader that stands alone has its cluster's.
        rows: The atoms' places in the bank.
        visible: The share of each atom's power that a nuisance leaves, at each time; else one.
        powers: The mean squared SNRs that another detector leads one to expect, and their chances.
    """

    snr: np.ndarray
    times: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    visible: np.ndarray | float = 1.0
    powers: tuple[np.ndarray, np.ndarray] | None = None

    def thinned(self, count: int) -> "Scan":
        """The likeliest atoms alone, weighted up so that they hold all of the evidence."""
        odds = _exp(self.log_odds - self.log_odds.max()).sum(axis=1)
        kept = np.argsort(-odds)[:count]
        weights = self.weights[kept] * (odds.sum() / odds[kept].sum())
        visible = np.broadcast_to(self.visible, self.snr.shape)[kept]
        return Scan(self.snr[kept], self.times, weights, self.rows[kept], visible, self.powers)

    def spread_over(self, count: int) -> "Scan":
        """The scan with a row for each of a bank's atoms. Those that it left out weigh nothing."""
        if len(self.rows) == count and np.all(np.diff(self.rows) > 0):
            return self
        snr, weights = np.zeros((count, len(self.times)), self.snr.dtype), np.full(count, 1e-30)
        snr[self.rows], weights[self.rows], visible = self.snr, self.weights, self.visible
        if np.ndim(visible):
            visible = np.ones(snr.shape, np.float32)
            visible[self.rows] = self.visible
        return replace(self, snr=snr, weights=weights, rows=np.arange(count), visible=visible)

    @cached_property
    def power(self) -> np.ndarray:
        """The square of the SNR."""
        return np.square(abs(self.snr))

    @cached_property
    def best(self) -> tuple[int, int]:
        """The indices of the likeliest atom and time."""
        row, column = divmod(int(self.log_odds.argmax()), len(self.times))
        return row, column

    @property
    def row(self) -> int:
        """The likeliest atom's place in the bank."""
        return int(self.rows[self.best[0]])

    @property
    def peak_snr(self) -> float:
        return float(abs(self.snr[self.best]))

    @property
    def peak_amplitude(self) -> complex:
        """The likely factor on the best atom of unit norm: its SNR, were there no nuisance."""
        visible = np.broadcast_to(self.visible, self.snr.shape)[self.best]
        return complex(
            self.snr[self.best] * np.sqrt(visible) / (visible + (1 - visible) / self._loudest)
        )

    @cached_property
    def _loudest(self) -> float:
        """The squared SNR that the prior on amplitudes expects: more, if much can be hidden."""
        hidden = 1 - float(np.min(self.visible))
        return max(float(self.power.max()), FAINTEST**2) * (1 + hidden) + hidden * TYPICAL**2

    @property
    def peak_time(self) -> float:
        return float(self.times[self.best[1]])

    @cached_property
    def log_odds(self) -> np.ndarray:
        """For each atom and time, the log of its prior times its likelihood against noise.

        The amplitude is integrated over a Gaussian prior: for each of the `powers`, or else one
        as wide as the loudest match, which stands in for a prior even in the logarithm of SNR.
        """
        parts = 2 if np.iscomplexobj(self.snr) else 1
        powers, chances = self.powers or ([self._loudest], [1])
        spread = np.divide(powers, parts, dtype="f")[:, None, None] * self.visible
        logs = self.power * (spread / (2 + 2 * spread)) - parts / 2 * np.log(1 + spread)
        if len(logs) > 1:
            top = logs.max(axis=0)
            logs = top + np.log(np.tensordot(np.array([chances], "f"), _exp(logs - top), 1))
        return logs[0] + np.log(self.weights / len(self.times)).astype(np.float32)[:, None]

    @cached_property
    def log_evidence(self) -> float:
        """The log of the Bayes factor for one atom somewhere in the window, against noise."""
        return log_sum(self.log_odds)

    @property
    def chance_hidden(self) -> float:
        """The posterior probability that under the share `HIDDEN` of the signal is visible."""
        hidden = np.broadcast_to(self.visible, self.snr.shape) < HIDDEN
        return float(np.exp(self.log_odds[hidden] - self.log_evidence).sum())

    @cached_property
    def log_p_value(self) -> float:
        """The log of the chance that Gaussian noise matches as well somewhere in the window.

        This is the prior-weighted harmonic mean of the p-values of all atoms and times. In the
        tail it is itself a p-value, however they are correlated, so no model needs calibrating.
        """
        peak = self.power.max()
        loud = np.flatnonzero(self.power >= min(max(peak - NEGLIGIBLE_POWER, USUAL_POWER), peak))
        power, weights = self.power.ravel()[loud], self.weights[loud // len(self.times)]
        surprise = power / 2 + np.log(weights / len(self.times)).astype(np.float32)
        if not np.iscomplexobj(self.snr):  # The two tails of one Gaussian, to within 5%.
            surprise += np.log1p(np.pi / 2 * power) / 2
        log_mean = log_sum(surprise)
        excess = 1 - NOISE_SURPRISE * np.exp(-max(log_mean, 0))
        return float(min(-log_mean - np.log(max(excess, 1e-9)), 0))


def log_sum(logs: np.ndarray) -> float:
    """The log of the sum of the exponentials."""
    top = logs.max()
    return float(top + np.log(_exp(logs - top).sum()))


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs, -60))  # Smaller values would underflow, which is slow.
