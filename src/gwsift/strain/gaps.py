"""Where a series holds no data, and windows that fade it out towards those places."""

import numpy as np

# Samples. Gating writes runs of zeros, while noise never repeats a value this often.
FLAT_RUN = 16


def runs(mask: np.ndarray) -> np.ndarray:
    """The ``(start, stop)`` of each run of true values, one per row."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def good_stretches(samples: np.ndarray) -> np.ndarray:
    """The ``(start, stop)`` of each stretch that is neither NaN, infinite nor gated flat."""
    good = np.isfinite(samples)
    repeats = runs(samples[1:] == samples[:-1])
    for start, stop in repeats[repeats[:, 1] - repeats[:, 0] >= FLAT_RUN - 1]:
        good[start : stop + 1] = False
    return runs(good)


def ramp(position: np.ndarray) -> np.ndarray:
    """Rise from 0 to 1 as ``position`` does, smoothly enough to leak little in frequency."""
    position = np.clip(position, 0, 1)
    rising = (position > 0) & (position < 1)
    return position - np.sin(2 * np.pi * position, np.zeros_like(position * 1.0), where=rising) / (
        2 * np.pi
    )


def window_over(times: np.ndarray, span: tuple[float, float], fade: float) -> np.ndarray:
    """Zero outside a span, and one within it but for ``fade`` at each end."""
    return ramp(np.minimum(times - span[0], span[1] - times) / fade)


def taper(size: int, steepness: float) -> np.ndarray:
    """A window whose halves each rise over one part in ``steepness`` of their length."""
    return ramp(steepness * (1 - abs(np.linspace(-1, 1, size))))


def faded(samples: np.ndarray, stretches: np.ndarray, fade: int, size: int) -> np.ndarray:
    """``size`` samples: each stretch less its mean, faded over ``fade`` samples; zero elsewhere."""
    result, rise = np.zeros(size), ramp((np.arange(fade) + 0.5) / fade)
    for start, stop in stretches[stretches[:, 1] - stretches[:, 0] >= 2 * fade]:
        result[start:stop] = samples[start:stop]
        result[start:stop] -= result[start:stop].mean()
        result[start : start + fade] *= rise
        result[stop - fade : stop] *= rise[::-1]
    return result
