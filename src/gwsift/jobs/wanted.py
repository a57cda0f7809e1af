"""What `denoise` is asked to find, as the priors of the core."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gwsift.inference.block import RATE
from gwsift.inference.scenes import Priors
from gwsift.limits import MIN_DURATION
from gwsift.models.model import Model
from gwsift.priors.signal import Family, Look, shipped_families
from gwsift.strain.detectors import Antennas, antennas_at
from gwsift.strain.series import Source

# A stated chance is this many times that in noise of a known spectrum. The errors of an estimated
# spectrum, and real noise, make the tail heavier: see the benchmark's false alarms.
LEEWAY = 2.0
# Seconds either side of its trigger within which a blind search fits a signal.
WINDOW = 0.1


@dataclass(frozen=True)
class Wanted:
    """What to look for.

    Attributes:
        models: By name; None stands for a burst of any shape.
        window: Seconds either side of a named time.
        log_rate: The log of the false alarms allowed per second, for all models together.
        epoch: The GPS time from which the blocks' clock runs.
        sky: The source's right ascension and declination in radians, if they are known.
    """

    models: Mapping[str, Model | None]
    window: float
    log_rate: float
    epoch: float
    sky: tuple[float, float] | None = None

    @cached_property
    def families(self) -> list[Family]:
        """The models' templates. Chirps are many, so only their final fit scans them all."""
        families = (Family.of(name, model) for name, model in self.models.items() if model)
        return [replace(one, quick=one.shapes.free_phase) for one in families]

    @cached_property
    def burst(self) -> str | None:
        """The name under which any shape is wanted."""
        return next((name for name, model in self.models.items() if not model), None)

    @cached_property
    def noisy(self) -> str | None:
        """The name of the model that has envelopes."""
        return next((n for n, m in self.models.items() if m and m.envelopes is not None), None)

    @property
    def envelopes(self) -> np.ndarray | None:
        return model.envelopes if (model := self.models.get(self.noisy or "")) else None

    @property
    def log_trials(self) -> float:
        """The log of the number of searches that share the false alarms, and of the `LEEWAY`."""
        return float(np.log(LEEWAY * (len(self.families) + bool(self.burst or self.noisy))))

    @cached_property
    def priors(self) -> Priors:
        """The shipped families compete, unless a wanted one is of their kind: chirp or burst.

        That with harmonics always does, or a precessing merger would lose to a glitch.
        """
        if any(family.slides for family in self.families):  # Nothing can be weighed against them.
            return Priors(None, tuple(self.families), named=False)
        kinds = {family.shapes.free_phase for family in self.families}
        mergers, harmonics, supernovae = shipped_families()
        rivals = [f for f in (mergers, supernovae) if f.shapes.free_phase not in kinds]
        return Priors(
            Model.load("glitch").groups, (*self.families, harmonics, *rivals), named=False
        )

    def log_rate_of(self, looks: Iterable[Look], detectors: int) -> float:
        """The log of how often per second noise matches a template as well in some detectors.

        The first look is the loudest detector's, and gives a p-value. The others' Bayes factors
        have a mean of one in noise, so dividing by them leaves a p-value.
        """
        first, *others = (look.scan for look in looks)
        log_chance = first.log_p_value + np.log(detectors) - sum(one.log_evidence for one in others)
        return float(log_chance - np.log(np.ptp(first.times) + 1e-3) + self.log_trials)

    def rate_for(self, source: Source) -> float:
        """The rate to work at: that of `clean`, if it divides the data's and no atoms need more.

        A change of rate spoils the ends, which short data cannot spare.
        """
        native = source.sample_rate
        rates = [scale.sample_rate for m in self.models.values() if m for scale in m.scales]
        fits = native % RATE == 0 and source.size >= MIN_DURATION * native
        return RATE if fits and max(rates, default=0) <= RATE else native

    def antennas(self, detectors: Sequence[str], time: float) -> Antennas | None:
        """The response of several detectors to the source, if its direction is known."""
        if not self.sky or len(detectors) == 1:
            return None
        return antennas_at(detectors, self.sky, self.epoch + time)
