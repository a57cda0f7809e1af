"""What `denoise` gets wrong: python benchmarks/recovery_mistakes.py [PART...]"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import h5py
import numpy as np
from markdown_tables import print_table
from recovery import main
from recovery_scenes import Sources
from scenes import LONG, RATE, SHORT, Scenes

import gwsift
from gwsift.strain.series import Strain, end_time

MODELS = ("supernova", "bbh")
# Seconds between named times, and those that they keep from each detector's real merger.
SPACING, CLEAR = 0.6, 2.0


def slides(sources: Sources, rng: np.random.Generator) -> Iterator[tuple[dict, np.ndarray]]:
    """Each event's strain with its detectors moved apart, and the merger's time in each."""
    for path in sorted((sources.data / "events").glob("*.hdf5")):
        with h5py.File(path) as file:
            merger = float(file.attrs["merger"])
        strains = {name: one.load() for name, one in gwsift.read(path).items()}
        shifts = np.arange(len(strains)) * rng.uniform(1, 3) * rng.choice([-1, 1])
        if len(strains) > 1:
            moved = zip(strains.items(), shifts.tolist(), strict=True)
            yield {n: replace(one, t0=one.t0 + shift) for (n, one), shift in moved}, merger + shifts


def alarms(sources: Sources, rng: np.random.Generator) -> None:
    """Signals at named times and in a blind search, where there are none."""
    slid = [*slides(sources, rng)]
    single = [({name: one[name]}, times[:1]) for one, times in slid for name in [*one][:1]]
    gaussian = [({"H1": Strain(sources.o3.noise(rng, 64), RATE)}, [-np.inf]) for _ in range(12)]
    sets = [("Gaussian, one detector", gaussian, MODELS), ("real, one detector", single, MODELS)]
    sets.append(("real, time slides", slid, ("burst", *MODELS)))

    def row(noise: str, stretches: list, model: str) -> list:
        named = wrong = blind = seconds = 0
        for strains, mergers in stretches:
            start, end = (
                max(one.t0 for one in strains.values()),
                min(map(end_time, strains.values())),
            )
            times = np.arange(start + 1, end - 1, SPACING)
            times = times[abs(np.subtract.outer(times, mergers)).min(axis=1) > CLEAR]
            named, wrong = (
                named + len(times),
                wrong + len(gwsift.denoise(strains, model, time=times).signals),
            )
            result = gwsift.denoise(strains, model)
            blind += sum(min(abs(one.time - np.array(mergers))) > CLEAR for one in result.signals)
            seconds += result.searched
        return [f"`{model}`", noise, named, f"{wrong / named:.2%}", f"{blind} in {seconds:.0f} s"]

    rows = (row(noise, stretches, model) for noise, stretches, models in sets for model in models)
    print_table("False alarms", ["Model", "Noise", "Named times", "Signals", "Blind search"], rows)


def unseen(sources: Sources, model: str, rng: np.random.Generator) -> list[np.ndarray]:
    if model == "bbh":
        return sources.numerical_mergers(rng)
    return [sources.supernova(name, sources.o3) for name in sources.held_out] * 6


def misses(sources: Sources, rng: np.random.Generator) -> None:
    o3, rows = sources.o3, []
    for model in MODELS:
        waveforms = unseen(sources, model, rng)
        for snr, time in (7, 4.0), (8, None), (100, None):
            verdicts, mismatches = Counter(), []
            for truth in (o3.scaled(one, snr) for one in waveforms):
                result = o3.denoise(truth + o3.noise(rng), model, time=time)
                if result.detected:
                    mismatches.append(o3.mismatch(result.waveform.value, truth))
                else:
                    verdicts.update({one.verdict for one in result.candidates})
            counts = len(waveforms), len(mismatches), verdicts["glitch"], verdicts["other signal"]
            when, median = "named" if time else "unknown", f"{np.median(mismatches):.2%}"
            rows.append([f"`{model}`", snr, when, *counts, median])
    heads = "Model", "SNR", "Time", "Signals", "Found", "Called a glitch", "Called the other kind"
    print_table("Signals missed", [*heads, "Median mismatch if found"], rows)


def glitches(sources: Sources, rng: np.random.Generator) -> None:
    scenes, sets = Scenes(sources.data), {}
    for label in (*SHORT, *LONG):
        real = scenes.glitches([label], snr=0)
        sets[label] = [scenes.recording(one, rng) for one in real]
    rows = []
    for label, strains in sets.items():
        rows.append([label, len(strains)])
        for model in MODELS:
            results = [gwsift.denoise(one, model, sample_rate=RATE) for one in strains]
            named = sum(any(c.verdict == "glitch" for c in one.candidates) for one in results)
            rows[-1] += [named, sum(one.detected for one in results)]
    heads = [f"`{model}`: {what}" for model in MODELS for what in ("glitch", "signal")]
    print_table("Glitches taken for signals", ["Class", "Glitches", *heads], rows)


if __name__ == "__main__":
    main({part.__name__: part for part in (alarms, misses, glitches)}, __doc__)
