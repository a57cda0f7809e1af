"""The posterior of a short signal of fixed phase, such as a supernova's.

The signal is one atom, at some time and amplitude, plus a Gaussian departure from it. The
departure's covariance is learned on the spot from the atoms that resemble the data: they show
where, and at what frequencies, such waveforms differ from one another.
"""

import numpy as np
from scipy import fft, linalg

from gwsift.priors.bank import Bank
from gwsift.priors.nuisance import Nuisance
from gwsift.priors.scan import Scan, log_sum
from gwsift.priors.waveforms import DRAWS, Waveforms, principal_axes, probabilities
from gwsift.strain.segment import coefficients, real

# The values below were set by leaving waveforms out of the supernova training set, at SNR 10 and
# 20; the mismatch changes by under a tenth of itself when any one is halved or doubled.
# Pairs of an atom and a time that are tried as the signal's mean.
CANDIDATES = 400
# An atom counts as like the data if the square of its SNR is within about twice this share of
# the best one's.
LIKENESS = 0.03
# Seconds from the best match within which like atoms are looked for.
REACH = 0.012
# Three parts of the covariance, each a share and the seconds over which it stays coherent: how
# like atoms differ; the same differences at any phase; and the atoms themselves at any phase.
DIFFERENCES, LOOSE_DIFFERENCES, RIPPLES = (0.45, np.inf), (0.45, 0.005), (0.04, 0.005)
# Equally likely factors on that covariance. The large ones serve a signal unlike any atom.
BREADTHS = np.array([0.25, 0.6, 1.5, 4.0, 12.0])
# The mean and the standard deviation of the atom's amplitude, over the best match's SNR.
AMPLITUDE = (0.9, 0.15)
# Likelihoods are tempered, since the covariance has already seen the data.
TEMPERATURE = 1.5
# Samples over which a departure is fitted; the cost grows with their cube.
MAX_SAMPLES = 512


def fit_bounce(
    bank: Bank, whitened: np.ndarray, scan: Scan, nuisance: Nuisance | None, most: int = MAX_SAMPLES
) -> Waveforms:
    """The posterior of the signal that ``scan`` found in a whitened segment."""
    gain, size = bank.gain[: bank.reach], 2 * bank.reach
    snr = max(abs(scan.peak_amplitude), 1)
    like, like_spread = _like_atoms(bank, scan)
    window = _strongest_samples(fft.irfft(like * like_spread * gain, size), most)
    departures = _departures(like, like_spread, window, size, bank.duration) * np.float32(snr)

    def in_window(spectra: np.ndarray) -> np.ndarray:
        """Dot products of whitened spectra with whitened impulses of strain in the window."""
        return fft.irfft(spectra * gain, size)[..., window] * np.float32(np.sqrt(size / 2))

    data = coefficients(whitened)[: bank.reach].astype(np.complex64)
    gram = linalg.toeplitz(fft.irfft(gain.astype(float) ** 2, size)[: len(window)])
    if nuisance is not None:
        hidden = in_window(nuisance.spectra[:, : bank.reach])
        gram -= hidden.T @ hidden
    variances, axes = principal_axes((departures @ gram @ departures.T).astype(np.float32))
    departures = (axes @ departures).astype(np.float32)

    count = min(CANDIDATES, scan.snr.size)
    chosen = np.argpartition(scan.log_odds, -count, axis=None)[-count:]
    rows, columns = np.divmod(chosen, len(scan.times))
    atoms = bank.atoms(rows, scan.times[columns]) * np.sign(scan.snr[rows, columns, None])
    weighed = atoms * gain if nuisance is None else nuisance.discount(atoms * gain)
    data_along, atoms_along = departures @ in_window(data), in_window(weighed) @ departures.T

    # Each departure is integrated out, and then the amplitude. Axis 0 runs over `BREADTHS`.
    spread = BREADTHS[:, None] / (1 + BREADTHS[:, None] * variances)
    centre, width = snr * np.array(AMPLITUDE)
    pull = real(atoms * gain) @ real(data) - (spread * data_along) @ atoms_along.T
    precision = (real(atoms * gain) * real(weighed)).sum(axis=1) - spread @ (atoms_along**2).T
    precision = np.maximum(precision, 0) + 1 / width**2
    amplitudes = (pull + centre / width**2) / precision
    evidence = spread @ data_along**2 - np.log1p(BREADTHS[:, None] * variances).sum(axis=1)
    evidence = evidence[:, None] + amplitudes**2 * precision - np.log(precision * width**2)
    evidence = (evidence - (centre / width) ** 2) / 2
    prior = np.log(scan.weights[rows] / (2 * len(scan.times) * len(BREADTHS)))
    odds = probabilities(evidence / TEMPERATURE + prior)

    def spectra(from_atoms: np.ndarray, from_departures: np.ndarray) -> np.ndarray:
        samples = np.zeros((*from_departures.shape[:-1], size))
        samples[..., window] = from_departures @ departures
        return from_atoms + coefficients(samples)[..., : bank.reach]

    def draw() -> np.ndarray:
        rng = np.random.default_rng(0)
        breadth, atom = np.divmod(rng.choice(odds.size, DRAWS, p=odds.ravel()), count)
        amplitude = rng.normal(amplitudes[breadth, atom], precision[breadth, atom] ** -0.5)[:, None]
        left = data_along - amplitude * atoms_along[atom]
        weights = rng.normal(spread[breadth] * left, np.sqrt(spread[breadth]))
        return spectra(amplitude * atoms[atom], weights)

    shares = odds * amplitudes
    left = odds.sum(axis=1, keepdims=True) * data_along - shares @ atoms_along
    mean = spectra(shares.sum(axis=0).astype(np.float32) @ atoms, (spread * left).sum(axis=0))
    time = float(odds.sum(axis=0) @ scan.times[columns])
    return Waveforms(mean, draw, time, log_sum(evidence + prior))


def _like_atoms(bank: Bank, scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    """Atoms that resemble the data, each at its best time and sign, and their weights' roots."""
    near = np.flatnonzero(abs(scan.times - scan.peak_time) <= REACH)
    columns = near[scan.power[:, near].argmax(axis=1)]
    snrs = scan.snr[np.arange(len(columns)), columns]
    weights = probabilities(snrs**2 / (2 + 2 * LIKENESS * scan.peak_snr**2) + np.log(scan.weights))
    rows = np.flatnonzero(weights > 1e-3 * weights.max())
    atoms = bank.atoms(rows, scan.times[columns[rows]]) * np.sign(snrs[rows, None])
    return atoms, np.sqrt(weights[rows, None] / weights[rows].sum()).astype(np.float32)


def _strongest_samples(whitened: np.ndarray, most: int) -> np.ndarray:
    """The indices of so many samples in a row, around the segment, that hold the most power."""
    size = whitened.shape[1]
    length = min(most, size)
    # The root favours a window that also holds the faint ends.
    level = np.sqrt(np.square(whitened).sum(axis=0, dtype=float))
    total = np.cumsum(np.concatenate([[0], level, level[: length - 1]]))
    return (np.argmax(total[length:] - total[:-length]) + np.arange(length)) % size


def _departures(
    like: np.ndarray, spread: np.ndarray, window: np.ndarray, size: int, duration: float
) -> np.ndarray:
    """Rows of strain in the window whose weights are standard normal, for a signal of SNR one."""
    plain, turned = (
        (fft.irfft(like * turn, size)[:, window] * np.sqrt(size / 2)).astype(float)
        for turn in (1, 1j)
    )
    lags = np.arange(len(window)) * duration / size

    def covariance(parts: list[np.ndarray], share: float, coherence: float) -> np.ndarray:
        rows = np.vstack([part * spread for part in parts])
        return (
            rows.T
            @ rows
            * linalg.toeplitz(np.exp(-((lags / coherence) ** 2) / 2) * share / len(parts))
        )

    differences = [part - spread.T**2 @ part for part in (plain, turned)]
    total = covariance(differences[:1], *DIFFERENCES)
    total += covariance(differences, *LOOSE_DIFFERENCES) + covariance([plain, turned], *RIPPLES)
    total[np.diag_indices_from(total)] += 1e-9 * total.diagonal().max()
    return linalg.cholesky(total, check_finite=False)
