"""How far the results are behind, over any length of time."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

# Seconds. Lags are counted in steps of this, so that the record does not grow with time.
RESOLUTION = 0.01


class Lags:
    """The number of frames written, and the lags of those that came while they were awaited."""

    def __init__(self) -> None:
        self.frames = 0
        self._counts: Counter[int] = Counter()

    def add(self, lags: Iterable[float | None]) -> None:
        for lag in lags:
            self.frames += 1
            if lag is not None:
                self._counts[round(lag / RESOLUTION)] += 1

    def __str__(self) -> str:
        if not self._counts:
            return f"{self.frames} frames written"
        steps, counts = zip(*self._counts.items(), strict=True)
        median = np.quantile(steps, 0.5, weights=counts, method="inverted_cdf") * RESOLUTION
        worst = max(steps) * RESOLUTION
        return f"{self.frames} frames written; lag {median:.2f} s median, {worst:.2f} s worst"
