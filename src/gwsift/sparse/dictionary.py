"""A set of atoms, and the sparse coding of windows and series with them."""

import warnings
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_ATOM_LENGTH, MAX_ATOMS
from gwsift.threads import one_thread

from .averaging import AVERAGING
from .checks import ConvergenceWarning, non_negative, real_array, unit, whole
from .parallel import ordered_map
from .solvers import Lasso, MatchingPursuit, Solver
from .tables import Tables
from .windows import Sliding, windows_per_chunk

# A window starts from its neighbour's code if they are at most this share of a length apart.
# Further apart, so many atoms change that starting from nothing measures faster.
WARM_STEP = 1 / 256

EXACT = Lasso()


class Dictionary:
    """Atoms of equal length, one in each row of `atoms`. They are used as given, not normalised.

    Keep the object between calls: it caches the products of its atoms.
    """

    def __init__(self, atoms: ArrayLike) -> None:
        atoms = real_array(atoms, "atoms", 2)
        self.count = whole(atoms.shape[0], "the number of atoms", MAX_ATOMS)
        self.length = whole(atoms.shape[1], "the atoms' length", MAX_ATOM_LENGTH)
        self.atoms = atoms.astype(float)
        self.atoms.flags.writeable = False
        self._tables = Tables(self.atoms)

    def __repr__(self) -> str:
        return f"<Dictionary of {self.count} atoms of {self.length} samples>"

    def code(self, windows: ArrayLike, penalty: float, *, solver: Solver = EXACT) -> np.ndarray:
        """The weights α of each row of `windows`, shape (windows, count); `α @ atoms` is the fit.

        The default solver minimises ½‖window − Dα‖² + penalty·‖α‖₁ exactly.
        """
        windows = real_array(windows, "windows", 2)
        if windows.shape[1] != self.length:
            raise GwsiftError(
                f"windows must be as long as the atoms, {self.length}, not {windows.shape[1]}"
            )
        scale, chunk = unit(windows), windows_per_chunk(self.length, self.atoms.size)
        penalty = self._scaled(penalty, scale, solver)
        result = np.zeros((len(windows), self.count))

        def code_chunk(first: int) -> int:
            flat = np.divide(windows[first : first + chunk], scale, dtype=float).ravel()
            starts, failures = np.arange(0, flat.size, self.length), 0
            for codes in solver.solve(self._tables, flat, starts, penalty, False):
                rows = first + codes.starts[codes.rows] // self.length
                result[rows, codes.indices] = codes.values * (scale / self._tables.scale)
                failures += codes.failures
            return failures

        _report(sum(ordered_map(code_chunk, range(0, len(windows), chunk))), solver)
        return result

    @one_thread
    def objective(self, windows: ArrayLike, penalty: float) -> float:
        """The least ½‖window − Dα‖² + penalty·‖α‖₁, averaged over rows: what learning lowers."""
        codes = self.code(windows, penalty)
        error = np.asarray(windows) - codes @ self.atoms
        return float(np.vdot(error, error) / 2 + penalty * abs(codes).sum()) / len(codes)

    def reconstruct(
        self,
        samples: ArrayLike,
        penalty: float,
        step: int = 1,
        *,
        solver: Solver = EXACT,
        averaging: Literal["plain", "variation"] = "plain",
        support: ArrayLike | None = None,
    ) -> np.ndarray:
        """Code windows that slide along `samples` by `step`, and average their fits.

        A last window is added, if needed, to end on the last sample. `penalty` is in the samples'
        units times the atoms' norm: a window that correlates with no atom above it is zero.
        `averaging="variation"` weights each fit by its total variation, Σ|∇fit|. `support`, one
        truth value per sample, confines the result: it is zero elsewhere.
        """
        series = Sliding(samples, self.length, step, self.atoms.size)
        if averaging not in AVERAGING:
            raise GwsiftError(f"averaging must be 'plain' or 'variation', not {averaging!r}")
        inside = None if support is None else np.asarray(support, bool)
        if inside is not None and inside.shape != (series.size,):
            raise GwsiftError(f"support must have shape {(series.size,)}, not {inside.shape}")
        penalty = self._scaled(penalty, series.scale, solver)
        warm = step <= WARM_STEP * self.length

        def fit(number: int) -> tuple[int, np.ndarray, int]:
            first, stretch, starts = series.chunk(number)
            sums, failures = np.zeros((2, stretch.size)), 0
            if inside is None or inside[first : first + stretch.size].any():
                for codes in solver.solve(self._tables, stretch, starts, penalty, warm):
                    AVERAGING[averaging](codes, self._tables.atoms, *sums)
                    failures += codes.failures
            return first, sums, failures

        # `sums` holds the weighted fits and the weights, from sample `done` on.
        result, done, sums, failures = np.zeros(series.size), 0, np.zeros((2, 0)), 0
        for first, new, failed in ordered_map(fit, series.chunks):
            _divide(sums[:, : first - done], series.scale, result[done:first])
            overlap = sums[:, first - done :]
            new[:, : overlap.shape[1]] += overlap
            done, sums, failures = first, new, failures + failed
        _divide(sums, series.scale, result[done:])
        _report(failures, solver)
        if inside is not None:
            result *= inside
        return result

    def peak_correlations(self, samples: ArrayLike, step: int = 1) -> np.ndarray:
        """Each sliding window's largest absolute correlation with an atom.

        A window's code is zero exactly when the penalty is at least this.
        """
        series, tables = Sliding(samples, self.length, step, self.atoms.size), self._tables
        energies = np.vecdot(tables.atoms, tables.atoms) * series.scale * tables.scale

        def correlate(number: int) -> np.ndarray:
            _, stretch, starts = series.chunk(number)
            peaks = np.zeros(starts.size)
            for codes in MatchingPursuit(1).solve(tables, stretch, starts, 0.0, False):
                rows = starts.searchsorted(codes.starts)[codes.rows]
                peaks[rows] = abs(codes.values) * energies[codes.indices]
            return peaks

        return np.concatenate(list(ordered_map(correlate, series.chunks)))

    def _scaled(self, penalty: float, scale: float, solver: Solver) -> float:
        """The penalty for samples divided by `scale`, and for the tables' atoms."""
        if not isinstance(solver, Solver):
            raise GwsiftError(
                "solver must be Lasso(), Admm(), ElasticNet(ridge) or MatchingPursuit(), "
                f"not {solver!r}"
            )
        return non_negative(penalty, "penalty") / scale / self._tables.scale


def _divide(sums: np.ndarray, scale: float, out: np.ndarray) -> None:
    np.divide(sums[0], sums[1], out=out, where=sums[1] > 0)
    out *= scale


def _report(failures: int, solver: Solver) -> None:
    if failures:
        message = f"{solver} did not converge on {failures} windows"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
