"""Whether the uncertainties are honest: python benchmarks/posterior.py [TABLE...]"""

import bilby
import numpy as np
from markdown_tables import print_table
from real_noise import detector, generator, injected, overhead, places
from scenes import MIDDLE, RATE, SHORT, SIZE, TIMES, clean, run_tables
from scipy import fft, stats

import gwsift
from gwsift.likelihood import GlitchMarginalized
from gwsift.strain import simulate
from gwsift.strain.gaps import ramp


def linear_fit(likelihood, parameters):
    """The χ² of the true amplitude, phase, time and chirp mass, and the region's mean width."""
    (ifo,), waves = likelihood.interferometers, likelihood.waveform_generator
    truth, heavier = (
        waves.frequency_domain_strain(parameters | {"chirp_mass": parameters["chirp_mass"] + step})
        for step in (0, 1e-3)
    )
    truth, heavier = (np.array([one["plus"], one["cross"]]) for one in (truth, heavier))
    tangents = [truth, 1j * truth, 1j * truth * ifo.frequency_array / 100, 1e3 * (heavier - truth)]

    def products(pair):
        snrs = likelihood.calculate_snrs(
            {"plus": pair[0], "cross": pair[1]}, ifo, False, parameters
        )
        return np.array([snrs.d_inner_h.real, snrs.optimal_snr_squared])

    fisher = np.array(
        [[(products(a + b) - products(a - b))[1] / 4 for a in tangents] for b in tangents]
    )
    score = np.array([products(one)[0] for one in tangents]) - fisher[0]
    return score @ np.linalg.solve(fisher, score), np.linalg.det(fisher) ** (-1 / 8)


def coverage(scenes, rng, trials=72):
    """Mergers of SNR 15 to 50 in the real noise of the catalog events, with an estimated PSD."""
    rows = []
    for name, found in zip(
        ("on a real glitch", "in quiet real noise"), places(scenes.data), strict=True
    ):
        fits = []
        for place in (found[index] for index in np.resize(rng.permutation(len(found)), trials)):
            time = place.time + rng.uniform(-0.02, 0.1)
            truth = overhead(place.detector, time) | {
                "chirp_mass": rng.uniform(25, 60), "mass_ratio": rng.uniform(0.4, 1), "chi_1": 0.0,
                "chi_2": 0.0, "phase": rng.uniform(0, 6), "geocent_time": time + 0.021,
                "luminosity_distance": 500.0 if place.detector == "V1" else 1200.0,
            }  # fmt: skip
            strain = injected(place, truth)
            cleaned = gwsift.clean(strain, signals=[time, place.merger]).cleaned
            raw, tidy = (
                [detector(place.detector, one, place.psd, time)] for one in (strain, cleaned)
            )
            plain = (bilby.gw.GravitationalWaveTransient(one, generator()) for one in (raw, tidy))
            ours = GlitchMarginalized(raw, generator(), trigger_time=time)
            fits.append([linear_fit(one, truth) for one in (*plain, ours)])
        chi_squared, widths = np.transpose(fits)
        held = np.mean(chi_squared < stats.chi2.ppf(0.9, 4), axis=1)
        wider = np.median(widths[2] / widths[0])
        rows.append(
            [f"{name}, at {len(found)} places", *(f"{one:.0%}" for one in held), f"{wider:.2f}"]
        )
    headings = ["A merger", "Uncleaned", "Cleaned", "Marginalised", "Its width ÷ Bilby's"]
    print_table(f"How often the 90% region holds the truth, of {trials}", headings, rows)


def arch(scenes, rng, snr):
    """Scattered light with two harmonics."""
    turn = np.pi * np.clip((TIMES - MIDDLE) / rng.uniform(2.5, 4), -0.5, 0.5)
    phase = 2 * np.pi * np.cumsum(np.cos(turn)) / RATE * rng.uniform(12, 20)
    strain = np.cos(2 * phase + rng.uniform(0, 7)) + 0.2 * np.cos(3 * phase + rng.uniform(0, 7))
    strain *= ramp(3 * np.cos(turn)) * (1 + 0.2 * np.sin(3 * turn + rng.uniform(0, 7)))
    return simulate.at_snr(strain, snr, RATE, scenes.spectrum)


def short(scenes, rng, snr, time=MIDDLE):
    """A real blip or tomte of L1, and the model that has not seen it."""
    real = scenes.glitches(SHORT, ["L1"], 14)
    glitch = real[rng.integers(len(real))]
    return scenes.shape(glitch, snr, time), scenes.model_without(glitch.detector)


def draws(scenes, rng, trials=30):
    """The share of a glitch's whitened samples that lie in the pointwise 90% band of 100 draws."""

    def score(glitch, base, merger):
        named = {"signals": [MIDDLE]} if merger else {}
        strain = scenes.noise(rng) + glitch + (scenes.merger(rng, 15) if merger else 0)
        result, truth = clean(strain, base, **named), scenes.whitened(glitch)
        if not result.glitch_model.value.any():
            return np.nan, np.nan
        inside = slice(*np.cumsum(truth**2 / (truth @ truth)).searchsorted([0.01, 0.99]))
        drawn = [scenes.whitened(one.value)[inside] for one in result.draws(100)]
        low, high = np.quantile(drawn, [0.05, 0.95], axis=0)
        error = np.linalg.norm(scenes.whitened(result.glitch_model.value) - truth)
        stated = np.sqrt(np.nansum(np.square(result.transients["uncertainty"])))
        return np.mean((low <= truth[inside]) & (truth[inside] <= high)), error / stated

    def rows():
        for name, make, merger in (
            ("blips and tomtes", lambda snr: short(scenes, rng, snr), False),
            ("the same on a merger", lambda snr: short(scenes, rng, snr, MIDDLE - 0.02), True),
            ("simulated arches", lambda snr: (arch(scenes, rng, snr), None), False),
        ):
            held, ratio = np.transpose(
                [score(*make(15 * 6 ** rng.random()), merger) for _ in range(trials)]
            )
            yield [name, f"{np.nanmean(held):.0%}", f"{np.nanmedian(ratio):.2f}"]

    print_table(
        "Draws", ["Glitches of SNR 15–90", "In the 90% band", "Error ÷ `uncertainty`"], rows()
    )


def review(scenes, rng, trials=120):
    """Whether the review flags the cases in which a glitch has moved the signal's fit."""
    pitch = np.maximum(fft.rfftfreq(SIZE, 1 / RATE), 10) / 100

    def moved(error, merger):
        """In standard deviations, the most that amplitude, phase or chirp mass has moved."""
        turns = np.array([pitch**0, 1j * pitch**0, 1j * pitch ** (-5 / 3), 1j * pitch])
        tangents = fft.irfft(fft.rfft(scenes.whitened(merger)) * turns)
        covariance = np.linalg.inv(tangents @ tangents.T)
        shifts = covariance @ tangents @ scenes.whitened(error) / np.sqrt(covariance.diagonal())
        return abs(shifts[:3]).max()

    cases = {"over 2 σ": [], "under 2 σ": [], "no glitch": []}
    for _ in range(trials):
        merger = scenes.merger(rng, rng.uniform(12, 25), (40, 160))
        wanted = scenes.noise(rng) + merger
        glitch, base = short(scenes, rng, 7 * 10 ** rng.random(), MIDDLE + rng.uniform(-0.05, 0.01))
        quiet, result = (clean(wanted + one, base, signals=[MIDDLE]) for one in (0, glitch))
        far = moved(result.cleaned.value - wanted, merger) > 2
        cases["over 2 σ" if far else "under 2 σ"].append(result.reviews[0]["affected"])
        cases["no glitch"].append(quiet.reviews[0]["affected"])
    rows = [[name, f"{sum(flags)} of {len(flags)}"] for name, flags in cases.items()]
    print_table("The review", ["The fit, from the glitch-free one", "Flagged"], rows)


TABLES = {table.__name__: table for table in (coverage, draws, review)}

if __name__ == "__main__":
    run_tables(__doc__, TABLES)
