"""`denoise`: the waveforms of the signals in some strain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.inference.block import BLOCK, Noise, read_block
from gwsift.jobs.recovery import Candidate, Recovery, Verdict
from gwsift.jobs.search import DETECTOR, Searcher, Wanted
from gwsift.limits import MAX_WINDOW, MIN_DURATION, MIN_KNOWN_NOISE_DURATION
from gwsift.models.model import Model
from gwsift.strain.band import Band, common_band
from gwsift.strain.series import Source, as_strain, end_time
from gwsift.strain.spectrum import as_spectrum
from gwsift.strain.triggers import Triggers
from gwsift.threads import one_thread

ModelLike = Model | str | PathLike[str]
# Seconds of a blind search to which its chance of a false alarm refers.
HOUR = 3600.0


@one_thread
def denoise(
    strain: Any,
    model: ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] = "supernova",
    asd: Any = None,
    time: Any = None,
    *,
    sample_rate: float | None = None,
    t0: float | None = None,
    band: Band | None = None,
    window: float = 0.1,
    false_alarm: float = 0.01,
    progress: Callable[[float, float], None] | None = None,
) -> Recovery:
    """Find the signals in one detector's strain and recover their waveforms.

    Args:
        strain: A gwpy or PyCBC series, what `gwsift.read` gives for one detector, or an array.
        model: ``"supernova"``, ``"bbh"``, a `Model` or its file; or several, to tell apart.
        asd: The noise's amplitude spectral density. By default it is estimated from the strain.
        time: A GPS time at which to look, several, or `Triggers`. Fainter signals are found at a
            named time than by the default search of the whole strain.
        sample_rate: Of an array, in Hz.
        t0: GPS time of an array's first sample.
        band: The frequencies to use, in Hz. By default, all that the data hold.
        window: Seconds either side of ``time`` within which the signal peaks.
        false_alarm: The chance that Gaussian noise gives a signal: at each named time, or else
            in each hour of strain.
        progress: Called with the blocks of strain done and their number.
    """
    if isinstance(strain, Mapping):
        if len(strain) != 1:
            raise GwsiftError(f"give one detector's strain at a time, not {list(strain)}")
        (strain,) = strain.values()
    source = strain if hasattr(strain, "load") else as_strain(strain, sample_rate, t0)
    _check(source, asd is not None, window, false_alarm)
    common_band(source.sample_rate, band)  # Refuses a bad band before any work.
    times = None if time is None else _times(time, source)
    seconds = HOUR if times is None else 2 * window
    wanted = Wanted(_models(model), times, window, float(np.log(false_alarm / seconds)))
    noise = Noise(None if asd is None else as_spectrum(asd), None, band, recorded=False)
    duration = source.size / source.sample_rate
    spans = list(pairwise(np.linspace(0, duration, int(np.ceil(duration / BLOCK)) + 1)))
    spans = [span for span in spans if times is None or np.ptp(times.searchsorted(span))]
    found, searched, spectra = [], 0.0, []
    for done, (start, end) in enumerate(spans, 1):
        named = None if times is None else times[(times >= start) & (times < end)]
        block = read_block(
            DETECTOR,
            source,
            (source.t0 + start, source.t0 + end),
            source.t0,
            noise,
            source.sample_rate,
        )
        if block is None:
            found += [
                Candidate(time, Verdict.UNSEARCHED) for time in ([] if named is None else named)
            ]
        elif named is None:
            # What lies in the padding is explained so that it cannot mislead, but is not ours.
            matches = Searcher(block, wanted).everywhere(wanted.log_rate)
            found += [one for one in matches if start <= one.time < end]
            searched += float(np.diff(np.clip(block.searched, start, end)).sum())
        else:
            found += Searcher(block, wanted).at(named)
            searched += 2 * window * int(block.within(named).sum())
        spectra += [block.data.whitener.spectrum] if block else []
        if progress:
            progress(done, len(spans))
    if not searched:
        place = "the strain" if times is None else f"GPS {source.t0 + times[0]:.3f}"
        raise GwsiftError(
            f"{place} cannot be searched: it is all zeros or NaN, or too near a gap or an end"
        )

    fits = [one.estimate.whitened for one in found if one.estimate]
    spectrum = max(fits, key=lambda fit: fit.snr).whitener.spectrum if fits else spectra[0]
    rows = [replace(one, time=float(source.t0 + one.time), searched=searched) for one in found]
    return Recovery(source, tuple(sorted(rows, key=lambda one: one.time)), spectrum, searched)


def _check(source: Source, known_noise: bool, window: float, false_alarm: float) -> None:
    duration = source.size / source.sample_rate
    if duration < (least := MIN_KNOWN_NOISE_DURATION if known_noise else MIN_DURATION):
        hint = "" if known_noise else ", or the noise's asd"
        raise GwsiftError(f"the strain lasts {duration:g} s; it needs {least:g} s or more{hint}")
    if not 0.001 <= window <= MAX_WINDOW:
        raise GwsiftError(f"window must be 0.001 to {MAX_WINDOW:g} seconds, not {window}")
    if not 0 < false_alarm <= 1:
        raise GwsiftError(f"false_alarm must be a chance above 0 and up to 1, not {false_alarm}")


def _models(given: Any) -> dict[str, Model]:
    """The models by name: that of a shipped one or a file, else the one in its origin."""
    if isinstance(given, Mapping):
        named = list(given.items())
    else:
        several = given if isinstance(given, list | tuple) else [given]
        for one in several:
            if not isinstance(one, Model | str | PathLike):
                raise GwsiftError(f"a model is a name, a file or a Model, not {one!r:.60}")
        named = [
            (
                str(one.origin.get("name", "model")) if isinstance(one, Model) else Path(one).stem,
                one,
            )
            for one in several
        ]
    if not named or len(dict(named)) < len(named):
        raise GwsiftError(f"models need different names, not {[name for name, _ in named]}")
    return {name: Model.load(one) for name, one in named}


def _times(time: Any, source: Source) -> np.ndarray:
    """Rising seconds from the start. A trigger list may reach beyond the strain; a time may not."""
    listed = isinstance(time, Triggers)
    values = time.times if listed else getattr(time, "value", time)
    try:
        times = np.unique([float(one) for one in np.ravel(np.array(values, object))])
    except (TypeError, ValueError):
        raise GwsiftError(f"time must be GPS seconds, not {time!r:.60}") from None
    inside = (times >= source.t0) & (times < end_time(source))
    span = f"the strain, GPS {source.t0:.3f} to {end_time(source):.3f}"
    if not (listed or inside.all()):
        raise GwsiftError(f"time {times[~inside][0]:.3f} is outside {span}")
    if not inside.any():
        raise GwsiftError(f"none of the {len(times)} times given lies within {span}")
    return times[inside] - source.t0
