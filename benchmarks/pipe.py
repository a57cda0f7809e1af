"""Run bilby_pipe's own steps with the marginalised likelihood: python benchmarks/pipe.py

A merger is put on the tomte that follows GW190620 in Livingston. The two runs differ in one line.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import bilby
import numpy as np
from markdown_tables import print_table
from real_noise import Place, event, injected, overhead
from scenes import command_line

import gwsift

TRUTH = {"chirp_mass": 40.0, "mass_ratio": 0.8, "chi_1": 0.0, "chi_2": 0.0}
INI = """
label = run
outdir = out
accounting = ligo.dev.o4.cbc.pe.bilby
detectors = [L1]
trigger-time = {time}
duration = 4
sampling-frequency = 1024
maximum-frequency = 448
data-dict = {{L1: strain.hdf5}}
channel-dict = {{L1: STRAIN}}
psd-dict = {{L1: psd.txt}}
prior-file = merger.prior
waveform-approximant = IMRPhenomD
distance-marginalization = True
phase-marginalization = True
time-marginalization = True
sampler-kwargs = {{nlive: 100, sample: acceptance-walk, naccept: 5, dlogz: 0.5, seed: 1}}
result-format = json
local = True
likelihood-type = {likelihood}
"""
PRIOR = """
chirp_mass = Uniform(25, 80, name='chirp_mass')
mass_ratio = Uniform(0.3, 1, name='mass_ratio')
chi_1 = 0
chi_2 = 0
luminosity_distance = Uniform(300, 3000, name='luminosity_distance')
phase = Uniform(0, 2 * np.pi, name='phase')
"""


def main():
    data = command_line(__doc__).parse_args().data
    strains, merger = event(next((data / "events").glob("GW190620*")))
    result, time = gwsift.clean(strains["L1"], signals=[merger]), merger + 7.52
    sky = overhead("L1", time)
    truth = TRUTH | sky | {"luminosity_distance": 1800.0, "phase": 1.0, "geocent_time": time + 0.02}
    rows, path = [], f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        injected(Place("L1", strains["L1"], None, merger, time), truth).write(
            folder / "strain.hdf5"
        )
        np.savetxt(folder / "psd.txt", np.c_[result.psd.frequencies.value, result.psd.value])
        fixed = "".join(f"{name} = {float(value)}\n" for name, value in sky.items())
        (folder / "merger.prior").write_text(PRIOR + fixed)
        for name in ("GravitationalWaveTransient", "gwsift.likelihood.GlitchMarginalized"):
            (folder / "run.ini").write_text(INI.format(time=time, likelihood=name))
            words = ["bilby_pipe", "run.ini", "--outdir", name[:6]]
            subprocess.run(words, cwd=folder, check=True, env=os.environ | {"PATH": path})
            saved = next((folder / name[:6] / "result").glob("*_result.json"))
            masses = bilby.read_in_result(saved).posterior.chirp_mass
            rows.append(
                [name, "{1:.1f} ({0:.1f} to {2:.1f})".format(*masses.quantile([0.05, 0.5, 0.95]))]
            )
    print_table(f"Chirp mass, truly {TRUTH['chirp_mass']:g} M☉", ["likelihood-type", "90%"], rows)


if __name__ == "__main__":
    main()
