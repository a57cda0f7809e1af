"""The picture of a reviewed signal: its track over the input, the output and what is left."""

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure

from gwsift.jobs.findings import Findings
from gwsift.jobs.review import Review
from gwsift.priors.inspiral import leading_time
from gwsift.report.comparison import COLUMNS, MARGIN, whitened_around
from gwsift.report.figures import STYLE, WIDTH, add_axes, draw_scan
from gwsift.strain.resample import resample
from gwsift.strain.segment import moved
from gwsift.strain.series import Source
from gwsift.strain.tiles import q_scan

# Seconds before the merger that are shown, and the q, by chirp mass: lighter ones chirp for longer.
VIEWS = {3.0: (6.0, 60.0), 15.0: (2.5, 25.0), np.inf: (1.5, 10.0)}
# Hz. The highest frequency that is shown.
HIGHEST = 600.0
TITLES = "Input", "Cleaned", "Cleaned, less the signal"


def draw_review(figure: Figure, source: Source, findings: Findings, review: Review) -> Figure:
    """Three Q-scans on one colour scale. A cross marks the loudest tile left on the track."""
    time = review.merger_time if review.signal else review.time
    before, q = next((v for mass, v in VIEWS.items() if review.chirp_mass < mass), VIEWS[np.inf])
    lags, rate = np.linspace(-before, 0.3 * before, COLUMNS), source.sample_rate
    middle, duration = time + lags.mean(), np.ptp(lags) + 2 * MARGIN
    start, (low, high), data, model = whitened_around(source, findings, middle, duration)
    signal = np.zeros(len(data))
    if trace := review.signal:
        seconds = int(len(trace.samples) / trace.sample_rate) + 2
        samples = moved(np.array(trace.samples), 0, round(seconds * trace.sample_rate))
        samples = resample(samples, round(seconds * rate)) * np.sqrt(trace.sample_rate / rate)
        signal = moved(samples, round((start - trace.start) * rate), len(data))
    with style.context(STYLE):
        figure.set_size_inches(WIDTH, 3.3)
        for place, samples in enumerate((data, data - model, data - model - signal)):
            axes = add_axes(figure, 0.065 + 0.315 * place, 0.14, 0.29, 0.78)
            band = low, min(high, HIGHEST)
            frequencies, image = q_scan(samples, rate, band, q, time - start + lags)
            draw_scan(axes, lags, frequencies, image)
            axes.set(title=TITLES[place], xlabel=f"Seconds from {time:.3f}", autoscale_on=False)
            axes.tick_params(labelleft=not place)
            if np.isfinite(review.chirp_mass):
                early = -np.geomspace(before, review.chirp_mass / 4e4)
                pitch = np.logspace(0, 3.3, 400)
                pitch = np.interp(early, -leading_time(pitch, review.chirp_mass), pitch)
                axes.plot(early, np.log2(pitch), color="#ff6b4a", linewidth=0.9, dashes=(4, 3))
        axes.plot(
            review.residual_time - time, np.log2(review.residual_frequency), "w+", markersize=11
        )
        axes.set_title(f"Q = {q:g}", loc="right", color="#555")
        figure.axes[0].set_ylabel("Frequency (Hz)")
    return figure
