"""From a whitened fit to a short patch of strain."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from gwsift.inference.block import Block
from gwsift.jobs.patches import Colouring, Patch
from gwsift.strain.band import Band, band_window
from gwsift.strain.gaps import window_over
from gwsift.strain.segment import WRAP, Segment, Span
from gwsift.strain.whiten import FILTER_LENGTH, SOFTNESS

# Seconds that a patch may last beyond the glitch on each side, shortest first.
TAILS = (0.25, 0.5, 1.0, 2.0)
# SNR that cutting a patch short may add or leave, at any frequency in or out of the band.
CUT_ERROR = 0.3


class Subtraction(NamedTuple):
    """A glitch in strain: at the source's rate, at the block's, and whitened afresh."""

    patch: Patch
    strain: Segment
    whitened: Segment
    colouring: Colouring


def subtraction(block: Block, model: Segment, span: Span, band: Band | None) -> Subtraction:
    """Colour a glitch's ``model`` within a band, and cut it as short as it allows."""
    whitener, rate, room = model.whitener, round(model.rate), TAILS[-1] + FILTER_LENGTH / 2
    start = int(np.floor(span[0] - model.origin - room))  # Whole seconds suit every rate.
    seconds = fft.next_fast_len(int(np.ceil(span[1] - model.origin + room)) - start, real=True)
    padded, native = model.cut(start * rate, seconds * rate), round(block.source.sample_rate)
    gain = whitener.colouring(padded.size)
    gain = gain * band_window(padded.frequencies, band, SOFTNESS) if band else gain
    fade = window_over(model.times, (model.start, model.end), WRAP)
    lead, whole = model.offset - padded.offset, np.ones(padded.size)
    colouring = Colouring(fade, lead, gain, whole, seconds * native, start * native, slice(0))
    strain = colouring.strain(model.samples)

    noise = whitener.spectrum.at(padded.frequencies) * np.sqrt(rate * padded.size / 4)
    inside = whitener.passing(padded.size) > 0.5
    noise = np.maximum(noise, noise[inside].min())  # A dead band counts as the quietest live one.
    for tail in TAILS:
        taper = window_over(padded.times, (span[0] - tail, span[1] + tail), 0.75 * tail)
        if np.linalg.norm(fft.rfft(strain * (1 - taper)) / noise) < CUT_ERROR:
            break
    limits = np.clip([span[0] - tail, span[1] + tail], *block.stretch_at(sum(span) / 2))
    kept = slice(*np.rint((limits - padded.start) * native).astype(int).tolist())
    colouring = replace(colouring, taper=taper, kept=kept)

    ours = Segment(strain * taper, padded.offset, block.data.whitener, model.origin)
    whitened = ours.holding(ours.whitener.whiten(ours.samples))
    return Subtraction(colouring.patch(ours.samples), ours, whitened, colouring)
