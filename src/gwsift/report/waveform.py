"""A picture of recovered waveforms."""

from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from scipy import fft

from gwsift.inference.arrival import Arrival
from gwsift.jobs.recovery import TEMPLATE, Candidate, Recovery
from gwsift.report.figures import AFTER, BEFORE, MODEL, STYLE, WIDTH, draw_scan
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment, Span
from gwsift.strain.tiles import q_scan

# Signals that one picture holds: the loudest.
MAX_SIGNALS = 4
# Seconds before a template's peak that are drawn, at most. More cycles than that blur together.
LONGEST_VIEW = 0.6
# Inches that a signal takes.
HEIGHT = 7.0


def plot_waveform(*recoveries: Recovery) -> Figure:
    """Draw each signal with a column for each detector.

    The rows are the wave over the whitened data and as strain, each with its 90% band, its
    spectrogram, and that of the residual.
    """
    signals = sorted((one for each in recoveries for one in each.signals), key=lambda one: -one.snr)
    signals = signals[:MAX_SIGNALS]
    with style.context(STYLE):
        figure = Figure(figsize=(WIDTH, HEIGHT * len(signals) or 1), layout="constrained")
        if not signals:
            figure.text(0.5, 0.5, "No signal", ha="center", va="center", size=14)
            return figure
        for signal, part in zip(
            signals, figure.subfigures(len(signals), squeeze=False).flat, strict=True
        ):
            _draw_signal(part, signal)
    return figure


def _draw_signal(figure: SubFigure, signal: Candidate) -> None:
    loudest = signal.arrival
    first, last = np.subtract(loudest.body(0.01), loudest.time)
    first = max(first, -LONGEST_VIEW) if signal.prior == TEMPLATE else first
    margin, delays = max(0.2 * (last - first), 0.02), signal.delays
    view = first - margin + min(delays.values()), last + margin + max(delays.values())
    power = np.cumsum(abs(loudest.whitened.spectrum) ** 2)
    highest = float(loudest.whitened.frequencies[np.searchsorted(power, 0.99 * power[-1])])
    q = float(next(iter(loudest.whitened.tiles(0.1 * loudest.whitened.snr).top().q), 24))
    q = max(q, 6, min(24, 24 * (last - first)))
    unit = 10.0 ** np.floor(np.log10(abs(loudest.strain).max()))

    panels = figure.subplots(
        4, len(delays), sharex=True, sharey="row", squeeze=False, subplot_kw={"axes_class": Axes}
    )
    for column, (name, arrival) in zip(panels.T, signal.arrivals.items(), strict=True):
        times = arrival.whitened.times - loudest.time
        shown = (times >= view[0]) & (times <= view[1])
        for data, colour, label in _data(signal.recorded[name], arrival):
            # Noise above the signal's band would hide it.
            low = fft.irfft(
                fft.rfft(data.samples) * ramp(3 - 2 * data.frequencies / highest), data.size
            )
            column[0].plot(1000 * times[shown], low[shown], color=colour, lw=0.7, label=label)
        _draw_bands(column[:2], arrival, 1000 * times, shown, unit)
        for axes, data in zip(
            column[2:], (arrival.whitened, arrival.data - arrival.whitened), strict=True
        ):
            drawn = _draw_spectrogram(axes, data, loudest.time, view, q, highest)
        delay = f", {1000 * delays[name]:+.1f} ms" if len(delays) > 1 else ""
        column[0].set(
            title=f"{name}: SNR {arrival.whitened.snr:.1f}{delay}", xlim=1000 * np.array(view)
        )
    labels = (
        f"Whitened, to {highest:.0f} Hz (σ)",
        f"Strain ({unit:.0e})",
        "Wave (Hz)",
        "Residual (Hz)",
    )
    for axes, label in zip(panels[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    lines = {
        line.get_label(): line for axes in panels[0] for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(handles=list(lines.values()), loc="outside upper right", ncols=4)
    figure.colorbar(drawn, ax=panels[2:], extend="max", label=f"Tile SNR, Q = {q:.0f}", pad=0.01)
    title = f"{signal.model} ({signal.prior}): SNR {signal.snr:.1f}, {signal.sigma:.1f}σ"
    figure.suptitle(title, x=0.01, ha="left")
    figure.supxlabel(f"Milliseconds from GPS {signal.time:.4f}", size=9.5)


def _data(recorded: Segment, arrival: Arrival) -> list[tuple[Segment, str, str]]:
    """The data that were fitted, and what had been taken from them if that shows."""
    other = recorded - arrival.data
    return [(arrival.data, BEFORE, "data")] + [(other, MODEL, "taken out")] * (other.snr > 3)


def _draw_bands(
    panels: np.ndarray, arrival: Arrival, times: np.ndarray, shown: np.ndarray, unit: float
) -> None:
    means = arrival.whitened.samples, arrival.strain
    for axes, mean, band, scale in zip(panels, means, arrival.intervals, (1, unit), strict=True):
        lower, upper = (edge[shown] / scale for edge in band)
        axes.fill_between(
            times[shown], lower, upper, color=AFTER, alpha=0.3, lw=0, label="90% band", zorder=3
        )
        axes.plot(times[shown], mean[shown] / scale, color=AFTER, lw=1, label="recovered", zorder=4)


def _draw_spectrogram(
    axes: Axes, data: Segment, origin: float, view: Span, q: float, highest: float
) -> Any:
    near = data.over((origin + view[0], origin + view[1]), 0.5)
    times, (low, high) = np.linspace(*view, 400), data.whitener.band
    band = max(low, highest / 48), min(high, 2 * highest)
    frequencies, image = q_scan(near.samples, near.rate, band, q, origin + times - near.start)
    return draw_scan(axes, 1000 * times, frequencies, image)
