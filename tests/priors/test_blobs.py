import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gwsift.priors.blobs import PITCH, SHEAR, TIME, Blobs, Pixels
from gwsift.priors.excess import FAVOUR, loud_boxes

GRID = Pixels(np.arange(96) / 64, np.arange(65) * 32.0, np.ones((1, 96, 65)), np.ones((1, 1, 1)))


def drawn(variance, seed=0):
    power = np.random.default_rng(seed).exponential(size=GRID.power.shape) * (1 + variance)
    return GRID._replace(power=power.astype(np.float32))


@settings(max_examples=10)
@given(st.floats(0.5, 1), st.floats(600, 1400), st.floats(-2, 2), st.integers(0, 99))
def test_a_blob_is_found_where_it_is_with_its_slope(time, pitch, shear, seed):
    truth = np.array([[np.log(20), time, pitch, np.log(0.08), np.log(90), shear]])
    pixels = drawn(Blobs(truth).variance(GRID), seed)
    found = Blobs().grown(pixels)
    best = found.values[0]
    assert len(found) == 1
    assert best[TIME] == pytest.approx(time, abs=0.03)
    assert best[PITCH] == pytest.approx(pitch, abs=70)
    assert best[SHEAR] == pytest.approx(shear, abs=0.6)
    assert 5 < pixels.log_likelihood(found.variance(GRID)) - found.log_evidence < 25


def test_noise_gets_no_blob():
    assert not any(Blobs().grown(drawn(0, seed)) for seed in range(20))


@given(st.integers(0, 5), st.integers(0, 5), st.integers(0, 2), st.integers(0, 2))
def test_the_loudest_box_is_the_one_that_was_made_louder(row, column, tall, wide):
    rows, columns, power = 2 << tall, 2 << wide, np.ones((40, 40))
    row, column = row * rows // 2, column * columns // 2
    power[row : row + rows, column : column + columns] = 9
    boxes = loud_boxes(power, 5)
    best = [one[boxes.gain.argmax()] for one in boxes]
    gain = rows * columns * (8 - np.log(9)) / 2 + FAVOUR * np.log(rows * columns / 4)
    assert best == pytest.approx([row, column, rows, columns, 9, gain])
