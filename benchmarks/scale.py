"""Time and memory of ``gwsift clean``, on one long file and on ten, as a Markdown table.

    python benchmarks/scale.py [long] [many] [--duration SECONDS]

It needs 8 GB of scratch space, and 4 GB of memory for gwpy and to make the long frame file.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

GWSIFT = [str(Path(sys.executable).with_name("gwsift"))]
T0, RATE, DURATION = 1_300_000_000, 16384, 4096
# Seconds after which the simulated strain repeats. It holds four blips, as O3's data would.
PERIOD = 256
# What a file's cost is compared with: gwpy reads it once and whitens it.
WHITEN = """
import sys
from gwpy.timeseries import TimeSeries
how = {"name": "L1:STRAIN"} if sys.argv[1].endswith(".gwf") else {"format": "hdf5.gwosc"}
TimeSeries.read(sys.argv[1], **how).whiten(4, 2, method="median")
"""


def make(path: Path, duration: int, rate: int) -> None:
    """Design noise with blips, in a file stored as GWOSC stores it, or else as a bare array."""
    import gwframe
    import h5py
    import numpy as np

    from gwsift.strain import simulate

    rng, size = np.random.default_rng(0), min(duration, PERIOD) * rate
    spectrum = simulate.design_spectrum(rate)
    samples = simulate.noise(rng, size, rate, spectrum)
    for when in np.arange(20.0, size / rate, 64):
        blip = simulate.blip(size, rate, when, rng.uniform(30, 100), rng.uniform(1, 4))
        samples += simulate.at_snr(blip, rng.uniform(15, 60), rate, spectrum)
    samples = np.tile(samples, duration * rate // size)
    if path.suffix == ".gwf":
        gwframe.write(path, {"L1:STRAIN": samples}, T0, rate, compression_level=1)
        return
    with h5py.File(path, "w") as file:
        if "BARE" in path.name:  # Its name alone says when it starts, so links to it can differ.
            file["L1:STRAIN"] = samples
            return
        file["meta/Detector"] = "L1"
        file.create_dataset(
            "strain/Strain", data=samples, chunks=(4096,), compression="gzip", compression_opts=1
        ).attrs.update(Xstart=T0, Xspacing=1 / rate, Xunits="second", Yunits="")


def made(folder: Path, tag: str, suffix: str, duration: int) -> Path:
    # A child's peak memory starts at its parent's, so this process has to stay small.
    path = folder / f"L-L1_{tag}-{T0}-{duration}{suffix}"
    with ProcessPoolExecutor(1) as pool:
        pool.submit(make, path, duration, RATE).result()
    return path


class Cost(NamedTuple):
    seconds: float  # On the clock.
    peak: float  # MB of the largest process.
    cpu: float  # Seconds.


def measure(*command: object, env: dict[str, str] | None = None) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=env
    )
    errors = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}\n{errors}")
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, cpu)


def clean(paths: list[Path], output: Path, *options: object) -> Cost:
    shutil.rmtree(output, ignore_errors=True)
    return measure(*GWSIFT, "clean", *paths, "-o", output, *options)


def row(what: str, cost: Cost, remark: str = "") -> None:
    print(f"| {what} | {cost.cpu:.1f} | {cost.peak:.0f} | {remark} |", flush=True)


def long(folder: Path, duration: int) -> None:
    """One of GWOSC's largest files, with the report, against gwpy on the same file."""
    for what, suffix in (("gzipped HDF5", ".hdf5"), ("one gzipped frame", ".gwf")):
        path = made(folder, "LONG", suffix, duration)
        cost, peer = clean([path], folder / "out"), measure(sys.executable, "-c", WHITEN, path)
        path.unlink()
        row(f"{duration} s, {what}", cost, f"{cost.cpu / peer.cpu:.2f} × gwpy")
        row("gwpy reads and whitens it", peer)


def many(folder: Path, duration: int) -> None:
    """Ten consecutive files, in one process and on two workers."""
    paths = [made(folder, "BARE", ".hdf5", duration)]
    for number in range(1, 10):
        paths.append(folder / f"L-L1_BARE-{T0 + number * duration}-{duration}.hdf5")
        paths[-1].hardlink_to(paths[0])
    one = clean(paths[:1], folder / "out", "--no-report")
    row(f"{duration} s, plain HDF5, no report", one, f"{duration / one.cpu:.0f} × real time")
    ten = clean(paths, folder / "out", "--no-report")
    row("Ten such files", ten, f"{ten.cpu / one.cpu:.1f} × the time of one")
    kept = [Path(shutil.move(p, folder)) for p in folder.glob("out/*") if "CLEAN" not in p.name]
    two = clean(paths, folder / "out", "--no-report", "--workers", 2)
    same = all(filecmp.cmp(path, folder / "out" / path.name, shallow=False) for path in kept)
    verdict = "identical" if same else "DIFFERENT"
    remark = f"{ten.seconds / two.seconds:.2f} × faster; {verdict} glitch models"
    row("Ten such files, `--workers 2`", two, remark)
    shutil.rmtree(folder / "out")
    halves = (paths[:5], folder / "a", "--no-report"), (paths[5:], folder / "b", "--no-report")
    with ThreadPoolExecutor(2) as threads:
        apart = max(threads.map(lambda half: clean(*half), halves))
    remark = f"{ten.seconds / apart.seconds:.2f} × faster: what this machine gives without Dask"
    row("Two commands at once, five files each", apart, remark)


def main() -> None:
    parts = {part.__name__: part for part in (long, many)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument(
        "--duration", type=int, default=DURATION, help=f"of a file, a multiple of {PERIOD} s"
    )
    arguments = parser.parse_args()
    chosen = [parts[name] for name in arguments.parts or parts]
    print("| Job | CPU seconds | Peak MB | Ratio |\n|---|---:|---:|---|")
    for part in chosen:
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder), arguments.duration)


if __name__ == "__main__":
    main()
