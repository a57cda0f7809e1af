"""One detector's short frame, from its arrival until its glitch model is whole."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gwsift import __version__
from gwsift.batch.products import CLEAN_ENDING, GLITCH_ENDING
from gwsift.io import gwf
from gwsift.io.masks import Mask
from gwsift.io.names import file_name
from gwsift.io.piece import Extras, Piece, paste, reading
from gwsift.io.reading import read
from gwsift.jobs.clean import Result
from gwsift.strain.series import Strain, end_time

# The bits of a state vector that good data have: the strain is valid, and meant for science.
GOOD = 0b11

_STATE = re.compile("STATE_?VECTOR", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Frame:
    """``model`` is filled in as the stream returns it. ``landed`` is when the file appeared."""

    strain: Strain
    masks: tuple[Mask, ...]
    piece: Piece
    model: np.ndarray
    landed: float

    @property
    def end(self) -> float:
        return end_time(self.strain)

    @property
    def name(self) -> str:
        """That of the file to write."""
        return file_name(self.strain, "GWSIFT_CLEAN", ".gwf")

    def usable(self) -> Strain:
        """The strain, with NaN where a state vector does not vouch for it."""
        strain, samples = self.strain, self.strain.samples.copy()
        for mask in (one for one in self.masks if _STATE.search(one.channel)):
            words = mask.over(strain.t0, self.end).words
            index = (np.arange(strain.size) * (mask.rate / strain.sample_rate)).astype(int)
            samples[(words & GOOD != GOOD).take(index, mode="clip")] = np.nan
        return replace(strain, samples=samples)

    def take(self, result: Result) -> None:
        """Copy in what a result holds of the glitch model."""
        offset = round((result.source.t0 - self.strain.t0) * self.strain.sample_rate)
        if -result.source.size < offset < self.strain.size:
            paste(self.model, offset, result.findings.glitch_model(0, result.source.size))

    def write(self, path: Path) -> None:
        """Write the channels that `gwsift clean` does, and the state vectors."""
        strain = self.strain
        ours = {GLITCH_ENDING: self.model, CLEAN_ENDING: strain.samples - self.model}
        channels = [replace(strain, name=strain.name + end, samples=ours[end]) for end in ours]
        history = f"gwsift {__version__} cleaned {self.piece.path.name} as it arrived"
        gwf.write(path, (strain, *channels), Extras(history, self.masks, self.piece))


def read_frames(path: Path, channels: Sequence[str]) -> dict[str, Frame]:
    """All that is needed of a file, by detector: it may be gone a moment later."""
    frames = {}
    for detector, recording in read(path, channel=channels).items():
        piece = recording.pieces[0]
        with reading(path):
            strain, masks, landed = recording.load(), tuple(piece.masks()), path.stat().st_ctime
        frames[detector] = Frame(strain, masks, piece, np.zeros(strain.size), landed)
    return frames
