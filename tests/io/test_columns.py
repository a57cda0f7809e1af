import gzip

import numpy as np
import pytest

import gwsift
from gwsift import GwsiftError

RATE, T0 = 4096, 1126259446 + 2 / 4096
SAMPLES = np.random.default_rng(2).normal(0, 1e-21, RATE)
TIMES = T0 + np.arange(RATE) / RATE
GWOSC_HEADER = (
    "# Gravitational wave strain for GW150914_R1 for V1 (see http://losc.ligo.org)\n"
    "# This file has 4096 samples per second\n# starting GPS 1126259447 duration 1\n"
)


def rows(form, *columns):
    return "".join(form.format(*row) for row in zip(*(c.tolist() for c in columns), strict=True))


def read(folder, text, name="data.txt", **options):
    data = text.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return gwsift.read(folder / name, **options)


@pytest.mark.parametrize(
    "text",
    [
        rows("{} {}\n", TIMES, SAMPLES),
        rows("{:.6f}\t{}\r\n", TIMES, SAMPLES),
        "My strain\n\nTime (s);Strain\n" + rows("{};{}\n\n", TIMES, SAMPLES).replace(".", ","),
        "strain,GPS\n" + rows("{},{}\n", SAMPLES, TIMES),
        "time (ms),h\n" + rows("{},{}\n", 1000 * TIMES, SAMPLES),
        ",time,strain\n" + rows("{},{},{}\n", np.arange(RATE), TIMES, SAMPLES),
        "time,,strain,note\n" + rows("{},,{},checked\n", TIMES, SAMPLES),
    ],
    ids=["plain", "rounded", "spreadsheet", "swapped", "milliseconds", "indexed", "annotated"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    strain = read(tmp_path, text)["X1"].load()
    assert (strain.t0, strain.sample_rate) == (T0, RATE)
    np.testing.assert_array_equal(strain.samples, SAMPLES)


@pytest.mark.parametrize(
    ("header", "name", "options", "detector"),
    [
        (GWOSC_HEADER, "data.txt.gz", {}, "V1"),
        ("", "H-H1_MINE-1126259447-1.TXT", {}, "H1"),
        (
            "strain\n",
            "data.csv",
            {"sample_rate": RATE, "t0": "1126259447", "channel": "K1:H"},
            "K1",
        ),
    ],
)
def test_one_column_is_timed_by_its_header_its_name_or_the_user(
    tmp_path, header, name, options, detector
):
    strain = read(tmp_path, header + rows("{}\n", SAMPLES), name, **options)[detector].load()
    assert (strain.t0, strain.sample_rate) == (1126259447, RATE)
    np.testing.assert_array_equal(strain.samples, SAMPLES)


def test_columns_named_for_detectors_are_all_read(tmp_path):
    found = read(tmp_path, "time,H1,l1\n" + rows("{},{},{}\n", TIMES, SAMPLES, -SAMPLES))
    np.testing.assert_array_equal(found["L1"].load().samples, -found["H1"].load().samples)


def test_an_empty_cell_is_a_gap(tmp_path):
    samples = np.where(np.arange(RATE) == 7, np.nan, SAMPLES)
    strain = read(tmp_path, rows("{},{}\n", TIMES, samples).replace("nan", ""))["X1"].load()
    np.testing.assert_array_equal(strain.samples, samples)


def test_times_from_zero_are_placed_by_t0(tmp_path):
    assert read(tmp_path, rows("{} {}\n", TIMES - T0, SAMPLES), t0=T0)["X1"].t0 == T0


@pytest.mark.parametrize("row", [1, 2000, 4094])
def test_a_missing_row_is_refused(tmp_path, row):
    with pytest.raises(GwsiftError, match=f"not evenly spaced.* row {row + 1}"):
        read(tmp_path, rows("{} {}\n", np.delete(TIMES, row), SAMPLES[1:]))


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (rows("{}\n", SAMPLES), "a.txt", "give --sample-rate"),
        (GWOSC_HEADER + rows("{}\n", SAMPLES[:2048]), "a.txt", "2048 samples.*truncated"),
        (rows("{}\n", SAMPLES[:2049]), "H-H1_A-1126259447-1.txt", "give --sample-rate"),
        (rows("{} {}\n", TIMES[::-1], SAMPLES), "a.txt", "do not rise"),
        (rows("{} {} {}\n", TIMES, SAMPLES, SAMPLES), "a.txt", "'column2', 'column3'"),
        (rows("{} {}\n", TIMES, SAMPLES) + "1 oops\n", "a.txt", "line 4097: 'oops'"),
        ("1\n", "a.xlsx", "ends in one of .gwf"),
    ],
    ids=range(7),
)
def test_what_is_unclear_is_explained(tmp_path, text, name, message):
    with pytest.raises(GwsiftError, match=message):
        read(tmp_path, text, name)


@pytest.mark.parametrize("axis", [0, 1])
def test_an_array_may_lie_along_either_axis(tmp_path, axis):
    np.save(tmp_path / "a.npy", np.stack([TIMES, SAMPLES], axis))
    np.testing.assert_array_equal(gwsift.read(tmp_path / "a.npy")["X1"].load().samples, SAMPLES)


@pytest.mark.parametrize("array", [np.array([{}]), np.ones(9, complex), np.ones((9, 9, 9))])
def test_other_arrays_are_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(GwsiftError, match=r"a\.npy"):
        gwsift.read(tmp_path / "a.npy", sample_rate=RATE)
