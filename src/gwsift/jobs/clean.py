"""`gwsift.clean`, for strain in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.jobs.blocks import plan, require_searched
from gwsift.jobs.findings import Findings, as_table
from gwsift.jobs.patches import added, check_draws
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import sift
from gwsift.limits import MAX_LOADED_SAMPLES
from gwsift.models.model import Model
from gwsift.strain.band import Band
from gwsift.strain.series import (
    Strain,
    as_gwpy,
    as_strain,
    by_detector,
    detector_of,
    for_each,
    named_by_detector,
)
from gwsift.strain.spectrum import as_spectrum
from gwsift.threads import one_thread


@dataclass(frozen=True, repr=False)
class Result:
    """One detector's cleaned strain, and the account of what was done to it."""

    source: Strain
    findings: Findings
    settings: Settings

    @cached_property
    def glitch_model(self) -> Any:
        """What was subtracted, as a gwpy series in strain units; zero away from the glitches."""
        name = self.source.name and f"{self.source.name}_glitch"
        return as_gwpy(self.findings.glitch_model(0, self.source.size), self.source, name)

    @cached_property
    def cleaned(self) -> Any:
        """The input less `glitch_model`, as a gwpy series in double precision."""
        model = self.findings.glitch_model(0, self.source.size)
        return as_gwpy(np.subtract(self.source.samples, model, out=model), self.source)

    @cached_property
    def transients(self) -> Any:
        """An Astropy table of what was found, decided and done, and why."""
        return as_table(self.findings.transients)

    @cached_property
    def asd(self) -> Any:
        """The amplitude spectral density that was used, as a gwpy frequency series."""
        from gwpy.frequencyseries import FrequencySeries

        spectrum = self.findings.spectrum()
        return FrequencySeries(spectrum.asd, frequencies=spectrum.frequencies)

    @cached_property
    def psd(self) -> Any:
        """The square of `asd`."""
        return self.asd**2

    @property
    def reviews(self) -> list[dict[str, Any]]:
        """For each named signal, whether a glitch affects it in this detector, and the evidence."""
        return [one.summary() for one in self.findings.reviews]

    @one_thread
    def draws(self, count: int, seed: int = 0) -> list[Any]:
        """Glitch models drawn from the posterior, as gwpy series that scatter about `glitch_model`.

        The same seed gives the same draws, and more draws begin with those of fewer.
        """
        check_draws(count, seed)
        size = self.source.size
        if count * size > MAX_LOADED_SAMPLES:
            raise GwsiftError(f"{count} draws of {size} samples are too many to hold; use --draws")
        draws = (added(self.findings.drawn(seed, index), 0, size) for index in range(count))
        return [as_gwpy(one, self.source, self.glitch_model.name) for one in draws]

    def __repr__(self) -> str:
        rows = self.findings.transients
        subtracted = sum(row.patch is not None for row in rows)
        return f"<Result: {len(rows)} transients, {subtracted} subtracted>"


def clean(
    strain: Any,
    *,
    sample_rate: float | None = None,
    t0: float | None = None,
    signals: Any = (),
    glitches: Any = (),
    asd: Any = None,
    band: Band | None = None,
    waveform: Any = None,
    model: Model | str | PathLike[str] | None = None,
    whitened: bool = False,
) -> Any:
    """Subtract the glitches from strain, and leave alone whatever may be a signal.

    Args:
        strain: A gwpy or PyCBC series, an array, or a dict of them by detector.
        sample_rate: An array's samples per second.
        t0: The GPS time of an array's first sample; zero by default.
        signals: GPS times of mergers, good to 0.1 s. Each is protected with its inspiral, and a
            glitch on it is fitted together with it.
        glitches: GPS times of glitches, good to 0.25 s. Given by detector, as ``{"L1": [gps]}``,
            they are subtracted without being judged; ``(gps, (low, high))`` confines one to a band
            in Hz. With several detectors, a bare time spares what may be a signal.
        asd: The noise's amplitude spectral density, as a frequency series or ``(frequencies,
            values)``; a dict by detector for several. By default it is estimated.
        band: The lowest and highest frequency to clean, in Hz. By default 12 to 2007 Hz, less
            any band that the data lack.
        waveform: Your best fit of the signal as this detector saw it: a series in strain units at
            the data's rate, or an array over the data's span; a dict by detector for several.
        model: A trained `Model`, or its file, whose families of glitches join the shipped ones.
        whitened: Whether the data are already whitened. ``asd`` is then the one divided out.

    Returns:
        A `Result`; for a dict of detectors, a dict of them.
    """
    sources = by_detector(strain, lambda one: as_strain(one, sample_rate, t0))
    spectra, waveforms = for_each("asd", asd, sources), for_each("waveform", waveform, sources)
    settings = Settings(
        signals=signals,
        glitches=glitches,
        asd={name: as_spectrum(one) for name, one in spectra.items()},
        band=band,
        waveform={name: _as_waveform(one, sources[name]) for name, one in waveforms.items()},
        model=None if model is None else Model.load(model),
        whitened=whitened,
    )
    results = clean_with(sources, settings)
    if not isinstance(strain, Mapping):
        return results.popitem()[1]
    return ByDetector(zip(map(str, strain), results.values(), strict=True))


class ByDetector(dict[str, Result]):
    """Results under the caller's own keys, which any other name of their detector finds too."""

    def __missing__(self, key: str) -> Result:
        return named_by_detector("strain", self)[detector_of(key.upper()) or key]


def clean_with(sources: Mapping[str, Strain], settings: Settings) -> dict[str, Result]:
    """Clean strain by detector under ready-made settings."""
    findings = {name: Findings() for name in sources}
    for span in plan(sources, settings):
        for name, found in sift(sources, span, settings).items():
            findings[name].extend(found)
    for name, found in findings.items():
        require_searched(name, found)
    return {name: Result(source, findings[name], settings) for name, source in sources.items()}


def _as_waveform(waveform: Any, source: Strain) -> Strain:
    if type(waveform) not in (np.ndarray, list):
        return as_strain(waveform)
    if len(waveform) != source.size:
        raise GwsiftError(f"the waveform has {len(waveform)} samples, the strain {source.size}")
    return as_strain(waveform, source.sample_rate, source.t0)
