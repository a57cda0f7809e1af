"""The simulated inputs of timing.py: a folder of them at each size."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import gwsift

T0, RATE = 1_300_000_000, 4096
# The small inputs. The large ones are so many times as long, or as many.
DURATION, WAVEFORMS, EXAMPLES, ATOMS, ROWS, PATCHES = 32, 10, 8, 64, 10_000, 3000
# Seconds into each `DURATION`.
BLIP_TIMES, MERGER_TIME = (6.0, 12.0, 26.0), 19.0


class Inputs:
    """The files in a folder, and what they hold."""

    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.size = folder / str(size), size
        self.strain_file, self.model_file = self.folder / "L1.hdf5", self.folder / "model.h5"
        self.blips_file, self.examples_file = self.folder / "blips.txt", self.folder / "blips.npy"
        self.triggers_file, self.asd_file = self.folder / "triggers.csv", self.folder / "asd.txt"
        self.catalog_folder, self.output = self.folder / "catalog", self.folder / "out"

    def write(self) -> None:
        from gwsift.io.formats import write_series
        from gwsift.models.contents import Scale
        from gwsift.strain import simulate
        from gwsift.strain.series import Strain

        rng, design = np.random.default_rng(self.size), simulate.design_spectrum(RATE)
        self.catalog_folder.mkdir(parents=True)
        length = DURATION * RATE

        def blip(size: int, time: float) -> np.ndarray:
            shape = simulate.blip(size, RATE, time, rng.uniform(60, 150), rng.uniform(1, 3))
            return simulate.at_snr(shape, rng.uniform(20, 60), RATE, design)

        def merger(size: int, time: float) -> np.ndarray:
            shape = simulate.merger(size, RATE, time, (rng.uniform(30, 45), rng.uniform(20, 30)))
            return simulate.at_snr(shape, 18, RATE, design)

        samples = simulate.noise(rng, self.size * length, RATE, design)
        for part in samples.reshape(self.size, length):
            part += merger(length, MERGER_TIME) + sum(blip(length, time) for time in BLIP_TIMES)
        write_series(self.strain_file, Strain(samples, RATE, T0, "L1:STRAIN"))
        np.savetxt(
            self.blips_file,
            np.add.outer(DURATION * np.arange(self.size), BLIP_TIMES).ravel() + T0,
            "%.3f",
        )

        blips = [blip(RATE, 0.5) for _ in range(EXAMPLES * self.size)]
        whitened = np.array([simulate.exactly_whitened(one, RATE, design) for one in blips])
        np.save(self.examples_file, whitened + rng.normal(size=whitened.shape))
        for number in range(WAVEFORMS * self.size):
            table = np.column_stack([np.arange(RATE) / RATE, merger(8 * RATE, 7.9)[-RATE:]])
            np.savetxt(self.catalog_folder / f"{number}.txt", table, "%.9g", header="time/s strain")
        atoms = Scale(rng.normal(size=(ATOMS * self.size, 128)), RATE)
        gwsift.Model("glitch", "whitened", (atoms,)).save(self.model_file)

        rows = np.arange(1, ROWS * self.size + 1)
        table = np.column_stack([T0 + rows, rng.uniform(8, 50, len(rows))])
        np.savetxt(self.triggers_file, table, "%.3f", ",", header="event_time,snr", comments="")
        frequencies = rows / len(rows) * RATE / 2
        asd = np.interp(frequencies, design.frequencies, design.asd)
        np.savetxt(self.asd_file, np.column_stack([frequencies, asd]))

    @cached_property
    def strain(self) -> Any:
        return gwsift.read(self.strain_file)["L1"].load()

    @cached_property
    def result(self) -> Any:
        return gwsift.clean(self.strain)

    @cached_property
    def recovery(self) -> Any:
        return gwsift.denoise(self.strain, "bbh")

    @cached_property
    def examples(self) -> np.ndarray:
        return np.load(self.examples_file)

    @cached_property
    def white(self) -> np.ndarray:
        """White noise as long as the strain, with a whitened blip every fourth second."""
        samples = np.random.default_rng(0).normal(
            size=(len(self.examples), DURATION // EXAMPLES, RATE)
        )
        samples[:, 1] = self.examples
        return samples.ravel()

    @cached_property
    def patches(self) -> np.ndarray:
        middles = self.examples[:, RATE // 2 - 64 : RATE // 2 + 64]
        return gwsift.sparse.draw_patches(middles, 64, PATCHES * self.size)

    @cached_property
    def dictionary(self) -> Any:
        return gwsift.sparse.learn(self.patches[:PATCHES], 96, 0.1, iterations=20)
