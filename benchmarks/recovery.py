"""How well `denoise` and `match` recover signals: python benchmarks/recovery.py [PART...]"""

import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from subprocess import check_output
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from gwpy.timeseries import TimeSeries
from markdown_tables import print_table
from recovery_scenes import RATE, T0, Detector, Network, Sources
from scenes import SHORT, Scenes, command_line
from scipy import fft
from threadpoolctl import threadpool_limits

import gwsift
from gwsift.jobs.match import catalog_model
from gwsift.strain import simulate

FIGURES = Path(__file__).parents[1] / "docs/benchmarks"
EVENTS = {
    "GW150914": "*1126259446-32.hdf5",
    "GW151226": "*1135136334-32.hdf5",
    "GW170814": "*1186741846-32.hdf5",
    "GW190521": "GW190521_*",
}
# What a process prints at its end: its processor time, and its peak memory in kB.
USAGE = (
    "import time; print(time.process_time(), "
    "open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)
HEADS = ["Signals", "SNR", "Found", "Median", "90th percentile", "Whitened band", "Strain band"]


def summary(scores: list[list[float]]) -> list[str]:
    """The last five of `HEADS`. A signal that is not found counts as a mismatch of one."""
    table = np.array(scores)
    errors = np.quantile(table[:, 0], [0.5, 0.9], method="inverted_cdf")
    bands = [f"{value:.0%}" for value in np.nanmean(table[:, 1:], axis=0)]
    return [f"{np.sum(table[:, 0] < 1)}/{len(table)}", *(f"{one:.1%}" for one in errors), *bands]


def templates(sources: Sources, rng: np.random.Generator) -> None:
    design, o3, count = sources.design, sources.o3, range(24)
    sets = {
        "Bounces": ([sources.supernova(name, design) for name in sources.held_out] * 5, (20, 10)),
        "Numerical mergers, 70–200": (sources.numerical_mergers(rng), (20, 10)),
        "Precessing, 30–300": ([sources.merger(rng, (30, 300)) for _ in count], (50, 20)),
        "Precessing, 10–30": ([sources.merger(rng, (10, 30)) for _ in count], (50, 20)),
        "Eccentric": ([sources.eccentric_merger(rng, 0.1) for _ in count], (50, 20)),
    }

    def score(name: str, waveform: np.ndarray, snr: float) -> list[float]:
        detector, model = (design, "supernova") if name == "Bounces" else (o3, "bbh")
        truth = detector.scaled(np.roll(waveform, rng.integers(detector.rate // 2)), snr)
        result = detector.denoise(truth + detector.noise(rng), model)
        return Network({"X1": detector}).score(result, {"X1": truth})

    rows = (
        [name, snr, *summary([score(name, one, snr) for one in waveforms])]
        for name, (waveforms, snrs) in sets.items()
        for snr in snrs
    )
    print_table("Templates in one detector", HEADS, rows)


def networks(sources: Sources, rng: np.random.Generator) -> None:
    """Each set of signals is recovered in several ways from the same noise."""
    three, count = sources.three, range(20)
    one = Network({"H1": three.detectors["H1"]})
    bursts = [(sources.noise_burst(rng), None) for _ in count]
    mergers = [(sources.both_polarisations(rng), None) for _ in count]
    supernovae = [*sources.turbulent()] * 2
    glitch = sources.o3.scaled(simulate.blip(sources.o3.size, RATE, 4.0, 70, 1.5), 30)
    sets = [
        ("Noise bursts", three, bursts, 20, ["burst", "burst, sky"]),
        ("The same under a blip", three, bursts, 20, ["burst"]),
        ("Mergers, 30–150", three, mergers, 15, ["burst", "bbh"]),
        ("Mergers, 30–150", three, mergers, 25, ["burst"]),
        ("Mergers, 30–150", three, mergers, 50, ["burst", "bbh"]),
        ("Turbulent supernovae", three, supernovae, 25, ["burst", "supernova"]),
        ("Turbulent supernovae", three, supernovae, 40, ["burst", "supernova"]),
        ("The same in one detector", one, supernovae, 40, ["burst", "supernova"]),
    ]

    def rows() -> Iterator[list]:
        for name, network, waves, snr, ways in sets:
            scores, seconds, learned = {way: [] for way in ways}, {way: [] for way in ways}, 0
            for wave, without_it in waves:
                truth, sky = network.seen(rng, wave, snr)
                strains = network.in_noise(rng, truth)
                if "blip" in name:
                    strains["L1"] += (
                        glitch * 30 / np.linalg.norm(network.detectors["L1"].whiten(glitch))
                    )
                for way in ways:
                    model, start = (
                        without_it if way == "supernova" else way.split(",")[0],
                        process_time(),
                    )
                    result = network.denoise(strains, model, sky=sky if "sky" in way else None)
                    seconds[way].append(process_time() - start)
                    scores[way].append(network.score(result, truth))
                    learned += any("envelope" in signal.prior for signal in result.signals)
            for way in ways:
                how = f"`{way}`" + f" ({learned} learned)" * (way == "supernova")
                times = "{:.1f}, {:.1f}".format(*np.quantile(seconds[way], [0.5, 0.9]))
                yield [how, name, snr, *summary(scores[way]), times]

    print_table("One wave in three detectors", ["Model", *HEADS, "Seconds: median, 90%"], rows())


def separation(sources: Sources, rng: np.random.Generator) -> None:
    o3, rows = sources.o3, []
    for label, offset in ("20 ms before it", -0.02), ("0.5 s before it", -0.5), ("absent", None):
        scores = []
        for name in sources.held_out * 2:
            parts = {"bbh": o3.scaled(sources.merger(rng, (30, 90)), 20)}
            if offset:
                parts["supernova"] = o3.scaled(sources.supernova(name, o3, 6 + offset), 20)
            strain = sum(parts.values()) + o3.noise(rng)
            found = {
                model: o3.denoise(strain, model).waveform.value for model in ("bbh", "supernova")
            }
            scores.append([o3.mismatch(found[k], parts.get(k, parts["bbh"])) for k in found])
        found_any = [f"{count} of {len(scores)}" for count in np.sum(np.array(scores) < 1, axis=0)]
        medians = [f"{value:.1%}" if value < 1 else "" for value in np.median(scores, axis=0)]
        rows.append([label, found_any[0], medians[0], found_any[1], medians[1]])
    heads = "The supernova is", "`bbh` finds", "Its mismatch", "`supernova` finds", "Its mismatch"
    print_table("A merger and a supernova, both of SNR 20", heads, rows)


def events(sources: Sources, rng: np.random.Generator) -> None:
    rows = []
    for event, pattern in EVENTS.items():
        strains = gwsift.read(sorted((sources.data / "strain").glob(pattern)))
        fitted = gwsift.denoise(strains, "bbh")
        found, named = gwsift.denoise(strains, "burst"), ""
        if not found.detected:
            found, named = gwsift.denoise(strains, "burst", time=fitted.time), ", time given"
        for model, result in ("`bbh`", fitted), ("`burst`" + named, found):
            cells = ["no signal"] + [""] * 4
            if result.detected:
                pair = [np.hstack([one[n].whitened.value for n in one]) for one in (result, fitted)]
                delay = 1000 * (result.delays["L1"] - result.delays["H1"])
                values = result.snr, delay, result.sigma, result.log_odds
                cells = [
                    *(f"{one:.1f}" for one in values),
                    f"{1 - gwsift.sparse.mismatch(*pair):.3f}",
                ]
            rows.append([event, model, *cells])
        if event == "GW150914":
            gwsift.plot_waveform(found).savefig(FIGURES / "recovery-events.png", dpi=70)
            hanford = fitted["H1"].loudest.arrival.whitened
    heads = "Event", "Model", "SNR", "L1 − H1 (ms)", "Sigma", "Log odds", "Overlap with `bbh`"
    print_table("Real events", heads, rows)

    _, relativity = np.loadtxt(sources.data / "catalogs/GW150914_4_NR_waveform.txt").T
    fade = np.minimum(np.arange(len(relativity)) / 400, 1)
    white = hanford.whitener.whiten(np.pad(relativity * fade, (0, hanford.size - len(relativity))))
    overlap = fft.irfft(fft.rfft(hanford.samples) * fft.rfft(white).conj()).max()
    overlap /= hanford.snr * np.linalg.norm(white)
    print(f"\nGW150914 in H1 against numerical relativity, at the best whole sample: {overlap:.4f}")


def rotation(sources: Sources, rng: np.random.Generator) -> None:
    detector, catalog = Detector(sources.design.spectrum), sources.catalog
    model, rows = catalog_model(catalog), []
    trained = [name for name in catalog.names if name not in sources.held_out]
    for label, names in (
        ("128 that set its constants", trained),
        ("8 left out", sources.held_out * 8),
    ):
        for snr in 20, 10:
            errors, covered = [], []
            for name in names:
                others = model.shapes.select(np.array(catalog.names) != name)
                truth = catalog.parameters["Betai"][catalog.names.index(name)]
                strain = detector.scaled(sources.supernova(name, detector), snr) + detector.noise(
                    rng
                )
                result = gwsift.match(
                    strain, gwsift.Model("signal", "strain", shapes=others), detector.spectrum, 4.0,
                    sample_rate=detector.rate,
                )  # fmt: skip
                if result.recovery.detected:
                    estimate, low, high = result.estimate("Betai")
                    best = result.recovery.loudest.arrival.look.scan.best[0]
                    errors.append([estimate - truth, others.parameters["Betai"][best] - truth])
                    covered.append(low <= truth <= high)
            errors = np.abs(errors)
            sizes = (
                np.median(errors, axis=0),
                errors.mean(axis=0),
                np.sqrt(np.mean(errors**2, axis=0)),
            )
            cells = [f"{ours:.2f} ({peer:.2f})" for ours, peer in sizes]
            rows.append(
                [label, snr, f"{len(errors)} of {len(names)}", *cells, f"{np.mean(covered):.0%}"]
            )
    heads = "Waveforms", "SNR", "Found", "Median", "Mean", "RMS", "Within the 90% interval"
    print_table("Error in Betai: match (best template)", heads, rows)


def speed(sources: Sources, rng: np.random.Generator) -> None:
    import spams

    detector = sources.design
    supernova = detector.scaled(sources.supernova(sources.held_out[0], detector), 20)
    merger = simulate.merger(detector.size, detector.rate, 4.0, (36, 29))
    strain = supernova + detector.noise(rng)
    other = detector.scaled(merger, 20) + detector.noise(rng)
    examples = [sources.supernova(name, detector) for name in sources.catalog.names[::4]]
    examples = [(one / abs(one).max())[one != 0] for one in examples]
    atoms = gwsift.sparse.learn(
        gwsift.sparse.draw_patches(examples, 256, 5000), 500, 0.1, iterations=10
    ).atoms

    def published() -> np.ndarray:
        """Only its coding, in single precision, at a penalty under which nearly all codes are 0."""
        samples = (strain / strain.std()).astype(np.float32)
        windows = np.asfortranarray(np.lib.stride_tricks.sliding_window_view(samples, 256)[::2].T)
        penalty = np.quantile(abs(atoms @ windows[:, ::50]).max(axis=0), 0.99)
        return spams.lasso(
            windows, D=np.asfortranarray(atoms.T, "f4"), lambda1=penalty, numThreads=1
        )

    jobs = {
        "`supernova`": lambda: detector.denoise(strain, "supernova").waveform,
        "`bbh`": lambda: detector.denoise(other, "bbh").waveform,
        "`supernova`, with the band": lambda: detector.denoise(strain, "supernova").interval,
        "`bbh`, with the band": lambda: detector.denoise(other, "bbh").interval,
        "The 2016 recipe on SPAMS": published,
    }
    seconds = {}
    with threadpool_limits(1):
        for name, job in jobs.items():
            marks = [process_time()]
            for _ in range(5):
                job()
                marks.append(process_time())
            seconds[name] = np.median(np.diff(marks))
    peer = seconds["The 2016 recipe on SPAMS"]
    rows = [[name, f"{value:.3f}", f"{value / peer:.2f}"] for name, value in seconds.items()]
    print_table("8 s at 16384 Hz on one core", ["Job", "Seconds", "Over SPAMS"], rows)


def hour(sources: Sources, rng: np.random.Generator) -> None:
    """An hour with a real glitch's shape each minute, from a file, in a process of its own."""
    scenes, o3, rows = Scenes(sources.data), sources.o3, []
    strain = o3.noise(rng, 3600)
    for minute, glitch in zip(range(60), cycle(scenes.glitches(SHORT))):
        shape = scenes.shape(glitch, rng.uniform(8, 30))
        strain[minute * 60 * RATE :][: len(shape)] += shape
    with TemporaryDirectory() as folder:
        path = Path(folder) / "hour.hdf5"
        TimeSeries(strain, sample_rate=RATE, t0=T0, name="H1:STRAIN").write(path)
        for job in 'denoise(s, "supernova")', 'denoise(s, "burst")', 'match(s, "bbh")':
            program = f"import gwsift; s = gwsift.read({str(path)!r}); gwsift.{job}; {USAGE}"
            seconds, peak = check_output([sys.executable, "-c", program], text=True).split()
            rows.append([f"`{job}`", f"{float(seconds):.0f}", int(peak) // 1024])
    print_table("An hour of one detector at 4096 Hz", ["Job", "Seconds", "MB"], rows)


def main(parts: dict, description: str) -> None:
    parser = command_line(description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    sources = Sources(arguments.data)
    for name in arguments.parts or parts:
        parts[name](sources, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main(
        {
            part.__name__: part
            for part in (templates, networks, separation, events, rotation, speed, hour)
        },
        __doc__,
    )
