"""Glitch models drawn from the posterior, as one HDF5 file that gwpy reads."""

from collections.abc import Iterable
from pathlib import Path

import h5py

from gwsift.strain.series import Source

# Samples in a chunk. One that no glitch touches takes no room.
CHUNK = 4096


def write_draws(path: Path, like: Source, draws: Iterable[Iterable[tuple]], offset: int) -> None:
    """Write ``draw_0000`` and so on, each the sum of its patches ``(first sample, samples)``.

    The source ``like`` starts at the sample ``offset``.
    """
    with h5py.File(path, "w") as file:
        for index, patches in enumerate(draws):
            name, chunks = f"draw_{index:04d}", (min(CHUNK, like.size),)
            dataset = file.create_dataset(name, (like.size,), float, chunks=chunks)
            dataset.attrs.update(x0=like.t0, dx=1 / like.sample_rate, xunit="s", name=name)
            for first, samples in patches:
                start = first - offset
                low, high = max(start, 0), min(start + len(samples), like.size)
                if low < high:
                    dataset[low:high] += samples[low - start : high - start]
