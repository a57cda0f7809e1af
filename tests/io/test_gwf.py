"""Frames as their specification allows."""

import gwframe
import numpy as np
import pytest
from gwframe import _core as framecpp
from gwframe.types import Compression
from hypothesis import given
from hypothesis import strategies as st

import gwsift
from gwsift import GwsiftError

RATE, T0, NAME = 1024, 1_000_000_000, "H1:STRAIN"
SAMPLES = np.random.default_rng(0).normal(0, 1e-21, 4 * RATE)


def write(path, frames):
    """Write frames of 1 s, each with a list of one vector ``(start offset, samples)`` or none."""
    stream = framecpp.OFrameFStream(str(path))
    for second, vectors in enumerate(frames):
        frame = gwframe.Frame(T0 + second, 1, "test", frame_number=second)
        frame.add_channel("H1:AUX", np.ones(16), 16)
        data = framecpp.FrProcData(NAME, "", 1, 0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0)
        for offset, samples in vectors:
            axis = framecpp.Dimension(len(samples), 1 / RATE, "s", offset)
            vector = framecpp.FrVect(NAME, framecpp.FrVect.FR_VECT_8R, 1, axis, "strain")
            vector.set_data(samples)
            data.append_data(vector)
        if vectors:
            frame._frame.append_fr_proc_data(data)
        frame.write_to_stream(stream, Compression.RAW, 0)
    del stream
    return path


@pytest.fixture(
    scope="module",
    params=[("GZIP", float), ("ZERO_SUPPRESS_WORD_8", float), ("ZERO_SUPPRESS_WORD_4", np.float32)],
)
def packed(request, tmp_path_factory):
    path, samples = tmp_path_factory.mktemp("gwf") / "a.gwf", SAMPLES.astype(request.param[1])
    with gwframe.FrameWriter(path, Compression[request.param[0]]) as writer:
        for second, part in enumerate(np.split(samples, 4)):
            writer.write({NAME: part}, T0 + second, RATE)
    return gwsift.read(path)["H1"], samples


@given(start=st.integers(0, 4 * RATE), length=st.integers(0, 4 * RATE))
def test_any_part_equals_what_was_written(packed, start, length):
    recording, samples = packed
    np.testing.assert_array_equal(recording.read(start, start + length), samples[start:][:length])


@pytest.mark.parametrize("offset", [0.25, -0.5])
def test_a_vectors_own_start_counts(tmp_path, offset):
    path = write(tmp_path / "a.gwf", [[(offset, part)] for part in np.split(SAMPLES, 4)])
    recording = gwsift.read(path)["H1"]
    assert recording.t0 == T0 + offset
    parts = [recording.read(start, start + 128) for start in range(0, recording.size, 128)]
    np.testing.assert_array_equal(np.concatenate(parts), SAMPLES)


@given(held=st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_a_frame_without_the_channel_is_a_gap(tmp_path_factory, held):
    frames = [[(0, part)] * there for part, there in zip(np.split(SAMPLES, 4), held, strict=True)]
    strain = gwsift.read(write(tmp_path_factory.mktemp("gwf") / "a.gwf", frames))["H1"].load()
    first, last = np.flatnonzero(held)[[0, -1]]
    expected = np.where(np.repeat(held, RATE), SAMPLES, np.nan)[first * RATE : (last + 1) * RATE]
    assert strain.t0 == T0 + first
    np.testing.assert_array_equal(strain.samples, expected)


@pytest.mark.parametrize("channel", [None, NAME])
def test_a_file_without_its_neighbours_channel_is_a_gap(tmp_path, channel):
    for second, part in enumerate(np.split(SAMPLES, 4)):
        held = {"H1:KAPPA": np.ones(16)} | ({NAME: part} if second != 2 else {})
        rates = {name: len(values) for name, values in held.items()}
        gwframe.write(tmp_path / f"H-H1_llhoft-{T0 + second}-1.gwf", held, T0 + second, rates)
    strain = gwsift.read(tmp_path.glob("*.gwf"), channel=channel)["H1"].load()
    expected = np.where(np.arange(4 * RATE) // RATE == 2, np.nan, SAMPLES)
    np.testing.assert_array_equal(strain.samples, expected)
    (tmp_path / f"H-H1_llhoft-{T0 + 2}-1.gwf").rename(tmp_path / f"H-H1_R-{T0 + 2}-1.gwf")
    with pytest.raises(GwsiftError, match="H1_R"):
        gwsift.read(tmp_path.glob("*.gwf"), channel=channel)


def test_samples_marked_invalid_are_a_gap(tmp_path):
    invalid = np.isin(np.arange(4 * RATE) // 64, [3, *range(32, 48)])  # 1/16 s, and a whole frame.
    with gwframe.FrameWriter(tmp_path / "a.gwf") as writer:
        for second, part in enumerate(np.split(np.ma.masked_array(SAMPLES, invalid), 4)):
            writer.write({NAME: part}, T0 + second, RATE, channel_type="adc", aux_mask=True)
    samples = gwsift.read(tmp_path / "a.gwf")["H1"].load().samples
    np.testing.assert_array_equal(samples, np.where(invalid, np.nan, SAMPLES))


def test_damage_in_a_vector_is_noticed(tmp_path):
    path = write(tmp_path / "a.gwf", [[(0, part)] for part in np.split(SAMPLES, 4)])
    data = bytearray(path.read_bytes())
    data[data.index(SAMPLES[2500].tobytes())] ^= 1
    path.write_bytes(data)
    with pytest.raises(GwsiftError, match=r"a\.gwf: damaged"):
        gwsift.read(path)["H1"].load()
