"""Redraw the pictures of the README and the manual: python scripts/draw_pictures.py [DATA]"""

import argparse
import io
from pathlib import Path

import h5py
import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from PIL import Image

import gwsift
from gwsift.report.comparison import whitened_around
from gwsift.report.figures import STYLE, WIDTH, draw_scan
from gwsift.strain.tiles import q_scan

CREDIT = "Data: Gravitational Wave Open Science Center, CC BY 4.0"


def gw170817(data: Path) -> Figure:
    strain = gwsift.read(data / "strain/GW170817_L1_20-1024Hz.hdf5")["L1"].load()
    return gwsift.plot(gwsift.clean(strain), duration=3, q=50)


def gw191109(data: Path) -> Figure:
    path = next((data / "events").glob("GW191109*"))
    with h5py.File(path) as file:
        merger = float(file.attrs["merger"])
    lags = np.linspace(-13, 30, 900)
    with style.context(STYLE):
        figure = Figure((WIDTH, 5.4), layout="constrained")
        rows = iter(figure.subplots(4, sharex=True))
        for name, result in gwsift.clean(gwsift.read(path), signals=[merger]).items():
            source = result.source
            start, _, white, model = whitened_around(source, result.findings, merger + 8, 50)
            for title, samples in (("before", white), ("after", white - model)):
                scan = q_scan(samples, source.sample_rate, (15, 200), 16, merger - start + lags)
                draw_scan(axes := next(rows), lags, *scan)
                axes.set_ylabel(f"{name} {title} (Hz)")
        axes.set_xlabel("Seconds from GW191109")
    return figure


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", nargs="?", type=Path, default=Path("../shared/data"))
for draw in (gw170817, gw191109):
    figure, picture = draw(parser.parse_args().data), io.BytesIO()
    figure.text(0.5, -0.03, CREDIT, ha="center", size=9, color="#555")
    figure.savefig(picture, dpi=100, bbox_inches="tight")
    # A palette makes the file a third of the size.
    Image.open(picture).quantize(192).save(
        Path(__file__).parents[1] / f"docs/images/{draw.__name__}.png"
    )
