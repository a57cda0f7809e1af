"""A picture of what a model holds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import fft

from gwsift.models.contents import Scale
from gwsift.models.groups import Group
from gwsift.models.model import Model
from gwsift.models.shapes import Shapes
from gwsift.report.figures import AFTER, WIDTH
from gwsift.strain.resample import resample

ROWS, COLUMNS, FAMILIES = 4, 12, 9
# Hz. Whole waveforms are drawn at this rate and above this frequency, as a detector hears them.
SHAPE_RATE, SHAPE_LOWEST = 4096, 20.0
# Seconds before and after a whole waveform's peak that are drawn, at most.
SHAPE_VIEW = (0.2, 0.08)


def plot_model(model: Model | str) -> Figure:
    """Draw each family of glitches, and a sample of each dictionary's atoms and whole waveforms."""
    model = Model.load(model)
    panels = [_atoms(scale) for scale in model.scales]
    if model.shapes is not None:
        panels.append(_waveforms(model.shapes))
    groups = sorted(model.groups, key=lambda group: (group.label, -group.count))
    heights = [1.0 * -(-len(groups) // FAMILIES) + 0.4] * bool(groups) + [2.6] * len(panels)
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    axes = list(figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0])
    if groups:
        _draw_families(axes.pop(0), groups)
    for one, panel in zip(axes, panels, strict=True):
        _draw_grid(one, *panel)
    return figure


def _draw_families(axes: Axes, groups: list[Group]) -> None:
    """Each family's first atom, over the time that holds nearly all its power."""
    for index, group in enumerate(groups):
        row, column = divmod(index, FAMILIES)
        atom = resample(group.atoms[0], 8 * group.atoms.shape[1])
        first, last = np.cumsum(atom**2 / (atom @ atom)).searchsorted([0.002, 0.998])
        samples = _peak_one(atom[None, first : last + 1])[0]
        across = np.linspace(0.06, 0.94, len(samples))
        axes.plot(column + across, 0.28 * samples - row, color=AFTER, linewidth=0.7)
        seconds = len(samples) / 8 / group.sample_rate
        words = f"{group.label[:22]}\n{group.count} examples, {1000 * seconds:.0f} ms"
        axes.text(column + 0.5, -row - 0.3, words, size=6, ha="center", va="top", parse_math=False)
    axes.set(xlim=(0, FAMILIES), ylim=(-row - 0.6, 0.35))
    axes.set_title(f"The first atom of each of {len(groups)} families", loc="left", fontsize=10)
    axes.set_axis_off()


def _spread(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, ROWS * COLUMNS)).round().astype(int)


def _atoms(scale: Scale) -> tuple[np.ndarray, str]:
    count, length = scale.atoms.shape
    power = abs(fft.rfft(_peak_one(scale.atoms))) ** 2
    pitch = power @ np.arange(power.shape[1]) / np.maximum(power.sum(axis=1), 1e-30)
    chosen = scale.atoms[pitch.argsort()[_spread(count)]]
    return chosen, (
        f"{len(chosen)} of {count} atoms of {length} samples at {scale.sample_rate:g} Hz: "
        f"{1000 * scale.duration:.4g} ms each"
    )


def _waveforms(shapes: Shapes) -> tuple[np.ndarray, str]:
    size = 8 * SHAPE_RATE
    frequencies = fft.rfftfreq(size, 1 / SHAPE_RATE)
    # Rolling off the low end stands in for whitening, without which an inspiral hides its merger.
    gain = frequencies**4 / (frequencies**4 + SHAPE_LOWEST**4)
    samples = fft.irfft(shapes.spectra(frequencies, _spread(len(shapes))) * gain)
    before, after = (round(s * SHAPE_RATE) for s in np.minimum(shapes.span, SHAPE_VIEW))
    return samples[:, np.arange(-before, after + 1)], (
        f"{len(samples)} of {len(shapes)} whole waveforms above {SHAPE_LOWEST:g} Hz: "
        f"{1000 * (before + after) / SHAPE_RATE:.0f} ms around each peak"
    )


def _peak_one(rows: np.ndarray) -> np.ndarray:
    peaks = abs(rows).max(axis=1, keepdims=True)
    return rows / np.where(peaks > 0, peaks, 1)


def _draw_grid(axes: Axes, rows: np.ndarray, title: str) -> None:
    across = np.linspace(0.06, 0.94, rows.shape[1])
    for index, samples in enumerate(_peak_one(rows)):
        row, column = divmod(index, COLUMNS)
        axes.plot(column + across, 0.45 * samples - row, color=AFTER, linewidth=0.7)
    axes.set(xlim=(0, COLUMNS), ylim=(0.5 - ROWS, 0.5))
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_axis_off()
