"""gwsift beside other ways to remove a glitch, on the same glitches, as Markdown tables.

Every model is learned from one detector's glitches and scored on the other's.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import peers_2020
import peers_fixed
from markdown_tables import print_table
from peers_fixed import Span
from pycbc.conversions import mass1_from_mchirp_q
from pycbc.filter import matched_filter
from pycbc.types import FrequencySeries, TimeSeries
from pycbc.waveform import get_fd_waveform
from scenes import LONG, MIDDLE, RATE, SHORT, Scenes, clean, command_line
from threadpoolctl import threadpool_limits

import gwsift
from gwsift.sparse import whiteness
from gwsift.strain.tiles import scan
from gwsift.strain.whiten import Whitener, condition

Method = Callable[[np.ndarray, Whitener, Span], np.ndarray]

OURS = "gwsift"
ONE, TWO = "2020 recipe, one dictionary", "2020 recipe, two dictionaries"
SNRS = (10, 20, 50, 150)
# Seconds on each side of a short and of a long glitch in which methods look and are scored.
SHORT_REACH, LONG_REACH = 0.25, 1.0
# Hz. Tiles are scored where every recording has data.
BAND = (20.0, 1600.0)
# A glitch is there if its loudest tile passes the first SNR, and gone if none passes the second.
PRESENT, GONE = 7.5, 6.0
GW170817_GLITCH, GW170817_MERGER = 1187008881.39, 1187008882.43


@dataclass(frozen=True)
class Cleaner:
    """gwsift as a `Method`. It estimates the noise for itself, and is told what ``hint`` says."""

    base: gwsift.Model
    hint: str | None

    def __call__(self, strain: np.ndarray, whitener: Whitener, span: Span) -> np.ndarray:
        settings = {self.hint: (float(np.mean(span)),)} if self.hint else {}
        return strain - clean(strain, self.base, **settings).findings.glitch_model(0, len(strain))


class Contest:
    """All methods, trained without one detector's glitches, and the tables that score them."""

    def __init__(self, scenes: Scenes, detector: str, draws: int, seed: int) -> None:
        self.scenes, self.detector, self.draws, self.seed = scenes, detector, draws, seed
        self.training = [g for g in scenes.glitches(SHORT, snr=0) if g.detector != detector]
        self.short = scenes.glitches(SHORT, [detector])

    def methods(self, hint: str | None, atom_length: int = 128) -> dict[str, Method]:
        base = self.scenes.model_without(self.detector)
        first = peers_2020.learn(self.training, peers_2020.FIRST_COUNT, atom_length)
        second = peers_2020.learn(self.training, peers_2020.SECOND_COUNT, peers_2020.SECOND_LENGTH)
        return {
            "Gating": peers_fixed.gate,
            "PyCBC's inpainting": peers_fixed.inpaint,
            "Log-normal fit": peers_fixed.log_normal,
            "Sine-Gaussian pursuit": peers_fixed.sine_gaussians,
            ONE: peers_2020.Recipe(first),
            TWO: peers_2020.Recipe(first, second),
            OURS: Cleaner(base, hint),
        }

    def known(self) -> None:
        """The error left by removing a known glitch: what was missed, and the noise taken."""
        rng, methods = np.random.default_rng(self.seed), self.methods("glitches")
        errors, seconds = defaultdict(list), defaultdict(list)
        for snr in SNRS:
            for glitch in self.short * self.draws:
                noise = self.scenes.noise(rng)
                strain = noise + self.scenes.shape(glitch, snr)
                started = time.process_time()
                whitener = condition(strain, RATE)
                conditioning = time.process_time() - started
                for name, method in methods.items():
                    started = time.process_time() - conditioning * (name != OURS)
                    cleaned = method(strain, whitener, around(MIDDLE, SHORT_REACH))
                    seconds[name].append(time.process_time() - started)
                    errors[name, snr].append(np.linalg.norm(self.scenes.whitened(cleaned - noise)))
        print_table(
            f"Known glitches: median SNR of the error, {len(self.short) * self.draws} trials each",
            ["Method", *(f"Glitch SNR {snr}" for snr in SNRS), "CPU ms"],
            (
                [name]
                + [f"{np.median(errors[name, snr]):.1f}" for snr in SNRS]
                + [f"{1000 * np.median(seconds[name]):.0f}"]
                for name in methods
            ),
        )

    def real(self) -> None:
        """The loudest tile left of real glitches in their own noise. All methods know the time."""
        rng, methods = np.random.default_rng(self.seed), self.methods("glitches")
        left = defaultdict(list)
        groups = {"Blips, tomtes": (SHORT, SHORT_REACH), "Longer kinds": (LONG, LONG_REACH)}
        for group, (labels, reach) in groups.items():
            for glitch in self.scenes.glitches(labels, [self.detector]):
                strain, span = self.scenes.recording(glitch, rng), around(MIDDLE, reach)
                whitener = condition(strain, RATE)
                if loudest(strain, whitener, span) < PRESENT:
                    continue
                for name, method in {"Nothing done": untouched, **methods}.items():
                    cleaned = method(strain, whitener, span)
                    scores = loudest(cleaned, whitener, span), noise_left(cleaned, whitener, span)
                    left[name, group].append(scores)

        def cells(name: str, group: str) -> list[str]:
            tiles, noise = np.transpose(left[name, group])
            gone = f"{(tiles < GONE).sum()} of {len(tiles)}"
            return [gone, f"{np.median(tiles):.1f}", f"{np.median(noise):.2f}"]

        print_table(
            "Real recordings",
            ["Method", *(h for group in groups for h in (f"{group}: gone", "Tile", "Noise left"))],
            (
                [name, *(cell for group in groups for cell in cells(name, group))]
                for name in ("Nothing done", *methods)
            ),
        )

    def overlap(self) -> None:
        """A glitch of SNR 15 to 60 within 0.1 s of a merger of SNR 15."""
        rng = np.random.default_rng(self.seed)
        methods = {"Nothing done": untouched, **self.methods("signals")}
        errors, shifts = defaultdict(list), defaultdict(list)
        for glitch in self.short * self.draws:
            merger = self.scenes.merger(rng, 15)
            wanted, signal = self.scenes.noise(rng) + merger, self.scenes.whitened(merger)
            when = MIDDLE + rng.uniform(-0.1, 0.1)
            strain = wanted + self.scenes.shape(glitch, rng.uniform(15, 60), when)
            whitener = condition(strain, RATE)
            for name, method in methods.items():
                cleaned = method(strain, whitener, around(MIDDLE, SHORT_REACH))
                error = self.scenes.whitened(cleaned - wanted)
                errors[name].append(np.linalg.norm(error))
                shifts[name].append(abs(error @ signal) / (signal @ signal))
        print_table(
            f"A glitch on a merger, {len(self.short) * self.draws} trials",
            [
                "Method",
                "Median SNR of the error",
                "Merger's amplitude moved: median",
                "90th percentile",
            ],
            (
                [name, f"{np.median(errors[name]):.1f}"]
                + [f"{shift:.1%}" for shift in np.quantile(shifts[name], [0.5, 0.9])]
                for name in methods
            ),
        )

    def recipe(self) -> None:
        """The 2020 paper's table: each real blip's SNR and whiteness, before and after."""
        rng, methods = np.random.default_rng(self.seed), self.methods("glitches")
        compared = {"Before": untouched} | {name: methods[name] for name in (ONE, TWO, OURS)}
        rows, ratios, span = [], [], around(MIDDLE, SHORT_REACH)
        for glitch in self.short:
            strain = self.scenes.recording(glitch, rng)
            whitener = condition(strain, RATE)
            results = [method(strain, whitener, span) for method in compared.values()]
            snrs = np.array([loudest(cleaned, whitener, span) for cleaned in results])
            flatness = [whiteness(within(one, whitener, span), RATE, BAND) for one in results]
            rows.append([glitch.label, *map("{:.1f} / {:.3f}".format, snrs, flatness)])
            ratios.append(snrs[0] / snrs[1:])
        rows.append(["Mean fall in SNR", "", *(f"{r:.1f}-fold" for r in np.mean(ratios, axis=0))])
        print_table("The 2020 paper's table: SNR / whiteness", ["Glitch", *compared], rows)

    def gw170817(self) -> None:
        """The 2020 paper's experiment on Livingston's glitch, with atoms of 256 samples."""
        source = gwsift.read(self.scenes.data / "strain/GW170817_L1_20-1024Hz.hdf5")["L1"].load()
        strain, span = source.samples.astype(float), around(GW170817_GLITCH - source.t0, 0.5)
        whitener = condition(strain, RATE)
        chirp_snr = Chirp(whitener, len(strain), GW170817_MERGER - source.t0)
        rows = []
        for name, method in {"Nothing done": untouched, **self.methods(None, 256)}.items():
            cleaned = method(strain, whitener, span)
            tiles = scan(whitener.whiten_data(cleaned), RATE, (25, 1000), 0, span=span)
            bands = tiles.frequency < 50, tiles.frequency >= 50
            snrs = [*(tiles.take(band).loudest() for band in bands), chirp_snr(cleaned)]
            rows.append([name, *(f"{snr:.1f}" for snr in snrs)])
        print_table(
            "GW170817 in Livingston",
            ["Method", "Loudest tile, 25–50 Hz", "50–1000 Hz", "Chirp's SNR"],
            rows,
        )


class Chirp:
    """GW170817's SNR by PyCBC's matched filter, over equal masses without spin."""

    # Hz. The inspiral from here fits in the 30 s that the file holds of it.
    LOWEST, HIGHEST = 38.0, 1000.0

    def __init__(self, whitener: Whitener, size: int, merger: float) -> None:
        self.psd = FrequencySeries(
            whitener.spectrum.at(whitener.frequencies(size)) ** 2, RATE / size
        )
        self.merger = merger
        self.templates = [
            get_fd_waveform(
                approximant="IMRPhenomD", mass1=mass, mass2=mass, f_lower=self.LOWEST,
                f_final=RATE / 2, delta_f=RATE / size,
            )[0]
            for mass in mass1_from_mchirp_q(np.arange(1.1972, 1.198, 2e-5), 1.0)
        ]  # fmt: skip

    def __call__(self, strain: np.ndarray) -> float:
        data = TimeSeries(strain, 1 / RATE).to_frequencyseries()
        near = slice(*(round(time * RATE) for time in around(self.merger, 0.1)))
        return max(
            abs(matched_filter(h, data, self.psd, self.LOWEST, self.HIGHEST).numpy()[near]).max()
            for h in self.templates
        )


def around(time: float, reach: float) -> Span:
    return time - reach, time + reach


def untouched(strain: np.ndarray, whitener: Whitener, span: Span) -> np.ndarray:
    return strain


def within(strain: np.ndarray, whitener: Whitener, span: Span) -> np.ndarray:
    return whitener.whiten_data(strain)[round(span[0] * RATE) : round(span[1] * RATE)]


def loudest(strain: np.ndarray, whitener: Whitener, span: Span) -> float:
    return scan(whitener.whiten_data(strain), RATE, BAND, 3, span=span).loudest()


def noise_left(strain: np.ndarray, whitener: Whitener, span: Span) -> float:
    """The whitened power of the quietest 1/32 s in a span, as a share of that in earlier data."""
    spans = span, (span[0] - 4, span[1] - 4)
    powers = (within(strain, whitener, one).reshape(-1, RATE // 32).var(axis=1) for one in spans)
    return np.divide(*map(min, powers))


if __name__ == "__main__":
    tables = "known", "real", "overlap", "recipe", "gw170817"
    parser = command_line(__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--detector", choices=("H1", "L1"), default="L1", help="the one scored")
    parser.add_argument("--draws", type=int, default=5, help="noise draws for each glitch")
    arguments = parser.parse_args()
    contest = Contest(Scenes(arguments.data), arguments.detector, arguments.draws, arguments.seed)
    with threadpool_limits(1):
        for table in arguments.tables:
            getattr(contest, table)()
