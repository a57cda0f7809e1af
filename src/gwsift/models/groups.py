"""A family of glitches as it was learned: aligned atoms, their variances, a class and a rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_GROUP_DURATION, MAX_SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Group:
    """Whitened glitches that are sums of a few atoms, each at any amplitude and phase.

    Attributes:
        atoms: Rows of unit norm, of shape (rank, length), whose middle is the glitch's time.
        sample_rate: In Hz.
        variances: The share of a glitch's power that each atom has on average, falling.
        label: The class, or ``""``.
        rate: How often such a glitch occurs, as a share of all that the model knows.
        count: The number of examples that it was learned from.
        snr: The median of their SNRs, and the standard deviation of its logarithm.
        detail: A factor on the detail that its glitches are expected to have beyond its atoms.
    """

    atoms: np.ndarray
    sample_rate: float
    variances: np.ndarray
    label: str = ""
    rate: float = 1.0
    count: int = 0
    snr: tuple[float, float] = (20.0, 1.5)
    detail: float = 1.0

    def __post_init__(self) -> None:
        atoms = self.atoms
        if atoms.ndim != 2 or atoms.dtype.kind != "f" or self.variances.shape != atoms.shape[:1]:
            raise GwsiftError(
                f"a group needs a table of real atoms and a variance for each, "
                f"not {atoms.dtype} {atoms.shape} and {self.variances.shape}"
            )
        numbers = np.array([*self.variances, self.rate, *self.snr, self.sample_rate], float)
        if not (atoms.size and np.isfinite(atoms).all() and atoms.any(axis=1).all()):
            raise GwsiftError("a group's atoms are empty, or hold NaN or infinite values")
        if not np.all((numbers > 0) & (numbers < np.inf)) or self.sample_rate > MAX_SAMPLE_RATE:
            raise GwsiftError("a group's variances, rate, SNR and sample rate must be positive")
        if self.duration > MAX_GROUP_DURATION:
            raise GwsiftError(f"a group lasts {self.duration:g} s, over {MAX_GROUP_DURATION:g} s")

    @property
    def duration(self) -> float:
        """Seconds that an atom lasts."""
        return self.atoms.shape[1] / self.sample_rate

    @cached_property
    def reach(self) -> float:
        """Seconds from its time within which a glitch's loudest tile may lie."""
        envelope = (
            self.variances @ abs(np.fft.ifft(np.fft.rfft(self.atoms), self.atoms.shape[1])) ** 2
        )
        loud = np.flatnonzero(envelope > envelope.max() / 10) - len(envelope) // 2
        return float(abs(loud).max() / self.sample_rate)

    def spectra(self, duration: float, bins: int, rank: int | None = None) -> np.ndarray:
        """The first atoms at time zero on a periodic window, as up to ``bins`` of unit norm."""
        size, atoms = round(duration * self.sample_rate), self.atoms[:rank]
        wrapped = np.zeros((len(atoms), size), np.float32)
        places = (np.arange(atoms.shape[1]) - atoms.shape[1] // 2) % size
        np.add.at(wrapped.T, places, atoms.T)
        return np.fft.rfft(wrapped)[:, :bins] * np.float32(np.sqrt(2 / size))
