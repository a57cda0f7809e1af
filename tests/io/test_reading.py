import pickle

import gwframe
import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gwsift
from gwsift import GwsiftError
from gwsift.io.formats import write_series
from gwsift.strain.series import Strain

RATE, T0 = 1024, 1187008880
SAMPLES = np.random.default_rng(1).normal(0, 1e-21, 8 * RATE)


def part(folder, start, stop, suffix=".hdf5", name="L1:STRAIN", rate=RATE, shift=0.0):
    path = folder / f"{name[0]}-{name[:2]}_TEST-{T0 + start}-{stop - start}{suffix}"
    write_series(path, Strain(SAMPLES[start * rate : stop * rate], rate, T0 + start + shift, name))
    return path


def frame(folder, *names):
    gwframe.write(folder / "a.gwf", {n: SAMPLES * i for i, n in enumerate(names, 1)}, T0, RATE)
    return folder / "a.gwf"


@pytest.fixture(scope="module")
def with_gap(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    paths = [part(folder, 5, 8, ".npy"), part(folder, 0, 2, ".gwf"), part(folder, 2, 4, ".txt")]
    return paths, np.where(np.arange(len(SAMPLES)) // RATE == 4, np.nan, SAMPLES)


@given(start=st.integers(0, 8 * RATE), length=st.integers(0, 9 * RATE))
def test_files_join_in_time_with_nan_between(with_gap, start, length):
    paths, expected = with_gap
    recording = pickle.loads(pickle.dumps(gwsift.read(paths)["L1"]))
    np.testing.assert_array_equal(recording.read(start, start + length), expected[start:][:length])


@given(first=st.integers(0, 4 * RATE - 1), stop=st.integers(5 * RATE + 1, 8 * RATE))
def test_start_and_end_cut_at_the_sample(with_gap, first, stop):
    paths, expected = with_gap
    cut = gwsift.read(paths, start=T0 + first / RATE, end=T0 + stop / RATE)["L1"].load()
    assert cut.t0 == T0 + first / RATE
    np.testing.assert_array_equal(cut.samples, expected[first:stop])


def test_start_may_be_utc(with_gap):
    assert gwsift.read(with_gap[0], start="2017-08-17 12:41:04.5")["L1"].t0 == 1187008882.5


@pytest.mark.parametrize(
    "line",
    [
        "L L1_TEST {t} 4 file://localhost{p}",
        "L L1_TEST {t}.0 4.0 {p.name}",
        "- - - - file://node7{p}",
        "L - {t} 4 gsiftp://far.invalid/{p.name}\nL - {t} 4 /lost/{p.name}\nL - {t} 4 {p}",
        "{p}\t{t}.000000 4.000000  0.000000 0.000000",
        "{p}",
    ],
)
def test_a_cache_stands_for_its_files(tmp_path, line):
    entries = [line.format(p=part(tmp_path, s, s + 4, ".gwf"), t=T0 + s) for s in (4, 0)]
    entries.append(line.format(p=tmp_path / f"L-L1_TEST-{T0 + 8}-4.gwf", t=T0 + 8))
    cache = tmp_path / "files.lcf"
    cache.write_bytes("\r\n\r\n".join(["# frames", *entries]).encode())
    np.testing.assert_array_equal(gwsift.read(cache, end=T0 + 8)["L1"].load().samples, SAMPLES)
    with pytest.raises(GwsiftError, match="No such file"):
        gwsift.read(cache)


def test_lists_may_nest_and_escape_their_paths(tmp_path):
    path = part(tmp_path, 0, 8, ".gwf").rename(tmp_path / "my frame.gwf")
    (tmp_path / "inner.lcf").write_text(f"L A {T0} 8 {path.as_uri()}\nL A {T0 + 8} 8 absent.gwf\n")
    (tmp_path / "outer.ffl").write_text(f"inner.lcf {T0} {T0 + 16}\n")
    assert gwsift.read(tmp_path / "outer.ffl", end=T0 + 8)["L1"].paths == [path]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# none\n", "lists no files"),
        ("a.ffl 0 1", "lists itself"),
        ("L A 0 8 osdf:///a.gwf", "'osdf:///a.gwf', which is not a local file"),
    ],
)
def test_a_list_without_local_files_is_explained(tmp_path, text, message):
    (tmp_path / "a.ffl").write_text(text)
    with pytest.raises(GwsiftError, match=message):
        gwsift.read(tmp_path / "a.ffl")


@pytest.mark.parametrize(
    ("held", "options", "expected"),
    [
        (["L1:A"], {}, {"L1": 1}),
        (["L1:AUX", "L1:CALIB_STRAIN", "L1:GWOSC-DQMASK"], {}, {"L1": 2}),
        (["H1:STRAIN", "L1:STRAIN"], {}, {"H1": 1, "L1": 2}),
        (["H1:STRAIN", "L1:STRAIN"], {"detector": "l1"}, {"L1": 2}),
        (["H1:STRAIN", "L1:STRAIN"], {"channel": "H1:STRAIN"}, {"H1": 1}),
        (["L1:STRAIN", "L1:STRAIN_clean"], {"channel": "strain_clean"}, {"L1": 2}),
        (["H1:A", "H1:B", "L1:A", "L1:B"], {"channel": "H1:A,L1:B"}, {"H1": 1, "L1": 4}),
        (["strain"], {}, {"X1": 1}),
        (["strain"], {"detector": "V1"}, {"V1": 1}),
    ],
)
def test_the_channel_is_inferred_or_chosen(tmp_path, held, options, expected):
    found = gwsift.read(frame(tmp_path, *held), **options)
    assert {name: round(one.read(0, 1)[0] / SAMPLES[0]) for name, one in found.items()} == expected


@pytest.mark.parametrize(
    ("held", "options", "message"),
    [
        (["L1:STRAIN", "L1:STRAIN_clean"], {}, "--channel from 'L1:STRAIN', 'L1:STRAIN_clean'"),
        (["L1:A"], {"channel": "L1:B"}, "no channel 'L1:B'; it holds 'L1:A'"),
        (["L1:A"], {"channel": "H1:A"}, "no file has channel 'H1:A'; they hold 'L1:A'"),
        (["L1:A"], {"detector": "H1"}, "no file holds strain of H1"),
        (["L1:A"], {"detector": "Hanford"}, "'Hanford' is not a detector"),
        (["L1:A"], {"sample_rate": 4096}, "sampled at 1024 Hz, not at the 4096 Hz given"),
        (["L1:A"], {"t0": T0 + 1}, "starts at GPS 1187008880.0"),
        (["L1:A"], {"start": T0 + 8}, "outside the data: L1 covers 1187008880.0 to"),
        (["L1:A"], {"start": T0 + 2, "end": T0 + 1}, "not before the end"),
        (["L1:A"], {"event": "GW170817"}, "not both"),
    ],
)
def test_an_impossible_choice_is_explained(tmp_path, held, options, message):
    with pytest.raises(GwsiftError, match=message):
        gwsift.read(frame(tmp_path, *held), **options)


def test_files_that_name_no_detector_take_those_given_in_order(tmp_path):
    paths = [tmp_path / "first.npy", tmp_path / "second.npy"]
    for scale, path in enumerate(paths, 1):
        np.save(path, scale * SAMPLES)
    found = gwsift.read(paths, detector=["L1", "H1"], sample_rate=RATE, t0=T0)
    assert (found["H1"].read(0, 1)[0], found["L1"].t0) == (2 * SAMPLES[0], T0)
    with pytest.raises(GwsiftError, match="both hold X1"):
        gwsift.read(paths, sample_rate=RATE)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"start": 3, "stop": 6}, "both hold L1 at GPS 1187008883"),
        ({"start": 4, "stop": 6, "rate": 512}, "differ in sample rate: 1024 and 512"),
        ({"start": 4, "stop": 6, "shift": 0.5 / RATE}, "0.50 samples apart"),
    ],
)
def test_files_that_do_not_fit_together_are_refused(tmp_path, second, message):
    with pytest.raises(GwsiftError, match=message):
        gwsift.read([part(tmp_path, 0, 4), part(tmp_path, **second)])


@pytest.mark.parametrize("suffix", [".gwf", ".hdf5", ".npy"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_file_is_named_in_one_line(tmp_path, suffix, kept, capfd):
    path = part(tmp_path, 0, 8, suffix)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(GwsiftError, match="truncated") as error:
        gwsift.read(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value) + capfd.readouterr().err


@pytest.mark.parametrize(
    ("size", "chunk", "spacing", "message"),
    [
        (2**40, 4096, 1 / 4096, "declares 1099511627776 samples"),
        (2**30, 2**28 + 1, 1 / 4096, "samples in a chunk"),
        (4096, 4096, 1e-9, "outside 512"),
        (4096, 4096, 0.0, "outside 512"),
        (4096, 4096, np.nan, "outside 512"),
    ],
)
def test_declared_sizes_and_rates_past_the_limits_are_refused(
    tmp_path, size, chunk, spacing, message
):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("L1", (size,), float, chunks=(chunk,)).attrs["dx"] = spacing
    with pytest.raises(GwsiftError, match=message):
        gwsift.read(tmp_path / "a.h5")


def test_a_recording_too_long_for_memory_is_not_loaded(tmp_path):
    recording = gwsift.read([part(tmp_path, 0, 4), part(tmp_path, 4, 8, shift=1e7)])["L1"]
    with pytest.raises(GwsiftError, match="--start and --end"):
        recording.load()
