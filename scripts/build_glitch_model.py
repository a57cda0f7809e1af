"""Rebuild the shipped glitch model: python scripts/build_glitch_model.py [DATA]"""

import argparse
from pathlib import Path

import numpy as np
from scipy import fft, signal

from gwsift import Model, __version__
from gwsift.inference.growth import grow
from gwsift.inference.posterior import Posterior
from gwsift.inference.scenes import Priors
from gwsift.io.tables import read_table
from gwsift.models.grouping import RATE, Examples, learn_groups
from gwsift.models.model import SHIPPED
from gwsift.strain.band import band_window
from gwsift.strain.segment import Segment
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
    "antiglitch project (MIT; arXiv:2309.06594)"
)


def from_fits(rng: np.random.Generator, frequency: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """Log-normal spectra, each whitened by design noise with its own low-frequency wall."""
    knee, order = rng.uniform([18, 2.5], [45, 4.5], (len(frequency), 2)).T[..., None]
    noise = design_spectrum(RATE).at(FREQUENCIES) * np.hypot(1, (knee / FREQUENCIES) ** order)
    logs = -sharpness[:, None] / 2 * np.log(FREQUENCIES / frequency[:, None]) ** 2 - np.log(noise)
    logs += np.log(band_window(FREQUENCIES, (9, RATE / 2)) + 1e-30)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def from_example(rng: np.random.Generator, whitened: np.ndarray) -> np.ndarray:
    """Spectra of the glitch in the middle of an example, as tiles fit it, at many speeds."""
    whitener = condition(whitened, RATE)
    data = Segment(whitener.whiten_data(whitened), 0, whitener)
    middle = data.end / 2
    fit = grow(Posterior(data.around(middle, 2)), (middle - 0.1, middle + 0.1), Priors((), ()))
    model = fit.data.with_spectrum(fit.model(fit.parts))
    peak = model.times[abs(signal.hilbert(model.samples)).argmax()]
    samples = model.around(peak, 0.4).samples
    lags = (np.arange(len(samples)) - len(samples) // 2) / RATE
    samples = samples * signal.windows.tukey(len(samples), 0.6)
    speeds = np.exp(rng.normal(0, 0.15, COPIES))
    fine = fft.rfftfreq(16 * SIZE, 1 / RATE)
    spectrum = fft.rfft(samples, 16 * SIZE) * np.exp(-2j * np.pi * fine * lags[0])
    return np.array([np.interp(FREQUENCIES / speed, fine, spectrum, right=0) for speed in speeds])


def varied(rng: np.random.Generator, spectra: np.ndarray) -> np.ndarray:
    """Rows of samples, from spectra that are each bent a little about their own band."""
    power, logs = abs(spectra) ** 2, np.log(FREQUENCIES)
    centre = (power @ logs / power.sum(axis=1))[:, None]
    x = 1.5 * np.tanh((logs - centre) / 1.5)
    bends = rng.normal(size=(len(spectra), 3, 2)) * np.transpose([AMPLITUDES, PHASES]) @ [1, 1j]
    spectra = spectra * np.exp(sum(bends[:, [n]] * (1.5 * x) ** (n + 1) for n in range(3)))
    return fft.fftshift(fft.irfft(spectra), axes=1).astype(np.float32)


def glitch_model(data: Path, without: str = "") -> Model:
    """The glitch model, learned from every detector's glitches but those of ``without``."""
    rng, fits = np.random.default_rng(SEED), read_table(data / "glitches/shape_fits.csv")
    snr, frequency, sharpness = (fits.numbers(fits.find(name)) for name in ("snr", "f0", "gbw"))
    detector, labels = (np.array(fits.text(fits.find(name))) for name in ("ifo", "ml_label"))
    labels = np.where(snr > EXTREMELY_LOUD, "Extremely_Loud", labels)
    used = (snr > FAINTEST_FIT) & (detector != without)
    spectra, snr, labels = from_fits(rng, frequency[used], sharpness[used]), snr[used], labels[used]
    with np.load(data / "glitches/o3a_whitened.npz") as real:
        used = np.isin(real["label"], list(SHARES)) & (real["snr"] > FAINTEST_EXAMPLE)
        used &= real["detector"] != without
        copies = [from_example(rng, row.astype(float)) for row in real["whitened"][used]]
        is_real = np.arange(len(snr) + COPIES * len(copies)) >= len(snr)
        snr = np.append(snr, np.repeat(real["snr"][used], COPIES))
        labels = np.append(labels, np.repeat(real["label"][used], COPIES))
    weights = np.zeros(len(snr))
    for label, share in SHARES.items():
        for kind, part in ((is_real, REAL_SHARE), (~is_real, 1 - REAL_SHARE)):
            rows = kind & (labels == label)
            weights[rows] = part / max(rows.sum(), 1)
        weights[labels == label] *= share / max(weights[labels == label].sum(), 1e-9)
    rows = varied(rng, np.vstack([spectra, *copies]))
    groups = learn_groups(Examples(rows, rows, snr, weights, 0.0), labels, LIKENESS)
    origin = {
        "name": "glitch",
        "built_by": "scripts/build_glitch_model.py",
        "gwsift": __version__,
        "learned_from": CREDIT,
        "examples": len(copies),
        "shape_fits": len(spectra),
        "seed": SEED,
    }
    return Model("glitch", "whitened", groups=tuple(groups), origin=origin)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--without", default="", help="leave a detector out, to score on it")
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED / "glitch.h5")
    arguments = parser.parse_args()
    glitch_model(arguments.data, arguments.without).save(arguments.output)
