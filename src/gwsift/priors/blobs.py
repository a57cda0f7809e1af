"""A transient of no set shape: Gaussian pixels, whose variance is a sum of blobs.

A pixel of power p, which the variance S enters with the gain λ, has the log likelihood
(p·λS / (1 + λS) − ln(1 + λS)) / 2 against noise: frames overlap by half, so it holds one real
degree of freedom, or half of one at zero frequency. The evidence, by Laplace's method, sets how
many blobs there are, and where.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gwsift.priors.excess import loud_boxes

# The columns of a blob: the log of its height, its time in seconds and frequency in Hz, the logs
# of its standard deviations in both, and by how many of the second it rises in one of the first.
HEIGHT, TIME, PITCH, LENGTH, WIDTH, SHEAR = range(6)
# The prior of a blob that nothing was learned about. It is centred where the blob is found in time
# and frequency, and its widths there stand for one second and a kilohertz.
USUAL = np.array([1.5, 0.0, 0.0, np.log(0.03), np.log(40.0), 0.0])
SPREAD = np.array([2.5, 0.4, 400.0, 1.4, 1.1, 1.5])
# The standard deviations, in pixels, to which a frame's own window blurs an impulse and a tone.
BLUR = (0.4, 0.55)
# What a box must gain to be tried as a blob; none fainter has paid for itself.
SEED = 7.0
# Bounds on the work: blobs in a fit, and steps of a climb, which stops once one gains so little.
MOST_BLOBS, STEPS, SETTLED = 14, 8, 0.25
# A pixel whose variance is under this share of the noise's takes no part in a step.
FAINT = 0.01
# Seconds. The blob of a blip or a tomte has a standard deviation under this.
BRIEF = 0.04


class Pixels(NamedTuple):
    """A spectrogram's ``power`` and ``gain``, by independent channel, time and frequency."""

    times: np.ndarray
    frequencies: np.ndarray
    power: np.ndarray
    gain: np.ndarray

    @property
    def steps(self) -> np.ndarray:
        """Seconds and Hz from one pixel to the next."""
        return np.array([np.diff(self.times[:2])[0], np.diff(self.frequencies[:2])[0]])

    def log_likelihood(self, variance: np.ndarray) -> float:
        seen = self.gain * variance
        terms = self.power * (seen / (1 + seen)) - np.log1p(seen)
        return float(terms.sum(dtype=float) - terms[..., 0].sum() / 2) / 2


@dataclass(frozen=True, eq=False)
class Blobs:
    """Rows of ``values``, under a Gaussian prior of this ``centre`` and ``precision``.

    Attributes:
        log_prior: The log of the chance of that prior, among its rivals.
        log_evidence: Against noise, for such a transient in a given second, when last fitted.
        cost: By how much that falls short of the log likelihood.
    """

    values: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))
    centre: np.ndarray = field(default_factory=lambda: np.empty((0, 6)))
    precision: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    log_prior: float = 0.0
    log_evidence: float = 0.0
    cost: float = 0.0

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def penalty(self) -> float:
        """Half the squared distance from the prior's centre."""
        away = (self.values - self.centre).ravel()
        return float(away @ self.precision @ away) / 2

    def variance(self, pixels: Pixels, delay: float = 0.0) -> np.ndarray:
        """Their sum by time and frequency, as seen ``delay`` seconds later."""
        return self._terms(pixels, pixels.times[:, None] - delay, pixels.frequencies)[0].sum(axis=0)

    def polished(self, pixels: Pixels) -> "Blobs":
        """The same number of blobs at their most probable, by Fisher scoring."""
        if not len(self):
            return self
        blobs, variance, stride = self, self.variance(pixels), 1.0
        height = pixels.log_likelihood(variance) - blobs.penalty
        slope, curvature = blobs._slopes(pixels, variance)
        for _ in range(STEPS):
            step = np.linalg.solve(curvature, slope).reshape(-1, 6)
            promised = slope @ step.ravel() / 2
            if stride * promised < SETTLED:
                break
            # No blob moves by much more than its own size at once.
            sizes = np.ones_like(step)
            sizes[:, HEIGHT], sizes[:, TIME : PITCH + 1] = 2, blobs.sizes(pixels)
            step /= np.maximum(abs(step / sizes).max(axis=1, keepdims=True), 1)
            trial = replace(blobs, values=blobs.values + stride * step)
            variance = trial.variance(pixels)
            if (reached := pixels.log_likelihood(variance) - trial.penalty) > height:
                blobs, height, stride = trial, reached, min(2 * stride, 1)
                slope, curvature = blobs._slopes(pixels, variance)
            else:
                stride /= 3
        occam = np.linalg.slogdet(curvature)[1] - np.linalg.slogdet(self.precision)[1]
        cost = occam / 2 - self.log_prior
        return replace(blobs, log_evidence=height - cost, cost=cost + blobs.penalty)

    def grown(self, pixels: Pixels, at_least_one: bool = False) -> "Blobs":
        """These blobs polished, and more for as long as the evidence rises."""
        blobs = self.polished(pixels)
        while len(blobs) < MOST_BLOBS and (seed := blobs._seed(pixels)) is not None:
            more = blobs._with(seed).polished(pixels)
            if more.log_evidence < blobs.log_evidence:
                return more if at_least_one and not len(blobs) else blobs
            blobs = more
        return blobs

    def pieces(self) -> list["Blobs"]:
        """If there are several, the first that was found and up to two brief ones, each alone."""
        brief = np.flatnonzero(self.values[:, LENGTH] < np.log(BRIEF))[:2]
        rows = {0, *brief.tolist()} if len(self) > 1 else set()
        return [Blobs()._with(self.values[row]) for row in sorted(rows)]

    def _with(self, seed: np.ndarray) -> "Blobs":
        centre = USUAL.copy()
        centre[[TIME, PITCH]] = seed[[TIME, PITCH]]
        return replace(
            self,
            values=np.vstack([self.values, seed]),
            centre=np.vstack([self.centre, centre]),
            precision=linalg.block_diag(self.precision, np.diag(SPREAD**-2)),
        )

    def _seed(self, pixels: Pixels) -> np.ndarray | None:
        """A blob over the box in which the pixels most outshine these blobs."""
        expected = 1 + pixels.gain * self.variance(pixels)
        weight = pixels.gain / expected
        total = weight.sum(axis=0) + 1e-9
        ratio = 1 + (weight * (pixels.power / expected - 1)).sum(axis=0) / total
        freedom = float(np.mean(total**2 / (np.square(weight).sum(axis=0) + 1e-9)))
        boxes = loud_boxes(ratio, SEED, max(freedom, 1))
        if not boxes.gain.size:
            return None
        row, column, rows, columns, level, _ = (one[boxes.gain.argmax()] for one in boxes)
        inside = slice(int(row), int(row + rows)), slice(int(column), int(column + columns))
        height = 1.5 * (level - 1) * freedom / total[inside].mean()
        place = pixels.times[inside[0]].mean(), pixels.frequencies[inside[1]].mean()
        return np.array([np.log(height), *place, *np.log(pixels.steps * [rows, columns] / 3), 0])

    def sizes(self, pixels: Pixels) -> np.ndarray:
        """Each blob's standard deviations in time and frequency, as the pixels blur them."""
        return np.hypot(np.exp(self.values[:, LENGTH : WIDTH + 1]), pixels.steps * BLUR)

    def _terms(
        self, pixels: Pixels, times: np.ndarray, frequencies: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each blob's variance at some places, and how far they lie along it and across it."""
        shape = (len(self),) + (1,) * times.ndim
        height, time, pitch, _, _, shear, length, width = (
            column.reshape(shape) for column in np.hstack([self.values, self.sizes(pixels)]).T
        )
        along = ((times - time) / length).astype(np.float32)
        across = ((frequencies - pitch) / width).astype(np.float32) - shear.astype("f") * along
        exponent = np.square(across)
        exponent *= -0.5
        exponent += np.minimum(height, 30).astype("f") - np.square(along) / 2
        return np.exp(np.maximum(exponent, -20, out=exponent), out=exponent), along, across

    def _slopes(self, pixels: Pixels, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the log posterior, and its expected curvature."""
        rows, columns = np.nonzero(variance > FAINT * min(variance.max(), 1))
        gain = np.broadcast_to(pixels.gain, pixels.power.shape)[:, rows, columns]
        expected = 1 + gain * variance[rows, columns]
        weight = gain / expected
        half = np.where(columns > 0, np.float32(1 / 2), np.float32(1 / 4))
        score = (weight * (pixels.power[:, rows, columns] / expected - 1)).sum(axis=0) * half
        root = np.sqrt(np.square(weight).sum(axis=0) * half) + np.float32(1e-15)

        terms, along, across = self._terms(pixels, pixels.times[rows], pixels.frequencies[columns])
        terms *= root
        shear = self.values[:, SHEAR, None].astype(np.float32)
        later, higher = terms * (along - shear * across), terms * across
        sheared = higher * along
        tangents = [terms, later, higher, later * along, higher * across + shear * sheared, sheared]
        table = np.stack(tangents, axis=1).reshape(6 * len(self), -1)
        sizes, scale = self.sizes(pixels), np.ones_like(self.values)
        scale[:, TIME : PITCH + 1] = 1 / sizes
        scale[:, LENGTH : WIDTH + 1] = (np.exp(self.values[:, LENGTH : WIDTH + 1]) / sizes) ** 2
        scale = scale.ravel()
        fisher = (table @ table.T).astype(float) * np.outer(scale, scale)
        fisher[np.diag_indices_from(fisher)] *= 1 + 1e-4  # Outweighs single precision's rounding.
        slope = (
            table @ (score / root) * scale - self.precision @ (self.values - self.centre).ravel()
        )
        return slope, fisher + self.precision
