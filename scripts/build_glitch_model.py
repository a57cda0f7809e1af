"""Rebuild the shipped glitch model: python scripts/build_glitch_model.py [DATA]"""

import argparse
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from scipy import fft, signal

from gwsift import Model, Settings, __version__, read
from gwsift.inference.growth import grow
from gwsift.inference.posterior import Posterior
from gwsift.inference.scenes import Priors
from gwsift.io.tables import read_table
from gwsift.jobs.clean import clean_with
from gwsift.models.grouping import RATE, Examples, learn_groups
from gwsift.models.groups import Group
from gwsift.models.model import SHIPPED
from gwsift.strain.band import band_window
from gwsift.strain.segment import Segment, delays
from gwsift.strain.simulate import design_spectrum
from gwsift.strain.whiten import condition

SEED, SIZE = 0, RATE // 2
FREQUENCIES = np.maximum(fft.rfftfreq(SIZE, 1 / RATE), 1)
# Every example matches its family's leader this well, as far as the number of families allows.
LIKENESS = 0.96
# Fits to fainter glitches than the first SNR, and examples below the second, mostly describe noise.
FAINTEST_FIT, FAINTEST_EXAMPLE = 7.0, 14.0
# Koi fish above this SNR stand for Gravity Spy's class of extremely loud glitches.
EXTREMELY_LOUD = 1000.0
# The classes that are not tracks, with their shares of such glitches in O3, roughly.
SHARES = {
    "Blip": 0.22, "Blip_Low_Frequency": 0.16, "Tomte": 0.3,
    "Koi_Fish": 0.17, "Extremely_Loud": 0.1, "Light_Modulation": 0.05,
}  # fmt: skip
# Each real example is stretched this many times, and real examples make up this share of a class.
COPIES, REAL_SHARE = 60, 0.4
# Standard deviations of the slope, curvature and skew in ln f that vary each spectrum: in its log
# amplitude and in its phase. Real glitches have nearly constant phase, as no merger has.
AMPLITUDES, PHASES = (0.15, 0.12, 0.05), (0.25, 0.06, 0.02)
CREDIT = (
    "O3a glitches from the Gravitational Wave Open Science Center, as packaged by deepextractor "
    "0.1.4 (MIT; arXiv:2501.18423) and classed by the Gravity Spy project; shape fits from the "
    "antiglitch project (MIT; arXiv:2309.06594); glitches around O3 catalog events, from the same "
    "center's strain as stored by the cogwheel project (arXiv:2207.03508), model-labelled"
)


class Recording(NamedTuple):
    """Strain, whitened or not, with a real glitch in its middle."""

    samples: np.ndarray
    rate: float
    snr: float
    label: str
    sources: tuple[str, ...]  # Its detector, and its event if it has one.


def from_fits(rng: np.random.Generator, frequency: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """Log-normal spectra, each whitened by design noise with its own low-frequency wall."""
    knee, order = rng.uniform([18, 2.5], [45, 4.5], (len(frequency), 2)).T[..., None]
    noise = design_spectrum(RATE).at(FREQUENCIES) * np.hypot(1, (knee / FREQUENCIES) ** order)
    logs = -sharpness[:, None] / 2 * np.log(FREQUENCIES / frequency[:, None]) ** 2 - np.log(noise)
    logs += np.log(band_window(FREQUENCIES, (9, RATE / 2)) + 1e-30)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def from_recording(rng: np.random.Generator, glitch: Recording) -> np.ndarray:
    """Spectra of a glitch as tiles fit it, at many speeds."""
    whitener = condition(glitch.samples, glitch.rate)
    data = Segment(whitener.whiten_data(glitch.samples), 0, whitener)
    middle = data.end / 2
    fit = grow(Posterior(data.around(middle, 2)), (middle - 0.1, middle + 0.1), Priors((), ()))
    model = fit.data.with_spectrum(fit.model(fit.parts))
    peak = model.times[abs(signal.hilbert(model.samples)).argmax()]
    samples = model.around(peak, 0.48).samples
    samples = samples * signal.windows.tukey(len(samples), 0.4)
    fine = fft.rfftfreq(round(8 * glitch.rate), 1 / glitch.rate)
    spectrum = fft.rfft(samples, round(8 * glitch.rate)) * delays(-0.24, fine)
    speeds = np.exp(rng.normal(0, 0.15, COPIES))
    return np.array([np.interp(FREQUENCIES / one, fine, spectrum, right=0) for one in speeds])


def labelled(data: Path) -> Iterator[Recording]:
    """The glitches that Gravity Spy has classed."""
    with np.load(data / "glitches/o3a_whitened.npz") as real:
        columns = (real[name] for name in ("whitened", "snr", "label", "detector"))
        for samples, snr, label, detector in zip(*columns, strict=True):
            yield Recording(samples.astype(float), RATE, snr, label, (detector,))


@cache
def around_events(data: Path) -> list[Recording]:
    """The glitches around the catalog events, found and classed by a model of all the others."""
    first = Model("glitch", "whitened", groups=groups_of(data, list(labelled(data)), "")[0])
    found = []
    for path in sorted((data / "events").glob("*.hdf5")):
        with h5py.File(path) as file:
            settings = Settings(signals=file.attrs["merger"], base=first)
        strains = {name: one.load() for name, one in read(path).items()}
        for name, result in clean_with(strains, settings).items():
            strain, rate = strains[name], strains[name].sample_rate
            for row in (row for row in result.findings.transients if row.patch):
                middle = round((row.time - strain.t0) * rate)
                reach = min(middle, strain.size - middle, round(16 * rate))
                samples = strain.samples[middle - reach : middle + reach].astype(float)
                label = "Extremely_Loud" if row.snr_before > EXTREMELY_LOUD else row.label
                found.append(Recording(samples, rate, row.snr_before, label, (name, path.stem)))
    return found


def varied(rng: np.random.Generator, spectra: np.ndarray) -> np.ndarray:
    """Rows of samples, from spectra that are each bent a little about their own band."""
    power, logs = abs(spectra) ** 2, np.log(FREQUENCIES)
    centre = (power @ logs / power.sum(axis=1))[:, None]
    x = 1.5 * np.tanh((logs - centre) / 1.5)
    bends = rng.normal(size=(len(spectra), 3, 2)) * np.transpose([AMPLITUDES, PHASES]) @ [1, 1j]
    spectra = spectra * np.exp(sum(bends[:, [n]] * (1.5 * x) ** (n + 1) for n in range(3)))
    return fft.fftshift(fft.irfft(spectra), axes=1).astype(np.float32)


def groups_of(data: Path, real: list[Recording], without: str) -> tuple[tuple[Group, ...], dict]:
    """The groups of the shape fits and the short, loud recordings; and how many those were."""
    rng, fits = np.random.default_rng(SEED), read_table(data / "glitches/shape_fits.csv")
    snr, frequency, sharpness = (fits.numbers(fits.find(name)) for name in ("snr", "f0", "gbw"))
    detector, labels = (np.array(fits.text(fits.find(name))) for name in ("ifo", "ml_label"))
    labels = np.where(snr > EXTREMELY_LOUD, "Extremely_Loud", labels)
    used = (snr > FAINTEST_FIT) & (detector != without)
    spectra, snr, labels = from_fits(rng, frequency[used], sharpness[used]), snr[used], labels[used]
    real = [one for one in real if one.label in SHARES and one.snr > FAINTEST_EXAMPLE]
    real = [one for one in real if without not in one.sources]
    copies = [from_recording(rng, one) for one in real]
    is_real = np.arange(len(snr) + COPIES * len(real)) >= len(snr)
    snr = np.append(snr, np.repeat([one.snr for one in real], COPIES))
    labels = np.append(labels, np.repeat([one.label for one in real], COPIES))
    weights = np.zeros(len(snr))
    for label, share in SHARES.items():
        for kind, part in ((is_real, REAL_SHARE), (~is_real, 1 - REAL_SHARE)):
            rows = kind & (labels == label)
            weights[rows] = part / max(rows.sum(), 1)
        weights[labels == label] *= share / max(weights[labels == label].sum(), 1e-9)
    rows = varied(rng, np.vstack([spectra, *copies]))
    groups = learn_groups(Examples(rows, rows, snr, weights, 0.0), labels, LIKENESS)
    return tuple(groups), {"examples": len(real), "shape_fits": len(spectra)}


def glitch_model(data: Path, without: str = "") -> Model:
    """The glitch model, learned from all glitches but those of one detector or one event."""
    groups, counts = groups_of(data, [*labelled(data), *around_events(data)], without)
    origin = {
        "name": "glitch",
        "built_by": "scripts/build_glitch_model.py",
        "gwsift": __version__,
        "learned_from": CREDIT,
        **counts,
        "seed": SEED,
    }
    return Model("glitch", "whitened", groups=groups, origin=origin)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument(
        "--without", default="", help="leave a detector or an event out, to score on it"
    )
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED / "glitch.h5")
    arguments = parser.parse_args()
    glitch_model(arguments.data, arguments.without).save(arguments.output)
