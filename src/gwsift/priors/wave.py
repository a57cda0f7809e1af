"""The wave component: a burst of any shape, which shows as such only in a second detector.

The first detector's excess power gives the wave's variance s in each pixel of a spectrogram, and
with it a Wiener estimate ĥ. The other detector then holds α·ĥ(t − τ), with α and τ set by the
direction, and a second polarisation of variance in proportion to s, which the first did not see.
"""

import numpy as np
from scipy import fft, ndimage

from gwsift.priors.scan import log_sum
from gwsift.strain.detectors import RATIOS, Pair
from gwsift.strain.frames import from_frames, to_frames
from gwsift.strain.segment import Segment, Span, delays, from_coefficients

# Bursts of unknown shape per second, which is generous: one in two weeks.
WAVE_RATE = 8e-7
# Seconds on each side of a transient in which fainter parts of the same wave may lie.
CONTEXT = 0.75
# Pixels, in time and frequency, over which power is averaged: for compact and for diffuse waves.
SMOOTHING = ((3, 3), (9, 7))
# Standard deviations by which such an average must pass the noise's.
EXCESS = 3.5
# The second polarisation's power over the first's: equally likely for aligned and other detectors.
UNSEEN = np.array([0.03, 0.5])
# The log of the Bayes factor for a deaf detector times its prior, which bounds any absence.
DEAF = np.log(0.005)


def log_counterpart(here: Segment, there: Segment, span: Span, scale: float, pair: Pair) -> float:
    """The log of the Bayes factor, against noise, for a wave ``there`` that is seen ``here``.

    ``scale`` is the duration in seconds of the transient's loudest tile.
    """
    duration = np.ceil(span[1] - span[0] + 2 * CONTEXT)
    here, there = (data.around(sum(span) / 2, duration) for data in (here, there))
    rate = 2 ** int(np.log2(min(here.rate, there.rate)))
    size = int(duration * rate)
    length = int(rate * 2 ** np.clip(np.rint(np.log2(4 * scale)), -5, -1))
    moved = there.spectrum * delays(there.start - here.start, there.frequencies)
    first, second = (
        to_frames(from_coefficients(spectrum[: size // 2], size), length)
        for spectrum in (here.spectrum, moved)
    )
    frequencies = fft.rfftfreq(length, 1 / rate)
    gain = sensitivity(there, frequencies) / np.maximum(sensitivity(here, frequencies), 1e-30)
    gain = np.minimum(gain, 10).astype(np.float32)

    power, variance = abs(first) ** 2, np.zeros(first.shape, np.float32)
    for shape in SMOOTHING:
        excess = ndimage.uniform_filter(power, shape, mode="constant") - 1
        variance = np.maximum(variance, excess * (excess > EXCESS * np.sqrt(2 / np.prod(shape))))
    variance = np.minimum(variance, 2 * ndimage.maximum_filter(power, 3))
    wiener = variance / (1 + variance)
    estimate, lags = first * wiener * gain, np.arange(-int(pair.travel * rate), pair.travel * rate)
    data = fft.rfft(from_frames(second))

    logs = [DEAF]
    for ratio, weight in zip(RATIOS[1:], pair.weights[1:], strict=True):
        for unseen in UNSEEN:
            noise = 1 + (ratio * gain) ** 2 * (unseen * variance + wiener)
            # Frames overlap by half, so each pixel holds one real degree of freedom.
            spread = np.sum(abs(second) ** 2 * (1 - 1 / noise) - np.log(noise)) / 2
            norm = np.sum(abs(estimate) ** 2 / noise) + 1e-9
            template = fft.rfft(from_frames(estimate / noise))
            seen = abs(2 * fft.ifft(data * template.conj(), size)[lags.astype(int)]) ** 2 / norm
            prior = ratio**2 * norm / 2
            matched = log_sum(seen / 2 * prior / (1 + prior)) - np.log(len(lags) * (1 + prior))
            logs.append(np.log(weight / len(UNSEEN)) + spread + matched)
    return log_sum(np.array(logs))


def sensitivity(data: Segment, frequencies: np.ndarray) -> np.ndarray:
    """The inverse of the noise's amplitude, without its lines, in the band; zero outside it."""
    whitener, (low, high) = data.whitener, data.whitener.band
    noise = np.interp(frequencies, data.frequencies, whitener.floor(data.size)) / data.rate**0.5
    noise *= whitener.undone.at(frequencies) if whitener.undone else 1
    return (frequencies > low) * (frequencies < high) / noise
