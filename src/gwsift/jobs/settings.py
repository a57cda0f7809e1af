"""What a user may tell the cleaner. None of it is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.scenes import NamedGlitch
from gwsift.models.groups import Group
from gwsift.models.model import Model
from gwsift.priors.screening import safe_groups
from gwsift.strain.band import Band, as_band
from gwsift.strain.series import Strain, named_by_detector
from gwsift.strain.spectrum import Spectrum


@dataclass(frozen=True)
class Settings:
    """The options of `gwsift.clean`, which describes them; mappings go by detector.

    ``base`` replaces the shipped glitch model, so that one trained without some glitches can be
    scored on them.
    """

    signals: tuple[float, ...] = ()
    glitches: Any = ()
    asd: Mapping[str, Spectrum] = field(default_factory=dict)
    band: Band | None = None
    waveform: Mapping[str, Strain] = field(default_factory=dict)
    model: Model | None = None
    whitened: bool = False
    base: Model | None = None

    def __post_init__(self) -> None:
        by_name = {
            name: named_by_detector(name, getattr(self, name)) for name in ("asd", "waveform")
        }
        named = {"signals": gps_times("signals", self.signals), "glitches": _named(self.glitches)}
        for name, value in (by_name | named).items():
            object.__setattr__(self, name, value)

    def named_times(self) -> dict[str, Sequence[float]]:
        """The GPS times of each kind."""
        return {"signal": self.signals, "glitch": [one.time for one in self.glitches]}

    def peaks(self) -> dict[str, float]:
        """The GPS time at which each waveform peaks."""
        return {
            name: float(one.t0 + abs(one.samples).argmax() / one.sample_rate)
            for name, one in self.waveform.items()
        }

    def mergers(self) -> list[float]:
        """The GPS times of the signals named, and of each waveform's peak if none is near it."""
        times = list(self.signals)
        for peak in self.peaks().values():
            if all(abs(peak - time) > 0.25 for time in times):
                times.append(peak)
        return times

    def groups(self) -> tuple[Group, ...]:
        """Those of the shipped model, or of the one in its place, and then the user's."""
        if self.model and not (self.model.groups or self.model.scales):
            raise GwsiftError("the model has only whole waveforms; cleaning needs a dictionary")
        return (self.base or Model.load("glitch")).groups + self.own_groups()

    def sought_groups(self) -> tuple[Group, ...]:
        """Those of the user's groups that were learned from whole glitches."""
        return tuple(group for group in self.own_groups() if group.count)

    def own_groups(self) -> tuple[Group, ...]:
        """Those of the user's model that cannot pass a merger off as a glitch."""
        return safe_groups(self.model.groups) if self.model and self.model.kind == "glitch" else ()


def gps_times(option: str, times: Any) -> tuple[float, ...]:
    """One time or several, as rising seconds."""
    try:
        listed = [] if times is None else times if np.ndim(times) else [times]
        return tuple(sorted({float(getattr(time, "value", time)) for time in listed}))
    except (TypeError, ValueError):
        raise GwsiftError(f"{option}= must be GPS times, not {times!r}") from None


def _named(glitches: Any, detector: str = "") -> tuple[NamedGlitch, ...]:
    """Times, or a dict of them by detector, in which ``(time, (low, high))`` gives a band."""
    if isinstance(glitches, Mapping):
        given = named_by_detector("glitches", glitches)
        return tuple(one for name in given for one in _named(given[name], name))
    match glitches:
        case NamedGlitch():
            return (glitches._replace(band=glitches.band and as_band(glitches.band)),)
        case (time, (low, high)) if isinstance(glitches, tuple) and not isinstance(time, tuple):
            band = as_band((low, high))
            return (NamedGlitch(gps_times("glitches", time)[0], detector, band),)
        case list() | tuple():
            return tuple(dict.fromkeys(one for each in glitches for one in _named(each, detector)))
    return tuple(NamedGlitch(time, detector) for time in gps_times("glitches", glitches))
