"""The marginalised likelihood, against Bilby's own and against sums done by hand."""

import inspect
import pickle
import runpy
import sys

import bilby
import numpy as np
import pytest
from bilby.core.prior import Gaussian, PriorDict, Uniform
from scipy.special import logsumexp

from gwsift import GwsiftError
from gwsift.likelihood import GlitchMarginalized
from gwsift.strain import simulate

bilby.core.utils.logger.setLevel("ERROR")
RATE, TIME = 1024, 1_260_000_002.0
SPECTRUM = simulate.design_spectrum(RATE)
TRUTH = {
    "chirp_mass": 35.0, "mass_ratio": 0.8, "chi_1": 0.0, "chi_2": 0.0, "theta_jn": 0.4, "psi": 1.0,
    "luminosity_distance": 1800.0, "phase": 1.0, "ra": 1.4, "dec": -0.9, "geocent_time": TIME,
}  # fmt: skip


def waveforms(duration=4):
    return bilby.gw.WaveformGenerator(
        duration,
        RATE,
        frequency_domain_source_model=bilby.gw.source.lal_binary_black_hole,
        waveform_arguments={"waveform_approximant": "IMRPhenomD", "minimum_frequency": 20},
    )


def detectors(glitch_snr=40, duration=4, lags=(-0.02,)):
    """A merger in two detectors, with blips in Livingston."""
    ifos, size = bilby.gw.detector.InterferometerList(["H1", "L1"]), duration * RATE
    for seed, ifo in enumerate(ifos):
        samples = simulate.noise(np.random.default_rng(seed), size, RATE, SPECTRUM)
        for lag in lags * (seed * glitch_snr > 0):
            blip = simulate.blip(size, RATE, duration - 2 + lag, 70, 1.5)
            samples += simulate.at_snr(blip, glitch_snr, RATE, SPECTRUM)
        ifo.minimum_frequency, ifo.maximum_frequency = 20, 448
        ifo.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
            frequency_array=SPECTRUM.frequencies, asd_array=SPECTRUM.asd
        )
        spectrum = np.fft.rfft(samples) / RATE
        ifo.set_strain_data_from_frequency_domain_strain(
            spectrum, RATE, duration, TIME + 2 - duration
        )
    ifos.inject_signal(TRUTH, waveform_generator=waveforms(duration), raise_error=False)
    return ifos


@pytest.fixture(scope="module")
def ours():
    return GlitchMarginalized(detectors(), waveforms(), trigger_time=TIME)


def test_with_no_glitch_it_is_bilbys():
    plain = bilby.gw.GravitationalWaveTransient(detectors(0), waveforms())
    same = GlitchMarginalized(
        detectors(0), waveforms(), priors={"geocent_time": Uniform(TIME - 0.1, TIME + 0.1)}
    )
    assert same.log_likelihood(TRUTH) == plain.log_likelihood(TRUTH)


@pytest.mark.parametrize(("duration", "lags"), [(4, (-0.02,)), (128, (-90, -1, -0.02))])
def test_a_glitch_hardly_moves_the_peak(duration, lags):
    masses = np.arange(28, 44, 0.25)

    def peak(kind, snr, **options):
        priors = PriorDict({"phase": Uniform(0, 2 * np.pi)})
        ifos = detectors(snr, duration, lags)
        one = kind(ifos, waveforms(duration), priors=priors, phase_marginalization=True, **options)
        return masses[
            np.argmax([one.log_likelihood_ratio(TRUTH | {"chirp_mass": m}) for m in masses])
        ]

    plain = bilby.gw.GravitationalWaveTransient
    free = peak(plain, 0)
    assert abs(peak(GlitchMarginalized, 200, trigger_time=TIME) - free) <= 0.5
    assert abs(peak(plain, 200) - free) > 1


def test_a_loud_arch_is_not_taken_for_a_wrong_psd():
    ifos, lags = detectors(0), np.arange(4 * RATE) / RATE - 2
    arch = np.sin(2 * np.pi * 36 * 4 / np.pi * np.sin(np.pi * lags / 4)) * np.cos(np.pi * lags / 4)
    arch = np.fft.rfft(simulate.at_snr(arch, 400, RATE, SPECTRUM)) / RATE
    ifos[1].strain_data.frequency_domain_strain = ifos[1].frequency_domain_strain + arch
    ours = GlitchMarginalized(ifos, waveforms(), trigger_time=TIME)
    free = bilby.gw.GravitationalWaveTransient(detectors(0), waveforms())
    assert ours.log_likelihood_ratio(TRUTH) == pytest.approx(
        free.log_likelihood_ratio(TRUTH), rel=0.15
    )


def test_the_glitch_costs_information_and_leaves_noise(ours):
    ifo, waves = ours.interferometers[1], waveforms().frequency_domain_strain(TRUTH)
    seen = ours.calculate_snrs(waves, ifo, parameters=TRUTH).optimal_snr_squared
    whole = ifo.optimal_snr_squared(ifo.get_detector_response(waves, TRUTH)).real
    assert 0.3 * whole < seen < 0.97 * whole
    # With the glitch's 800 out of it, only its Occam factor stands between this and no glitch.
    free = bilby.gw.GravitationalWaveTransient(detectors(0), waveforms()).log_likelihood(TRUTH)
    assert -60 < ours.log_likelihood(TRUTH) - free < 0


@pytest.mark.parametrize("phase", [False, True])
def test_marginalising_time_and_phase_equals_the_sum(ours, phase):
    priors = PriorDict(
        {"geocent_time": Uniform(TIME - 0.05, TIME + 0.05), "phase": Uniform(0, np.pi)}
    )
    summed = GlitchMarginalized(
        detectors(),
        waveforms(),
        True,
        phase_marginalization=phase,
        priors=priors,
        jitter_time=False,
    )
    times = TIME + np.arange(-25, 26) * 2 / RATE
    phases = np.linspace(0, np.pi, 48, endpoint=False) if phase else [TRUTH["phase"]]
    logs = [
        ours.log_likelihood_ratio(TRUTH | {"geocent_time": t, "phase": p})
        for t in times
        for p in phases
    ]
    point = TRUTH | {"geocent_time": priors["geocent_time"]}
    exact = logsumexp(logs, b=2 / RATE / 0.1 / len(phases))
    assert summed.log_likelihood_ratio(point) == pytest.approx(exact, abs=0.02)


def test_time_is_marginalised_under_a_prior_without_bounds(ours):
    prior = Gaussian(TIME, 0.02)
    priors = PriorDict({"geocent_time": prior})
    summed = GlitchMarginalized(detectors(), waveforms(), True, priors=priors, jitter_time=False)
    times = TIME + np.arange(-25, 26) * 2 / RATE
    logs = [ours.log_likelihood_ratio(TRUTH | {"geocent_time": time}) for time in times]
    point = TRUTH | {"geocent_time": priors["geocent_time"]}
    exact = logsumexp(logs, b=2 / RATE * prior.prob(times))
    assert summed.log_likelihood_ratio(point) == pytest.approx(exact, abs=0.05)
    drawn = summed.generate_time_sample_from_marginalized_likelihood(None, point)
    assert drawn == pytest.approx(TIME, abs=0.005)


def test_a_glitch_may_be_named_in_text_as_bilby_pipe_passes_it():
    def named(time):
        ours = GlitchMarginalized(
            detectors(), waveforms(), trigger_time=TIME, glitches={"L1": [time]}
        )
        return ours.log_likelihood(TRUTH)

    assert named(str(TIME - 0.02)) == named(TIME - 0.02)


def test_a_marginalised_time_is_drawn_from_its_posterior(ours):
    priors = PriorDict({"geocent_time": Uniform(TIME - 0.1, TIME + 0.1)})
    summed = GlitchMarginalized(detectors(), waveforms(), True, priors=priors)
    point = TRUTH | {"geocent_time": priors["geocent_time"], "time_jitter": 4e-4}
    bilby.core.utils.random.seed(0)
    drawn = [
        summed.generate_time_sample_from_marginalized_likelihood(None, point) for _ in range(60)
    ]
    lags = np.linspace(-1e-3, 1e-3, 101)
    logs = np.array(
        [ours.log_likelihood_ratio(TRUTH | {"geocent_time": TIME + lag}) for lag in lags]
    )
    weights = np.exp(logs - logs.max())
    spread = np.sqrt(np.cov(lags, aweights=weights))
    assert np.mean(drawn) - TIME == pytest.approx(np.average(lags, weights=weights), abs=spread / 2)
    assert np.std(drawn) == pytest.approx(spread, rel=0.35)


def test_calibration_parameters_act_on_the_signal(ours):
    ifos, point = detectors(), dict(TRUTH)
    for ifo in ifos:
        prefix = f"recalib_{ifo.name}_"
        ifo.calibration_model = bilby.gw.calibration.CubicSpline(prefix, 20, 448, 5)
        point |= {f"{prefix}amplitude_{n}": 0.25 for n in range(5)}
        point |= {f"{prefix}phase_{n}": 0.0 for n in range(5)}
    calibrated = GlitchMarginalized(ifos, waveforms(), trigger_time=TIME)
    nearer = ours.log_likelihood_ratio(TRUTH | {"luminosity_distance": 1800 / 1.25})
    assert calibrated.log_likelihood_ratio(point) == pytest.approx(nearer, abs=1e-3)


def test_without_bilby_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "bilby.core.prior", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'gwsift\[bilby\]'"):
        runpy.run_path(inspect.getfile(GlitchMarginalized))


def test_it_pickles(ours):
    assert pickle.loads(pickle.dumps(ours)).log_likelihood(TRUTH) == ours.log_likelihood(TRUTH)


def test_it_lists_every_argument_of_bilbys_by_position():
    theirs = inspect.getfullargspec(bilby.gw.GravitationalWaveTransient.__init__).args
    assert inspect.getfullargspec(GlitchMarginalized.__init__).args[: len(theirs)] == theirs


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give trigger_time="),
        ({"priors": {"geocent_time": Uniform(TIME - 2, TIME + 2)}}, "at most 0.5 s"),
        ({"trigger_time": TIME + 5}, "not inside the data"),
        ({"trigger_time": TIME, "calibration_marginalization": True}, "sample the calibration"),
        ({"trigger_time": TIME, "glitches": {"V1": TIME}}, "named in V1"),
    ],
)
def test_what_it_cannot_do_is_refused(options, message):
    with pytest.raises(GwsiftError, match=message):
        GlitchMarginalized(detectors(), waveforms(), **options)


@pytest.mark.parametrize("power", [0.5, 2])
def test_an_asd_taken_for_a_psd_or_the_reverse_is_refused(power):
    ifos = detectors()
    ifos[0].power_spectral_density = bilby.gw.detector.PowerSpectralDensity(
        frequency_array=SPECTRUM.frequencies, asd_array=SPECTRUM.asd**power
    )
    with pytest.raises(GwsiftError, match=r"H1: the data's noise is .* times what its PSD says"):
        GlitchMarginalized(ifos, waveforms(), trigger_time=TIME)
