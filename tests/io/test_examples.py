import numpy as np
import pytest

from gwsift import GwsiftError
from gwsift.io.examples import read_examples

ROWS = np.arange(400.0).reshape(4, 100)
NAMES = {"label": ["Blip", "Koi_Fish", "Blip", "Tomte"], "detector": ["H1", "H1", "L1", "H1"]}


def test_selection_by_class_and_detector(tmp_path):
    np.savez(tmp_path / "e.npz", estimate=-ROWS, whitened=ROWS, sample_rate=2048, **NAMES)
    rows, rate, _ = read_examples(tmp_path / "e.npz", ["blip", "koi fish"], ["h1"])
    assert rate == 2048 and np.array_equal(rows, ROWS[:2])


def test_a_bare_array_takes_the_stated_rate(tmp_path):
    np.save(tmp_path / "e.npy", ROWS)
    rows, rate, _ = read_examples(tmp_path / "e.npy", sample_rate=4096)
    assert rate == 4096 and np.array_equal(rows, ROWS)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ({"x": ROWS}, {}, "does not give its sample rate"),
        ({"x": ROWS, "sample_rate": 2048}, {"sample_rate": 4096}, "2048 Hz, not 4096"),
        ({"x": ROWS, "y": ROWS}, {}, "needs one table"),
        ({"x": ROWS, **NAMES}, {"detectors": ["V1"]}, "there are 'H1', 'L1'"),
        ({"x": ROWS, "labels": ["Blip"]}, {}, "1 class names for 4 examples"),
        ({"x": np.array([None, 1])}, {}, "allow_pickle"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, options, message):
    np.savez(tmp_path / "e.npz", **content)
    with pytest.raises(GwsiftError, match=f"e.npz.*{message}"):
        read_examples(tmp_path / "e.npz", **options)
