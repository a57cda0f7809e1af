"""What every component hands to the inference: a Gaussian prior of low rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import linalg

from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import Tiles

# Share of each variance added to its noise, times the root of their number. It outweighs the
# rounding of single precision.
JITTER = 4e-7
# Seconds. A track whose power has a smaller spread in time may be a piece of a burst.
BRIEF = 0.14
# Steps in which the evidence sets variances. More change nothing that can be measured.
STEPS = 10


@dataclass(frozen=True, eq=False)
class Part:
    """A transient, or some of one: the sum of complex atoms with standard normal weights.

    Attributes:
        component: The name of the component that proposed it.
        window: The stretch of data that the atoms are periodic on.
        atoms: Rows of `coefficients`, which `Whitener.colouring` takes to strain. They may stop
            short of the Nyquist frequency.
        tiles: Where it lies, loudest first.
        log_prior: The log of the chance of these atoms, given a transient in this second.
        label: Its class, if the component knows one.
        wave: Whether it belongs to a signal, and so stays in the data.
        binary: If it rises as an inspiral does, the time of the merger and the chirp mass.
        slack: More rows like ``atoms``, for the error of what was fitted to make them.
        lean: If it has so much detail that it would hide a signal, the same with less.
    """

    component: str
    window: Segment
    atoms: np.ndarray
    tiles: Tiles
    log_prior: float
    label: str = ""
    wave: bool = False
    binary: tuple[float, float] | None = None
    slack: np.ndarray | None = None
    lean: "Part | None" = None

    @cached_property
    def whitened(self) -> np.ndarray:
        """The atoms as they stand in the whitened data."""
        gain = self.window.whitener.passing(self.window.size)
        return self.atoms * gain[: self.atoms.shape[1]].astype(np.float32)

    @cached_property
    def gram(self) -> np.ndarray:
        upper = linalg.blas.cherk(1.0, self.whitened.T, trans=2).astype(complex)
        return upper + np.triu(upper, 1).conj().T

    @cached_property
    def span(self) -> Span:
        return self.tiles.extent()

    @cached_property
    def long(self) -> bool:
        """Whether it is a tone that outlasts any burst or heavy merger."""
        spread = np.cov(self.tiles.time, aweights=self.tiles.snr**2, ddof=0) ** 0.5
        return self.component == "track" and bool(spread > BRIEF)

    def overlaps(self, span: Span) -> bool:
        return self.span[0] < span[1] and span[0] < self.span[1]

    def products(self, other: "Part") -> np.ndarray:
        """The inner products of these whitened atoms (rows) with another part's."""
        if other not in self._products:
            bins = min(self.atoms.shape[1], other.atoms.shape[1])
            self._products[other] = self.whitened[:, :bins].conj() @ other.whitened[:, :bins].T
        return self._products[other]

    @cached_property
    def _products(self) -> WeakKeyDictionary["Part", np.ndarray]:
        return WeakKeyDictionary()

    def matches(self, data: Segment) -> np.ndarray:
        """The inner products of the whitened atoms with data on the window."""
        return (self.whitened @ data.spectrum[: self.atoms.shape[1]].conj()).conj().astype(complex)

    def widened(self) -> "Part":
        """The part with its slack among its atoms, as an honest uncertainty needs it."""
        if self.slack is None:
            return self
        return replace(self, atoms=stacked([self.atoms, self.slack]), slack=None)

    def scaled(self, factors: np.ndarray, log_prior: float = 0.0) -> "Part":
        """The part with its atoms multiplied, less those that vanish, and its prior too."""
        kept = factors > 0
        atoms = self.atoms[kept] * factors[kept, None].astype(np.float32)
        return replace(self, atoms=atoms, log_prior=self.log_prior + log_prior)


def stacked(tables: Sequence[np.ndarray]) -> np.ndarray:
    """Tables of rows as one, with zeros where a table's rows stop short."""
    most = max(table.shape[1] for table in tables)
    return np.vstack([np.pad(table, ((0, 0), (0, most - table.shape[1]))) for table in tables])


def trimmed(rows: np.ndarray, loss: float) -> np.ndarray:
    """Rows without their highest frequencies, which together hold under ``loss`` of power."""
    beyond = np.cumsum(np.square(abs(rows)).sum(axis=0)[::-1])
    return np.ascontiguousarray(rows[:, : max(rows.shape[1] - beyond.searchsorted(loss), 1)])


def solve(gram: np.ndarray, matches: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The posterior of atoms' weights, from their inner products with each other and the data.

    Returns the mean, the lower Cholesky factor of A = gram + 2I, whose inverse is half the
    covariance, and the log evidence against noise, matchesᴴ A⁻¹ matches / 2 − ln det(A / 2).
    """
    precision = gram + np.diag(2 + JITTER * len(gram) ** 0.5 * gram.diagonal().real)
    factor = linalg.cholesky(precision, lower=True, check_finite=False)
    mean = linalg.cho_solve((factor, True), matches, check_finite=False)
    occam = np.log(factor.diagonal().real ** 2 / 2).sum()
    return mean, factor, float(np.vdot(matches, mean).real / 2 - occam)


def relevance(
    gram: np.ndarray, matches: np.ndarray, groups: np.ndarray, start: np.ndarray, cost: float
) -> np.ndarray:
    """Each atom's standard deviation, scaled from ``start`` by group to maximise the evidence.

    This is the fixed point of MacKay 1992, as in Tipping 2001. A group that adds less than
    ``cost`` to the log evidence gets zero.
    """
    spread = start.copy()
    for step in range(STEPS):
        live = np.flatnonzero(spread)
        if not live.size:
            break
        own, group = spread[live], groups[live]
        mean, factor, _ = solve(gram[np.ix_(live, live)] * np.outer(own, own), matches[live] * own)
        inverse = linalg.lapack.ztrtri(factor, lower=True)[0]
        variance = 2 * np.square(abs(inverse)).sum(axis=0)
        measured = np.maximum(np.bincount(group, 1 - variance), 1e-6)
        growth = np.minimum(np.bincount(group, abs(mean) ** 2) / measured, 100)
        worth = np.bincount(group, abs(mean) ** 2 / variance + np.log(variance))
        # Groups stand in for one another, so the bar rises slowly and the weakest go first.
        growth *= worth > cost * min(2 * step / STEPS, 1) - 100 * (step < 2)
        spread[live] = own * np.sqrt(growth)[group]
    return spread
