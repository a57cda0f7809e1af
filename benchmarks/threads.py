"""Each public call's time under default threads over that under one, while all cores are busy.

env -u OMP_NUM_THREADS python benchmarks/threads.py [WORD...] [--busy N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from markdown_tables import print_table
from threadpoolctl import threadpool_info, threadpool_limits
from timing import CALLS
from timing_inputs import Inputs

# Each setting gets so many turns, of at least so many seconds: several of the scheduler's slices.
TURNS, LEAST = 3, 0.15


def seconds(name, inputs):
    """The mean time of a call."""
    start, calls = time.perf_counter(), 0
    while time.perf_counter() - start < LEAST:
        CALLS[name][2](inputs)
        calls += 1
    return (time.perf_counter() - start) / calls


def row(name, inputs):
    seconds(name, inputs)  # Imports, and makes the call's inputs.
    before, ratios = threadpool_info(), []
    for _ in range(TURNS):
        default = seconds(name, inputs)
        with threadpool_limits(1):
            ratios.append(default / seconds(name, inputs))
    return f"`{name}`", f"{np.median(ratios):.2f}", "yes" if threadpool_info() == before else "NO"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", default=[""], help="only the calls with one of these")
    parser.add_argument("--busy", type=int, default=os.cpu_count(), help="cores to keep busy")
    options = parser.parse_args()
    names = [name for name in CALLS if any(word in name for word in options.words)]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        inputs = Inputs(Path(folder), 1)
        inputs.write()
        for _ in range(options.busy):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        headings = ["Call", "Default over one thread", "Settings kept"]
        print_table("Threads", headings, (row(name, inputs) for name in names))


if __name__ == "__main__":
    main()
