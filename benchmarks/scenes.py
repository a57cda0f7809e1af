"""Strain for the glitch benchmarks: real glitches, mergers, and noise with a real spectrum.

Every scene is `DURATION` seconds at `RATE` Hz from GPS time zero, with its subject at `MIDDLE`.
"""

import argparse
import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import fft
from threadpoolctl import threadpool_limits

import gwsift
from gwsift.jobs.clean import clean_with
from gwsift.strain import simulate
from gwsift.strain.band import band_window
from gwsift.strain.gaps import ramp
from gwsift.strain.series import Strain
from gwsift.strain.spectrum import Spectrum, estimate_spectrum
from gwsift.strain.whiten import Whitener

RATE, DURATION, MIDDLE = 4096, 32, 16.0
SIZE = RATE * DURATION
TIMES = np.arange(SIZE) / RATE
SHORT = ("Blip", "Tomte")
LONG = ("Whistle", "Scattered_Light", "Light_Modulation")
# Fainter glitches than this, by their catalog SNR, barely stand out of the noise.
MIN_SNR = 10.0


class Glitch(NamedTuple):
    """A real O3a glitch: 12 s of whitened data, and DeepExtractor's estimate of the middle 2 s."""

    label: str
    detector: str
    snr: float
    whitened: np.ndarray
    estimate: np.ndarray


class Scenes:
    """Makes strain from the folder of real data."""

    def __init__(self, data: Path) -> None:
        self.data = data
        self.spectrum = Spectrum(*np.loadtxt(data / "strain/H1_O3b_asd.txt").T)
        # A glitch does not ring the detector's lines, so it is coloured without them.
        self._colouring = Whitener(self.spectrum, RATE, (10.0, RATE / 2)).colouring(SIZE)
        with np.load(data / "glitches/o3a_whitened.npz") as file:
            self._glitches = list(map(Glitch, *(file[name] for name in Glitch._fields)))
        self._models: dict[str, gwsift.Model] = {}
        self._script = runpy.run_path(
            str(Path(__file__).parents[1] / "scripts/build_glitch_model.py")
        )

    def glitches(
        self, labels: Sequence[str], detectors: Sequence[str] = ("H1", "L1"), snr: float = MIN_SNR
    ) -> list[Glitch]:
        return [
            one
            for one in self._glitches
            if one.label in labels and one.detector in detectors and one.snr >= snr
        ]

    def model_without(self, source: str) -> gwsift.Model:
        """The shipped glitch model, built again without the glitches of a detector or an event."""
        if source not in self._models:
            recordings = self._script["around_events"](self.data)
            learned = source in ("H1", "L1") or any(
                source in one.sources and one.label in self._script["SHARES"] for one in recordings
            )
            self._models[source] = (
                self._script["glitch_model"](self.data, source)
                if learned
                else gwsift.Model.load("glitch")
            )
        return self._models[source]

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """Gaussian noise with the spectrum of H1 in O3b, lines included."""
        return simulate.noise(rng, SIZE, RATE, self.spectrum)

    def whitened(self, samples: np.ndarray) -> np.ndarray:
        """Whitened by the true spectrum of `noise`: the norm of the result is the optimal SNR."""
        return simulate.exactly_whitened(samples, RATE, self.spectrum)

    def shape(self, glitch: Glitch, snr: float, time: float = MIDDLE) -> np.ndarray:
        """A glitch free of noise: the middle of a real one's estimate, 0.25 s of a short one."""
        reach = 0.125 if glitch.label in SHORT else 1.0
        white = _in_the_middle(glitch.estimate) * ramp(2.5 * (1 - abs(TIMES - MIDDLE) / reach))
        gain = band_window(fft.rfftfreq(SIZE, 1 / RATE), simulate.SNR_BAND) * self._colouring
        strain = np.roll(fft.irfft(fft.rfft(white) * gain), round((time - MIDDLE) * RATE))
        return simulate.at_snr(strain, snr, RATE, self.spectrum)

    def recording(self, glitch: Glitch, rng: np.random.Generator) -> np.ndarray:
        """A real glitch in its own noise, which simulated noise continues, as strain."""
        own = estimate_spectrum(glitch.whitened.astype(float), RATE)
        angle = np.pi / 2 * ramp(len(glitch.whitened) / RATE / 2 - abs(TIMES - MIDDLE))
        white = _in_the_middle(glitch.whitened) * np.sin(angle)
        white += simulate.noise(rng, SIZE, RATE, own) * np.cos(angle)
        return fft.irfft(fft.rfft(white) * self._colouring)

    def merger(
        self, rng: np.random.Generator, snr: float, total_masses: tuple[float, float] = (20, 120)
    ) -> np.ndarray:
        """A precessing merger with higher modes; its total mass is log-uniform in a range."""
        total, ratio = np.exp(rng.uniform(*np.log(total_masses))), rng.uniform(1, 4)
        masses = total * ratio / (1 + ratio), total / (1 + ratio)
        spins = tuple(rng.uniform(-0.45, 0.45, 6))
        angles = np.arccos(rng.uniform(-1, 1)), rng.uniform(0, 2 * np.pi)
        strain = simulate.merger(SIZE, RATE, MIDDLE, masses, spins, *angles)
        return simulate.at_snr(strain, snr, RATE, self.spectrum)


def _in_the_middle(samples: np.ndarray) -> np.ndarray:
    return np.pad(samples.astype(float), (SIZE - len(samples)) // 2)


def clean(samples: np.ndarray, base: gwsift.Model | None, **settings: object) -> gwsift.Result:
    """`gwsift.clean` of one scene, with ``base`` in place of the shipped glitch model."""
    options = gwsift.Settings(base=base, **settings)
    return clean_with({"X1": Strain(samples, RATE)}, options)["X1"]


def command_line(description: str) -> argparse.ArgumentParser:
    """The options that every glitch benchmark has."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    return parser


def run_tables(description: str, tables: dict) -> None:
    """Print the tables that the command line names, or all, on one thread."""
    parser = command_line(description)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    arguments = parser.parse_args()
    with threadpool_limits(1):
        for name in arguments.tables or tables:
            tables[name](Scenes(arguments.data), np.random.default_rng(arguments.seed))
