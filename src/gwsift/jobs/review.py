"""The review of a named signal in one detector, as it is shown and saved."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple


class Trace(NamedTuple):
    """Whitened samples from a GPS time on, whose norm is an SNR."""

    start: float
    sample_rate: float
    samples: list[float]


@dataclass(frozen=True)
class Review:
    """Whether a glitch affects a candidate. What could not be measured is NaN.

    Attributes:
        time: The GPS time that was named.
        affected: The answer, for which ``findings`` gives the reasons in words.
        merger_time: That of the fitted signal, whose ``chirp_mass`` is in the detector's frame.
        snr_before: The fitted signal's matched-filter SNR in the input.
        snr_after: The same in the output.
        hidden: The share of its squared SNR that the glitches could mimic.
        amplitude_shift: How far the subtraction moves the amplitude, in standard deviations;
            ``phase_shift`` and ``chirp_mass_shift`` likewise.
        uncertainty: How far the subtraction's error may move them, in the same units.
        residual_snr: Of the loudest tile along the track, in the data less signal less glitches.
            ``residual_time`` (GPS) and ``residual_frequency`` (Hz) say where it is.
        p_value: The chance that Gaussian noise has so loud a tile along the track.
        signal: The fitted signal, for pictures.
    """

    detector: str
    time: float
    affected: bool
    findings: list[str]
    merger_time: float = math.nan
    chirp_mass: float = math.nan
    snr_before: float = math.nan
    snr_after: float = math.nan
    hidden: float = math.nan
    amplitude_shift: float = math.nan
    phase_shift: float = math.nan
    chirp_mass_shift: float = math.nan
    uncertainty: float = math.nan
    residual_snr: float = math.nan
    residual_time: float = math.nan
    residual_frequency: float = math.nan
    p_value: float = math.nan
    signal: Trace | None = field(default=None, repr=False)

    def summary(self) -> dict[str, Any]:
        """All but the waveform, in JSON's types: None stands for NaN."""
        values = asdict(self)
        del values["signal"]
        return {name: None if one != one else one for name, one in values.items()}
