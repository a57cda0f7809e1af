"""What `denoise` gets wrong: python benchmarks/recovery_mistakes.py [PART...]"""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np
from markdown_tables import print_table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from recovery import FIGURES, main
from recovery_scenes import Sources
from scenes import LONG, RATE, SHORT, Scenes

import gwsift
from gwsift.priors.signal import Family
from gwsift.strain import simulate
from gwsift.strain.segment import Segment
from gwsift.strain.series import Strain
from gwsift.strain.whiten import Whitener

MODELS = ("supernova", "bbh")
# GPS times of the mergers and glitches that are known to be in the real strain.
KNOWN = np.array(
    [1126259462.4, 1135136350.6, 1186741861.5, 1186741855.8, 1242442967.4, 1266281983.0]
)
FILES = ("*LOSC_4_V2-*.hdf5", "*GWOSC_16KHZ_R1-1186741846-32.hdf5", "GW190521_*", "*O3b*.gwf")
CHANCES = (0.1, 0.01, 0.001)


def real_strain(sources: Sources) -> Iterator[object]:
    for pattern in FILES:
        for path in sorted((sources.data / "strain").glob(pattern)):
            yield from gwsift.read(path).values()


def unknown(times: np.ndarray) -> np.ndarray:
    return abs(np.subtract.outer(times, KNOWN)).min(axis=1) > 2.5


def chances_in_noise(strain: object, model: str) -> list[float]:
    """The stated chance of the best match in each 0.2 s that holds nothing known."""
    times = strain.t0 + np.arange(2, strain.size / strain.sample_rate - 2, 0.2)
    rows = gwsift.denoise(strain, model, time=times[unknown(times)], false_alarm=1e-9).candidates
    return [0.2 * row.false_alarm_rate for row in rows]


def alarms(sources: Sources, rng: np.random.Generator) -> None:
    """False alarms at named times and in a blind search, and misses against them."""
    o3, rows = sources.o3, []
    figure = Figure(figsize=(10, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True, subplot_kw={"axes_class": Axes})
    for model, axes in zip(MODELS, panels, strict=True):
        simulated = [Strain(o3.noise(rng, 32), o3.rate) for _ in range(12)]
        for noise, strains, style in (
            ("Gaussian", simulated, "-"),
            ("real", [*real_strain(sources)], ":"),
        ):
            chances = np.sort(np.concatenate([chances_in_noise(one, model) for one in strains]))
            counts = [f"{np.mean(chances < chance):.2%}" for chance in CHANCES]
            long = [Strain(o3.noise(rng, 1800), o3.rate)]
            blind = [gwsift.denoise(one, model) for one in (strains if noise == "real" else long)]
            found = sum(
                unknown(np.array([one.time])).sum() for each in blind for one in each.signals
            )
            seconds = sum(each.searched for each in blind)
            rows.append([f"`{model}`", noise, len(chances), *counts, f"{found} in {seconds:.0f} s"])
            for colour, (snr, stated) in enumerate(chances_of_signals(sources, model).items()):
                misses = [np.mean(stated > chance) for chance in chances]
                label = f"SNR {snr}" if noise == "Gaussian" else None
                rate = np.arange(1, len(chances) + 1) / len(chances)
                axes.plot(rate, misses, style, color=f"C{colour}", label=label)
        axes.set(xscale="log", xlim=(5e-4, 0.1), title=f"{model}: Gaussian (solid) and real noise")
        axes.set(xlabel="Measured chance of a false alarm at a named time", ylim=(0, 1))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Share of signals missed")
    panels[0].legend(ncols=3)
    figure.savefig(FIGURES / "recovery-misses.png", dpi=80)
    heads = [f"Stated {chance:.1%}" for chance in CHANCES]
    print_table("False alarms", ["Model", "Noise", "Named times", *heads, "Blind search"], rows)


@cache
def chances_of_signals(sources: Sources, model: str) -> dict[int, np.ndarray]:
    """By SNR, the stated chance that noise does as well as each of 96 signals in Gaussian noise."""
    rng, o3 = np.random.default_rng(1), sources.o3
    whitener = Whitener(o3.spectrum, o3.rate, (12, 1650))
    family = Family.of(model, gwsift.Model.load(model))
    waveforms, chances = unseen(sources, model, rng) * 2, {}
    for snr in 4, 5, 6, 7, 8:
        strains = (o3.scaled(one, snr) + o3.noise(rng) for one in waveforms)
        looks = (
            family.look(Segment(whitener.whiten(one), 0, whitener), (3.9, 4.1)) for one in strains
        )
        chances[snr] = np.exp([look.scan.log_p_value for look in looks])
    return chances


def unseen(sources: Sources, model: str, rng: np.random.Generator) -> list[np.ndarray]:
    if model == "bbh":
        return sources.numerical_mergers(rng)
    return [sources.supernova(name, sources.o3) for name in sources.held_out] * 6


def misses(sources: Sources, rng: np.random.Generator) -> None:
    o3, rows = sources.o3, []
    for model in MODELS:
        waveforms = unseen(sources, model, rng)
        for snr, time in (6, 4.0), (7, 4.0), (8, None), (10, None), (100, None):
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
    scenes, o3, sets = Scenes(sources.data), sources.o3, {}
    for label in (*SHORT, *LONG):
        real = scenes.glitches([label], snr=0)
        sets[f"{label}, real"] = [(scenes.recording(one, rng), None) for one in real]
    with (sources.data / "glitches/shape_fits.csv").open() as file:
        fits = [row for row in csv.DictReader(file) if float(row["snr"]) > 7.5]
    for label in sorted({row["ml_label"] for row in fits}):
        for row in rng.choice([row for row in fits if row["ml_label"] == label], 25):
            shape = [float(row[name]) for name in ("f0", "gbw", "phase")]
            glitch = o3.scaled(simulate.blip(o3.size, o3.rate, 4.0, *shape), float(row["snr"]))
            sets.setdefault(f"{label}, fitted", []).append((glitch + o3.noise(rng), o3.spectrum))
    rows = []
    for label, strains in sets.items():
        rows.append([label, len(strains)])
        for model in MODELS:
            results = [gwsift.denoise(one, model, asd, sample_rate=RATE) for one, asd in strains]
            named = sum(any(c.verdict == "glitch" for c in one.candidates) for one in results)
            rows[-1] += [named, sum(one.detected for one in results)]
    heads = [f"`{model}`: {what}" for model in MODELS for what in ("glitch", "signal")]
    print_table("Glitches taken for signals", ["Class", "Glitches", *heads], rows)


if __name__ == "__main__":
    main({part.__name__: part for part in (alarms, misses, glitches)}, __doc__)
