"""Real strain around the catalog events, with mergers injected, as Bilby wants it."""

from functools import cache
from typing import NamedTuple

import bilby
import h5py
import numpy as np
from gwpy.timeseries import TimeSeries
from scipy import fft, signal

import gwsift

bilby.core.utils.logger.setLevel("ERROR")
# Seconds that are analysed, and that of them after the merger; and the band in Hz.
DURATION, AFTER, BAND = 4, 2, (20.0, 448.0)
# Seconds that an injection keeps from the catalog's own merger, and from the ends of the data.
CLEAR = 5.0


class Place(NamedTuple):
    """A time in one detector's strain, and that strain's PSD once its glitches are out."""

    detector: str
    strain: TimeSeries
    psd: object
    merger: float
    time: float


def event(path):
    """A catalog event's strain by detector, and the time of its merger."""
    with h5py.File(path) as file:
        merger = float(file.attrs["merger"])
    strains = {name: one.load() for name, one in gwsift.read(path).items()}
    return {
        name: TimeSeries(
            one.samples.astype(float), sample_rate=one.sample_rate, t0=one.t0, name=one.name
        )
        for name, one in strains.items()
    }, merger


@cache
def places(data):
    """The times of the glitches with tiles of SNR 10 to 200, and times with nothing near."""
    glitchy, quiet = [], []
    for path in sorted((data / "events").glob("*.hdf5")):
        strains, merger = event(path)
        for name, result in gwsift.clean(strains, signals=[merger]).items():
            strain, rows = strains[name], result.findings.transients
            first, last = np.add(strain.span, [CLEAR, -AFTER - 0.5])
            loud = [row.time for row in rows if 10 < row.snr_before < 200]
            free = [
                time
                for time in np.arange(first, last, DURATION)
                if all(not row.start - 2.5 < time < row.end + 2.5 for row in rows)
            ]
            for times, found in ((loud, glitchy), (free, quiet)):
                found += [
                    Place(name, strain, result.psd, merger, float(time))
                    for time in times
                    if first < time < last and abs(time - merger) > CLEAR
                ]
    return glitchy, quiet


def detector(name, strain, psd, time, duration=DURATION, after=AFTER, band=BAND):
    """Bilby's interferometer with the strain around a time."""
    ifo, rate = bilby.gw.detector.get_empty_interferometer(name), strain.sample_rate.value
    ifo.minimum_frequency, ifo.maximum_frequency = band
    stop = round((time + after - strain.t0.value) * rate)
    ifo.strain_data.roll_off = 0.4
    ifo.set_strain_data_from_gwpy_timeseries(strain[stop - round(duration * rate) : stop])
    ifo.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
        frequency_array=psd.frequencies.value, psd_array=psd.value
    )
    return ifo


def generator(duration=DURATION, rate=1024, lowest=BAND[0]):
    return bilby.gw.WaveformGenerator(
        duration,
        rate,
        frequency_domain_source_model=bilby.gw.source.lal_binary_black_hole,
        waveform_arguments={"waveform_approximant": "IMRPhenomD", "minimum_frequency": lowest},
    )


def overhead(name, time):
    """The parameters of a face-on merger straight above a detector."""
    site = bilby.gw.detector.get_empty_interferometer(name).geometry
    ra = bilby.gw.utils.greenwich_mean_sidereal_time(time) + site.longitude_radians
    return {"ra": ra % (2 * np.pi), "dec": site.latitude_radians, "psi": 0.0, "theta_jn": 0.0}


def injected(place, parameters):
    """A place's strain with a merger added."""
    rate, ifo = (
        place.strain.sample_rate.value,
        bilby.gw.detector.get_empty_interferometer(place.detector),
    )
    first = round((place.time - CLEAR - place.strain.t0.value) * rate)
    ifo.minimum_frequency = 10
    ifo.set_strain_data_from_zero_noise(rate, 6, place.strain.t0.value + first / rate)
    waves = generator(6, rate, 13.0).frequency_domain_strain(parameters)
    fade = np.clip((ifo.frequency_array - 13) / 4, 0, 1) ** 2
    samples = fft.irfft(ifo.get_detector_response(waves, parameters) * fade) * rate
    strain = place.strain.copy()
    strain.value[first : first + len(samples)] += samples * signal.windows.tukey(len(samples), 0.15)
    return strain
