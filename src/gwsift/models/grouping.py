"""Learning groups of atoms: sort glitches into families, align each, keep its principal components.

A mixture of Gaussians of low rank is a dictionary with structured sparsity (Yu, Sapiro and Mallat
2012): a glitch uses one group's atoms, and no others.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, linalg, ndimage

from gwsift.models.denoising import denoised
from gwsift.models.groups import Group
from gwsift.strain.frames import from_frames, to_frames
from gwsift.strain.gaps import taper
from gwsift.strain.resample import resample
from gwsift.strain.segment import coefficients, delays, from_coefficients

# Hz. Examples have this rate, which holds the band that glitches are fitted in.
RATE = 4096
# Families in one class, and atoms in one group, at most.
MOST_FAMILIES, MOST_ATOMS = 40, 8
# An atom is kept if it holds this share of its family's power, and this factor more than the
# strongest direction of the noise does (Marchenko and Pastur).
LEAST_SHARE, ABOVE_NOISE = 3e-4, 1.3
# Times that a family is aligned to its own principal components.
ALIGNMENTS = 3
# Samples in the frames, among which the one that holds a family in the fewest pixels is taken.
FRAMES = (32, 64, 128, 256, 512, 1024, 2048)
# Above this SNR an example counts no more than another, so that one cannot outweigh its family.
LOUD = 60.0
# Share of an atom's power that may be lost by cutting it short in time, and in frequency.
CUT = 1e-5
# The least spread in the log of a group's SNR: new glitches are louder and fainter than examples.
LEAST_SPREAD = 0.9
# Pixels by which atoms reach beyond where their examples stand out of the noise.
TAILS = 4
# A family takes in a noisy example of which its atoms hold this share.
HELD = 0.6

Members = tuple[np.ndarray, np.ndarray]  # Rows of examples, and their lags in seconds.


class Examples(NamedTuple):
    """Whitened glitches at `RATE`, one near the middle of each row.

    Attributes:
        noisy: With noise of unit variance, or with none if ``noise`` is zero.
        smooth: With most of the noise taken out.
        snr: Their SNRs.
        weights: How often each stands for a glitch.
    """

    noisy: np.ndarray
    smooth: np.ndarray
    snr: np.ndarray
    weights: np.ndarray
    noise: float = 1.0

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(
            self.noisy[rows], self.smooth[rows], self.snr[rows], self.weights[rows], self.noise
        )

    def unit_spectra(self) -> np.ndarray:
        """The `coefficients` of the smooth rows, each of unit norm."""
        spectra = coefficients(self.smooth).astype(np.complex64)
        return spectra / np.linalg.norm(spectra, axis=1, keepdims=True)


def learn_groups(examples: Examples, labels: np.ndarray, likeness: float) -> list[Group]:
    """A group for each family of each class, the commonest first.

    A family holds the examples that match its leader at least by ``likeness``.
    """
    groups = []
    for label in np.unique(labels):
        ours = examples.take(np.flatnonzero(labels == label))
        families = list(_families(ours, likeness))
        for rows, lags in _merged(ours, families) if ours.noise else families:
            family = ours.take(rows)
            samples, powers = _principal_atoms(family, lags)
            (atoms, rate), variances = _shortened(samples, powers), powers / powers.sum()
            logs = np.log(family.snr)
            snr = float(np.exp(np.median(logs))), float(np.hypot(logs.std(), LEAST_SPREAD))
            share = float(family.weights.sum() / examples.weights.sum())
            groups.append(Group(atoms, rate, variances, str(label), share, len(rows), snr))
    return sorted(groups, key=lambda group: -group.rate)


def best_matches(
    spectra: np.ndarray, atoms: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The most power that some atoms take from each row at one lag, and that lag in seconds."""
    power = np.cumsum(np.square(abs(atoms)).sum(axis=0))
    bins = int(power.searchsorted(0.999 * power[-1])) + 1
    length = fft.next_fast_len(3 * bins)
    taken: Any = sum(
        abs(fft.ifft(spectra[:, :bins] * atom[:bins].conj(), length, norm="forward")) ** 2
        for atom in atoms
    )
    peak = taken.argmax(axis=1)
    before, top, after = (
        taken[np.arange(len(peak)), (peak + step) % length] for step in (-1, 0, 1)
    )
    place = peak + (after - before) / (2 * (2 * top - before - after) + 1e-30)
    return top, ((place / length + 0.5) % 1 - 0.5) * size / RATE


def _families(examples: Examples, likeness: float) -> Iterator[Members]:
    """The rows of each family, and their lags behind its leader."""
    spectra, size = examples.unit_spectra(), examples.smooth.shape[1]
    best, lags, family = np.zeros(len(spectra)), np.zeros(len(spectra)), np.zeros(len(spectra), int)
    rng = np.random.default_rng(0)
    for index in range(MOST_FAMILIES):
        chances = examples.weights * np.minimum(examples.snr, LOUD) ** 2 * (best < likeness**2)
        if not chances.any():
            break
        # A leader is drawn, and then moves to the middle of its neighbours.
        leader = spectra[rng.choice(len(chances), p=chances / chances.sum())]
        power, lag = best_matches(spectra, leader[None], size)
        near = (power > likeness**2) & (chances > 0)
        leader = _components(_aligned(spectra[near], lag[near], size), 1)[1]
        power, lag = best_matches(spectra, leader, size)
        power[near] = np.maximum(power[near], 1.001 * likeness**2)
        closer = power > best
        best[closer], lags[closer], family[closer] = power[closer], lag[closer], index
    for index in np.unique(family):
        rows = np.flatnonzero((family == index) & (best >= min(likeness**2, 0.5)))
        if rows.size:
            yield rows, lags[rows]


def _merged(examples: Examples, families: list[Members]) -> Iterator[Members]:
    """The families, the largest first, each with all examples of smaller ones that its atoms hold.

    The mask leaves only a part of a faint example, which a leader may then miss.
    """
    spectra, size = examples.unit_spectra(), examples.smooth.shape[1]
    free = np.ones(len(spectra), bool)
    for rows, lags in sorted(families, key=lambda family: -len(family[0])):
        if (left := free[rows]).any():
            atoms = coefficients(_principal_atoms(examples.take(rows[left]), lags[left])[0])
            atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
            others = np.flatnonzero(free)
            held, lags = best_matches(spectra[others], atoms.astype(np.complex64), size)
            ours = (held > HELD) | np.isin(others, rows)
            free[others[ours]] = False
            yield others[ours], lags[ours]


def _aligned(spectra: np.ndarray, lags: np.ndarray, size: int) -> np.ndarray:
    return spectra * delays(-lags, fft.rfftfreq(size, 1 / RATE))


def _components(rows: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The strongest complex principal components of some rows: their powers, and unit rows."""
    count = len(rows)
    powers, axes = linalg.eigh(
        rows @ rows.conj().T, subset_by_index=(max(count - most, 0), count - 1)
    )
    components = axes[:, ::-1].conj().T @ rows
    return powers[::-1], components / (np.linalg.norm(components, axis=1, keepdims=True) + 1e-30)


def _principal_atoms(family: Examples, lags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A family's atoms, and the power that each holds."""
    size = family.noisy.shape[1]
    scale = np.sqrt(family.weights) * (np.minimum(family.snr, LOUD) if family.noise else 1)
    scale = (scale / np.linalg.norm(family.smooth, axis=1))[:, None].astype(np.float32)
    spectra = coefficients(family.noisy * scale).astype(np.complex64)
    noise = family.noise * float(np.mean(scale**2))
    for step in range(ALIGNMENTS + 1):
        aligned = _aligned(spectra, lags, size)
        samples, freedom = from_coefficients(aligned, size), 0.0
        if noise:
            length, excess = _support(samples, noise)
            samples, freedom = (
                from_frames(to_frames(samples, length) * (excess > 0)),
                np.sum(excess > 0) / 2,
            )
        powers, atoms = _components(coefficients(samples), MOST_ATOMS)
        edge = 2 * noise * (np.sqrt(len(lags)) + np.sqrt(freedom)) ** 2
        rank = max(np.sum((powers > ABOVE_NOISE * edge) & (powers > LEAST_SHARE * powers[0])), 1)
        powers = np.maximum(powers[:rank] - 2 * noise * (len(lags) + freedom), powers[:rank] / 10)
        if step < ALIGNMENTS:
            # An atom that stands for an error of timing must not excuse that error.
            lags = best_matches(spectra, atoms[:rank] * (powers[:, None] / powers[0]) ** 0.1, size)[
                1
            ]
    if not noise:
        return from_coefficients(atoms[:rank], size), powers
    # The mask has cut the atoms' tails, so it only says how much of each example goes into each.
    weights = atoms[:rank] @ coefficients(samples).conj().T
    weights /= np.linalg.norm(weights, axis=1, keepdims=True) * np.sqrt(noise)
    pixels = to_frames(denoised(from_coefficients(weights @ aligned, size)), length)
    return from_frames(pixels * ndimage.binary_dilation(excess > 0, iterations=TAILS)), powers


def _support(samples: np.ndarray, noise: float) -> tuple[int, np.ndarray]:
    """The frames' length, and aligned rows' mean power in each pixel where it passes the noise."""
    options = []
    for length in (n for n in FRAMES if 4 * n <= samples.shape[1]):
        power = np.mean(abs(to_frames(samples, length)) ** 2, axis=0) / noise
        smooth = ndimage.gaussian_filter(power, 0.6)
        spread = 1 / np.sqrt(3 * len(samples))
        islands, _ = ndimage.label(smooth > 1 + 2.5 * spread)
        loud = (islands > 0) & (smooth >= min(1 + 8 * spread + 5 * spread**2, smooth.max()))
        kept = np.isin(islands, islands[loud]) | (smooth == smooth.max())
        excess = np.maximum(power - 1, (smooth - 1) / 3).clip(1e-3) * kept
        options.append((np.sum(excess - np.log1p(excess)), length, excess))
    return max(options, key=lambda option: option[0])[1:]


def _shortened(atoms: np.ndarray, powers: np.ndarray) -> tuple[np.ndarray, float]:
    """Atoms around their peak, at the lowest rate and the least length that hold them."""
    size = atoms.shape[1]
    envelope = powers @ abs(fft.ifft(fft.rfft(atoms), size)) ** 2
    atoms = np.roll(atoms, size // 2 - int(envelope.argmax()), axis=1)
    in_time = np.cumsum(powers @ atoms**2) / powers.sum()
    in_band = np.cumsum(powers @ abs(coefficients(atoms)) ** 2) / powers.sum()
    ends = in_time.searchsorted(in_time[-1] * np.array([CUT, 1 - CUT]))
    half = min(-(-int(1.1 * abs(ends - size // 2).max() + 1) // 128) * 128, size // 2)
    highest = in_band.searchsorted(in_band[-1] * (1 - CUT)) * RATE / size
    rate = int(np.clip(2 ** np.ceil(np.log2(2.1 * highest + 1)), 128, RATE))
    atoms = atoms[:, size // 2 - half : size // 2 + half]
    atoms = resample(atoms * taper(2 * half, 10), 2 * half * rate // RATE)
    return (atoms / np.linalg.norm(atoms, axis=1, keepdims=True)).astype(np.float32), rate
