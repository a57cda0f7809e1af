"""What cleaning finds in one detector: transients, their verdicts and the patches to subtract."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from gwsift.jobs.patches import CUT_SLACK, Patch, Scatter, added
from gwsift.jobs.review import Review
from gwsift.strain.spectrum import Spectrum


class Verdict(StrEnum):
    """What was done with a transient."""

    SUBTRACTED = "subtracted"  # A glitch; what is left is consistent with noise.
    PARTIAL = "partial"  # A glitch; it was subtracted but something is left.
    KEPT = "kept"  # It is, or may be, a signal. The data are unchanged.
    FLAGGED = "flagged"  # Probably a glitch, but not safe to subtract. The data are unchanged.
    NOISY = "noisy"  # The noise is louder than its spectrum says. It is never subtracted.


@dataclass(frozen=True)
class Transient:
    """One row of the table of transients, with the patch that removes it."""

    detector: str
    time: float  # GPS time of the loudest tile.
    start: float  # GPS.
    end: float  # GPS.
    f_low: float  # Hz.
    f_high: float  # Hz.
    snr_before: float  # Of the loudest tile.
    snr_after: float  # Of the loudest tile left, with any fitted signal taken out.
    p_value: float  # Chance that noise gives a tile that loud; NaN if nothing was subtracted.
    log_odds: float  # ln of the odds of a glitch against a signal.
    label: str  # The likely class.
    verdict: Verdict
    reason: str
    uncertainty: float = np.nan  # The likely SNR of the subtraction's error.
    patch: Patch | None = field(default=None, repr=False, compare=False)
    scatter: tuple[Scatter, ...] = field(default=(), repr=False, compare=False)

    def left(self, verdict: Verdict, reason: str) -> "Transient":
        """The row of a subtraction that is not made after all."""
        return replace(
            self, verdict=verdict, reason=reason, uncertainty=np.nan, patch=None, scatter=()
        )

    def repeats(self, other: "Transient") -> bool:
        """Whether another block's row describes the same transient."""
        overlap = self.start <= other.end and other.start <= self.end
        # A glitch and the merger that it lies on have a row each, and so has the noise around.
        alike = (self.patch is None) == (other.patch is None) or abs(self.time - other.time) < 0.005
        return (
            overlap
            and alike
            and (self.verdict == Verdict.NOISY) == (other.verdict == Verdict.NOISY)
        )

    def joined(self, later: "Transient") -> "Transient":
        """One row for what two blocks each saw some of."""
        worse = max(
            self, later, key=lambda row: (row.verdict != Verdict.SUBTRACTED, row.snr_before)
        )
        patch = self.patch.plus(later.patch) if self.patch and later.patch else None
        start, end = min(self.start, later.start), max(self.end, later.end)
        return replace(
            worse, start=start, end=end, patch=patch, scatter=self.scatter + later.scatter
        )

    def on_one_side(self, cut: float, rate: float, side: int) -> "Transient":
        """The row with its patch faded out before (1) or after (−1) a sample of the source."""
        if self.patch is None:
            return self
        scatter = tuple(replace(one, side=(cut, rate, side)) for one in self.scatter)
        return replace(self, patch=self.patch.on_one_side(cut, rate, side), scatter=scatter)


class Stretch(NamedTuple):
    """A GPS span that was searched, with the spectrum and the band, in Hz, that were used."""

    start: float
    end: float
    spectrum: Spectrum
    band: tuple[float, float]


@dataclass
class Findings:
    """All that was found in one source. Time that no stretch covers was not searched."""

    transients: list[Transient] = field(default_factory=list)
    stretches: list[Stretch] = field(default_factory=list)
    cut: tuple[float, float] = (0.0, 1.0)  # A block's first sample in the source, and the rate.
    reviews: list[Review] = field(default_factory=list)  # One for each named signal.

    def extend(self, later: "Findings") -> None:
        """Append the findings of the next block.

        What lies across the cut is in both. Where both subtract, each gives its own side, so
        that a glitch of any length goes whole. Where they disagree, the earlier block is right.
        """
        cut = later.stretches[0].start if later.stretches else np.inf
        ours = [row for row in self.transients if row.end >= cut - CUT_SLACK]
        self.transients = [row for row in self.transients if row.end < cut - CUT_SLACK]
        shared = [row for row in later.transients if any(map(row.repeats, ours))]
        new = [row for row in later.transients if not any(map(row.repeats, ours))]
        for index, row in enumerate(ours):
            if any(one.patch and row.repeats(one) for one in shared):
                ours[index] = row.on_one_side(*later.cut, -1)
        for row in shared:
            index = next(index for index, one in enumerate(ours) if row.repeats(one))
            if (row.patch is None) == (ours[index].patch is None):
                ours[index] = ours[index].joined(row.on_one_side(*later.cut, 1))
        self.transients += ours + new
        self.stretches += later.stretches
        self.reviews += later.reviews

    def glitch_model(self, start: int, stop: int) -> np.ndarray:
        """The sum of all patches over samples ``start`` to ``stop`` of the source."""
        return added((row.patch for row in self.transients if row.patch), start, stop)

    def drawn(self, seed: int, index: int) -> Iterator[Patch]:
        """The patches of one glitch model that is drawn from the posterior."""
        for row in self.transients:
            if row.patch:
                yield reduce(Patch.plus, (one.draw(seed, index) for one in row.scatter), row.patch)

    def spectrum(self) -> Spectrum:
        """One spectrum for the whole source: the median of those used."""
        frequencies = self.stretches[0].spectrum.frequencies
        levels = [stretch.spectrum.at(frequencies) for stretch in self.stretches]
        return Spectrum(frequencies, np.median(levels, axis=0))


COLUMNS: dict[str, type] = {
    "detector": str,
    **dict.fromkeys(("time", "start", "end", "f_low", "f_high"), float),
    **dict.fromkeys(("snr_before", "snr_after", "p_value", "log_odds"), float),
    **dict.fromkeys(("label", "verdict", "reason"), str),
    "uncertainty": float,
}


def as_table(transients: Iterable[Transient]) -> Any:
    """The transients as an Astropy table, one column for each of `COLUMNS`."""
    from astropy.table import Table

    rows = list(transients)
    return Table(
        {name: np.array([getattr(r, name) for r in rows], kind) for name, kind in COLUMNS.items()}
    )
