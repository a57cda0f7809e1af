"""One wave of no set shape in all detectors: two polarisations from one direction.

Its variance by time and frequency is a sum of blobs, and so is that of a glitch on it in any one
detector. Given those and a direction the wave is Gaussian. The posterior is the mixture over likely
directions and polarisations, lengths of frame, and priors on the blobs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter

import numpy as np
from scipy.special import ndtri

from gwsift.inference.account import GLITCH_RATE
from gwsift.inference.arrival import QUANTILES, Arrival, peak_time, timed
from gwsift.inference.network import Frames, Network, Projection
from gwsift.priors.blobs import HEIGHT, LENGTH, SEED, WIDTH, Blobs
from gwsift.priors.envelopes import likely_envelopes
from gwsift.priors.excess import loud_boxes
from gwsift.priors.scan import log_sum
from gwsift.priors.sky import Views, likely_views
from gwsift.priors.waveforms import probabilities
from gwsift.strain.detectors import Antennas
from gwsift.strain.segment import Segment, from_coefficients

# Seconds in a frame: from a blip's length to that of a tone's cycle at the lowest frequencies.
FRAMES = 2.0 ** np.arange(-7, -1)
# Directions and polarisations that are weighed exactly: so many over the window's seconds, but
# at least the second number. A long wave fixes its direction well.
VIEWS = (24, 8)
# Learned envelopes that are fitted. A fourth changes nothing that can be measured.
ENVELOPES = 3
# Fits in other frames, and under other priors, have seen the same noise and are nearly as good as
# the best. Their log evidence counts for one part in this many.
TEMPERATURE = 8.0
# The SNR that a wave has below the frequency from which it counts as heard.
HEARD = 2.0
# For the band, each blob has a halo so many times its size, of this variance in units of the
# noise's, and the whole is this much wider. Both were set on simulated bursts and mergers.
HALO, WIDER = (2.5, 1.0), 1.12


weight = attrgetter("log_evidence")


@dataclass(frozen=True, eq=False)
class Fit:
    """A wave's blobs in one length of frame, beside each detector's ``glitches``.

    The blobs' times are those in the ``reference`` detector, and the first view is the likeliest.
    """

    frames: Frames
    blobs: Blobs
    glitches: tuple[Blobs, ...]
    reference: int
    views: Views

    def projection(self, view: int = 0) -> Projection:
        lags = self.views.delays[view] - self.views.delays[view, self.reference]
        noise = self.frames.noise(self.glitches, lags)
        return Projection(self.frames, lags, self.views.responses[view], noise)

    @cached_property
    def variance(self) -> np.ndarray:
        return self.blobs.variance(self.frames.alone(0))

    @cached_property
    def projections(self) -> list[Projection]:
        return [self.projection(view) for view in range(len(self.views.delays))]

    @cached_property
    def logs(self) -> np.ndarray:
        """Each view's part in the evidence."""
        return self.views.log_weights + [
            one.log_likelihood(self.variance) for one in self.projections
        ]

    @property
    def likeliest(self) -> Projection:
        return self.projections[np.argmax(self.logs - self.views.log_weights)]

    @property
    def log_evidence(self) -> float:
        """For a wave in a given second, and its glitches, against noise."""
        glitches = (np.log(GLITCH_RATE) - one.cost for one in self.glitches if one)
        return log_sum(self.logs) - self.blobs.cost + sum(glitches)

    def located(self, known: Antennas | None) -> "Fit":
        """With the views that these blobs make likely."""
        frames = self.frames
        if len(self.glitches) == 1:
            return self
        count = max(round(VIEWS[0] / frames.network.duration), VIEWS[1])
        noise = frames.noise(self.glitches, np.zeros(len(self.glitches)))
        timing = frames.timing(self.blobs, noise, self.reference)
        products = frames.products(self.variance, noise)._replace(timing=timing)
        fit = replace(self, views=likely_views(list(frames.network.data), products, count, known))
        order = np.argsort(fit.views.log_weights - fit.logs)
        return replace(fit, views=Views(*(column[order] for column in fit.views)))

    def grown(self) -> "Fit":
        """The wave's blobs refitted in the likeliest view."""
        return replace(self, blobs=self.blobs.grown(self.projection().pixels, at_least_one=True))

    def with_glitch(self, index: int, start: Blobs) -> "Fit":
        """A detector's glitch refitted, given the wave."""
        glitches = list(self.glitches)
        glitches[index] = start.grown(self.projection().beyond(self.variance, index))
        return replace(self, glitches=tuple(glitches))


@dataclass(frozen=True, eq=False)
class Burst:
    """The posterior of a wave.

    Attributes:
        fits: The likeliest first.
        weights: Theirs.
        log_evidence: For the wave in a given second, with any glitch on it, against noise.
        alone: The same for a glitch in each detector, with no wave.
        learned: The chance that a learned envelope describes it, and not the shapeless prior.
    """

    fits: tuple[Fit, ...]
    weights: np.ndarray
    log_evidence: float
    alone: np.ndarray
    learned: float

    @property
    def network(self) -> Network:
        return self.fits[0].frames.network

    def log_glitches(self, log_rates: np.ndarray) -> float:
        """The log evidence for no wave, given the log of each detector's glitches per second."""
        return float(np.logaddexp(0, self.alone + log_rates).sum())

    def _members(self) -> Iterator[tuple[float, Fit, Projection]]:
        for weight, fit in zip(self.weights, self.fits, strict=True):
            for share, projection in zip(
                weight * probabilities(fit.logs), fit.projections, strict=True
            ):
                if share > 0.003:
                    yield share, fit, projection

    @cached_property
    def _means(self) -> tuple[np.ndarray, np.ndarray]:
        """The members' weights, and their means as `coefficients` by detector."""
        weights, means = [], []
        for weight, fit, projection in self._members():
            weights.append(weight)
            means.append(fit.frames.spectra(projection.posterior(fit.variance)[0], projection.lags))
        return np.array(weights) / sum(weights), np.array(means)

    @cached_property
    def arrivals(self) -> dict[str, Arrival]:
        """The wave in each detector. Its time is that of its peak in the reference detector."""
        fit, (weights, means) = self.fits[0], self._means
        found = {}
        for index, (name, data) in enumerate(self.network.data.items()):
            spectrum = self.network.back(index, weights @ means[:, index])
            whitened, strain = (data.with_spectrum(spectrum * gain) for gain in self._gains(data))
            rest = data - glitch if (glitch := self._glitch(index)) else data
            errors = partial(self._errors, index)
            found[name] = Arrival(whitened, strain.samples, np.nan, errors, rest)
        time = peak_time(list(found.values())[fit.reference].whitened)
        lags = np.array([one.lags for one in fit.projections])
        # The blobs were fitted in one view, so the exact weights alone favour it too much.
        return timed(found, time, lags, (probabilities(fit.logs) + fit.views.chances) / 2)

    def _gains(self, data: Segment) -> np.ndarray:
        """From a model on a detector's samples to whitened data, and to strain.

        Frames blur a wave into the wall of noise below it, where a trace would be most of its
        strain. So below where it is heard its strain may rise no faster than 1/f.
        """
        weights, means = self._means
        power = np.cumsum(np.square(abs(np.tensordot(weights, means, 1))).sum(axis=0))
        lowest = max(power.searchsorted(min(HEARD**2, power[-1] / 20)), 1)
        whitener, bins = data.whitener, np.arange(len(data.frequencies))
        floor = whitener.floor(data.size)
        cap = floor[min(lowest, bins[-1])] * lowest / np.maximum(bins, 1) / floor
        gains = np.array([whitener.passing(data.size), whitener.colouring(data.size)])
        return gains * np.where(bins < lowest, np.minimum(cap, 1), 1)

    def _errors(self, index: int) -> np.ndarray:
        """The edges of the bands about a detector's mean: the mixture is taken to be Gaussian."""
        weights, means = self._means
        data = list(self.network.data.values())[index]
        gains, mean, total = self._gains(data), weights @ means[:, index], np.zeros((2, data.size))
        for weight, own, (_, fit, projection) in zip(weights, means, self._members(), strict=True):
            apart = self.network.back(index, own[index] - mean) * gains
            total += weight * from_coefficients(apart, data.size) ** 2
            frames, spread = fit.frames, projection.posterior(_with_halo(fit))[1][index]
            for row, gain in zip(total, gains, strict=True):
                nearest = np.rint(data.frequencies * frames.seconds).astype(int)
                by_time = (
                    spread
                    @ np.bincount(nearest, gain**2, spread.shape[1])[: spread.shape[1]]
                    / (data.size / 2)
                )
                row += weight * np.interp(
                    data.times - projection.lags[index], frames.times, by_time
                )
        return WIDER * np.sqrt(total)[:, None] * ndtri(QUANTILES)[:, None]

    def _glitch(self, index: int) -> Segment | None:
        """The whitened posterior mean of a detector's glitch on the wave, if it has one."""
        fit = self.fits[0]
        if not fit.glitches[index]:
            return None
        view = fit.likeliest
        pixels = (view.data - view.posterior(fit.variance)[0]) * (1 - 1 / view.noise)
        spectrum = self.network.back(index, fit.frames.spectra(pixels, view.lags)[index])
        return list(self.network.data.values())[index].with_spectrum(spectrum)


def _with_halo(fit: Fit) -> np.ndarray:
    """The blobs' variance, and that of the faint parts around them which no blob could find."""
    pixels = fit.frames.alone(0)
    values = fit.blobs.values.copy()
    values[:, LENGTH : WIDTH + 1] = np.log(HALO[0] * fit.blobs.sizes(pixels))
    values[:, HEIGHT] = np.minimum(values[:, HEIGHT], np.log(HALO[1]))
    return fit.variance + Blobs(values).variance(pixels)


def fit_burst(
    network: Network, envelopes: np.ndarray | None, known: Antennas | None, least: float = SEED
) -> Burst | None:
    """The wave in a network's window, from a ``known`` direction or any.

    Half the prior goes to learned ``envelopes``, if there are any. There is no wave unless some box
    gains more than ``least``.
    """
    count = len(network.data)
    quiet = np.ones((count, 1, 1), np.float32)
    lengths = [Frames(network, seconds) for seconds in FRAMES]
    gains = [_loudest_box(frames) for frames in lengths]
    frames = lengths[place := int(np.argmax(gains))]
    blobs = gains[place] > least and Blobs().grown(frames.together(quiet), at_least_one=True)
    if not blobs:
        return None
    alone = [blobs] if count == 1 else [Blobs().grown(frames.alone(one)) for one in range(count)]
    evidence = np.array([one.log_evidence for one in alone])
    anywhere = Views(np.zeros((1, count)), np.tile([1, 0j], (1, count, 1)), np.ones(1), np.zeros(1))
    loudest, none = int(evidence.argmax()), (Blobs(),) * count
    best = Fit(frames, blobs, none, loudest, anywhere)
    if count > 1:
        best = best.located(known).grown().located(known)
        starts = filter(None, [alone[loudest], *alone[loudest].pieces()])
        rivals = [best.with_glitch(index, Blobs()) for index in range(count)]
        rivals += filter(None, (_under(best, alone, glitch, known) for glitch in starts))
        best = max(best, *rivals, key=weight)
        best = best.grown() if any(best.glitches) else best

    fits = [best]
    if envelopes is not None:
        pixels, power = best.projection().pixels, float(best.variance.sum())
        heard = lambda grid: np.linalg.norm(network.hearing(grid), axis=0)  # noqa: E731
        priors = likely_envelopes(envelopes, heard, pixels, power, ENVELOPES)
        fits += [replace(best, blobs=one.grown(pixels)) for one in priors]
    logs = np.array([weight(fit) for fit in fits]) - np.log(2) * (len(fits) > 1)
    learned = float(probabilities(logs)[1:].sum())
    best = fits[logs.argmax()]
    for other in lengths[max(place - 1, 0) : place + 2]:
        if other is not frames:
            fits.append(replace(best, frames=other).grown())
    fits.sort(key=weight, reverse=True)
    weights = probabilities(np.array([weight(fit) for fit in fits]) / TEMPERATURE)
    return Burst(
        tuple(fits),
        weights,
        log_sum(logs),
        np.where(list(map(len, alone)), evidence, -np.inf),
        learned,
    )


def _loudest_box(frames: Frames) -> float:
    power = np.square(abs(frames.unmoved)).mean(axis=0)
    return float(loud_boxes(power, SEED, len(frames.unmoved)).gain.max(initial=0))


def _under(fit: Fit, alone: list[Blobs], glitch: Blobs, known: Antennas | None) -> Fit | None:
    """The fit that starts with a glitch in the loudest detector."""
    frames, index = fit.frames, fit.reference
    glitches = tuple(glitch if place == index else Blobs() for place in range(len(alone)))
    blobs = Blobs().grown(frames.together(frames.noise(glitches, np.zeros(len(alone)))))
    if not blobs:
        return None
    reference = int(np.argsort([one.log_evidence for one in alone])[-2])
    fit = Fit(frames, blobs, glitches, reference, fit.views).located(known).grown()
    return fit.with_glitch(index, glitch).located(known)
