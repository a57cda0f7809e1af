"""A signal as sliding-window LASSO finds it, for models that have no whole waveform like it."""

from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

from gwsift.models.contents import Scale
from gwsift.models.model import Model
from gwsift.models.shapes import Shapes
from gwsift.sparse import Dictionary
from gwsift.strain.resample import resample
from gwsift.strain.segment import Segment
from gwsift.strain.whiten import Whitener

# Penalties in units of the noise. The first says where the signal is: noise passes it about once
# in ten seconds. The second fits it there, and gave the least mismatch on left-out supernovae.
FINDING, FITTING = 5.0, 2.5
# Windows that overlap each sample. Twice as many lower the mismatch by a hundredth of itself.
OVERLAP = 32
# Fits of the estimate in fresh noise that stand in for draws from a posterior.
RESAMPLES = 40
# An atom that keeps less than this share of the best one's amplitude lies outside the band.
AUDIBLE = 1e-3


class SlidingFit:
    """A model's dictionaries, whitened for the noise of ``whitener``."""

    def __init__(self, model: Model, whitener: Whitener) -> None:
        self.whitener = whitener
        self.scales = model.scales
        if model.domain == "strain":
            self.scales = tuple(_whitened(scale, whitener) for scale in model.scales)

    def fit(
        self, data: Segment, time: float, span: tuple[float, float] | None = None
    ) -> tuple[Segment, np.ndarray]:
        """The whitened signal and its strain.

        It is the unbroken transient at ``time`` or, given a ``span``, whatever stands out within
        those seconds before and after it.
        """
        total = np.zeros(data.size)
        for scale in self.scales:
            size = round(data.size * scale.sample_rate / data.rate)
            # Resampling keeps the noise's density, so its variance changes with the rate.
            gain = np.sqrt(data.size / size)
            samples = resample(data.samples - total, size) * gain
            lag = np.arange(size) / scale.sample_rate + data.start - time
            total += resample(_fit(scale.dictionary, samples, lag, span), data.size) / gain
        spectrum, whitener = fft.rfft(total), self.whitener
        whitened = fft.irfft(spectrum * whitener.passing(data.size), data.size)
        strain = fft.irfft(spectrum * whitener.colouring(data.size), data.size)
        # LASSO shrinks what it finds. One factor takes most of that back and adds no noise.
        power = whitened @ whitened
        factor = whitened @ data.samples / power if power else 0.0
        return data.holding(factor * whitened), factor * strain

    def draws(self, estimate: Segment, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The estimate fitted again in fresh noise, `RESAMPLES` times: whitened, and as strain."""
        noise = np.random.default_rng(0).normal(size=(RESAMPLES, estimate.size))
        fits = [self.fit(estimate.holding(estimate.samples + row), time) for row in noise]
        return np.array([fit[0].samples for fit in fits]), np.array([fit[1] for fit in fits])


def _fit(
    dictionary: Dictionary, samples: np.ndarray, lag: np.ndarray, span: tuple[float, float] | None
) -> np.ndarray:
    length = dictionary.length

    def reconstruct(samples: np.ndarray, penalty: float) -> np.ndarray:
        step = max(length // OVERLAP, 1)
        return dictionary.reconstruct(np.pad(samples, length), penalty, step)[length:-length]

    found = reconstruct(samples, FINDING) != 0
    if span is None:
        found[max(abs(lag).argmin() - length // 2, 0) :][:length] = True
        pieces, _ = ndimage.label(found)
        found = pieces == pieces[abs(lag).argmin()]
    else:
        found &= (lag >= -span[0]) & (lag <= span[1])
    return reconstruct(samples * found, FITTING) if found.any() else np.zeros(len(samples))


def _whitened(scale: Scale, whitener: Whitener) -> Scale:
    """Atoms of strain as the whitened data show them, but for the ringing of spectral lines."""
    length = scale.atoms.shape[1]
    size = round(whitener.sample_rate)
    level, inside = whitener.colouring(size), whitener.passing(size) > 0.5
    smooth = np.divide(level[inside].min(), level, out=np.zeros(len(level)), where=inside)
    gain = np.interp(
        fft.rfftfreq(2 * length, 1 / scale.sample_rate), whitener.frequencies(size), smooth, right=0
    )
    # Mirroring keeps an atom's cut ends from ringing.
    mirrored = np.hstack([scale.atoms, scale.atoms[:, ::-1]]).astype(float)
    atoms = fft.irfft(fft.rfft(mirrored) * gain)[:, :length]
    norms = np.linalg.norm(atoms, axis=1, keepdims=True)
    audible = norms > AUDIBLE * norms.max()
    return Scale(
        np.divide(atoms, norms, out=np.zeros_like(atoms), where=audible), scale.sample_rate
    )


@lru_cache(maxsize=4)
def as_shapes(model: Model) -> Shapes:
    """The sliding atoms of every scale as shapes on one grid, so that they can be searched for."""
    parts = [
        Shapes.from_samples(atoms[atoms.any(axis=1)], scale.sample_rate, atoms.shape[1] // 2)
        for scale in model.scales
        for atoms in [scale.atoms]
    ]
    grid = np.unique(np.concatenate([part.frequencies for part in parts]))
    spectra = np.vstack([part.spectra(grid) for part in parts])
    amplitude, phase = abs(spectra), np.unwrap(np.angle(spectra))
    span = max(part.span for part in parts)
    return Shapes(grid, amplitude, phase, np.ones(len(spectra)), span, free_phase=False)
