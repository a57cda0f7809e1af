"""The files that cleaning one input produces."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gwsift import __version__
from gwsift.io import gwf
from gwsift.io.draws import write_draws
from gwsift.io.formats import FORMATS, reader_of
from gwsift.io.masks import write_masks
from gwsift.io.names import file_name
from gwsift.io.output import writing
from gwsift.io.piece import Extras, File, Piece, Timing, reading
from gwsift.jobs.findings import Findings
from gwsift.strain.series import end_time

# What follows the input's name in the names of a frame's other two channels.
CLEAN_ENDING, GLITCH_ENDING = "_clean", "_glitch"
# The products that have a format of their own.
OTHERS = {"asd": ".txt", "psd": ".txt", "draws": ".hdf5", "masks": ".csv", "record": ".json"}


class _Series(NamedTuple):
    """A `Source` that is computed as it is read."""

    name: str
    sample_rate: float
    t0: float
    size: int
    read: Callable[[int, int], np.ndarray]


class Draws(NamedTuple):
    """How many glitch models to draw, and from which seed."""

    number: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Products:
    """The outputs for one channel of one file, in one of `FORMATS`."""

    piece: Piece
    format: str
    draws: Draws = field(default_factory=Draws)

    def name(self, what: str) -> str:
        """The name of the ``clean`` or ``glitch`` file, or of one of `OTHERS`."""
        if what == "glitch" and self.format == "gwf":
            what = "clean"
        suffix = OTHERS.get(what, FORMATS[self.format].suffix)
        return file_name(self.piece, f"GWSIFT_{what.upper()}", suffix)

    def names(self) -> set[str]:
        """The names of all files that may be written."""
        return set(map(self.name, ("clean", "glitch", *OTHERS)))

    def write(self, folder: Path, findings: Findings, offset: int, spectra: bool) -> None:
        """Write all but the record. ``offset`` is where the piece starts among the patches."""
        piece, form = self.piece, FORMATS[self.format]
        with reading(piece.path):
            masks = tuple(piece.masks())
        subtracted = sum(bool(row.patch) for row in findings.transients)
        history = (
            f"gwsift {__version__} cleaned {piece.path.name} "
            f"(transients subtracted: {subtracted}). See {self.name('record')}"
        )
        extras = Extras(history.encode(errors="replace").decode(), masks, piece)
        recorded = lru_cache(1)(piece.read)

        def glitch(start: int, stop: int) -> np.ndarray:
            return findings.glitch_model(offset + start, offset + stop)

        def clean(start: int, stop: int) -> np.ndarray:
            return recorded(start, stop) - glitch(start, stop)

        def series(ending: str, read: Callable[[int, int], np.ndarray]) -> _Series:
            return _Series(piece.name + ending, piece.sample_rate, piece.t0, piece.size, read)

        def save(what: str, write: Callable[..., None], *contents: Any, **options: Any) -> None:
            with writing(folder / self.name(what)) as path:
                write(path, *contents, **options)

        if self.format == "gwf":
            ours = series(GLITCH_ENDING, glitch), series(CLEAN_ENDING, clean)
            save("clean", gwf.write, (series("", recorded), *ours), extras)
        else:
            save("clean", form.write, series("", clean), extras)
            save("glitch", form.write, series("", glitch), extras)
        if masks and not form.holds_masks:
            save("masks", write_masks, masks, piece.t0, end_time(piece))
        if spectra:
            spectrum = findings.spectrum()
            for what, density in (("asd", spectrum.asd), ("psd", spectrum.asd**2)):
                table = np.column_stack([spectrum.frequencies, density])
                save(what, np.savetxt, table, "%.9g", header=f"frequency {what}")
        if self.draws.number:
            drawn = (findings.drawn(self.draws.seed, index) for index in range(self.draws.number))
            save("draws", write_draws, piece, drawn, offset)

    def glitch_model(self, folder: Path) -> Piece:
        """The glitch model that was written."""
        path = folder / self.name("glitch")
        with reading(path):
            file, reader = File.at(path), reader_of(path)
            in_frame = self.format == "gwf"
            channel = self.piece.name + GLITCH_ENDING if in_frame else reader.channels(file)[0]
            return reader.open_piece(file, channel, Timing(self.piece.sample_rate, self.piece.t0))
