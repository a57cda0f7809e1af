"""`gwsift.Stream`, for strain that comes a chunk at a time."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from os import PathLike
from typing import Any

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.jobs.blocks import check_rate
from gwsift.jobs.clean import ByDetector, Result, clean
from gwsift.jobs.live.lane import Lane
from gwsift.jobs.live.step import Step
from gwsift.jobs.live.timing import BUDGET, HISTORY, LAG, Budget
from gwsift.jobs.settings import Settings
from gwsift.models.model import Model
from gwsift.strain import simulate
from gwsift.strain.band import Band
from gwsift.strain.series import Strain, as_strain, by_detector, for_each, named_by_detector
from gwsift.strain.spectrum import as_spectrum
from gwsift.threads import one_thread

# Seconds. Detectors whose data end this close together are in step: two samples at 512 Hz.
IN_STEP = 0.004


class Stream:
    """Clean strain as it arrives, for one detector or several, at most 2 s behind.

    The options are those of `clean`. Here ``t0`` is the time of the first array, and a
    ``waveform`` is a series.

    Args:
        budget: Seconds of work that each second of data may take. A scene that needs more passes
            unchanged, and its row says so. With ``math.inf`` the result does not depend on the
            machine's speed.
        clock: Tells the time in seconds, for the budget.
    """

    def __init__(
        self,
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
        budget: float = BUDGET,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._rate, self._t0, self._asd, self._waveform = sample_rate, t0, asd, waveform
        self._budget = Budget(budget, clock)
        trained = None if model is None else Model.load(model)
        self._settings = Settings(signals, glitches, band=band, model=trained, whitened=whitened)
        self._settings.groups()
        self._lanes: dict[str, Lane] = {}
        self._keys: dict[str, str] = {}
        self._heard: dict[Lane, float] = {}
        self._several = self._closed = False
        _rehearse()

    @one_thread
    def push(self, chunk: Any, t0: float | None = None) -> Any:
        """Take the next strain, and give back what is now final.

        Args:
            chunk: A series or an array of any length, or a dict of them by detector. A chunk that
                is refused leaves the stream as it was.
            t0: The GPS time of an array's first sample. By default it follows the one before.

        Returns:
            A `Result` that starts where the last one ended, or None if no sample is final. For
            dicts, a dict of the detectors that have one. A gap of up to 64 s comes back as NaN.
        """
        if self._closed:
            raise GwsiftError("the stream is closed")
        chunks = self._read(chunk, t0)
        if chunks and not self._lanes:
            self._settings, self._several = self._settings_for(chunks), isinstance(chunk, Mapping)
        if isinstance(chunk, Mapping):
            self._keys |= named_by_detector("strain", {key: str(key) for key in chunk})
        for name, strain in chunks.items():
            if name not in self._lanes:
                self._lanes[name] = Lane(name, strain, self._settings)
            lane = self._lanes[name]
            if strain.t0 > lane.end + HISTORY:
                self._finish([lane])
                lane.jump(lane.place(strain))
            lane.receive(strain)
        self._catch_up()
        newest = max((lane.end for lane in self._lanes.values()), default=0.0)
        self._heard |= {self._lanes[name]: newest for name in chunks}
        self._finish([lane for lane, heard in self._heard.items() if newest - heard > LAG])
        return self._release()

    def check(self, chunk: Any) -> None:
        """Raise `GwsiftError` if `push` would refuse a chunk, as it does one at another rate."""
        self._read(chunk, None)

    @one_thread
    def flush(self) -> Any:
        """Give back all that is held, as `push` does, when the data pause. The stream goes on."""
        self._finish(list(self._lanes.values()))
        return self._release()

    def close(self) -> Any:
        """Give back all that is held, and end the stream."""
        self._closed = True
        return self.flush()

    def _read(self, chunk: Any, t0: float | None) -> dict[str, Strain]:
        """The chunks by detector, all checked before anything is changed."""
        several = isinstance(chunk, Mapping)
        if self._lanes and several != self._several:
            raise GwsiftError("push either single series or dicts by detector, not both")
        chunks = by_detector(chunk, lambda one: as_strain(one, self._rate, t0))
        if not several and self._lanes and (name := next(iter(chunks))) not in self._lanes:
            raise GwsiftError(
                f"this stream is {next(iter(self._lanes))}'s; to add {name}, push dicts by detector"
            )
        given = dict(zip(chunks, chunk.values() if several else [chunk], strict=True))
        for name, strain in chunks.items():
            lane = self._lanes.get(name)
            if t0 is None and type(given[name]) in (np.ndarray, list):
                start = lane.end if lane else self._t0 or 0.0
                chunks[name] = strain = replace(strain, t0=start)
            if not math.isfinite(strain.t0):
                raise GwsiftError(f"{name}: a chunk cannot start at {strain.t0}")
            if lane:
                lane.place(strain)
            else:
                check_rate(name, strain.sample_rate, self._settings)
        return {name: strain for name, strain in chunks.items() if strain.size}

    def _settings_for(self, chunks: Mapping[str, Strain]) -> Settings:
        """The settings, with the detectors that only the first chunks tell. Others may join."""
        spectra, waveforms = (
            given if isinstance(given, Mapping) else for_each(option, given, chunks)
            for option, given in (("asd", self._asd), ("waveform", self._waveform))
        )
        return replace(
            self._settings,
            asd={name: as_spectrum(one) for name, one in spectra.items()},
            waveform={name: as_strain(one) for name, one in waveforms.items()},
        )

    def _catch_up(self) -> None:
        """Bring all that has come into view, the oldest first."""
        while behind := [lane for lane in self._lanes.values() if lane.size < lane.next_size]:
            first = min(lane.time(lane.next_size) for lane in behind)
            lanes = [lane for lane in behind if lane.time(lane.next_size) - first < IN_STEP]
            seconds = sum((lane.next_size - lane.size) / lane.sample_rate for lane in lanes)
            for lane in lanes:
                lane.size = lane.next_size
            self._step(lanes, seconds / max(len(self._heard), len(lanes)), False)

    def _finish(self, lanes: Sequence[Lane]) -> None:
        """Make all that some detectors hold final."""
        while waiting := [lane for lane in lanes if lane.final < lane.size]:
            together = [lane for lane in waiting if abs(lane.end - waiting[0].end) < IN_STEP]
            self._step(together, 0.0, True)
        for lane in lanes:
            self._heard.pop(lane, None)

    def _step(self, lanes: list[Lane], seconds: float, last: bool) -> None:
        others = [lane for lane in self._lanes.values() if lane not in lanes]
        self._budget.start(seconds)
        Step(lanes, others, self._settings, last).take(self._budget.check)
        self._budget.stop()

    def _release(self) -> Result | dict[str, Result] | None:
        results = {name: one for name, lane in self._lanes.items() if (one := lane.release())}
        if not (results and self._several):
            return next(iter(results.values()), None)
        return ByDetector((self._keys[name], one) for name, one in results.items())


@cache
def _rehearse() -> None:
    """Clean one blip, so that no push waits for an import, a model or a compiler."""
    rate, size = 1024, 8192
    spectrum = simulate.design_spectrum(rate)
    blip = simulate.at_snr(simulate.blip(size, rate, 4.0, 100, 1.5), 20, rate, spectrum)
    noise = simulate.noise(np.random.default_rng(0), size, rate, spectrum)
    _ = clean(noise + blip, sample_rate=rate).cleaned
