"""Bilby's likelihood with the glitches integrated out. It needs the extra ``gwsift[bilby]``."""

from os import PathLike
from typing import Any

import numpy as np
from scipy import fft
from scipy.interpolate import CubicSpline

from gwsift.errors import GwsiftError
from gwsift.jobs.findings import Verdict, as_table
from gwsift.jobs.marginalize import Periodic, marginalize
from gwsift.jobs.settings import Settings
from gwsift.models.model import Model
from gwsift.strain.whiten import MISMATCH
from gwsift.threads import one_thread

try:
    from bilby.core.prior import Interped
    from bilby.core.utils import logger
    from bilby.gw.likelihood import GravitationalWaveTransient
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}; gwsift.likelihood needs: pip install 'gwsift[bilby]'", name=error.name
    ) from None

# Seconds. A wider prior on time does not say where the signal is.
WIDEST_PRIOR = 0.5
# Hz. A marginalised time is drawn again on a grid as fine as Bilby's own.
FINE_RATE = 16384
# No whitened signal is this faint, even without noise: an ASD has been taken for a PSD.
SILENT = 1e-6


class GlitchMarginalized(GravitationalWaveTransient):
    """`GravitationalWaveTransient` for uncleaned data, whose glitches it finds and integrates out.

    A glitch has a Gaussian prior of low rank, UᴴU, so the whitened noise has the covariance
    C = I + UᴴU, and ln L = −½ (d − h)ᴴ C⁻¹ (d − h). The prior is the same at any phase, so
    ⟨h|h⟩ depends on the signal's time but not on its phase. With no glitch this is Bilby's own.

    The data are read once, here: inject any signal first. Other arguments are Bilby's.

    Args:
        trigger_time: The GPS time of the merger, good to 0.1 s. By default the middle of the prior.
        glitches: Those that are known, as `gwsift.clean` takes them.
        model: A trained `Model`, or its file.

    Attributes:
        transients: The table of what was found, as `gwsift.clean` gives it.
    """

    # bilby_pipe passes only the arguments that are listed here by position.
    def __init__(
        self,
        interferometers: Any,
        waveform_generator: Any,
        time_marginalization: bool = False,
        distance_marginalization: bool = False,
        phase_marginalization: bool = False,
        calibration_marginalization: bool = False,
        priors: Any = None,
        distance_marginalization_lookup_table: Any = None,
        calibration_lookup_table: Any = None,
        number_of_response_curves: int = 1000,
        starting_index: int = 0,
        jitter_time: bool = True,
        reference_frame: Any = "sky",
        time_reference: str = "geocenter",
        trigger_time: float | None = None,
        glitches: Any = (),
        model: Model | str | PathLike[str] | None = None,
    ) -> None:
        if calibration_marginalization:
            raise GwsiftError(
                "calibration_marginalization is not possible with glitches; sample the "
                "calibration parameters instead"
            )
        # Bilby replaces a marginalised prior, so this comes first.
        time = _time_in(priors, time_reference) if trigger_time is None else float(trigger_time)
        super().__init__(
            interferometers,
            waveform_generator,
            time_marginalization=time_marginalization,
            distance_marginalization=distance_marginalization,
            phase_marginalization=phase_marginalization,
            priors=priors,
            distance_marginalization_lookup_table=distance_marginalization_lookup_table,
            calibration_lookup_table=calibration_lookup_table,
            number_of_response_curves=number_of_response_curves,
            starting_index=starting_index,
            jitter_time=jitter_time,
            reference_frame=reference_frame,
            time_reference=time_reference,
        )
        ifos = self.interferometers
        data = {ifo.name: _periodic(ifo) for ifo in ifos}
        settings = Settings(glitches=glitches, model=None if model is None else Model.load(model))
        self._noise, rows = marginalize(data, ifos.start_time, ifos.duration, time, settings)
        self._gains = {name: np.sqrt(4 / ifos.duration) / one.asd for name, one in data.items()}
        self._data = {name: one.whitened for name, one in data.items()}
        self._glitch_evidence = 0.0
        for name, noise in self._noise.items():
            before, self._data[name] = self._data[name], noise.discount(self._data[name])
            self._glitch_evidence += (
                np.vdot(before, before - self._data[name]).real / 2 - noise.occam
            )
        self.transients = as_table(rows)
        for row in rows:
            if row.verdict in (Verdict.NOISY, Verdict.PARTIAL):
                logger.warning(f"gwsift: {row.detector} at GPS {row.time:.2f}: {row.reason}")

    def noise_log_likelihood(self) -> float:
        """That of noise and glitches, with no signal."""
        return float(super().noise_log_likelihood() + self._glitch_evidence)

    @one_thread
    def calculate_snrs(
        self,
        waveform_polarizations: Any,
        interferometer: Any,
        return_array: bool = True,
        parameters: Any = None,
    ) -> Any:
        """Bilby's inner products under C⁻¹.

        With time marginalised, ``optimal_snr_squared_array`` is what ⟨h|h⟩ gains at each time.
        """
        if (noise := self._noise.get(interferometer.name)) is None:
            return super().calculate_snrs(
                waveform_polarizations, interferometer, return_array, parameters=parameters
            )
        signal = self._whitened(waveform_polarizations, interferometer, parameters)
        data, hidden = self._data[interferometer.name], noise.hidden(signal)
        d_inner_h, h_inner_h = np.vdot(signal, data), max(np.vdot(signal, signal).real - hidden, 0)
        snrs = self._CalculatedSNRs(d_inner_h, h_inner_h, d_inner_h / np.sqrt(h_inner_h))
        if return_array and self.time_marginalization:
            first, count = self._delays()
            snrs.d_inner_h_array = fft.fft(signal * data.conj())
            snrs.optimal_snr_squared_array = hidden - noise.hidden_later(signal, first, count)
        return snrs

    def compute_log_likelihood_from_snrs(self, total_snrs: Any, parameters: Any = None) -> Any:
        """Bilby's, but with ⟨h|h⟩ at each of the times that are summed over."""
        if not self.time_marginalization or total_snrs.optimal_snr_squared_array is None:
            return super().compute_log_likelihood_from_snrs(total_snrs, parameters=parameters)
        parameters = self.parameters if parameters is None else parameters
        times = self._times + (parameters["time_jitter"] if self.jitter_time else 0)
        prior = self.priors["geocent_time"]
        summed = np.flatnonzero((times >= prior.minimum) & (times <= prior.maximum))
        gain = total_snrs.optimal_snr_squared_array[summed - self._delays()[0]]
        return self.time_marginalized_likelihood(
            total_snrs.d_inner_h_array, total_snrs.optimal_snr_squared + gain, parameters=parameters
        )

    def generate_time_sample_from_marginalized_likelihood(
        self, signal_polarizations: Any = None, parameters: Any = None
    ) -> float:
        """A time drawn from its posterior, given the other parameters."""
        if not self._noise:
            return super().generate_time_sample_from_marginalized_likelihood(
                signal_polarizations, parameters=parameters
            )
        parameters = dict(self.parameters if parameters is None else parameters)
        parameters |= self.get_sky_frame_parameters(parameters)
        ifos, prior, (first, count) = (
            self.interferometers,
            self.priors["geocent_time"],
            self._delays(),
        )
        parameters["geocent_time"] = ifos.start_time
        if signal_polarizations is None:
            signal_polarizations = self.waveform_generator.frequency_domain_strain(parameters)
        delays = np.arange(round(ifos.duration * FINE_RATE)) / FINE_RATE
        inside = prior.prob(ifos.start_time + delays) > 0
        d_inner_h, h_inner_h = np.zeros(inside.sum(), complex), np.zeros(inside.sum())
        for ifo in ifos:
            signal = self._whitened(signal_polarizations, ifo, parameters)
            d_inner_h += fft.fft(signal * self._data[ifo.name].conj(), len(delays))[inside]
            h_inner_h += np.vdot(signal, signal).real
            if noise := self._noise.get(ifo.name):
                coarse = (first + np.arange(count)) * self._delta_tc
                h_inner_h -= CubicSpline(coarse, noise.hidden_later(signal, first, count))(
                    delays[inside]
                )
        if self.distance_marginalization:
            logs = self.distance_marginalized_likelihood(
                d_inner_h, h_inner_h, parameters=parameters
            )
        elif self.phase_marginalization:
            logs = self.phase_marginalized_likelihood(d_inner_h, h_inner_h)
        else:
            logs = d_inner_h.real - h_inner_h / 2
        chances = np.exp(logs - logs.max()) * prior.prob(ifos.start_time + delays[inside])
        return float(ifos.start_time + Interped(delays[inside], chances).sample())

    def _whitened(self, polarizations: Any, interferometer: Any, parameters: Any) -> np.ndarray:
        signal = self._compute_full_waveform(polarizations, interferometer, parameters=parameters)
        return signal[:-1] * self._gains[interferometer.name]

    def _delays(self) -> tuple[int, int]:
        """The first of Bilby's times that any jitter may bring into the prior, and their number."""
        prior, ifos = self.priors["geocent_time"], self.interferometers
        first, last = (
            int(min(max(time - ifos.start_time, 0), ifos.duration) / self._delta_tc)
            for time in (prior.minimum, prior.maximum)  # A Gaussian's are infinite.
        )
        return first - 3, last - first + 7


def _time_in(priors: Any, time_reference: str) -> float:
    """The middle of the prior on the merger's time."""
    key = "geocent_time" if "geocent" in time_reference else f"{time_reference}_time"
    prior = (priors or {}).get(key, np.nan)
    low, high = prior.rescale(np.array([0.01, 0.99])) if hasattr(prior, "rescale") else (prior,) * 2
    if not high - low <= WIDEST_PRIOR:
        raise GwsiftError(
            f"give trigger_time=, or priors= in which {key} spans at most {WIDEST_PRIOR} s"
        )
    return float(low + high) / 2


def _periodic(ifo: Any) -> Periodic:
    asd = np.where(ifo.frequency_mask, ifo.amplitude_spectral_density_array, np.inf)[:-1]
    used, strain = np.isfinite(asd), ifo.frequency_domain_strain[:-1]
    if not (used.any() and np.all(asd > 0) and np.isfinite(strain).all()):
        raise GwsiftError(
            f"{ifo.name}: the strain or its PSD is NaN, or the PSD is zero or missing"
        )
    whitened = strain * np.sqrt(4 / ifo.duration) / asd
    # A short glitch spares most moments, and a long one most frequencies.
    views = whitened[used], fft.ifft(whitened[used], norm="ortho")
    level = min(np.median(abs(view)) for view in views) / np.sqrt(2 * np.log(2))
    if level > MISMATCH or 0 < abs(whitened).max() < SILENT:
        raise GwsiftError(f"{ifo.name}: the data's noise is {level:.3g} times what its PSD says")
    return Periodic(whitened, asd)
