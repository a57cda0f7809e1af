import h5py
import numpy as np
import pytest

from gwsift import GwsiftError
from gwsift.io.triggers import read_triggers

SPY = "id,{},ifo,{}\na,1240000009.25,L1,Koi_Fish\nb,1240000001.5,H1,Blip\nc,1240000005,l1,Blip\n"


def triggers_of(tmp_path, text, *selection):
    (tmp_path / "list.csv").write_text(text)
    return read_triggers(tmp_path / "list.csv", *selection)


@pytest.mark.parametrize("names", [("GPStime", "label"), ("event_time", "ml_label")])
def test_gravity_spy_by_class_and_detector(tmp_path, names):
    text = SPY.format(*names)
    assert triggers_of(tmp_path, text).times.tolist() == [1240000001.5, 1240000005, 1240000009.25]
    assert triggers_of(tmp_path, text, ["koi fish"]).times.tolist() == [1240000009.25]
    assert triggers_of(tmp_path, text, ["BLIP"], "L1").times.tolist() == [1240000005]


@pytest.mark.parametrize(
    "text",
    [
        "1240000002.5\n1240000001.25\n",
        'My glitches\n""\ngps\n1240000002.5\n1240000001.25\n',
        "# my glitches\n1240000001.25 35.5 5.2\n1240000002.5 66.3 5.1\n",
        "1240000001.25,Blip\n1240000002.5,Tomte\n",
        "0,1240000001.25\n1,1240000002.5\n",
        "peak_time,peak_time_ns\n1240000001,250000000\n1240000002,500000000\n",
        "When;SNR\n1240000001,25;8\n1240000002,5;9\n",
    ],
)
def test_plain_lists(tmp_path, text):
    assert triggers_of(tmp_path, text).times.tolist() == [1240000001.25, 1240000002.5]


@pytest.mark.parametrize(
    ("text", "classes", "message"),
    [
        (SPY.format("time", "label"), ["Blop"], "class 'Blop'; there are 'Blip', 'Koi_Fish'"),
        ("1240000001.25\n", ["Blip"], "gives no class"),
        ("snr,frequency\n8.5,100.5\n", [], "no column of GPS times"),
        ("1,240,000,001.25\t35.5\n1,240,000,002.5\t66.3\n", [], "line 1: .* not a plain number"),
        ("nan 1240000001.2\n1240000002.5 1240000002.4\n", [], "line 1: nan"),
        ("time\n1240000001250\n", [], "line 2: 1240000001250.0 is not a GPS time"),
        ("time,snr\n1240000001,8\nsoon,9\n1240000003,8\n", [], "line 3: 'soon'"),
    ],
)
def test_bad_lists_are_refused(tmp_path, text, classes, message):
    with pytest.raises(GwsiftError, match=f"list.csv.*{message}"):
        triggers_of(tmp_path, text, classes)


def test_real_lists(data_dir):
    folder = data_dir / "triggers"
    with h5py.File(folder / "omicron_L1_triggers.h5") as file:
        expected = np.sort(file["triggers"]["time"])
    assert np.array_equal(read_triggers(folder / "omicron_L1_triggers.h5").times, expected)
    text = folder / "omicron_L1_triggers.txt"
    assert np.array_equal(read_triggers(text).times, np.sort(np.loadtxt(text)[:, 0]))
    blips = read_triggers(folder / "gravityspy_o3a_sample.csv", ["blip"], "H1")
    assert 1252747032.963 in blips.times and set(blips.labels) == {"Blip"}


def test_gravity_spys_release_has_classes_that_start_with_digits(tmp_path):
    header = "event_time,ifo,peak_time,peak_time_ns,1400Ripples,1080Lines,Blip,ml_label,url1\n"
    row = "1240000001.25,H1,1240000001,250000000,1e-9,0.99,0.01,1080Lines,https://a.invalid/b.png\n"
    for count in (1, 3):
        found = triggers_of(tmp_path, header + count * row, ["1080 lines"], "H1")
        assert found.times.tolist() == count * [1240000001.25]


def test_omicron_print_names_a_column_in_each_comment(tmp_path):
    names = "# raw triggers\n# starting time [GPS]\n# peak time [GPS]\n# SNR [-]\n"
    found = triggers_of(tmp_path, names + "1240000001.0000 1240000001.2500 8.00 \n")
    assert found.times.tolist() == [1240000001.25]


@pytest.mark.parametrize("text", ["", "# peak time [GPS]\n# SNR [-]\n", "event_time,ifo,label\n\n"])
def test_a_list_may_be_empty(tmp_path, text):
    assert len(triggers_of(tmp_path, text, ["Blip"], "H1")) == 0


@pytest.mark.parametrize("text", ["Access denied\n", "time\n2019-04-22 20:26:23\n", "\0\1\2"])
def test_other_text_is_not_an_empty_list(tmp_path, text):
    with pytest.raises(GwsiftError, match=r"list\.csv"):
        triggers_of(tmp_path, text)


@pytest.mark.parametrize("count", [0, 2])
def test_omicrons_hdf5_and_xml_and_astropys_hdf5(tmp_path, count):
    from gwpy.table import EventTable

    times = 1240000001.25 + np.arange(count)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["triggers"] = np.rec.fromarrays([times - 1, times], names="tstart,time")
        file["segments"] = np.rec.fromarrays([[1240000000.0], [1240000064.0]], names="start,end")
    parts = {"peak_time": times.astype(np.int32), "peak_time_ns": np.full(count, 250_000_000, "i4")}
    table = EventTable(parts | {"ifo": np.full(count, "L1")})
    table.write(tmp_path / "b.xml.gz", format="ligolw", tablename="sngl_burst")
    table.write(tmp_path / "c.h5", path="glitches", serialize_meta=True)
    for name in ("a.h5", "b.xml.gz", "c.h5"):
        assert read_triggers(tmp_path / name, detector="L1").times.tolist() == times.tolist()


def test_omicron_may_give_only_the_time_that_it_searched(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["segments"] = np.rec.fromarrays([[1240000000.0], [1240000064.0]], names="start,end")
    assert len(read_triggers(tmp_path / "a.h5")) == 0


def test_other_formats_are_refused_by_name(tmp_path):
    (tmp_path / "a.root").write_bytes(b"root\0\0 1 2\n")
    with pytest.raises(GwsiftError, match=r"a\.root: ROOT files are not read"):
        read_triggers(tmp_path / "a.root")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group("image_db").attrs["pandas_type"] = "frame"
    with pytest.raises(GwsiftError, match="pandas' HDF5 files are not read"):
        read_triggers(tmp_path / "a.h5")
