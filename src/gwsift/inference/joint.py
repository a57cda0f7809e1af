"""A template's signal as one wave in all detectors.

The fit in the loudest detector is matched to the others, which gives the direction and the
polarisation, and so each detector's transfer T(f) = α·exp(−2πifτ) from the wave. The sum of all
data, weighed by those, is what one more sensitive detector would have recorded. The template is
fitted there, and carried back to each.
"""

from collections.abc import Mapping
from functools import cache, partial

import numpy as np
from scipy import fft

from gwsift.inference.arrival import Arrival, edges, timed
from gwsift.inference.closer import closer_look
from gwsift.inference.network import Network
from gwsift.priors.signal import Estimate
from gwsift.priors.sky import Products, likely_views
from gwsift.strain.band import HIGHEST, band_window
from gwsift.strain.detectors import Antennas
from gwsift.strain.segment import Segment, coefficients, delays, from_coefficients, moved
from gwsift.strain.spectrum import Spectrum
from gwsift.strain.whiten import Whitener

# Directions and polarisations that are drawn.
VIEWS = 64
# Seconds by which the loudest detector's time may be off, which a known direction cannot make up
# for; and within which of it the joint fit peaks.
OFFSETS, REACH = np.linspace(-0.003, 0.003, 61), 0.1


def as_one_wave(
    data: Mapping[str, Segment], loudest: str, first: Estimate, known: Antennas | None
) -> dict[str, Arrival]:
    """The signal in each detector's ``data``, from its ``first`` fit in the ``loudest``."""
    own = first.whitened
    network = Network.of(data, own.start, own.size / own.rate)
    bins, segments = network.spectra.shape[1], list(network.data.values())
    gains = np.array([moved(d.whitener.response(d.size), 0, bins) * d.rate**0.5 for d in segments])
    templates = moved(coefficients(first.strain), 0, bins) / own.rate**0.5 * gains
    amplitudes, lags, chances = _views(network, templates, list(data).index(loudest), known)
    transfers = amplitudes[..., None].astype("F") * delays(lags, network.frequencies)
    mean = np.tensordot(chances.astype("f"), transfers, 1)

    weights = mean.conj() * gains
    total = np.maximum(np.linalg.norm(weights, axis=0), 1e-30 * gains.max())
    samples = from_coefficients((weights * network.spectra).sum(axis=0) / total, 2 * bins)
    joint = Segment(samples, 0, _whitener(network, abs(mean)), network.start)
    estimate = closer_look(first.look.family, joint, (first.time - REACH, first.time + REACH)).fit()
    fitted, all_draws = estimate.whitened, cache(estimate.draws)
    strain = coefficients(fitted.holding(estimate.strain).on(joint).samples)[:-1] / joint.rate**0.5
    # What the views have in common is the wave's own amplitude, whose error the draws hold.
    power = np.square(abs(templates), dtype="f") * mean.conj()
    transfers /= (np.tensordot(transfers, power, 2) / np.sum(power * mean))[:, None, None]

    def errors(index: int) -> np.ndarray:
        draws = fft.rfft(all_draws()[1].astype(float))[:, :bins]
        count, size = draws.shape[1], all_draws()[1].shape[1]
        spectra = draws * delays(fitted.start - segments[index].start, network.frequencies[:count])
        view = np.cumsum(chances).searchsorted((np.arange(len(draws)) + 0.5) / len(draws))
        spectra *= transfers[view, index, :count]
        gain = gains[index, :count] / segments[index].rate ** 0.5
        return np.array(
            [edges(fft.irfft(one, size), segments[index].size) for one in (spectra * gain, spectra)]
        )

    arrivals = {}
    for index, (name, one) in enumerate(network.data.items()):
        spectrum = network.back(index, strain * mean[index]) * one.rate**0.5
        arrivals[name] = Arrival(
            one.with_spectrum(spectrum * one.whitener.response(one.size)),
            one.with_spectrum(spectrum).samples,
            np.nan,
            partial(errors, index),
            one,
            estimate.look,
        )
    return timed(arrivals, estimate.time, lags, chances)


def _views(
    network: Network, templates: np.ndarray, loudest: int, known: Antennas | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Amplitudes and lags against the loudest detector's, by view and detector; and the chances."""
    powers = np.vecdot(templates, templates).real
    templates = templates / powers.sum() ** 0.5
    hearing = powers / powers.sum()
    series = [network.correlation(row.astype("F")) for row in network.spectra * templates.conj()]
    if known:
        offsets = known.delays - known.delays[0, loudest] + OFFSETS[:, None]
        known = Antennas(offsets, known.patterns.repeat(len(OFFSETS), axis=0))

    def lags(times: np.ndarray) -> np.ndarray:
        return times if known else times - times[:, [loudest]]

    def matches(times: np.ndarray) -> np.ndarray:
        return np.array([at(lag) for at, lag in zip(series, lags(times).T, strict=True)])

    def products(times: np.ndarray) -> np.ndarray:
        return (found := matches(times))[:, None] * found.conj()

    level = float(powers[loudest])  # A complex amplitude is two pixels.
    views = likely_views(list(network.data), Products(products, hearing, 2, level), VIEWS, known)
    seen = views.responses
    heard = seen.conj().mT @ (hearing[:, None] * seen)
    prior = np.trace(heard, axis1=1, axis2=2)[:, None, None] / level * np.eye(2)
    wave = np.linalg.solve(heard + prior, seen.conj().mT @ matches(views.delays).T[..., None])
    amplitudes = (seen @ wave)[..., 0] / powers.sum() ** 0.5
    return amplitudes, lags(views.delays), views.chances


def _whitener(network: Network, transfers: np.ndarray) -> Whitener:
    """That of the detectors together, given how strongly each sees the wave by frequency."""
    whiteners = [one.whitener for one in network.data.values()]
    band = min(one.band[0] for one in whiteners), max(one.band[1] for one in whiteners)
    grid = np.arange(0, network.rate / 2, 0.25)
    inverse = [
        (np.interp(grid, network.frequencies, transfer) + 1e-3)
        / one.spectrum.at(grid)
        * np.maximum(band_window(grid, one.band), 1 if one.band == band else 1e-3)
        for one, transfer in zip(whiteners, transfers, strict=True)
    ]
    spectrum = Spectrum(grid, 1 / np.linalg.norm(inverse, axis=0))
    band = band[0], min(band[1], HIGHEST * network.rate / 2)
    return Whitener(spectrum, network.rate, band, whiteners[0].seconds)
