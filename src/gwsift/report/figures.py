"""Draw comparisons on Matplotlib figures. Layouts are fixed: a solved one takes twice as long."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gwsift.jobs.findings import Verdict
from gwsift.report.comparison import Comparison, Spectra
from gwsift.report.summary import Summary

# The tile SNR at the top of every colour scale. Noise reaches about 4.5, so a residue shows
# however loud its glitch was.
BRIGHTEST_SNR = 8.0
# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    Verdict.PARTIAL: "#d55e00",
    Verdict.FLAGGED: "#e69f00",
    Verdict.NOISY: "#cc79a7",
    Verdict.KEPT: "#0072b2",
    Verdict.SUBTRACTED: "#009e73",
}
MARKERS = {
    Verdict.PARTIAL: "X",
    Verdict.FLAGGED: "^",
    Verdict.NOISY: "s",
    Verdict.KEPT: "D",
    Verdict.SUBTRACTED: "o",
}
BEFORE, AFTER, MODEL = "#8a919c", "#0072b2", "#d55e00"
UNSEARCHED = "#d9dce1"
WIDTH = 10.0  # Inches.

# Importing gwpy restyles Matplotlib, and names with dollar signs in them are not formulae.
STYLE: list[Any] = [
    "default",
    {
        "font.size": 9.5,
        "axes.titlesize": 10,
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.edgecolor": "#666",
        "legend.fontsize": 9,
        "legend.framealpha": 0.85,
        "legend.edgecolor": "none",
        "text.parse_math": False,
    },
]


def draw_scan(axes: Axes, times: np.ndarray, frequencies: np.ndarray, image: np.ndarray) -> Any:
    """A Q-scan, whose vertical coordinate is the octave: the logarithm of frequency to base two."""
    levels, (norm, colours) = np.log2(frequencies), _snr_scale()
    drawn = axes.imshow(
        image, colours, norm, aspect="auto", origin="lower",
        extent=(times[0], times[-1], levels[0], levels[-1]),
        interpolation="bilinear", interpolation_stage="data",
    )  # fmt: skip
    octaves = np.arange(np.ceil(levels[0]), levels[-1])
    axes.set_yticks(octaves, [f"{2**octave:.0f}" for octave in octaves])
    axes.set_facecolor(UNSEARCHED)
    return drawn


def draw_transient(figure: Figure, comparison: Comparison) -> Figure:
    """Q-scans before and after on one colour scale, over the whitened data and the model.

    A figure that shows another transient keeps its axes and ticks, which are slow to make.
    """
    row, times = comparison.transient, comparison.times
    with style.context(STYLE):
        axes_before, axes_after, *series, _ = figure.axes or _transient_axes(figure)
        for axes in axes_before, axes_after, *series:
            for drawn in *axes.images, *axes.lines:
                drawn.remove()
        titles = {
            axes_before: f"Before: loudest tile {row.snr_before:.1f}",
            axes_after: (
                f"After: loudest tile {row.snr_after:.1f}" if row.patch else "After: not subtracted"
            ),
        }
        for (axes, title), image in zip(titles.items(), comparison.scans, strict=True):
            axes.set(title=title, autoscale_on=True)
            draw_scan(axes, comparison.scan_times, comparison.frequencies, image)
        axes_after.set_title(f"Q = {comparison.q:g}", loc="right", color="#555")

        low, high = comparison.band
        label = f"data, {low:.0f}–{high:.0f} Hz"
        series[0].plot(times, comparison.data, color=BEFORE, linewidth=0.9, label=label)
        if np.nan_to_num(comparison.model).any():
            series[0].plot(times, comparison.model, color=MODEL, linewidth=1, label="glitch model")
        left = comparison.data - comparison.model
        series[1].plot(times, left, color=AFTER, linewidth=0.7, label="cleaned")
        for axes, samples in zip(series, (comparison.data, left), strict=True):
            limit = max(5.0, 1.15 * np.abs(np.nan_to_num(samples)).max())
            axes.set(xlim=comparison.scan_times[[0, -1]], ylim=(-limit, limit))
            axes.set_xlabel(f"Seconds from {row.detector} GPS {row.time:.3f}")
            axes.legend(loc="upper right", borderaxespad=0.2, handlelength=1.2)
    return figure


def _transient_axes(figure: Figure) -> list[Axes]:
    """Lay out the two scans, the two series below them, and the colour bar."""
    figure.set_size_inches(WIDTH, 4.9)
    lefts = 0.08, 0.53
    scans = [add_axes(figure, left, 0.425, 0.395, 0.52) for left in lefts]
    series = [add_axes(figure, left, 0.095, 0.395, 0.29) for left in lefts]
    for above, below in zip(scans, series, strict=True):
        above.set_xticks([])
        below.xaxis.set_major_locator(MaxNLocator(6))
        for axes in above, below:  # Or Matplotlib measures every tick to place the labels.
            axes.xaxis.set_label_coords(0.5, -0.19)
            axes.yaxis.set_label_coords(-0.14, 0.5)
    scans[0].set_ylabel("Frequency (Hz)")
    series[0].set_ylabel("Whitened (σ)")
    bar = add_axes(figure, 0.937, 0.425, 0.013, 0.52)
    scale = ScalarMappable(*_snr_scale())
    figure.colorbar(scale, bar, extend="max", ticks=[0, 2, 4, 6, 8], label="Tile SNR")
    return figure.axes


def _snr_scale() -> tuple[PowerNorm, str]:
    return PowerNorm(1.6, 0, BRIGHTEST_SNR), "viridis"


def draw_spectra(figure: Figure, spectra: Spectra) -> Figure:
    """The spectrum before and after with that of the model, and their ratio."""
    # The whole range of frequencies shows that nothing changed outside the band.
    shown = spectra.frequencies >= spectra.band[0] / 2
    frequencies, before, after, model = (
        values[shown]
        for values in (spectra.frequencies, spectra.before, spectra.after, spectra.model)
    )
    used = spectra.used.at(frequencies)
    inside = (frequencies >= spectra.band[0]) & (frequencies <= spectra.band[1])
    with style.context(STYLE):
        figure.set_size_inches(WIDTH, 4.2)
        top, bottom = (
            add_axes(figure, 0.08, *place) for place in ((0.36, 0.9, 0.61), (0.115, 0.9, 0.21))
        )
        top.plot(frequencies, before, color=BEFORE, linewidth=1.4, label="before")
        top.plot(frequencies, after, color=AFTER, linewidth=0.6, label="after")
        top.plot(frequencies[inside], used[inside], "k", linewidth=0.7, label="used to whiten")
        if model.any():
            top.plot(frequencies, model, color=MODEL, linewidth=1, label="subtracted")
        top.set(yscale="log", ylim=(used[inside].min() / 50, before[inside].max() * 3))
        top.set_ylabel("ASD (1/√Hz)")
        top.legend(loc="upper right", ncols=4)
        ratio = np.divide(after, before, out=np.ones_like(after), where=before > 0)
        bottom.plot(frequencies, ratio, color=AFTER, linewidth=0.6)
        bottom.set(xlabel="Frequency (Hz)", ylabel="After ÷ before", ylim=(0, 1.5))
        for axes in top, bottom:
            axes.set(xscale="log", xlim=frequencies[[0, -1]])
            axes.axvspan(frequencies[0], spectra.band[0], color="#eceef1", zorder=0)
            axes.axvspan(spectra.band[1], frequencies[-1], color="#eceef1", zorder=0)
            _plain_log_ticks(axes.xaxis, (1, 2, 5))
            axes.grid(color="#e3e5e8", linewidth=0.6)
        _plain_log_ticks(top.yaxis, (1,))
        top.tick_params(labelbottom=False)
    return figure


def draw_timeline(figure: Figure, summaries: Sequence[Summary]) -> Figure:
    """Each detector's transients by time, SNR and verdict, with the time not searched in grey."""
    start, end = min(one.start for one in summaries), max(one.end for one in summaries)
    unit, seconds = ("Hours", 3600) if end - start > 3 * 3600 else ("Seconds", 1)
    loudest = max((row.snr_before for one in summaries for row in one.transients), default=0)
    with style.context(STYLE):
        height = 0.8 + 1.25 * len(summaries)
        figure.set_size_inches(WIDTH, height)
        for place, one in enumerate(reversed(summaries)):
            axes = add_axes(figure, 0.08, (0.48 + 1.25 * place) / height, 0.9, 1.15 / height)
            axes.set(
                yscale="log", ylim=(4, max(30, 2 * loudest)), xlim=(0, (end - start) / seconds)
            )
            spans = np.array([(start, one.start), *one.unsearched, (one.end, end)]) - start
            axes.broken_barh(
                [(low / seconds, (high - low) / seconds) for low, high in spans], (0, 1),
                transform=axes.get_xaxis_transform(), facecolor=UNSEARCHED, label="not searched",
            )  # fmt: skip
            for verdict in reversed(COLOURS):
                rows = [row for row in one.transients if row.verdict == verdict]
                axes.plot(
                    [(row.time - start) / seconds for row in rows],
                    [row.snr_before for row in rows],
                    MARKERS[verdict], color=COLOURS[verdict], label=verdict,
                    markersize=7 if len(one.transients) < 200 else 3,
                )  # fmt: skip
            _plain_log_ticks(axes.yaxis, (1, 3) if loudest < 500 else (1,))
            axes.set_ylabel(f"{one.detector} SNR")
            if place == 0:
                axes.set_xlabel(f"{unit} from GPS {start:.3f}")
            else:
                axes.tick_params(labelbottom=False)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, borderaxespad=0.1)
    return figure


def add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Matplotlib's own axes, which gwpy would otherwise replace with its own."""
    return figure.add_axes((left, bottom, width, height), axes_class=Axes)


def _plain_log_ticks(axis: Axis, multiples: tuple[int, ...]) -> None:
    """Label a logarithmic axis in plain text: typeset powers of ten are slow to draw."""
    axis.set_major_locator(LogLocator(subs=multiples, numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
