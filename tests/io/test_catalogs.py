import shutil

import h5py
import numpy as np
import pytest

from gwsift import GwsiftError
from gwsift.io import arrays
from gwsift.io.catalogs import read_catalog

TIMES = np.arange(50) / 4096
STRAIN = {"a": 1e-21 * np.sin(900 * TIMES), "b": 1e-21 * np.cos(500 * TIMES)}
TABLES = {name: np.column_stack([TIMES, strain]) for name, strain in STRAIN.items()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "runs").mkdir()
    np.savetxt(tmp_path / "runs/a.dat", TABLES["a"])
    np.savetxt(tmp_path / "runs/b.csv.gz", TABLES["b"] * [1000, 1], delimiter=";", header="t/ms;h")
    (tmp_path / "runs/README").write_text("Two waveforms.")
    return tmp_path / "runs"


def assert_is_the_catalog(path):
    catalog = read_catalog(path)
    assert catalog.names == ["a", "b"]
    for name, waveform in catalog.waveforms.items():
        np.testing.assert_allclose(waveform.times, TIMES)
        np.testing.assert_array_equal(waveform.strain, STRAIN[name])


def test_folders_and_archives(folder):
    assert_is_the_catalog(folder)
    for kind in ("zip", "tar", "xztar"):
        assert_is_the_catalog(shutil.make_archive(folder, kind, folder.parent, folder.name))


@pytest.mark.parametrize(
    "content",
    [
        TABLES,
        {name: table.T for name, table in TABLES.items()},
        {"time": TIMES, "version": np.array(2), **STRAIN},
        {"a/t": TIMES, "a/strain": STRAIN["a"], "b/time": TIMES, "b/h_plus": STRAIN["b"]},
        {name: np.rec.fromarrays([h, TIMES], names="h,time") for name, h in STRAIN.items()},
    ],
)
def test_hdf5_and_npz(tmp_path, content):
    np.savez(tmp_path / "c.npz", **content)
    with h5py.File(tmp_path / "c.h5", "w") as file:
        file.update(content)
    assert_is_the_catalog(tmp_path / "c.npz")
    assert_is_the_catalog(tmp_path / "c.h5")


def test_modes_scale_with_total_mass(tmp_path):
    import lal

    times = np.arange(300.0)
    np.savetxt(tmp_path / "run.txt", np.column_stack([times, np.cos(times), np.sin(times)]))
    catalog = read_catalog(tmp_path / "run.txt", total_mass=[60, 20], start=150)
    assert catalog.names == ["run_M20", "run_M60"]
    assert catalog.parameters["total_mass"].tolist() == [20, 60]
    heavy = catalog.waveforms["run_M60"]
    np.testing.assert_allclose(heavy.times, times[150:] * 60 * lal.MTSUN_SI)
    np.testing.assert_allclose(heavy.strain, np.exp(1j * times[150:]))
    for options, message in [
        ({}, "state the time unit"),
        ({"time_unit": "M"}, "state the total mass"),
        ({"time_unit": "days"}, "not 'days'"),
        ({"time_unit": "ms", "total_mass": 60}, "applies to times in M"),
        ({"total_mass": -3}, "not -3"),
    ]:
        with pytest.raises(GwsiftError, match=message):
            read_catalog(tmp_path / "run.txt", **options)


def test_a_stated_unit_may_not_contradict_the_header(folder):
    with pytest.raises(GwsiftError, match=r"b\.csv\.gz gives its times as 't/ms'"):
        read_catalog(folder, time_unit="s")


def test_parameters_follow_the_names(folder, tmp_path):
    (folder / "parameters.csv").write_text("beta,eos,File\n0.5,LS,B.dat\n,Shen,a\n0.7,LS,absent\n")
    parameters = read_catalog(folder).parameters
    assert list(parameters) == ["beta", "eos"] and parameters["eos"].tolist() == ["Shen", "LS"]
    np.testing.assert_array_equal(parameters["beta"], [np.nan, 0.5])
    for text, message in [
        ("name,beta\nx,1\ny,2\n", "names a waveform, such as 'a'"),
        ("name,beta\na,1\nb,2\na,3\n", "line 4: 'a' is listed a second time"),
        ("name,beta\na,1\nb,2\nc,about 3\n", "line 4: 'about 3'"),
    ]:
        (tmp_path / "other.csv").write_text(text)
        with pytest.raises(GwsiftError, match=message):
            read_catalog(folder, tmp_path / "other.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("0 1\n.001 2\n.002\n.003 4\n", "line 3.*1 values"),
        ("0 1\n.001 nan\n.002 3\n.003 4\n", "line 2: nan"),
        ("1\n2\n3\n4\n", "no time column"),
        ("1 5\n3 6\n2 7\n4 8\n", "line 3: 2 steps back.*no time column"),
        ("0 0\n.001 0\n.002 0\n.003 0\n", "zero throughout"),
        ("0 1 1 1\n.001 1 1 1\n", "4 columns"),
    ],
)
def test_a_bad_waveform_is_named(folder, text, message):
    (folder / "bad.txt").write_text(text)
    with pytest.raises(GwsiftError, match=rf"bad\.txt.*{message}"):
        read_catalog(folder)


@pytest.mark.parametrize("name", ["c.tar.xz", "c.zip", "c.npz", "c.h5", "c.npy"])
def test_damaged_and_missing_files(tmp_path, name):
    with pytest.raises(GwsiftError, match=f"{name}: No such file"):
        read_catalog(tmp_path / name)
    (tmp_path / name).write_bytes(b"\x01" * 2000)
    with pytest.raises(GwsiftError, match=f"{name}: damaged") as caught:
        read_catalog(tmp_path / name)
    assert "\n" not in str(caught.value)


def test_empty_and_oversized_catalogs(folder, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    with pytest.raises(GwsiftError, match="empty holds no waveforms"):
        read_catalog(tmp_path / "empty")
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        file.create_dataset("a", (2**40, 2), float, chunks=(1024, 2))
    np.savez_compressed(tmp_path / "huge.npz", a=np.zeros((1000, 2)))
    archives = [shutil.make_archive(folder, kind, folder) for kind in ("zip", "gztar")]
    monkeypatch.setattr(arrays, "MAX_CATALOG_BYTES", 1000)
    for path in (tmp_path / "huge.h5", tmp_path / "huge.npz", folder, *archives):
        with pytest.raises(GwsiftError, match="unpacks to at least"):
            read_catalog(path)


def test_real_catalogs(data_dir):
    folder = data_dir / "catalogs"
    supernovae = read_catalog(
        folder / "dimmelmeier2008.tar.xz", folder / "dimmelmeier2008_parameters.csv", "ms"
    )
    assert len(supernovae) == 136 and np.isfinite(supernovae.parameters["Betai"]).all()
    assert supernovae.select(["signal_e15a_shen"]).parameters["EOS"].tolist() == ["Shen"]
    assert len(read_catalog(folder / "gatech_h22.npz", total_mass=60, start=150)) == 48
    (merger,) = read_catalog(folder / "GW150914_4_NR_waveform.txt").sampled(4096)
    np.testing.assert_allclose(
        merger, np.loadtxt(folder / "GW150914_4_NR_waveform.txt")[:, 1], atol=1e-26
    )
