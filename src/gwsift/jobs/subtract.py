"""From a whitened fit to a short patch of strain."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from gwsift.inference.block import Block
from gwsift.jobs.findings import Patch
from gwsift.strain.band import Band, band_window
from gwsift.strain.gaps import ramp
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment, Span
from gwsift.strain.whiten import FILTER_LENGTH, SOFTNESS

# Seconds that a patch may last beyond the glitch on each side, shortest first.
TAILS = (0.25, 0.5, 1.0, 2.0)
# SNR that cutting a patch short may add or leave, at any frequency in or out of the band.
CUT_ERROR = 0.3
# Seconds over which a model fades at the ends of the window on which it was periodic.
WRAP = 0.1


class Subtraction(NamedTuple):
    """A glitch in strain: at the source's rate, at the block's, and whitened afresh."""

    patch: Patch
    strain: Segment
    whitened: Segment


def subtraction(block: Block, model: Segment, span: Span, band: Band | None) -> Subtraction:
    """Colour a glitch's ``model`` within a band, and cut it as short as it allows."""
    whitener, rate, room = model.whitener, round(model.rate), TAILS[-1] + FILTER_LENGTH / 2
    model = model.holding(model.samples * _window(model.times, (model.start, model.end), WRAP))
    start = int(np.floor(span[0] - model.origin - room))  # Whole seconds suit every rate.
    seconds = fft.next_fast_len(int(np.ceil(span[1] - model.origin + room)) - start, real=True)
    padded = model.cut(start * rate, seconds * rate)
    gain = whitener.colouring(padded.size)
    gain = gain * band_window(padded.frequencies, band, SOFTNESS) if band else gain
    strain = fft.irfft(fft.rfft(padded.samples) * gain)

    noise = whitener.spectrum.at(padded.frequencies) * np.sqrt(rate * padded.size / 4)
    inside = whitener.passing(padded.size) > 0.5
    noise = np.maximum(noise, noise[inside].min())  # A dead band counts as the quietest live one.
    for tail in TAILS:
        window = _window(padded.times, (span[0] - tail, span[1] + tail), 0.75 * tail)
        if np.linalg.norm(fft.rfft(strain * (1 - window)) / noise) < CUT_ERROR:
            break
    strain *= window

    native = round(block.source.sample_rate)
    limits = np.clip([span[0] - tail, span[1] + tail], *block.stretch_at(sum(span) / 2))
    first, stop = np.rint((limits - padded.start) * native).astype(int)
    patch = Patch(
        start * native + int(first), resample(strain, seconds * native)[first:stop].copy()
    )
    ours = Segment(strain, padded.offset, block.data.whitener, model.origin)
    return Subtraction(patch, ours, ours.holding(ours.whitener.whiten(strain)))


def _window(times: np.ndarray, span: Span, fade: float) -> np.ndarray:
    return ramp(np.minimum(times - span[0], span[1] - times) / fade)
