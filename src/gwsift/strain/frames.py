"""The short-time Fourier transform, in half-overlapping frames that keep a series' energy."""

import numpy as np
from scipy import fft


def _window(length: int) -> np.ndarray:
    return np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length)


def to_frames(samples: np.ndarray, length: int) -> np.ndarray:
    """Pixels by time and frequency; unit white noise gives them a mean square of one.

    Frame ``k`` is centred on sample ``(k + 1) · length / 2`` of the periodic series.
    """
    half = length // 2
    halves = samples[..., : samples.shape[-1] // half * half].astype(np.float32)
    halves = halves.reshape(*samples.shape[:-1], -1, half)
    frames = np.concatenate([halves, np.roll(halves, -1, axis=-2)], axis=-1)
    return fft.rfft(frames * (_window(length) / half**0.5))


def from_frames(pixels: np.ndarray) -> np.ndarray:
    """The inverse of `to_frames`."""
    half = pixels.shape[-1] - 1
    frames = fft.irfft(pixels) * (_window(2 * half) * half**0.5)
    return (frames[..., :half] + np.roll(frames[..., half:], 1, axis=-2)).reshape(
        *pixels.shape[:-2], -1
    )
