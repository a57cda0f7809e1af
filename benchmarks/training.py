"""What learning adds, and what it risks: python benchmarks/training.py [TABLE...]"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from markdown_tables import print_table
from scenes import LONG, MIDDLE, RATE, SHORT, SIZE, clean, run_tables

import gwsift
from gwsift.io.tables import read_table
from gwsift.jobs.clean import clean_with
from gwsift.models.contents import Scale
from gwsift.strain import simulate
from gwsift.strain.series import Strain

# Classes of which there are only fits, and no recordings.
FITTED = ("Blip_Low_Frequency", "Koi_Fish")
# Scenes for each class and measure.
TRIALS = 24


class Shape(NamedTuple):
    """A glitch free of noise at unit SNR, and the same as it was seen: in noise, at its own SNR."""

    detector: str
    unit: np.ndarray
    seen: np.ndarray


def shapes_of(scenes, rng, label):
    """Estimates and recordings of real glitches, or else fits to them."""
    if label not in FITTED:
        real = (scenes.glitches([label]) * TRIALS)[:TRIALS]
        return [Shape(g.detector, scenes.shape(g, 1), scenes.recording(g, rng)) for g in real]
    fits, shapes = read_table(scenes.data / "glitches/shape_fits.csv"), []
    snr, pitch, sharpness = (fits.numbers(fits.find(name)) for name in ("snr", "f0", "gbw"))
    detector, labels = (np.array(fits.text(fits.find(name))) for name in ("ifo", "ml_label"))
    for row in rng.choice(np.flatnonzero((labels == label) & (snr > 10)), TRIALS):
        blip = simulate.blip(SIZE, RATE, MIDDLE, pitch[row], sharpness[row], phase=row)
        unit = simulate.at_snr(blip, 1, RATE, scenes.spectrum)
        shapes.append(Shape(detector[row], unit, scenes.noise(rng) + snr[row] * unit))
    return shapes


def learned(scenes, rng):
    """Each class with the groups learned from the other detector, and with none."""
    nothing = gwsift.Model("glitch", "whitened", (Scale(np.ones((1, 4)), RATE),))

    def score(shape, noise, base):
        named = clean(noise + 20 * shape.unit, base, glitches=[MIDDLE])
        error = np.linalg.norm(scenes.whitened(named.cleaned.value - noise))
        found = clean(noise + 10 * shape.unit, base).glitch_model.value.any()
        return error, found

    def classed(label, shape, base):
        rows = clean(shape.seen, base).findings.transients
        near = [row for row in rows if row.start - 0.25 < MIDDLE < row.end + 0.25]
        return bool(near) and max(near, key=lambda row: row.snr_before).label == label

    def rows():
        for label in (*SHORT, *FITTED, *LONG):
            shapes = shapes_of(scenes, rng, label)
            bases = [(scenes.model_without(shape.detector), nothing) for shape in shapes]
            scores = [
                [score(shape, noise, base) for base in pair]
                for shape, pair in zip(shapes, bases, strict=True)
                for noise in [scenes.noise(rng)]
            ]
            count = TRIALS if label in FITTED else len(scenes.glitches([label]))
            right = [[classed(label, shapes[i], base) for base in bases[i]] for i in range(count)]
            errors, found = np.transpose(scores)
            yield [
                label,
                *(f"{one:.1f}" for one in np.median(errors, axis=1)),
                *(f"{one:.0%}" for one in found.mean(axis=1)),
                *(f"{one} of {count}" for one in np.sum(right, axis=0)),
            ]

    measures = "Error at SNR 20", "Found at SNR 10", "Classed rightly"
    headings = [heading for measure in measures for heading in (measure, "off")]
    print_table("With the learned component, and with it off", ["Class", *headings], rows())


def tomtes(scenes, rng):
    """Faint tomtes, which are the glitches most like a heavy merger."""
    counts = np.zeros(2, int)
    for name, shape, _ in shapes_of(scenes, rng, "Tomte") * 2:
        strain = {"L1": Strain(scenes.noise(rng) + 12 * shape, RATE)}
        settings = gwsift.Settings(base=scenes.model_without(name))
        for index, sources in enumerate((strain, strain | {"H1": Strain(scenes.noise(rng), RATE)})):
            counts[index] += clean_with(sources, settings)["L1"].glitch_model.value.any()
    row = [f"{count} of {2 * TRIALS}" for count in counts]
    print_table("Tomtes of SNR 12 subtracted", ["Alone", "Beside a quiet detector"], [row])


def chirps(scenes, rng, trials=150):
    """Whether models trained on mergers make cleaning alter more of them."""

    def example(glitch):
        return scenes.whitened(glitch + scenes.noise(rng))[14 * RATE : 18 * RATE]

    def mergers(count, masses):
        return [example(scenes.merger(rng, rng.uniform(15, 60), masses)) for _ in range(count)]

    def glitches(label):
        return [example(rng.uniform(15, 60) * one.unit) for one in shapes_of(scenes, rng, label)]

    models = {"nothing": None}
    for name, rows in {
        "60 mergers of 20–300 M☉": mergers(60, (20, 300)),
        "24 tomtes and 12 mergers of 200–300 M☉": glitches("Tomte") + mergers(12, (200, 300)),
    }.items():
        models[name] = gwsift.train(rows, sample_rate=RATE)
    altered = np.zeros(len(models), int)
    for _ in range(trials):
        strain = scenes.noise(rng) + scenes.merger(rng, 8 * 5 ** rng.random(), (60, 300))
        altered += [clean(strain, None, model=m).glitch_model.value.any() for m in models.values()]
    rows = [
        [
            name,
            model.origin["in_no_family"].get("like a merger", 0) if model else "",
            f"{n} of {trials}",
        ]
        for (name, model), n in zip(models.items(), altered, strict=True)
    ]
    print_table("Mergers", ["Trained on", "Examples dropped as mergers", "Altered"], rows)


def command(*words):
    """Run ``gwsift``; the processor seconds and the peak megabytes that it took."""
    program = Path(sys.executable).with_name("gwsift")
    child = subprocess.Popen([program, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f}", usage.ru_maxrss >> 10


def speed(scenes, rng):
    with TemporaryDirectory() as scratch:
        many, real = Path(scratch) / "many.npy", scenes.data / "glitches/o3a_whitened.npz"
        rows = np.load(real)["whitened"][:, 4 * RATE : 8 * RATE]
        np.save(
            many,
            np.resize(rows, (1000, 4 * RATE)) + rng.normal(0, 0.5, (1000, 4 * RATE)).astype("f"),
        )
        jobs = {
            "30 whitened examples": ("--examples", real, "--sample-rate", RATE),
            "1000 whitened examples of 4 s": ("--examples", many, "--sample-rate", RATE),
            "the raw strain of the 14 catalog events": (scenes.data / "events").glob("*.hdf5"),
        }
        output = "-o", Path(scratch) / "model.h5", "--overwrite"
        rows = ([name, *command("train", *words, *output)] for name, words in jobs.items())
        print_table("Training", ["`gwsift train` on", "Seconds", "Peak MB"], rows)


TABLES = {table.__name__: table for table in (learned, tomtes, chirps, speed)}

if __name__ == "__main__":
    run_tables(__doc__, TABLES)
