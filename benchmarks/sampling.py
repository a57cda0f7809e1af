"""The marginalised likelihood under a real sampler: python benchmarks/sampling.py [TABLE...]"""

from pathlib import Path
from tempfile import TemporaryDirectory

import bilby
import numpy as np
from bilby.core.prior import Cosine, PriorDict, Sine, Uniform
from bilby.gw import GravitationalWaveTransient
from markdown_tables import print_table
from matplotlib.figure import Figure
from real_noise import detector, event, generator, injected, overhead, places
from scenes import run_tables
from scipy import stats

import gwsift
from gwsift.likelihood import GlitchMarginalized

PICTURE = Path(__file__).parents[1] / "docs/benchmarks/pp.png"
SCRATCH = TemporaryDirectory()
# NGC 4993, in radians.
GW170817 = {"ra": 3.44616, "dec": -0.408084}


def marginalised(kind, ifos, waveforms, priors, time=True, **options):
    """A likelihood with distance, phase and perhaps time summed over, and the priors left."""
    priors, table = PriorDict(dict(priors)), str(Path(SCRATCH.name) / "distances.npz")
    likelihood = kind(
        ifos, waveforms, priors=priors, distance_marginalization=True, phase_marginalization=True,
        time_marginalization=time, distance_marginalization_lookup_table=table, **options,
    )  # fmt: skip
    return likelihood, priors


def sample(likelihood, priors, rng, **options):
    """Dynesty's result."""
    seed = int(rng.integers(2**31))
    bilby.core.utils.random.seed(seed)
    with TemporaryDirectory() as folder:
        return bilby.run_sampler(
            likelihood, priors, outdir=folder, sampler="dynesty", seed=seed, save=False,
            check_point=False, check_point_plot=False, print_progress=False, dlogz=0.3, **options,
        )  # fmt: skip


def pp(scenes, rng, injections=50):
    """Where the truth falls in the posterior, for mergers on the catalog events' real glitches."""
    found, names = places(scenes.data)[0], ("chirp_mass", "mass_ratio", "luminosity_distance")
    found = [place for place in found if place.detector != "V1"]
    levels = {"uncleaned": [], "cleaned": [], "marginalised": []}
    for place in (found[index] for index in np.resize(rng.permutation(len(found)), injections)):
        time = place.time + 0.04
        priors = overhead(place.detector, time) | {
            "chirp_mass": Uniform(25, 60), "mass_ratio": Uniform(0.3, 1),
            "chi_1": 0.0, "chi_2": 0.0,
            "luminosity_distance": Uniform(900, 2200, "luminosity_distance"),
            "phase": Uniform(0, 2 * np.pi), "geocent_time": Uniform(time - 0.03, time + 0.07),
        }  # fmt: skip
        truth = {
            k: v.rescale(rng.random()) if hasattr(v, "rescale") else v for k, v in priors.items()
        }
        strain = injected(place, truth)
        cleaned = gwsift.clean(strain, signals=[time, place.merger]).cleaned
        kinds = GravitationalWaveTransient, GravitationalWaveTransient, GlitchMarginalized
        for ranks, kind, data in zip(
            levels.values(), kinds, (strain, cleaned, strain), strict=True
        ):
            ifos = [detector(place.detector, data, place.psd, time)]
            likelihood, left = marginalised(kind, ifos, generator(), priors)
            posterior = sample(
                likelihood,
                left,
                rng,
                nlive=100,
                sample="unif",
                bound="multi",
                bootstrap=0,
                enlarge=1.5,
            ).posterior
            drawn = posterior.sample(150, replace=True, random_state=rng).to_dict("records")
            drawn = list(
                map(likelihood.generate_posterior_sample_from_marginalized_likelihood, drawn)
            )
            ranks.append([np.mean([one[name] < truth[name] for one in drawn]) for name in names])

    figure, grid, rows = Figure((9, 3.3), layout="constrained"), np.linspace(0, 1, 101), []
    for axes, (title, ranks) in zip(
        figure.subplots(1, 3, sharey=True), levels.items(), strict=True
    ):
        edges = (stats.binom.ppf(q, injections, grid) / injections for q in (0.025, 0.975))
        axes.fill_between(grid, *edges, color="0.88")
        for name, column in zip(names, np.transpose(ranks), strict=True):
            axes.plot(grid, np.mean(column[:, None] <= grid, axis=0), label=name.replace("_", " "))
        axes.set(title=title, xlabel="Credible level", xlim=(0, 1), ylim=(0, 1))
        held = np.mean(abs(np.array(ranks) - 0.5) < 0.45)
        chances = (stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks))
        rows.append([title, f"{held:.0%}", *(f"{one:.2g}" for one in chances)])
    figure.axes[0].set_ylabel("Share of injections")
    figure.axes[2].legend(fontsize=8)
    figure.savefig(PICTURE, dpi=90)
    print_table("P–P", ["Data", "In the 90% interval", *(f"p: {name}" for name in names)], rows)


def reweighted(posterior, old, new):
    """The weights that take samples from one likelihood to another."""
    samples = posterior.to_dict("records")
    logs = np.array(
        [new.log_likelihood_ratio(one) - old.log_likelihood_ratio(one) for one in samples]
    )
    return np.exp(logs - logs.max())


def interval(values, weights, digits):
    low, median, high = np.quantile(
        values, [0.05, 0.5, 0.95], weights=weights, method="inverted_cdf"
    )
    worth = weights.sum() ** 2 / (weights @ weights)
    return [f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})", f"{worth:.0f}"]


def gw191109(scenes, rng):
    """The effective spin from aligned-spin waveforms, sampled once and reweighted."""
    strains, time = event(next((scenes.data / "events").glob("GW191109*")))
    results = gwsift.clean(strains, signals=[time])
    ifos = [detector(name, one, results[name].psd, time) for name, one in strains.items()]
    priors = {
        "chirp_mass": Uniform(35, 95), "mass_ratio": Uniform(0.25, 1),
        "chi_1": bilby.gw.prior.AlignedSpin(), "chi_2": bilby.gw.prior.AlignedSpin(),
        "luminosity_distance": bilby.core.prior.PowerLaw(2, 300, 6000, "luminosity_distance"),
        "ra": Uniform(0, 2 * np.pi, boundary="periodic"), "dec": Cosine(), "theta_jn": Sine(),
        "psi": Uniform(0, np.pi, boundary="periodic"), "phase": Uniform(0, 2 * np.pi),
        "geocent_time": Uniform(time - 0.1, time + 0.1),
    }  # fmt: skip
    plain, left = marginalised(GravitationalWaveTransient, ifos, generator(), priors)
    posterior = sample(plain, left, rng, nlive=400, sample="acceptance-walk", naccept=8).posterior
    spin = (posterior.chi_1 + posterior.mass_ratio * posterior.chi_2) / (1 + posterior.mass_ratio)
    likelihoods = {"Bilby's": plain}
    for name, glitches in (
        ("marginalised", ()),
        ("the same, with the excess in L1 named", {"L1": [(time, (20, 45))]}),
    ):
        likelihoods[name] = marginalised(
            GlitchMarginalized, ifos, generator(), priors, glitches=glitches
        )[0]
    weights = {name: reweighted(posterior, plain, one) for name, one in likelihoods.items()}
    rows = [
        [name, f"{np.average(spin < 0, weights=one):.0%}", *interval(spin, one, 2)]
        for name, one in weights.items()
    ]
    print_table("GW191109", ["Likelihood", "Negative", "Effective spin", "Effective samples"], rows)


def gw170817(scenes, rng):
    """Relative binning on the cleaned data, reweighted to the marginal on the uncleaned."""
    time, band = 1187008882.43, (42.0, 900.0)
    strains = gwsift.read(sorted((scenes.data / "strain").glob("GW170817_*")))
    results = gwsift.clean(strains, signals=[time])
    cleaned, raw = (
        [
            detector(n, r.cleaned + k * r.glitch_model, r.psd, time, 28, 1.5, band)
            for n, r in results.items()
        ]
        for k in (0, 1)
    )
    fixed = GW170817 | {
        "theta_jn": 2.6,
        "psi": 0.0,
        "chi_2": 0.0,
        "lambda_1": 400.0,
        "lambda_2": 400.0,
    }
    priors = fixed | {
        "chirp_mass": Uniform(1.196, 1.2), "mass_ratio": Uniform(0.5, 1),
        "chi_1": Uniform(-0.1, 0.1), "phase": Uniform(0, 2 * np.pi),
        "luminosity_distance": Uniform(15, 80, "luminosity_distance"),
        "geocent_time": Uniform(time - 0.01, time + 0.01),
    }  # fmt: skip
    fiducial = fixed | {
        "chirp_mass": 1.1976, "mass_ratio": 0.9, "chi_1": 0.0, "luminosity_distance": 40.0,
        "phase": 0.0, "geocent_time": time,
    }  # fmt: skip

    def waveforms(model):
        return bilby.gw.WaveformGenerator(
            frequency_domain_source_model=model,
            parameter_conversion=bilby.gw.conversion.convert_to_lal_binary_neutron_star_parameters,
            waveform_arguments={
                "waveform_approximant": "IMRPhenomD_NRTidal",
                "minimum_frequency": band[0],
            },
        )

    models = bilby.gw.source
    binned, left = marginalised(
        bilby.gw.likelihood.RelativeBinningGravitationalWaveTransient, cleaned,
        waveforms(models.lal_binary_neutron_star_relative_binning), priors, False,
        fiducial_parameters=fiducial, epsilon=0.1,
    )  # fmt: skip
    posterior = sample(binned, left, rng, nlive=300, sample="acceptance-walk", naccept=8).posterior
    ours = marginalised(
        GlitchMarginalized, raw, waveforms(models.lal_binary_neutron_star), priors, False
    )[0]
    rows = [
        [name, *interval(posterior.chirp_mass, reweighted(posterior, binned, one), 5)]
        for name, one in (
            ("relative binning, cleaned", binned),
            ("reweighted to the marginal", ours),
        )
    ]
    print_table("GW170817", ["Likelihood", "Chirp mass (M☉)", "Effective samples"], rows)


TABLES = {table.__name__: table for table in (pp, gw191109, gw170817)}

if __name__ == "__main__":
    run_tables(__doc__, TABLES)
