import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gwsift
from gwsift.io.formats import FORMATS
from gwsift.io.masks import INJECTED, INVALID, Mask
from gwsift.io.piece import Extras
from gwsift.strain.series import Strain


@given(
    values=st.lists(st.integers(0, 127), min_size=8, max_size=8),
    start=st.integers(-4, 36),
    length=st.integers(1, 36),
    rate=st.sampled_from([1, 16]),
)
def test_a_word_passes_only_what_all_of_it_passed(values, start, length, rate):
    mask = Mask("L1:GWOSC-DQMASK", 1e9, rate, np.array(values, np.uint32))
    quarters = [values[i // 4] if 0 <= i < 32 else 0 for i in range(start, start + length)]
    expected = [np.bitwise_and.reduce(quarters[4 * i :][:4]) for i in range(math.ceil(length / 4))]
    span = 1e9 + np.array([start, start + length]) / 4 / rate
    assert mask.over(*span).values.tolist() == expected


@pytest.mark.parametrize(
    ("channel", "bits", "words"),
    [
        ("L1:GWOSC-4KHZ_R1_INJMASK", (), [23, 21, 22, 19]),
        ("L1:GWOSC-INJMASK", ("NO_CW_HW_INJ", "NO_BURST_HW_INJ", "NO_CBC_HW_INJ"), [6, 4, 2, 7]),
        ("H1:GDS-CALIB_STATE_VECTOR", (), [511, 511 - 128, 511 - 64, 511 - 256 - 32]),
        ("H1:DCS-CALIB_STATE_VECTOR_C01", (), [511, 511 - 128, 511 - 64, 511]),
        ("V1:DQ_ANALYSIS_STATE_VECTOR", (), [4095.0, 4095.0 - 128, 4095.0 - 64, 4095.0]),
    ],
)
def test_only_injected_mergers_and_bursts_are_signals(channel, bits, words):
    assert Mask(channel, 100, 2, np.array(words), bits).failing(*INJECTED) == [(100.5, 101.5)]


def test_a_vector_whose_bits_are_unknown_says_nothing():
    assert Mask("H1:DMT-DQ_VECTOR", 0, 16, np.zeros(16, int)).failing(*INJECTED, *INVALID) == []


@pytest.mark.parametrize("form", ["gwf", "gwosc"])
def test_masks_survive_under_their_own_names(tmp_path, form):
    masks = (
        Mask("L1:GWOSC-4KHZ_R1_DQMASK", 1e9, 1, np.array([127, 3], np.int32), ("DATA", "CBC_CAT1")),
        Mask("L1:GDS-CALIB_STATE_VECTOR", 1e9, 16, np.arange(32, dtype=np.uint32) + 2**31),
    )
    path = tmp_path / f"a{FORMATS[form].suffix}"
    FORMATS[form].write(path, Strain(np.ones(1024), 512, 1e9, "L1:X"), Extras("", masks))
    back = {mask.channel: mask for mask in gwsift.read(path)["L1"].pieces[0].masks()}
    for mask in masks:
        same = back.pop(mask.channel)
        assert (same.t0, same.rate, same.bits) == (mask.t0, mask.rate, mask.bits)
        np.testing.assert_array_equal(same.values, mask.values, strict=True)
    assert not back
