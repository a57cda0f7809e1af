"""Reviewing a named signal: does a glitch affect it?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import sub

import numpy as np
from scipy import linalg

from gwsift.inference.account import Cluster
from gwsift.inference.block import Block
from gwsift.inference.posterior import Posterior
from gwsift.inference.scenes import MERGER
from gwsift.inference.signals import Signal
from gwsift.jobs.check import SIGNIFICANCE, p_value
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.ledger import Ledger
from gwsift.jobs.review import Review, Trace
from gwsift.jobs.rows import NAMED_SIGNAL
from gwsift.priors.inspiral import time_to_merger
from gwsift.strain.gaps import ramp
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment, Span, real
from gwsift.strain.whiten import Whitener

# Seconds before and after its merger over which a signal is reviewed.
REVIEWED = (7.0, 1.0)
# Seconds by which a fitted merger, or the one that an inspiral leads to, may miss the time named.
SAME_EVENT = 0.3
# A tile is on the track if the signal gives it this share of the SNR of its loudest.
ON_TRACK = 0.1
# Seconds on each side of a signal's power in which such tiles may lie.
BESIDE = 1.0
# A glitch affects a signal if it moves a parameter by this many standard deviations, or if its
# subtraction's error may move one by the second number.
MOVED, UNCERTAIN = 1.0, 0.25
# The log odds of a glitch on the signal that are too few to subtract it, but worth a word.
HINT = 1.0
# Within a train of arches, two in so many seconds on either side, another is likely. So this
# p-value is enough to suspect one.
AROUND, IN_TRAIN = 20.0, 0.05
# Solar masses. Below this chirp mass much of a signal comes before its template begins.
LIGHT = 5.0
# Hz. The rate at which a fitted signal is kept for its picture.
TRACE_RATE = 2048
ARCH = "Scattered_Light"


def review(
    block: Block, ledger: Ledger, rows: Sequence[Transient], gps: float, noise: Whitener
) -> Review:
    """Review the signal at a GPS time: from a block as read, its ledger and its final noise."""
    time, name = gps - block.epoch, block.detector
    signals = [one for one in ledger.signals if abs(one.time - time) < SAME_EVENT]
    if not block.within(time):
        return Review(name, gps, True, ["this time is too near an end or a gap to be searched"])
    if not signals:
        near = _near(rows, (gps - MERGER[0], gps + MERGER[1]))
        return Review(name, gps, bool(near), [*map(_in_words, near), "no signal shows here"])

    data = block.data.around(time + (REVIEWED[1] - REVIEWED[0]) / 2, sum(REVIEWED))
    cleaned = reduce(sub, (entry.taken.whitened for entry in ledger.entries), data)
    waveforms = (one.waveforms[name].in_noise_of(data.whitener).on(data) for one in signals)
    signal = data.holding(np.sum([one.samples for one in waveforms], axis=0))
    found = _with_glitches(
        _about(block, gps, signals, signal), signal, data, cleaned, ledger.glitches
    )
    arches = [row for row in _near(rows, (gps - AROUND, gps + AROUND)) if row.label == ARCH]
    left = (cleaned - signal).in_noise_of(noise)
    found, span = _with_residual(found, signal, left, block.epoch, arches)

    findings = []
    shift = max(map(abs, (found.amplitude_shift, found.phase_shift, found.chirp_mass_shift)))
    if shift > MOVED or found.uncertainty > UNCERTAIN:
        findings.append(
            f"a glitch hides {found.hidden:.1%} of the signal; subtracting it moves the fit by "
            f"{shift:.1f} σ, give or take {found.uncertainty:.1f} σ"
        )
    for row in rows:
        if row.reason == NAMED_SIGNAL and abs(row.time - gps) < SAME_EVENT and row.log_odds > HINT:
            findings.append(f"a glitch may lie on the signal, with log odds of {row.log_odds:.1f}")
    in_train = found.residual_frequency < _top(arches)
    if found.p_value < (IN_TRAIN if in_train else SIGNIFICANCE):
        findings.append(
            f"a tile of SNR {found.residual_snr:.1f} is left on the track at "
            f"{found.residual_frequency:.0f} Hz, {found.residual_time - found.merger_time:+.2f} s "
            "from the merger" + ", in the band of the scattered light around it" * in_train
        )
    findings += [_in_words(row) for row in _near(rows, span) if row.verdict != Verdict.SUBTRACTED]
    return replace(found, affected=bool(findings), findings=findings)


def _near(rows: Sequence[Transient], span: Span) -> list[Transient]:
    """The rows of glitches and of louder noise that reach into a GPS span."""
    return [
        row
        for row in rows
        if row.start < span[1] and span[0] < row.end
        if row.verdict != Verdict.KEPT
        or (row.snr_before and row.label not in ("Merger", "Inspiral"))
    ]


def _in_words(row: Transient) -> str:
    return f"{row.verdict} at GPS {row.time:.2f}: {row.reason}"


def _about(block: Block, gps: float, signals: Sequence[Signal], signal: Segment) -> Review:
    """What the fit itself says."""
    main = max(signals, key=lambda one: (one.kind != "inspiral", one.snr))
    rate = min(signal.rate, TRACE_RATE)
    samples = resample(signal.samples, round(signal.size * rate / signal.rate))
    samples = (samples * np.sqrt(signal.rate / rate)).round(3)
    first, last = np.flatnonzero(abs(samples) >= min(0.005, abs(samples).max()))[[0, -1]].tolist()
    trace = Trace(
        block.epoch + signal.start + first / rate, rate, samples[first : last + 1].tolist()
    )
    time, mass = float(block.epoch + main.time), main.chirp_mass or np.nan
    return Review(block.detector, gps, False, [], time, mass, signal=trace)


def _with_glitches(
    found: Review, signal: Segment, data: Segment, cleaned: Segment, glitches: Sequence[Cluster]
) -> Review:
    """The glitches' effect on a fit that is linear in amplitude, phase, chirp mass and time."""
    spectrum, pitch = signal.spectrum.astype(complex), np.maximum(signal.frequencies, 10) / 100
    # The last two turn the phase as a heavier binary does, to leading order, and as an earlier one.
    turns = np.array([pitch**0, 1j * pitch**0, 1j * pitch ** (-5 / 3), 1j * pitch])
    tangents = spectrum * turns
    visible = whole = _inspiral(found, signal) * turns if found.chirp_mass < LIGHT else tangents
    for parts in ([part.widened() for part in one.parts] for one in glitches):
        if nuisance := Posterior(parts[0].window, parts).nuisance(signal):
            visible = nuisance.discount(visible)
    free, seen = (real(whole) @ real(rows).T for rows in (whole, visible))
    covariance = np.linalg.inv(real(tangents) @ real(tangents).T)
    shifts = covariance @ real(tangents) @ real((cleaned - data).spectrum.astype(complex))
    least = linalg.eigvalsh((seen + seen.T) / 2, free)[0]
    amplitude, phase, mass, _ = (shifts / np.sqrt(covariance.diagonal())).tolist()
    return replace(
        found,
        snr_before=abs(complex(np.vdot(spectrum, data.spectrum))) / signal.snr,
        snr_after=abs(complex(np.vdot(spectrum, cleaned.spectrum))) / signal.snr,
        hidden=float(max(1 - seen[0, 0] / free[0, 0], 0)),
        amplitude_shift=amplitude,
        phase_shift=phase,
        chirp_mass_shift=mass,
        uncertainty=float(np.sqrt(max(1 / max(least, 1e-3) - 1, 0))),
    )


def _inspiral(found: Review, window: Segment) -> np.ndarray:
    """The spectrum of a light binary's inspiral over a window, of which a fit follows only part."""
    frequencies = np.maximum(window.frequencies, 10)
    left = np.clip(time_to_merger(frequencies, found.chirp_mass), 0, REVIEWED[0])
    heard = (
        ramp(2 * (REVIEWED[0] - 0.2 - left))
        * (left > 0)
        * window.whitener.wave_response(window.size)
    )
    times = REVIEWED[0] + found.merger_time - found.time - left
    phase = -2 * np.pi * np.cumsum(times) * window.frequencies[1]
    return heard / heard.max() * frequencies ** (-7 / 6) * np.exp(1j * phase)


def _top(arches: Sequence[Transient]) -> float:
    """The frequency up to which a train of arches reaches; zero if there is no train."""
    return float(np.median([row.f_high for row in arches])) if len(arches) > 1 else 0.0


def _with_residual(
    found: Review, signal: Segment, left: Segment, epoch: float, arches: Sequence[Transient]
) -> tuple[Review, Span]:
    """The test of what is left along the track, and the track's GPS span.

    In a train of arches another is likely, so the few tiles in their band are tested by themselves.
    """
    power = np.cumsum(signal.samples**2)
    first, last = signal.times[power.searchsorted(power[-1] * np.array([0.01, 0.999]))]
    signal, left = (one.over((first, last), BESIDE) for one in (signal, left))
    track, tiles, tests = signal.tiles(0.0), left.tiles(0.0), []
    on_track = track.snr > ON_TRACK * track.loudest()
    for tested in (on_track, on_track & (tiles.frequency < _top(arches))):
        if tested.any():
            top, seconds = tiles.take(tested).top(), (left.end - left.start) * tested.mean()
            tests.append((p_value(top.loudest(), seconds, left.whitener.band), top))
    chance, ((time,), (frequency,), _, (snr,)) = min(tests, key=lambda test: test[0])
    found = replace(
        found,
        residual_snr=float(snr),
        residual_time=float(epoch + time),
        residual_frequency=float(frequency),
        p_value=chance,
    )
    return found, (epoch + first, epoch + last)
