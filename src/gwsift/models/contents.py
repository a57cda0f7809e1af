"""What a model holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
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
class Contents:
    """The fields of a `Model`, which describes them."""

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
