"""Rebuild the shipped signal models: python scripts/build_signal_models.py [DATA] [--only NAME]"""

import argparse
from dataclasses import replace
from pathlib import Path

import lalsimulation
import numpy as np
from merger_banks import draw_binaries, place, waveforms

from gwsift import Model, __version__
from gwsift.io.catalogs import read_catalog
from gwsift.models.alignment import SHAPE_RATE
from gwsift.models.model import SHIPPED
from gwsift.training.envelopes import learn_envelopes
from gwsift.training.signals import train_signal_model

SEED = 0
# Binaries drawn from the prior, from which a bank is picked and weighted.
DRAWN = 12000
# The test set of Torres-Forné et al. 2016 (arXiv:1612.01305), which is never trained on.
HELD_OUT = (
    "s11a3o09_shen", "s15a1o09_ls", "s15a1o09_shen", "s15a3o15_ls",
    "s20a2o07_shen", "s40a1o01_shen", "s40a3o05_ls", "s40a3o12_ls",
)  # fmt: skip


def merger_model(
    masses: tuple[float, float], lead: float, gaps: tuple[float, float, float]
) -> Model:
    """A bank whose largest gaps, in mismatch, are ``gaps`` at heavy, middling and light masses.

    Light binaries need far more templates for one gap, and are never mistaken for a glitch.
    """
    candidates = waveforms(draw_binaries(np.random.default_rng(SEED), DRAWN, masses), lead)
    chirp_masses = np.log([3.0, 25.0, 60.0])
    shapes = place(
        candidates, lambda mass: np.exp(np.interp(np.log(mass), chirp_masses, np.log(gaps[::-1])))
    )
    origin = {
        "waveforms": f"IMRPhenomXAS, from LALSimulation {lalsimulation.__version__}",
        "total_mass": masses,
        "seconds_of_inspiral": lead,
        "seed": SEED,
    }
    return Model("signal", "strain", shapes=shapes, origin=origin)


def supernova_model(data: Path) -> Model:
    catalog = read_catalog(data / "catalogs/dimmelmeier2008.tar.xz", time_unit="ms")
    names = sorted(name for name in catalog.names if not name.endswith(HELD_OUT))
    assert len(names) == len(catalog) - len(HELD_OUT)
    origin = {
        "learned_from": "rotating core-collapse simulations by Dimmelmeier, Ott, Marek and Janka "
        "(2008)",
        "held_out": HELD_OUT,
        "envelopes_from": "ten neutrino-driven simulations: seven from TristanBruel/Project-"
        "MultiDec, and three of Vartanyan et al. (2023) and Choi et al. (2024)",
    }
    model = train_signal_model(catalog.select(names).sampled(SHAPE_RATE), SHAPE_RATE, origin=origin)
    with np.load(data / "catalogs/neutrino_driven.npz") as runs:
        extras = {
            "envelopes": learn_envelopes(list(runs.values()), 4096),
            "simulations": np.array(list(runs)),
        }
    return replace(model, extras=extras)


def main() -> None:
    builders = {
        "mergers": lambda: merger_model((2.5, 400), 1.0, (0.015, 0.034, 0.25)),
        "bbh": lambda: merger_model((9.5, 330), 6.0, (0.016, 0.048, 0.42)),
        "supernova": lambda: supernova_model(arguments.data),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=builders)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else builders:
        model = builders[name]()
        made = {"name": name, "built_by": "scripts/build_signal_models.py", "gwsift": __version__}
        replace(model, origin={**made, **model.origin}).save(SHIPPED / f"{name}.h5")
        print(f"{name}: {len(model.shapes)} shapes")


if __name__ == "__main__":
    main()
