import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import gwsift
from gwsift.cli.app import app
from gwsift.models.contents import Scale


def show(*words):
    return CliRunner().invoke(app, ["show", *map(str, words)])


@pytest.mark.parametrize("name", ["glitch", "bbh"])
def test_shipped_models_are_described_and_drawn(name, tmp_path):
    model, result = gwsift.Model.load(name), show(name, "-o", tmp_path / "atoms.png")
    assert f"a {model.kind} model" in result.stdout
    assert (f"{len(model.shapes)} whole waveforms" if model.shapes else "Tomte: ") in result.stdout
    assert np.ptp(imread(tmp_path / "atoms.png")[..., 0]) > 0.5


def test_the_picture_shows_the_atoms_from_low_to_high_pitch():
    atoms = np.sin(np.outer([2.0, 0.1, 0.7], np.arange(64)))
    (axes,) = gwsift.plot_model(gwsift.Model("glitch", "whitened", (Scale(atoms, 1024),))).axes
    for line, atom in zip(axes.lines, atoms[[1, 2, 0]], strict=True):
        assert np.corrcoef(line.get_ydata(), atom)[0, 1] == pytest.approx(1)


def test_a_model_s_own_words_stay_text(tmp_path):
    origin = {"note": "[bold]\x1b[2J", "scores": [1, 2]}
    gwsift.Model("glitch", "whitened", (Scale(np.eye(8), 256),), origin=origin).save(tmp_path / "m")
    printed = show(tmp_path / "m").stdout
    assert "8 whitened atoms of 8 samples at 256 Hz (31.25 ms)" in printed
    assert "note: [bold] [2J" in printed and "scores: 1, 2" in printed


def test_a_corrupt_file_is_refused_by_name(tmp_path):
    (tmp_path / "broken.h5").write_text("not a model")
    result = show(tmp_path / "broken.h5")
    assert result.exit_code == 1 and "broken.h5 is corrupt" in result.stderr
