"""What users train, save and ship."""

from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path

from gwsift.errors import GwsiftError
from gwsift.models.contents import Contents
from gwsift.models.file import read_model, write_model

SHIPPED = Path(__file__).parent / "data"


@dataclass(frozen=True, eq=False)
class Model(Contents):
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

    @staticmethod
    def load(source: "Model | str | PathLike[str]") -> "Model":
        """A shipped model by its name, such as ``"supernova"``, or the model in a file."""
        if isinstance(source, Model):
            return source
        if source in shipped_names():
            return _shipped(source)
        if not Path(source).is_file():
            raise GwsiftError(
                f"model {str(source)!r} is neither a file nor one of {', '.join(shipped_names())}"
            )
        return Model(**vars(read_model(Path(source))))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as HDF5. The file appears whole or not at all, replacing any other."""
        write_model(self, Path(path))


def shipped_names() -> list[str]:
    """The names that `Model.load` knows."""
    return sorted(path.stem for path in SHIPPED.glob("*.h5"))


@cache
def _shipped(name: str) -> Model:
    return Model.load(SHIPPED / f"{name}.h5")
