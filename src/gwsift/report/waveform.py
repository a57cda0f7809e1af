"""A picture of recovered waveforms."""

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import fft

from gwsift.jobs.recovery import Candidate, Recovery
from gwsift.report.figures import AFTER, BEFORE, STYLE, WIDTH
from gwsift.strain.gaps import ramp

# Signals that one picture holds: the loudest.
MAX_SIGNALS = 6
# Seconds before a signal's peak that are drawn, at most. More cycles than that blur together.
LONGEST_VIEW = 0.6


def plot_waveform(*recoveries: Recovery) -> Figure:
    """Draw each signal over the whitened data and as strain, with its 90% band."""
    signals = [(one, each) for each in recoveries for one in each.signals]
    signals = sorted(signals, key=lambda pair: -pair[0].snr)[:MAX_SIGNALS]
    with style.context(STYLE):
        figure = Figure(figsize=(WIDTH, 4.2 * len(signals) or 1), layout="constrained")
        if not signals:
            figure.text(0.5, 0.5, "No signal", ha="center", va="center", size=14)
            return figure
        panels = figure.subplots(2 * len(signals), subplot_kw={"axes_class": Axes})
        for (signal, recovery), (top, bottom) in zip(signals, panels.reshape(-1, 2), strict=True):
            _draw(top, bottom, signal, recovery)
    return figure


def _draw(top: Axes, bottom: Axes, signal: Candidate, recovery: Recovery) -> None:
    estimate = signal.estimate
    assert estimate is not None
    whitened = estimate.whitened
    lag = whitened.times - estimate.time
    first, last = lag[estimate.span(0.01)][[0, -1]]
    first = max(first, -LONGEST_VIEW)
    shown = (lag >= first - 0.2 * (last - first)) & (lag <= last + 0.2 * (last - first))
    times = 1000 * lag[shown]

    # Noise above the signal's band would hide it.
    power = np.cumsum(abs(fft.rfft(whitened.samples)) ** 2)
    highest = whitened.frequencies[np.searchsorted(power, 0.99 * power[-1])]
    lowpass = ramp(3 - 2 * whitened.frequencies / highest)
    data = fft.irfft(fft.rfft(estimate.look.data.samples) * lowpass, whitened.size)
    top.plot(times, data[shown], color=BEFORE, linewidth=0.8, label=f"data below {highest:.0f} Hz")

    unit = 10.0 ** np.floor(np.log10(abs(estimate.strain[shown]).max()))
    means = whitened.samples, estimate.strain
    for axes, mean, band, scale in zip(
        (top, bottom), means, signal.intervals, (1, unit), strict=True
    ):
        lower, upper = (edge[shown] / scale for edge in band)
        axes.fill_between(times, lower, upper, color=AFTER, alpha=0.25, lw=0, label="90% band")
        axes.plot(times, mean[shown] / scale, color=AFTER, linewidth=1.2, label="recovered")
        axes.set_xlim(times[0], times[-1])
    title = f"{recovery.source.name} {signal.model}: SNR {signal.snr:.1f}, {signal.sigma:.1f}σ"
    top.set(title=title.strip(), ylabel="Whitened (σ)")
    top.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0)
    top.tick_params(labelbottom=False)
    bottom.set(ylabel=f"Strain ({unit:.0e})", xlabel=f"Milliseconds from GPS {signal.time:.4f}")
