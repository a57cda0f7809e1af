"""Score and time trained models: python benchmarks/training.py [transfer|chirps|speed] [DATA]"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gwpy.timeseries import TimeSeries

import gwsift
from gwsift.io.tables import read_table
from gwsift.jobs.clean import clean_with
from gwsift.jobs.settings import Settings
from gwsift.sparse import subtract_repeatedly
from gwsift.strain import simulate
from gwsift.strain.gaps import faded
from gwsift.strain.resample import resample
from gwsift.strain.series import Strain
from gwsift.strain.tiles import scan

RATE, START = 4096, 1_250_000_000
SPECTRUM = simulate.design_spectrum(RATE)
# A glitch is removed when no tile within 0.25 s of it passes this SNR. Noise gives about 4.5.
GONE = 6.0
# In standard deviations of the noise, for subtraction by the dictionaries alone.
PENALTY = 4.0


def command(*words: object) -> float:
    """Run ``gwsift``; the processor seconds that it took."""
    began = os.times()
    program = Path(sys.executable).with_name("gwsift")
    subprocess.run([program, *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    ended = os.times()
    return ended.children_user + ended.children_system - began.children_user - began.children_system


def whitened(samples: np.ndarray) -> np.ndarray:
    return simulate.exactly_whitened(samples, RATE, SPECTRUM)


def loudest(white: np.ndarray) -> float:
    middle = len(white) / RATE / 2
    return scan(white, RATE, (20, 1600), 2.0, span=(middle - 0.25, middle + 0.25)).loudest()


def real_glitches(data: Path, detector: str) -> list[tuple[str, np.ndarray]]:
    """One detector's classes and whitened recordings, coloured back into strain."""
    with np.load(data / "glitches/o3a_whitened.npz") as real:
        ours = real["detector"] == detector
        labels, rows = real["label"][ours].tolist(), real["whitened"][ours].astype(float)
    rows = [faded(row, np.array([[0, len(row)]]), RATE // 8, len(row)) for row in rows]
    return [(x, simulate.colour(row, RATE, SPECTRUM)) for x, row in zip(labels, rows, strict=True)]


def train_on_h1(data: Path, folder: Path) -> dict[str, float]:
    """Write ``examples.h5`` and ``strain.h5``, trained in those two ways; the seconds each took."""
    files, rows = [], ["event_time,ifo,ml_label"]
    for index, (label, samples) in enumerate(real_glitches(data, "H1")):
        files.append(folder / f"H1_{index}.hdf5")
        TimeSeries(samples, sample_rate=RATE, t0=START + 1000 * index, name="H1:STRAIN").write(
            files[-1]
        )
        rows.append(f"{START + 1000 * index + 6},H1,{label}")
    (folder / "triggers.csv").write_text("\n".join(rows))
    examples = "--examples", data / "glitches/o3a_whitened.npz", "--sample-rate", RATE
    return {
        "examples": command("train", *examples, "--detector", "H1", "-o", folder / "examples.h5"),
        "strain": command(
            "train", *files, "--triggers", folder / "triggers.csv", "-o", folder / "strain.h5"
        ),
    }


def by_dictionaries_alone(model: gwsift.Model, white: np.ndarray) -> np.ndarray:
    """What is left after repeated LASSO subtraction at each scale in turn, as published."""
    for scale in model.scales:
        size = round(len(white) * scale.sample_rate / RATE)
        gain = np.sqrt(len(white) / size)
        fit = subtract_repeatedly(scale.dictionary, resample(white, size) * gain, PENALTY, 4)
        white = white - resample(fit, len(white)) / gain
    return white


def transfer(data: Path, folder: Path) -> None:
    """Train on H1 through the command line, and remove L1's blips and tomtes."""
    train_on_h1(data, folder)
    models = {way: gwsift.Model.load(folder / f"{way}.h5") for way in ("examples", "strain")}
    for way, model in models.items():
        print(f"from {way}: {model.origin['examples']} used, left out {model.origin['left_out']}")
    script = Path(__file__).parents[1] / "scripts/build_glitch_model.py"
    subprocess.run(
        [sys.executable, script, data, "--without", "L1", "-o", folder / "base.h5"], check=True
    )
    # The base only judges: it has seen nothing of L1, and has no dictionaries of its own.
    base = replace(gwsift.Model.load(folder / "base.h5"), scales=())

    def cleaned(samples: np.ndarray, model: gwsift.Model | None) -> np.ndarray:
        result = clean_with({"L1": Strain(samples, RATE)}, Settings(base=base, model=model))
        return whitened(result["L1"].cleaned.value)

    def by_command(samples: np.ndarray) -> np.ndarray:
        strain, out = folder / "L1.hdf5", folder / "out"
        TimeSeries(samples, sample_rate=RATE, t0=START, name="L1:STRAIN").write(
            strain, overwrite=True
        )
        command("clean", strain, "--model", folder / "examples.h5", "-o", out, "--overwrite")
        (written,) = out.glob("*_CLEAN-*.hdf5")
        return whitened(TimeSeries.read(written).value)

    methods = {
        "before": whitened,
        "clean --model, shipped base": by_command,
        "base without L1, model from examples": lambda s: cleaned(s, models["examples"]),
        "base without L1, model from strain": lambda s: cleaned(s, models["strain"]),
        "base without L1, no dictionary": lambda s: cleaned(s, None),
        "model from examples alone": lambda s: by_dictionaries_alone(
            models["examples"], whitened(s)
        ),
    }
    rng, learned = np.random.default_rng(0), models["examples"]
    noise = [rng.normal(size=scale.atoms.shape) for scale in learned.scales]
    units = [atoms / np.linalg.norm(atoms, axis=1, keepdims=True) for atoms in noise]
    untrained = replace(
        learned, scales=[replace(s, atoms=a) for s, a in zip(learned.scales, units, strict=True)]
    )
    methods["random atoms alone"] = lambda s: by_dictionaries_alone(untrained, whitened(s))
    glitches = [each for each in real_glitches(data, "L1") if each[0] in ("Blip", "Tomte")]
    print("| Loudest tile's SNR |", " | ".join(label for label, _ in glitches), "| Removed |")
    for name, method in methods.items():
        left = np.array([loudest(method(samples)) for _, samples in glitches])
        cells = " | ".join(f"{snr:.1f}" for snr in left)
        print(f"| {name} | {cells} | {(left < GONE).sum()} of {len(left)} |", flush=True)


def chirps(data: Path, folder: Path, trials: int = 100) -> None:
    """Whether a model trained on mergers makes cleaning harm them more."""
    rng, size = np.random.default_rng(0), 32 * RATE

    def merger(snr: float) -> np.ndarray:
        total, ratio = 20 * 10 ** rng.random(), rng.uniform(0.3, 1)
        masses = total / (1 + ratio), total * ratio / (1 + ratio)
        samples = simulate.merger(size, RATE, 16, masses, phase=rng.uniform(0, np.pi))
        return simulate.at_snr(samples, snr, RATE, SPECTRUM)

    model = gwsift.train([whitened(merger(50)) for _ in range(40)], sample_rate=RATE)
    print("| Scene | Measure | Shipped model | With the model of chirps |")
    for scene, signals in (("alone", ()), ("beside a blip", ()), ("beside a blip, named", [16])):
        shares = np.zeros((trials, 2))
        for row in shares:
            snr = 8 * 12.5 ** rng.random() if scene == "alone" else rng.uniform(12, 30)
            signal = merger(snr)
            samples = wanted = simulate.noise(rng, size, RATE, SPECTRUM) + signal
            if scene != "alone":
                when, frequency = 16 + rng.uniform(-0.3, 0.1), rng.uniform(50, 150)
                blip = simulate.blip(size, RATE, when, frequency, 1.5, rng.uniform(0, 2 * np.pi))
                samples = wanted + simulate.at_snr(blip, rng.uniform(15, 60), RATE, SPECTRUM)
            for index, extra in enumerate((None, model)):
                result = gwsift.clean(samples, sample_rate=RATE, signals=signals, model=extra)
                row[index] = whitened(wanted - result.cleaned.value) @ whitened(signal) / snr**2
        differ = np.count_nonzero(np.diff(shares))
        print(f"| {scene} | results that the model changes, of {trials} | | {differ} |")
        if scene == "alone":
            print(f"| {scene} | altered, of {trials} |", *(f"{n} |" for n in (shares != 0).sum(0)))
            continue
        for measure, values in (
            ("mean amplitude lost", shares.mean(axis=0)),
            ("amplitude moved, 90th percentile", np.quantile(abs(shares), 0.9, axis=0)),
        ):
            print(f"| {scene} | {measure} |", *(f"{value:.2%} |" for value in values), flush=True)


def speed(data: Path, folder: Path) -> None:
    """Processor seconds that the commands take, and the table reader beside NumPy's."""
    seconds = train_on_h1(data, folder)
    examples = "--examples", data / "glitches/o3a_whitened.npz", "--sample-rate", RATE
    sweep = "--length", "64,128,256", "--penalty", "0.05,0.1"
    seconds["sweep"] = command("train", *examples, *sweep, "-o", folder / "sweep.h5")
    catalog = "--catalog", data / "catalogs/dimmelmeier2008.tar.xz", "--time-unit", "ms"
    seconds["catalog"] = command("train", *catalog, "-o", folder / "catalog.h5")
    with np.load(data / "glitches/o3a_whitened.npz") as real:
        np.save(folder / "many.npy", np.tile(real["whitened"][:, 4 * RATE : 8 * RATE], (40, 1)))
    many = "--examples", folder / "many.npy", "--sample-rate", RATE
    seconds["1200 examples"] = command("train", *many, "-o", folder / "many.h5")
    for name, value in seconds.items():
        print(f"| {name} | {value:.1f} s |")

    values = np.random.default_rng(0).normal(size=(2_000_000, 2)) * 1e-21
    np.savetxt(folder / "table.csv", values, delimiter=",")
    for name, read in (
        ("gwsift", read_table),
        ("numpy.loadtxt", lambda path: np.loadtxt(path, delimiter=",")),
    ):
        began = time.process_time()
        read(folder / "table.csv")
        print(f"| {len(values)} rows by {name} | {time.process_time() - began:.2f} s |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (transfer, chirps, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        parts[arguments.part](arguments.data, Path(scratch))
