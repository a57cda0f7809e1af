"""The stream's safety, accuracy, speed, memory and lag, as Markdown tables.

python benchmarks/stream.py [safety] [glitches] [events] [cost] [pace] [memory] [lag]
"""

import math
import resource
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import gwframe
import numpy as np
from gwpy.timeseries import TimeSeries, TimeSeriesDict
from markdown_tables import print_table
from scale import GWSIFT
from scenes import RATE, SHORT, SIZE, TIMES, run_tables

import gwsift
from gwsift.jobs.live.timing import LATE
from gwsift.strain import simulate
from gwsift.strain.gaps import ramp
from gwsift.strain.resample import resample
from gwsift.strain.whiten import condition

DETECTORS, FULL_RATE, GPS = ("H1", "L1", "V1"), 16384, 1_400_000_000
# Total masses, SNRs and the number of simulated mergers.
MERGERS = (
    ((2.5, 12), (10, 40), 50),
    ((2.5, 12), (40, 200), 40),
    ((12, 150), (8, 40), 100),
    ((12, 150), (40, 200), 40),
)
HOURS, LIVE_SECONDS = 8, 120


def streamed(strains, rate, **options):
    """Push arrays by detector a second at a time. Gives the models, the rows and the costs."""
    stream, results, costs = gwsift.Stream(sample_rate=rate, **options), [], []
    for start in range(0, max(map(len, strains.values())), round(rate)):
        clock, cpu = time.perf_counter(), time.process_time()
        results.append(stream.push({n: x[start : start + round(rate)] for n, x in strains.items()}))
        costs.append((time.perf_counter() - clock, time.process_time() - cpu))
    results = [one for one in [*results, stream.close()] if one]
    models = {
        n: np.concatenate([r[n].glitch_model.value for r in results if n in r]) for n in strains
    }
    rows = [row for each in results for one in each.values() for row in one.findings.transients]
    return models, rows, np.array(costs)


def in_turn(scenes, rng, transients):
    """Whitened glitch models, live and by `clean`, of transients that each have 32 s of noise."""
    strain = simulate.noise(rng, SIZE * (len(transients) + 2), RATE, scenes.spectrum)
    strain[2 * SIZE :] += np.concatenate(transients)
    live = streamed({"H1": strain}, RATE, budget=math.inf)[0]["H1"]
    whole = gwsift.clean(strain, sample_rate=RATE).glitch_model.value
    return [
        [scenes.whitened(one) for one in model.reshape(-1, SIZE)[2:]] for model in (live, whole)
    ]


def moved(rng, samples):
    """By a random part of a second, so that the cuts between pushes fall anywhere."""
    return np.roll(samples, rng.integers(RATE))


def safety(scenes, rng):
    def row(masses, snrs, count):
        loudness = np.exp(rng.uniform(*np.log(snrs), count))
        signals = [moved(rng, scenes.merger(rng, snr, masses)) for snr in loudness]
        units = [scenes.whitened(one) / snr for one, snr in zip(signals, loudness, strict=True)]
        cells = []
        for models in in_turn(scenes, rng, signals):
            lost = max(model @ unit for model, unit in zip(models, units, strict=True))
            cells += [f"{sum(model.any() for model in models)} of {count}", f"{abs(lost):.1f}"]
        return "{}–{}".format(*masses), "{}–{}".format(*snrs), *cells

    headings = ["Total mass", "SNR", "Altered live", "Most SNR lost", "By `clean`", "Most SNR lost"]
    print_table("Simulated mergers", headings, (row(*one) for one in MERGERS))


def arch(scenes, rng, snr, time=16.0):
    """Scattered light with two harmonics, 2.5 to 4 s long."""
    angle = np.pi * np.clip((TIMES - time) / rng.uniform(2.5, 4), -0.5, 0.5)
    phase = 2 * np.pi * np.cumsum(np.cos(angle)) / RATE * rng.uniform(28, 45)
    strain = (np.sin(phase) + 2 * np.sin(2 * phase / 3)) * ramp(3 * np.cos(angle))
    return simulate.at_snr(strain, snr, RATE, scenes.spectrum)


def glitches(scenes, rng):
    kinds = {
        "Real blips and tomtes, SNR 30": [scenes.shape(one, 30) for one in scenes.glitches(SHORT)],
        "Simulated arches, SNR 50": [arch(scenes, rng, 50) for _ in range(12)],
    }

    def row(kind):
        shapes = [moved(rng, one) for one in kinds[kind]]
        truths = np.array([scenes.whitened(one) for one in shapes])
        errors = (np.linalg.norm(one - truths, axis=1) for one in in_turn(scenes, rng, shapes))
        return kind, len(shapes), *(f"{np.median(one):.1f}, {one.max():.1f}" for one in errors)

    headings = ["Glitch", "Number", "Error SNR live: median, worst", "By `clean`"]
    print_table("Glitches", headings, map(row, kinds))


def events(scenes, rng):
    """Real events, with no time named. The first 8 s, which teach the noise, do not count."""

    def row(path):
        if path.is_dir():
            found = gwsift.read(sorted(path.glob("GW170817*")))
            series = {name: (one.load().samples, one.sample_rate) for name, one in found.items()}
        else:
            found = TimeSeriesDict.read(path).items()
            series = {
                name[:2]: (one.value.astype(float), one.sample_rate.value) for name, one in found
            }
        strains, rate = {n: one[0] for n, one in series.items()}, series.popitem()[1][1]
        whole, powers = gwsift.clean(strains, sample_rate=rate), np.zeros(3)
        runs = [streamed(strains, rate, **options) for options in ({"budget": math.inf}, {})]
        for name, result in whole.items():
            whiten, model = condition(result.cleaned.value, rate).whiten, result.glitch_model.value
            left = model, *(model - run[0][name] for run in runs)
            powers += [np.square(whiten(one)[round(8 * rate) :]).sum() for one in left]
        late = sum(one.reason == LATE for one in runs[1][1])
        name = "GW170817" if path.is_dir() else path.stem
        return (
            name,
            *(f"{snr:.0f}" for snr in np.sqrt(powers)),
            late,
            f"{runs[0][2][:, 1].max():.2f}",
        )

    headings = ["Event", "SNR that `clean` takes", "Left live, given time", "Left in the budget"]
    paths = [*sorted((scenes.data / "events").glob("*.h*5")), scenes.data / "strain"]
    print_table("Real events", [*headings, "Late rows", "Longest push needed, s"], map(row, paths))


def cost(scenes, rng):
    """CPU time for one detector, with none or one of a merger and a glitch in each 32 s."""
    shapes = [scenes.shape(one, 30, 26) for one in scenes.glitches(SHORT)]

    def row(busy):
        strain = simulate.noise(rng, 9 * SIZE, RATE, scenes.spectrum)
        for part, shape in zip(strain.reshape(-1, SIZE)[1:], shapes, strict=False):
            part += busy * moved(rng, shape + scenes.merger(rng, 40, (3, 150)))
        ours, series = streamed({"H1": strain}, RATE)[2][:, 1], TimeSeries(strain, dt=1 / RATE)
        whiten = partial(series.whiten, 4, 2, method="median")
        peer = min(timeit.repeat(whiten, timer=time.process_time, number=1, repeat=3))
        return "yes" if busy else "no", f"{ours.sum() / peer:.0f}", f"{ours.max():.2f}"

    headings = ["Mergers and glitches", "Cost over gwpy's `whiten`", "Longest push, s"]
    print_table("One detector at 4096 Hz", headings, map(row, (0, 1)))


def network(scenes, rng, seconds, interval):
    """Three detectors at the full rate, each with a glitch about every ``interval`` s after 32 s.

    A fifth of the glitches are arches. Gives the strain and the glitches alone.
    """
    shapes, strains, truths = [scenes.shape(one, 25) for one in scenes.glitches(SHORT)], {}, {}
    for name in DETECTORS:
        truth = np.zeros(seconds * RATE)
        for start in rng.integers(
            32 * RATE, (seconds - 4) * RATE, round((seconds - 32) / interval)
        ):
            shape = arch(scenes, rng, 40) if rng.random() < 0.2 else rng.choice(shapes)
            truth[start - 3 * RATE : start + 3 * RATE] += shape[13 * RATE : 19 * RATE]
        truths[name] = resample(truth, seconds * FULL_RATE)
        noise = simulate.noise(rng, seconds * FULL_RATE, FULL_RATE, scenes.spectrum)
        strains[name] = noise + truths[name]
    return strains, truths


def pace(scenes, rng):
    def power(samples):
        return np.square(simulate.exactly_whitened(samples, FULL_RATE, scenes.spectrum)).sum()

    def row(interval, seconds):
        strains, truths = network(scenes, rng, seconds, interval)
        models, rows, costs = streamed(strains, FULL_RATE)
        left = sum(power(truths[n] - models[n]) for n in strains) / sum(map(power, truths.values()))
        clock, late = costs[32:, 0], sum(one.reason == LATE for one in rows)
        times = (f"{one:.3f}" for one in (np.median(clock), clock.mean(), clock.max()))
        return f"{interval} s", *times, f"{1 - left:.0%}", late

    headings = ["A glitch in each every", "Median push, s", "Mean", "Worst", "Power removed"]
    rows = (row(*one) for one in ((60, 272), (10, 152), (1, 92)))
    print_table("Three detectors at 16384 Hz", [*headings, "Late rows"], rows)


def memory(scenes, rng):
    """The same ten minutes over and over, in which each detector has a glitch every five."""
    strains = network(scenes, rng, 600, 300)[0]
    stream = gwsift.Stream(sample_rate=FULL_RATE)

    def rows():
        for lap in range(1, 6 * HOURS + 1):
            for start in range(0, 600 * FULL_RATE, FULL_RATE):
                stream.push({name: one[start : start + FULL_RATE] for name, one in strains.items()})
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            if lap % 6 == 0:
                yield lap // 6, f"{pages * resource.getpagesize() / 1e6:.0f}"

    print_table("Memory, with 480 MB of input", ["Hours of data", "Resident MB"], rows())


def lag(scenes, rng):
    """This process writes frames in real time, and ``gwsift watch`` follows them in another."""
    strains = network(scenes, rng, LIVE_SECONDS, 60)[0]
    with tempfile.TemporaryDirectory() as name:
        folders, output = [Path(name, one) for one in DETECTORS], Path(name, "out")
        for folder in folders:
            folder.mkdir()
        command = [*GWSIFT, "watch", *folders, "-o", output]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as watcher:
            try:
                while watcher.poll() is None and not (output / "watch.json").exists():
                    time.sleep(0.1)
                landed = deliver(strains, folders)
                time.sleep(1)
            finally:
                watcher.terminate()
        lags = [
            path.stat().st_ctime - landed[path.name[2:4], int(path.name.split("-")[2])]
            for path in output.glob("*.gwf")
        ]
    row = len(landed), len(lags), *(f"{one:.2f}" for one in np.quantile(lags, [0.5, 0.95, 1]))
    print_table("Lag", ["Frames in", "Out", "Median, s", "95%", "Worst"], [row])


def deliver(strains, folders):
    """Write a frame of each detector every second. Gives the time at which each appeared."""
    begun, landed = time.monotonic(), {}
    for second in range(LIVE_SECONDS):
        time.sleep(max(begun + second - time.monotonic(), 0))
        for (name, strain), folder in zip(strains.items(), folders, strict=True):
            channel, state = f"{name}:GDS-CALIB_STRAIN", f"{name}:GDS-CALIB_STATE_VECTOR"
            channels = {channel: strain.reshape(-1, FULL_RATE)[second], state: np.full(16, 3, "u4")}
            rates, gps = {channel: FULL_RATE, state: 16}, GPS + second
            gwframe.write(folder / "draft", channels, gps, rates, name=name)
            (folder / "draft").rename(folder / f"{name[0]}-{name}_llhoft-{gps}-1.gwf")
            landed[name, gps] = time.time()
    return landed


if __name__ == "__main__":
    tables = safety, glitches, events, cost, pace, memory, lag
    run_tables(__doc__.splitlines()[0], {table.__name__: table for table in tables})
