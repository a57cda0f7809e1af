"""Leaving unsearched what a file marks as not valid."""

from dataclasses import dataclass

import numpy as np

from gwsift.io.masks import INVALID
from gwsift.io.recording import Recording


@dataclass(frozen=True)
class Valid(Recording):
    """A recording with gaps where its masks say that there is no strain."""

    @classmethod
    def of(cls, recording: Recording) -> "Valid":
        return cls(**vars(recording))

    def read(self, start: int, stop: int) -> np.ndarray:
        samples = super().read(start, stop)
        for piece in self.covering(start, stop):
            for span in piece.failing(*INVALID):
                samples[slice(*(max(self.index(time) - start, 0) for time in span))] = np.nan
        return samples
