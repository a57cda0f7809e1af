"""Strain before and after cleaning, measured side by side. Only short snippets are read."""

from typing import NamedTuple

import numpy as np
from matplotlib import mlab
from scipy import fft

from gwsift.jobs.findings import Findings, Stretch, Transient, Verdict
from gwsift.strain.band import Band, band_window
from gwsift.strain.gaps import good_stretches, ramp
from gwsift.strain.series import Source
from gwsift.strain.spectrum import Spectrum
from gwsift.strain.tiles import Tiling, q_scan, scan
from gwsift.strain.whiten import FILTER_LENGTH, Whitener

# Seconds that a picture spans: the shortest that holds the transient with room to spare.
DURATIONS = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
# Seconds read on each side of a picture, so that the whitening has settled within it.
MARGIN = FILTER_LENGTH / 2
# The values of q that a picture may have. Below these a scan shows no detail in frequency.
QS = (5.0, 10.0, 20.0, 40.0)
# What a user may ask for instead: from one blip to one block, and from clicks to inspirals.
DURATION_RANGE, Q_RANGE = (0.01, 128.0), (3.0, 150.0)
# A tile this loud is not noise, so the whitened series must keep its frequency.
VISIBLE_SNR = 6.0
# Columns of a Q-scan: one for each pixel of the panel that shows it.
COLUMNS = 480
# Seconds over which spectra are compared. Over longer spans one glitch is diluted out of sight.
SPECTRUM_DURATION = 16.0
# Seconds per FFT of the compared spectra: the custom of the field, which resolves the lines.
SPECTRUM_FFT_LENGTH = 4.0


class Snippet(NamedTuple):
    """Some strain and all that was subtracted from it, from GPS time ``t0``."""

    t0: float
    strain: np.ndarray
    model: np.ndarray


class Comparison(NamedTuple):
    """One transient before and after cleaning.

    Times are seconds from the transient. Values are NaN at times that were not searched.
    """

    transient: Transient
    q: float
    scan_times: np.ndarray
    frequencies: np.ndarray  # Hz.
    scans: tuple[np.ndarray, np.ndarray]  # Tile SNR by frequency and time, before and after.
    times: np.ndarray
    band: Band  # Of the two whitened series, which are in standard deviations of the noise.
    data: np.ndarray
    model: np.ndarray


class Spectra(NamedTuple):
    """Spectra, in 1/√Hz, over one GPS span: of the input, the output and their difference."""

    start: float
    end: float
    frequencies: np.ndarray
    before: np.ndarray
    after: np.ndarray
    model: np.ndarray
    used: Spectrum
    band: Band


def whitened_around(
    source: Source, findings: Findings, time: float, duration: float
) -> tuple[float, Band, np.ndarray, np.ndarray]:
    """Strain around a GPS time as it was judged: its start, its band, the data and the model."""
    stretch, snippet = _stretch_at(findings, time), _read(source, findings, time, duration)
    whitener = Whitener(stretch.spectrum, source.sample_rate, stretch.band)
    data, model = whitener.whiten_data(snippet.strain), whitener.whiten(snippet.model)
    return snippet.t0, stretch.band, data, model


def compare(
    source: Source,
    findings: Findings,
    transient: Transient,
    duration: float | None = None,
    q: float | None = None,
) -> Comparison:
    """Whiten ``duration`` seconds around a transient, with the spectrum that it was judged on."""
    rate, time = source.sample_rate, transient.time
    reach = max(time - transient.start, transient.end - time)
    duration = duration or next((d for d in DURATIONS if d >= 3 * reach), DURATIONS[-1])
    start, searched, data, model = whitened_around(source, findings, time, duration + 2 * MARGIN)

    centre = time - start
    if q is None:  # A residue need not have the q of its glitch, and is what a reviewer must see.
        shown = data - model if transient.verdict == Verdict.PARTIAL else data
        span = centre - reach - 0.05, centre + reach + 0.05
        tiles = scan(shown, rate, searched, 2.0, Tiling(QS, 1.5), span)
        q = float(tiles.q[tiles.snr.argmax()]) if len(tiles.q) else QS[0]
    scan_times = np.linspace(-duration / 2, duration / 2, COLUMNS)
    frequencies, before = q_scan(data, rate, searched, q, centre + scan_times)
    _, after = q_scan(data - model, rate, searched, q, centre + scan_times)
    for image in before, after:
        image[:, ~_searched(findings, time + scan_times)] = np.nan

    # Noise far above the transient's band would hide its shape.
    low, high = searched
    top = frequencies[(before > VISIBLE_SNR).any(axis=1)].max(initial=transient.f_high)
    band = low, min(high, max(2 * top, 8 * low))
    bins = fft.rfftfreq(len(data), 1 / rate)
    gain = ramp(4 * (1 - bins / band[1])) if band[1] < high else np.ones_like(bins)
    gain /= np.sqrt(np.mean((gain * band_window(bins, searched)) ** 2))
    times = np.arange(len(data)) / rate - centre
    inside = np.abs(times) <= duration / 2
    series = fft.irfft(fft.rfft([data, model]) * gain, len(data))[:, inside]
    data, model = np.where(_searched(findings, time + times[inside]), series, np.nan)
    return Comparison(
        transient, q, scan_times, frequencies, (before, after), times[inside], band, data, model
    )


def compare_spectra(source: Source, findings: Findings) -> Spectra:
    """Mean-averaged spectra around the loudest subtraction, or else in the longest stretch."""
    longest = max(findings.stretches, key=lambda stretch: stretch.end - stretch.start)
    loudest = max(
        (row for row in findings.transients if row.patch),
        key=lambda row: row.snr_before,
        default=None,
    )
    time = loudest.time if loudest else (longest.start + longest.end) / 2
    rate, stretch = source.sample_rate, _stretch_at(findings, time)
    snippet = _read(source, findings, time, SPECTRUM_DURATION)
    centre = (time - snippet.t0) * rate
    start, stop = min(good_stretches(snippet.strain), key=lambda run: _distance(centre, *run))
    strain, model = snippet.strain[start:stop], snippet.model[start:stop]
    length = min(round(SPECTRUM_FFT_LENGTH * rate), len(strain))
    # Segments overlap by three quarters, so that a glitch counts alike wherever it falls.
    (before, frequencies), (after, _), (removed, _) = (
        mlab.psd(samples, length, rate, detrend="mean", noverlap=3 * length // 4)
        for samples in (strain, strain - model, model)
    )
    return Spectra(
        snippet.t0 + start / rate,
        snippet.t0 + stop / rate,
        np.asarray(frequencies),
        np.sqrt(before),
        np.sqrt(after),
        np.sqrt(removed),
        stretch.spectrum,
        stretch.band,
    )


def _distance(point: float, start: float, end: float) -> float:
    return max(start - point, point - end, 0.0)


def _stretch_at(findings: Findings, time: float) -> Stretch:
    return min(findings.stretches, key=lambda stretch: _distance(time, stretch.start, stretch.end))


def _searched(findings: Findings, times: np.ndarray) -> np.ndarray:
    """Which of some rising GPS times were searched. At the others, whitening is unreliable."""
    searched = np.zeros(len(times), bool)
    for start, end, *_ in findings.stretches:
        if start <= times[-1] and end >= times[0]:
            searched |= (times >= start) & (times <= end)
    return searched


def _read(source: Source, findings: Findings, time: float, duration: float) -> Snippet:
    """About ``duration`` seconds around a GPS time, moved inwards at the source's ends."""
    size = min(fft.next_fast_len(round(duration * source.sample_rate), real=True), source.size)
    middle = round((time - source.t0) * source.sample_rate)
    start = min(max(middle - size // 2, 0), source.size - size)
    return Snippet(
        source.t0 + start / source.sample_rate,
        np.asarray(source.read(start, start + size), float),
        findings.glitch_model(start, start + size),
    )
