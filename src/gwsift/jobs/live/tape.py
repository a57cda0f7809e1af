"""An endless series, of which only the recent pieces are held."""

import numpy as np

from gwsift.strain.gaps import runs


class Tape:
    """Samples by their index. Those that never came read as NaN."""

    def __init__(self, page: int) -> None:
        self._page = page
        self._samples: dict[int, np.ndarray] = {}
        self._held: dict[int, np.ndarray] = {}

    def _pages(self, start: int, stop: int) -> list[tuple[int, slice, slice]]:
        """Each page's number, and the part that a range shares with it: in it, and in the range."""
        pages = []
        for number in range(start // self._page, -(-stop // self._page)):
            first = number * self._page
            low, high = max(start, first), min(stop, first + self._page)
            pages.append(
                (number, slice(low - first, high - first), slice(low - start, high - start))
            )
        return pages

    def write(self, start: int, samples: np.ndarray) -> None:
        """Copy samples in. Where there are some already, those stand."""
        for number, ours, theirs in self._pages(start, start + len(samples)):
            if number not in self._samples:
                self._samples[number] = np.full(self._page, np.nan)
                self._held[number] = np.zeros(self._page, bool)
            held = self._held[number][ours]
            np.copyto(self._samples[number][ours], samples[theirs], where=~held)
            held[:] = True

    def read(self, start: int, stop: int) -> np.ndarray:
        return self._gather(self._samples, start, stop, np.nan)

    def missing(self, start: int, stop: int) -> np.ndarray:
        """The ``(start, stop)`` of each run that is not held, as rows."""
        return start + runs(~self._gather(self._held, start, stop, False))

    def _gather(
        self, pages: dict[int, np.ndarray], start: int, stop: int, fill: float
    ) -> np.ndarray:
        result = np.full(stop - start, fill)
        for number, ours, theirs in self._pages(start, stop):
            if number in pages:
                result[theirs] = pages[number][ours]
        return result

    def forget(self, before: int) -> None:
        for number in [n for n in self._samples if (n + 1) * self._page <= before]:
            del self._samples[number], self._held[number]
