"""How safe cleaning is, and how good its verdicts: python benchmarks/cleaning.py [TABLE...]

Real glitches are scored with a glitch model that was built without their detector.
"""

from collections import Counter
from functools import partial
from time import process_time

import numpy as np
from markdown_tables import print_table
from real_noise import event
from scenes import (
    LONG,
    MIDDLE,
    RATE,
    SHORT,
    SIZE,
    TIMES,
    clean,
    run_tables,
)

import gwsift
from gwsift.jobs.check import p_value, tiles_over
from gwsift.jobs.clean import clean_with
from gwsift.strain import simulate
from gwsift.strain.gaps import ramp
from gwsift.strain.segment import Segment
from gwsift.strain.series import as_strain
from gwsift.strain.whiten import condition


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def altered(strain, **options):
    result = gwsift.clean(strain, sample_rate=RATE, **options)
    results = result.values() if isinstance(result, dict) else [result]
    return any(each.glitch_model.value.any() for each in results)


def mergers(scenes, rng):
    rows = []
    for masses, snrs, named, trials in (
        ((3, 80), (8, 100), False, 300),
        ((80, 300), (8, 100), False, 500),
        ((3, 300), (100, 1000), False, 100),
        ((3, 300), (8, 100), True, 100),
    ):
        count = sum(
            altered(
                scenes.noise(rng) + scenes.merger(rng, log_uniform(rng, *snrs), masses),
                signals=[MIDDLE] * named,
            )
            for _ in range(trials)
        )
        spans = ("–".join(map(str, span)) for span in (masses, snrs))
        rows.append([*spans, "yes" if named else "no", f"{count} of {trials}"])
    print_table("Mergers alone", ["Total mass", "SNR", "Named", "Altered"], rows)


def unnamed(scenes, rng, trials=50):
    glitches, base = scenes.glitches(SHORT, ["L1"], 14), scenes.model_without("L1")
    outcomes, rows = ("Separated", "Left", "Subtracted with the merger"), []
    for snr in (12, 20, 35):
        counts = Counter()
        for _ in range(trials):
            merger = scenes.merger(rng, snr)
            glitch = glitches[rng.integers(len(glitches))]
            shape = scenes.shape(glitch, rng.uniform(15, 60), MIDDLE + rng.uniform(-0.1, 0.1))
            result = clean(scenes.noise(rng) + merger + shape, base)
            model = result.glitch_model.value
            lost = scenes.whitened(model - shape) @ scenes.whitened(merger) / snr**2
            counts[outcomes[1 if not model.any() else 2 * (lost > 0.2)]] += 1
        rows.append([snr, *(counts[outcome] for outcome in outcomes)])
    print_table(f"A glitch on an unnamed merger, of {trials}", ["Merger SNR", *outcomes], rows)


def supernovae(scenes, rng, draws=4):
    catalog = gwsift.read_catalog(scenes.data / "catalogs/dimmelmeier2008.tar.xz", time_unit="ms")
    held_out = tuple(gwsift.Model.load("supernova").origin["held_out"])
    bursts = []
    for samples in catalog.select([n for n in catalog.names if n.endswith(held_out)]).sampled(RATE):
        index = np.arange(len(samples))
        samples = samples * ramp(np.minimum(index, index[::-1]) / 20)
        bursts.append(
            np.roll(np.pad(samples, (0, SIZE - len(samples))), SIZE // 2 - samples.argmin())
        )
    rows = []
    for snr in (10, 20, 50, 150):
        kept = np.zeros(2, int)
        for burst in bursts * draws:
            burst = simulate.at_snr(burst, snr, RATE, scenes.spectrum)
            first = scenes.noise(rng) + burst
            second = scenes.noise(rng) - np.roll(burst, rng.integers(-40, 41)) * rng.uniform(0.6, 1)
            kept += [not altered(first), not altered({"H1": first, "L1": second})]
        rows.append([snr, *(f"{count} of {len(bursts) * draws}" for count in kept)])
    print_table("Supernovae kept", ["SNR", "One detector", "Two detectors"], rows)


def removal(scenes, rng):
    rows = []
    for label in SHORT + LONG:
        verdicts = Counter()
        for glitch in scenes.glitches([label], snr=0):
            result = clean(scenes.recording(glitch, rng), scenes.model_without(glitch.detector))
            near = [
                row
                for row in result.findings.transients
                if row.start - 0.1 < MIDDLE < row.end + 0.1 and row.snr_before
            ]
            verdicts[
                max(near, key=lambda row: row.snr_before).verdict if near else "not found"
            ] += 1
        names = ("subtracted", "partial", "kept", "flagged", "not found")
        rows.append([label, *(verdicts[name] for name in names)])
    print_table("Verdicts on real glitches", ["Class", *names], rows)


def p_values(scenes, rng):
    def of(samples):
        whitener = condition(samples, RATE)
        data = Segment(whitener.whiten_data(samples), 0, whitener)
        tiles = (tiles_over(data, (t - 0.3, t + 0.3)) for t in np.arange(2.5, data.end - 2.5, 0.6))
        return [p_value(one.loudest(), 0.6, whitener.band) for one in tiles]

    (real,) = gwsift.read(next((scenes.data / "strain").glob("*O3b*.gwf"))).values()
    found = {
        "Gaussian": np.concatenate([of(scenes.noise(rng)) for _ in range(100)]),
        "H1 in O3b": np.r_[of(real.read(0, 44 * RATE)), of(real.read(49 * RATE, real.size))],
    }
    levels = (0.5, 0.1, 0.01)
    rows = [[name, len(p), *(f"{np.mean(p < x):.3f}" for x in levels)] for name, p in found.items()]
    print_table("p-values of noise", ["Noise", "Trials", *(f"p < {x}" for x in levels)], rows)


def events(scenes, rng):
    """The catalog events, each with its merger named and a model that has not seen it."""
    rows, verdicts = [], ("subtracted", "partial", "flagged", "noisy")
    for path in sorted((scenes.data / "events").glob("*.hdf5")):
        strains, merger = event(path)
        sources = {name: as_strain(one) for name, one in strains.items()}
        settings = gwsift.Settings(signals=[merger], base=scenes.model_without(path.stem))
        job = partial(clean_with, sources, settings)
        took, found = seconds(job), [r for one in job().values() for r in one.findings.transients]
        counts = Counter(row.verdict for row in found)
        left = max((row.snr_after for row in found if row.patch), default=0)
        length = sum(one.duration.value for one in strains.values())
        rows.append(
            [
                path.stem,
                *map(counts.__getitem__, verdicts),
                f"{left:.1f}",
                f"{took:.2f}",
                f"{length / took:.0f}",
            ]
        )
    headings = ["Event", *verdicts, "Loudest tile left", "Seconds", "× real time"]
    print_table("Catalog events", headings, rows)


def seconds(function):
    times = []
    for _ in range(2):
        start = process_time()
        function()
        times.append(process_time() - start)
    return min(times)


def speed(scenes, rng):
    from gwpy.timeseries import TimeSeries

    def cost(strain, **options):
        return seconds(lambda: gwsift.clean(strain, sample_rate=RATE, **options).cleaned)

    shapes = [scenes.shape(glitch, 25) for glitch in scenes.glitches(SHORT, snr=14)]
    bare = cost(scenes.noise(rng))
    alone = [cost(scenes.noise(rng) + shape) - bare for shape in shapes]
    on_merger = [
        cost(scenes.noise(rng) + shape + scenes.merger(rng, 15), signals=[MIDDLE]) - bare
        for shape in shapes
    ]
    long = [cost(scenes.recording(glitch, rng)) - bare for glitch in scenes.glitches(LONG)]
    cases = {"Short glitch": alone, "Short glitch on a merger": on_merger, "Long glitch": long}
    rows = [[name, f"{np.median(t):.3f}", f"{max(t):.3f}"] for name, t in cases.items()]
    print_table("Seconds for one transient", ["Transient", "Median", "Longest"], rows)

    rows = []
    for duration in (32, 512, 4096):
        strain = simulate.noise(rng, duration * RATE, RATE, scenes.spectrum)
        for index, start in enumerate(range(0, len(strain) - len(TIMES) + 1, 60 * RATE)):
            strain[start : start + SIZE] += shapes[index % len(shapes)]
        series = TimeSeries(strain, sample_rate=RATE)
        ours, peer = cost(strain), seconds(lambda s=series: s.whiten(4, 2, method="median"))
        rows.append([duration, f"{duration / ours:.0f}", f"{ours / peer:.1f}"])
    print_table("A glitch a minute", ["Seconds", "× real time", "× gwpy's whitening"], rows)


TABLES = {f.__name__: f for f in (mergers, unnamed, supernovae, removal, events, p_values, speed)}

if __name__ == "__main__":
    run_tables(__doc__, TABLES)
