"""What users train, save and ship."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.limits import MAX_SAMPLE_RATE
from gwsift.models.groups import Group
from gwsift.models.shapes import Shapes

if TYPE_CHECKING:
    from gwsift.sparse.dictionary import Dictionary

KINDS = ("glitch", "signal")
DOMAINS = ("whitened", "strain")
SHIPPED = Path(__file__).parent / "data"


@dataclass(frozen=True, eq=False)
class Scale:
    """Atoms for sliding windows, of shape (count, length), and their sample rate in Hz."""

    atoms: np.ndarray
    sample_rate: float

    def __post_init__(self) -> None:
        if self.atoms.ndim != 2 or not self.atoms.size or self.atoms.dtype.kind != "f":
            raise GwsiftError(
                f"atoms must be a table of real numbers, not {self.atoms.dtype} {self.atoms.shape}"
            )
        if not np.isfinite(self.atoms).all():
            raise GwsiftError("atoms hold NaN or infinite values")
        if not 0 < self.sample_rate <= MAX_SAMPLE_RATE:
            raise GwsiftError(f"atoms cannot have a sample rate of {self.sample_rate:g} Hz")

    @property
    def duration(self) -> float:
        """Seconds that an atom lasts."""
        return self.atoms.shape[1] / self.sample_rate

    @cached_property
    def dictionary(self) -> "Dictionary":
        """The atoms, ready for coding."""
        from gwsift.sparse.dictionary import Dictionary

        return Dictionary(self.atoms)


@dataclass(frozen=True, eq=False)
class Model:
    """A prior for glitches or for signals: dictionaries by scale, whole waveforms, or both.

    Attributes:
        kind: ``"glitch"`` or ``"signal"``.
        domain: Whether the atoms of `scales` describe ``"whitened"`` data or ``"strain"``.
        scales: The sliding-window dictionaries.
        shapes: Whole waveforms, always unwhitened.
        extras: Further named arrays of numbers or text.
        origin: What the model was trained on and how, as anything that JSON can hold.
        groups: The families of glitches, which `gwsift.clean` finds, judges, classes and fits with.
    """

    kind: str
    domain: str
    scales: tuple[Scale, ...] = ()
    shapes: Shapes | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    origin: Mapping[str, Any] = field(default_factory=dict)
    groups: tuple[Group, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise GwsiftError(f"a model's kind is {' or '.join(KINDS)}, not {self.kind!r}")
        if self.domain not in DOMAINS:
            raise GwsiftError(f"a model's domain is {' or '.join(DOMAINS)}, not {self.domain!r}")
        if not (self.scales or self.groups) and self.shapes is None:
            raise GwsiftError("a model needs a dictionary or shapes, and this one has neither")
        table = self.envelopes
        if table is not None and (
            table.dtype.kind != "f" or table.shape[2:] != (6,) or not table.size
        ):
            raise GwsiftError(f"envelopes must be tables of six numbers a row, not {table.shape}")

    @property
    def envelopes(self) -> np.ndarray | None:
        """Where the power of noisy waves lies: blobs, by simulation; rows of NaN fill the table."""
        return self.extras.get("envelopes")

    @staticmethod
    def load(source: "Model | str | PathLike[str]") -> "Model":
        """A shipped model by its name, such as ``"supernova"``, or the model in a file."""
        from gwsift.models.file import read_model

        if isinstance(source, Model):
            return source
        if source in shipped_names():
            return _shipped(source)
        if not Path(source).is_file():
            raise GwsiftError(
                f"model {str(source)!r} is neither a file nor one of {', '.join(shipped_names())}"
            )
        return read_model(Path(source))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as HDF5. The file appears whole or not at all, replacing any other."""
        from gwsift.models.file import write_model

        write_model(self, Path(path))


def shipped_names() -> list[str]:
    """The names that `Model.load` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.h5"))


@cache
def _shipped(name: str) -> Model:
    return Model.load(SHIPPED / f"{name}.h5")
