"""How well `denoise` and `match` recover signals: python benchmarks/recovery.py [PART...]"""

from pathlib import Path
from time import process_time

import numpy as np
from markdown_tables import print_table
from recovery_scenes import Detector, Sources
from scenes import command_line
from scipy import fft
from threadpoolctl import threadpool_limits

import gwsift
from gwsift.jobs.match import catalog_model
from gwsift.strain import simulate

FIGURES = Path(__file__).parents[1] / "docs/benchmarks"
EVENTS = {
    "GW150914": ("H-H1_LOSC_4_V2-1126259446-32.hdf5", "L-L1_LOSC_4_V2-1126259446-32.hdf5"),
    "GW151226": ("H-H1_LOSC_4_V2-1135136334-32.hdf5", "L-L1_LOSC_4_V2-1135136334-32.hdf5"),
    "GW170814": (
        "L-L1_GWOSC_16KHZ_R1-1186741846-32.hdf5",
        "H-H1_GWOSC_16KHZ_R1-1186741846-32.hdf5",
    ),
    "GW190521": ("GW190521_L1_32s_gwpy.hdf5", "GW190521_H1_32s_gwpy.hdf5"),
}


def score(
    rng: np.random.Generator, detector: Detector, model: str, waveform: np.ndarray, snr: float
) -> list[float]:
    """Mismatches of the fit and of the best single atom, and the coverage of the two bands."""
    truth = detector.scaled(np.roll(waveform, rng.integers(detector.rate // 2)), snr)
    result = detector.denoise(truth + detector.noise(rng), model)
    if not result.detected:
        return [1, 1, np.nan, np.nan]
    estimate, white = result.loudest.arrival, detector.whiten(truth)
    atom = estimate.look.fit(rigid=True).whitened.cut(0, detector.size).samples
    loud = abs(white) > 0.1 * abs(white).max()
    bands = (
        (result.whitened_interval, estimate.whitened.whitener.whiten(truth)),
        (result.interval, truth),
    )
    covered = [((low.value <= x) & (x <= high.value))[loud].mean() for (low, high), x in bands]
    fitted = detector.mismatch(result.waveform.value, truth)
    return [fitted, gwsift.sparse.mismatch(atom, white), *covered]


def accuracy(sources: Sources, rng: np.random.Generator) -> None:
    design, o3, count = sources.design, sources.o3, range(24)
    supernovae = [sources.supernova(name, design) for name in sources.held_out] * 5
    sets = {
        "Left-out supernovae": (design, "supernova", supernovae, (20, 10)),
        "Numerical mergers, 70–200": (o3, "bbh", sources.numerical_mergers(rng), (20, 10)),
        "Precessing, 30–300": (
            o3,
            "bbh",
            [sources.merger(rng, (30, 300)) for _ in count],
            (50, 20),
        ),
        "Precessing, 10–30": (o3, "bbh", [sources.merger(rng, (10, 30)) for _ in count], (50, 20)),
        "Eccentric (0.1)": (
            o3,
            "bbh",
            [sources.eccentric_merger(rng, 0.1) for _ in count],
            (50, 20),
        ),
    }
    rows = []
    for name, (detector, model, waveforms, snrs) in sets.items():
        for snr in snrs:
            scores = np.array([score(rng, detector, model, one, snr) for one in waveforms])
            mismatches = *np.quantile(scores[:, 0], [0.5, 0.9]), np.median(scores[:, 1])
            rows.append(
                [name, snr, f"{np.sum(scores[:, 0] < 1)} of {len(scores)}"]
                + [f"{value:.2%}" for value in mismatches]
                + [f"{value:.0%}" for value in np.nanmean(scores[:, 2:], axis=0)]
            )
    heads = "Signals", "SNR", "Found", "Median", "90th percentile", "Best atom alone"
    print_table("Mismatch and coverage", [*heads, "Whitened band", "Strain band"], rows)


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
    rows, shown = [], []
    for event, files in EVENTS.items():
        for file in files:
            ((detector, strain),) = gwsift.read(sources.data / "strain" / file).items()
            result = gwsift.denoise(strain, "bbh")
            if not result.detected:  # Look again, at the time that the other detector gave.
                result = gwsift.denoise(strain, "bbh", time=shown[-1].time)
                detector += ", time given"
            if file == files[0]:
                shown.append(result)
            found = (
                [f"{result.time:.4f}", f"{result.snr:.1f}", f"{result.sigma:.1f}"]
                if result.detected
                else ["no signal", "", ""]
            )
            rows.append([event, detector, *found])
    print_table("Real events", ["Event", "Detector", "GPS time", "SNR", "Sigma"], rows)
    gwsift.plot_waveform(*shown).savefig(FIGURES / "recovery-events.png", dpi=70)

    _, relativity = np.loadtxt(sources.data / "catalogs/GW150914_4_NR_waveform.txt").T
    fitted = shown[0].loudest.arrival.whitened
    fade = np.minimum(np.arange(len(relativity)) / 400, 1)
    white = fitted.whitener.whiten(np.pad(relativity * fade, (0, fitted.size - len(relativity))))
    product = fft.rfft(fitted.samples) * fft.rfft(white).conj()
    for name, shifts in ("whole samples", 1), ("sixteenths of a sample", 16):
        overlap = shifts * fft.irfft(product, shifts * fitted.size).max()
        overlap /= np.linalg.norm(fitted.samples) * np.linalg.norm(white)
        print(f"\nGW150914 in H1 against numerical relativity, shifted by {name}: {overlap:.4f}")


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


def main(parts: dict, description: str) -> None:
    parser = command_line(description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    sources = Sources(arguments.data)
    for name in arguments.parts or parts:
        parts[name](sources, np.random.default_rng(arguments.seed))


if __name__ == "__main__":
    main({part.__name__: part for part in (accuracy, separation, events, rotation, speed)}, __doc__)
