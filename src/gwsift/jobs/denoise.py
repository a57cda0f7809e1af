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
from gwsift.inference.scenes import merged
from gwsift.jobs.recovery import Recovery
from gwsift.jobs.search import Searcher
from gwsift.jobs.wanted import Wanted
from gwsift.limits import MAX_WINDOW, MIN_DURATION, MIN_KNOWN_NOISE_DURATION
from gwsift.models.model import Model
from gwsift.strain.band import Band, common_band
from gwsift.strain.detectors import sites
from gwsift.strain.segment import Span
from gwsift.strain.series import Source, as_strain, by_detector, end_time, for_each
from gwsift.strain.spectrum import Spectrum, as_spectrum
from gwsift.strain.triggers import Triggers
from gwsift.threads import one_thread

ModelLike = Model | str | PathLike[str]
# Seconds of a blind search to which its chance of a false alarm refers.
HOUR = 3600.0
# The name of the model that assumes no shape.
BURST = "burst"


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
    sky: Any = None,
    window: float = 0.1,
    false_alarm: float = 0.01,
    progress: Callable[[float, float], None] | None = None,
) -> Recovery:
    """Find the signals in strain and recover their waveforms, each as one wave in all detectors.

    Args:
        strain: A gwpy or PyCBC series, an array, or a dict of them by detector, such as
            `gwsift.read` gives.
        model: ``"supernova"``, ``"bbh"``, ``"burst"`` for any shape, a `Model` or its file; or
            several, to tell apart.
        asd: The noise's amplitude spectral density; a dict by detector for several. By default it
            is estimated from the strain.
        time: A GPS time at which to look, several, or `Triggers`. Fainter signals are found at a
            named time than by the default search of the whole strain.
        sample_rate: Of an array, in Hz.
        t0: GPS time of an array's first sample.
        band: The frequencies to use, in Hz. By default, all that the data hold.
        sky: The source's right ascension and declination in radians, or a ``SkyCoord``. By default
            the direction is integrated out.
        window: Seconds either side of ``time`` within which the signal peaks.
        false_alarm: The chance that noise gives a signal: at each named time, or else
            in each hour of strain.
        progress: Called with the blocks of strain done and their number.
    """
    sources = by_detector(
        strain, lambda one: one if hasattr(one, "load") else as_strain(one, sample_rate, t0)
    )
    noises = {
        name: Noise(None if one is None else as_spectrum(one), None, band, recorded=False)
        for name, one in (dict.fromkeys(sources) | dict(for_each("asd", asd, sources))).items()
    }
    _check(sources, noises, window, false_alarm)
    epoch = min(one.t0 for one in sources.values())
    end = max(map(end_time, sources.values()))
    times = None if time is None else _times(time, (epoch, end))
    seconds = HOUR if times is None else 2 * window
    wanted = Wanted(_models(model), window, float(np.log(false_alarm / seconds)), epoch, _sky(sky))
    spans = _spans(sources, epoch)
    if times is not None:
        spans = [span for span in spans if np.ptp(times.searchsorted(span))]
    found, searched = [], 0.0
    spectra: dict[str, Spectrum] = {}
    for done, (start, end) in enumerate(spans, 1):
        span = epoch + start, epoch + end
        read = (
            read_block(n, s, span, epoch, noises[n], wanted.rate_for(s)) for n, s in sources.items()
        )
        blocks = {block.detector: block for block in read if block}
        searcher = Searcher(blocks, wanted)
        if times is None:
            # What lies in the padding is explained so that it cannot mislead, but is not ours.
            found += [one for one in searcher.everywhere() if start <= one.time < end]
            searched += float(np.diff(np.clip(searcher.searched, start, end)).sum())
        else:
            named = times[(times >= start) & (times < end)]
            found += searcher.at(named)
            searched += 2 * window * int(searcher.within(named).sum())
        spectra = {name: one.data.whitener.spectrum for name, one in blocks.items()} | spectra
        if progress:
            progress(done, len(spans))
    if not searched or (times is None and len(spectra) < len(sources)):
        lacking = f"{min(set(sources) - set(spectra))}'s" if searched else "the"
        place = f"{lacking} strain" if times is None else f"GPS {epoch + times[0]:.3f}"
        raise GwsiftError(
            f"{place} cannot be searched: it is all zeros or NaN, or too near a gap or an end"
        )

    if signals := [one for one in found if one.arrivals]:
        loudest = max(signals, key=lambda one: one.snr)
        spectra |= {name: one.whitened.whitener.spectrum for name, one in loudest.arrivals.items()}
    rows = [replace(one, time=float(epoch + one.time), searched=searched) for one in found]
    return Recovery(sources, tuple(sorted(rows, key=lambda one: one.time)), spectra, searched)


def _spans(sources: Mapping[str, Source], epoch: float) -> list[Span]:
    """The blocks of the time that any source covers, in seconds from the epoch."""
    covered = [
        one.t0 - epoch + np.array([0, one.size / one.sample_rate]) for one in sources.values()
    ]
    return [
        span
        for start, end in merged(np.array(covered))
        for span in pairwise(np.linspace(start, end, int(np.ceil((end - start) / BLOCK)) + 1))
    ]


def _sky(sky: Any) -> tuple[float, float] | None:
    """Right ascension and declination in radians, from those or from Astropy's ``SkyCoord``."""
    if sky is None:
        return None
    try:
        angles = (sky.icrs.ra, sky.icrs.dec) if hasattr(sky, "icrs") else sky
        ra, dec = (float(one.to_value("rad") if hasattr(one, "unit") else one) for one in angles)
    except (TypeError, ValueError):
        raise GwsiftError(
            f"sky must be a right ascension and a declination, not {sky!r:.60}"
        ) from None
    if not (abs(ra) <= 2 * np.pi and abs(dec) <= np.pi / 2):
        raise GwsiftError(f"sky is in radians, up to 2π and ±π/2, not ({ra:g}, {dec:g})")
    return ra, dec


def _check(
    sources: Mapping[str, Source], noises: Mapping[str, Noise], window: float, false_alarm: float
) -> None:
    if not sources:
        raise GwsiftError("there is no strain to search")
    if len(sources) > 1:
        sites(list(sources))
    for name, source in sources.items():
        duration, asd = source.size / source.sample_rate, noises[name].asd
        if duration < (least := MIN_KNOWN_NOISE_DURATION if asd else MIN_DURATION):
            whose = f"{name}'s" if len(sources) > 1 else "the"
            hint = "" if asd else ", or the noise's asd"
            raise GwsiftError(
                f"{whose} strain lasts {duration:g} s; it needs {least:g} s or more{hint}"
            )
        common_band(source.sample_rate, noises[name].band)
    if not 0.001 <= window <= MAX_WINDOW:
        raise GwsiftError(f"window must be 0.001 to {MAX_WINDOW:g} seconds, not {window}")
    if not 0 < false_alarm <= 1:
        raise GwsiftError(f"false_alarm must be a chance above 0 and up to 1, not {false_alarm}")


def _models(given: Any) -> dict[str, Model | None]:
    """The models by name: that of a shipped one or a file, else the one in its origin.

    That of a burst is None.
    """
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
    return {name: None if one == BURST else Model.load(one) for name, one in named}


def _times(time: Any, whole: Span) -> np.ndarray:
    """Rising seconds from the start. A trigger list may reach beyond the strain; a time may not."""
    listed = isinstance(time, Triggers)
    values = time.times if listed else getattr(time, "value", time)
    try:
        times = np.unique([float(one) for one in np.ravel(np.array(values, object))])
    except (TypeError, ValueError):
        raise GwsiftError(f"time must be GPS seconds, not {time!r:.60}") from None
    inside = (times >= whole[0]) & (times < whole[1])
    span = f"the strain, GPS {whole[0]:.3f} to {whole[1]:.3f}"
    if not (listed or inside.all()):
        raise GwsiftError(f"time {times[~inside][0]:.3f} is outside {span}")
    if not inside.any():
        raise GwsiftError(f"none of the {len(times)} times given lies within {span}")
    return times[inside] - whole[0]
