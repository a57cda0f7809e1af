from typing import NamedTuple

import numpy as np
import pytest

import gwsift
from gwsift.io.formats import write_series
from gwsift.strain import simulate
from gwsift.strain.series import Strain

RATE, T0, LENGTH = 2048, 1_300_000_000, 100
# Seconds from the start. The second lies across the cut between the first two files.
BLIPS = (30.0, LENGTH + 0.001, 250.0)


class Night(NamedTuple):
    """Three consecutive files with blips, and a folder in which they were cleaned."""

    whole: Strain
    paths: list
    settings: gwsift.Settings
    folder: object
    run: object
    blips: tuple = tuple(T0 + time for time in BLIPS)


@pytest.fixture(scope="package")
def night(tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("night"), 3 * LENGTH * RATE
    spectrum = simulate.design_spectrum(RATE)
    samples = simulate.noise(np.random.default_rng(4), size, RATE, spectrum)
    for time in BLIPS:
        samples += simulate.at_snr(simulate.blip(size, RATE, time, 60, 1), 40, RATE, spectrum)
    paths = [folder / f"L-L1_SIM-{T0 + n * LENGTH}-{LENGTH}.hdf5" for n in range(3)]
    for n, (path, part) in enumerate(zip(paths, np.split(samples, 3), strict=True)):
        write_series(path, Strain(part, RATE, T0 + n * LENGTH, "L1:STRAIN"))
    settings = gwsift.Settings(glitches=tuple(T0 + time for time in BLIPS))
    run = gwsift.clean_files(gwsift.read(paths), folder / "out", settings, report=False)
    return Night(Strain(samples, RATE, T0, "L1:STRAIN"), paths, settings, folder / "out", run)


@pytest.fixture(scope="package")
def brief(tmp_path_factory):
    """Files of 16 s by detector and seconds from `T0`. The first two hold one burst at 8 s."""
    folder, size = tmp_path_factory.mktemp("brief"), 16 * RATE
    spectrum, rng, paths = simulate.design_spectrum(RATE), np.random.default_rng(6), {}
    burst = simulate.at_snr(simulate.blip(size, RATE, 8, 60, 1), 30, RATE, spectrum)
    for name, start in ("H1", 0), ("L1", 0), ("L1", 1000), ("L1", 2000):
        samples = simulate.noise(rng, size, RATE, spectrum) + (0 if start else burst)
        paths[name, start] = folder / f"{name[0]}-{name}_SIM-{T0 + start}-16.hdf5"
        write_series(paths[name, start], Strain(samples, RATE, T0 + start, f"{name}:STRAIN"))
    return paths


@pytest.fixture
def contents():
    """Each file of a folder, hidden ones too, and its bytes."""
    return lambda folder: {p.name: p.is_file() and p.read_bytes() for p in folder.iterdir()}
