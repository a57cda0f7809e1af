"""A recovered signal as one detector saw it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gwsift.priors.signal import Estimate, Look
from gwsift.strain.segment import Segment, Span, moved
from gwsift.threads import one_thread

# The quantiles between which a waveform lies with probability 0.9, at each time.
QUANTILES = (0.05, 0.95)
# Draws from a template's posterior are spread this much wider for the band: the prior of each fit
# has seen its data, and left-out signals then fall inside 83–88% of the time.
WIDER = 1.06


class Interval(NamedTuple):
    """The lower and the upper edge of a 90% band."""

    lower: Any
    upper: Any


@dataclass(frozen=True, eq=False)
class Arrival:
    """A posterior mean: ``whitened``, and as ``strain`` on the same samples.

    Attributes:
        time: When it peaks, on the segment's clock.
        errors: Gives the edges of their bands less the means, by series, edge and sample.
        data: What it was fitted to: the whitened data less glitches and other signals.
        look: The scan behind it, if it is a template's.
        delay_error: The standard deviation, in seconds, of its time less the loudest detector's.
    """

    whitened: Segment
    strain: np.ndarray
    time: float
    errors: Callable[[], np.ndarray]
    data: Segment
    look: Look | None = None
    delay_error: float = 0.0

    @classmethod
    def of(cls, estimate: Estimate, data: Segment) -> "Arrival":
        """A template's fit to one detector's data."""
        whitened = estimate.whitened

        def errors() -> np.ndarray:
            return np.array([edges(draws, whitened.size) for draws in estimate.draws()])

        return cls(
            whitened, estimate.strain, estimate.time, errors, data.on(whitened), estimate.look
        )

    @cached_property
    @one_thread
    def intervals(self) -> tuple[Interval, Interval]:
        """The 90% band: whitened, and as strain."""
        whitened, strain = self.errors()
        return Interval(*(self.whitened.samples + whitened)), Interval(*(self.strain + strain))

    def span(self, cut: float) -> slice:
        """The samples that hold all the whitened power but the share ``cut`` at each end."""
        power = np.cumsum(self.whitened.samples**2)
        first, last = np.searchsorted(power, power[-1] * np.array([cut, 1 - cut]))
        return slice(first, last + 1)

    def body(self, cut: float) -> Span:
        """The times of the first and the last of those samples."""
        times = self.whitened.times[self.span(cut)]
        return float(times[0]), float(times[-1])

    def beside(self, other: "Arrival") -> "Arrival":
        """The sum with a longer one that was fitted to what this left. Errors add in squares."""
        shift, size = other.whitened.offset - self.whitened.offset, other.whitened.size
        own = moved(self.whitened.samples, shift, size)

        def errors() -> np.ndarray:
            return np.hypot(moved(self.errors(), shift, size), other.errors()) * np.c_[[-1, 1]]

        return replace(
            self,
            whitened=other.whitened.holding(other.whitened.samples + own),
            strain=other.strain + moved(self.strain, shift, size),
            errors=errors,
            data=other.data.holding(other.data.samples + own),
        )


def timed(
    arrivals: dict[str, Arrival], time: float, lags: np.ndarray, chances: np.ndarray
) -> dict[str, Arrival]:
    """Arrivals at the likeliest row of ``lags`` after a time, with the spread of the others."""
    loudest = np.argmax([one.whitened.snr for one in arrivals.values()])
    best = lags[chances.argmax()]
    errors = np.sqrt(chances @ np.square(lags - best - (lags - best)[:, [loudest]]))
    return {
        name: replace(one, time=time + lag, delay_error=error)
        for (name, one), lag, error in zip(
            arrivals.items(), best.tolist(), errors.tolist(), strict=True
        )
    }


def peak_time(whitened: Segment) -> float:
    """The time of the largest sample."""
    return float(whitened.times[abs(whitened.samples).argmax()])


def edges(draws: np.ndarray, size: int) -> np.ndarray:
    """The `QUANTILES` of rows less their mean, as ``size`` samples; they vary slowly."""
    ordered = np.sort(draws.T)
    found = ordered[:, [int(share * len(draws)) for share in QUANTILES]].T - draws.mean(axis=0)
    places = np.arange(size) * (draws.shape[1] / size)
    return np.array([np.interp(places, np.arange(len(edge)), WIDER * edge) for edge in found])
