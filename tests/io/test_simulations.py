"""Catalogs in the layouts of their publishers."""

import shutil

import h5py
import lal
import numpy as np
import pytest

from gwsift import GwsiftError, read_catalog

TIMES = np.arange(-400, 50, 0.5)
SXS = "rhOverM_Asymptotic_GeometricUnits"


def amplitude(times):
    return 0.4 * np.exp(-((times / 200) ** 2))


def phase(times):
    return -0.3 * times - 2e-4 * times**2


MODE = amplitude(TIMES) * np.exp(1j * phase(TIMES))


def rows(scale=1.0):
    return np.c_[TIMES, scale * MODE.real, scale * MODE.imag]


def write_sxs(path, scale=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for group in ("Extrapolated_N2", "Extrapolated_N3", "OutermostExtraction"):
            file[f"{group}.dir/History.txt"] = "made by a test"
            for mode in ("l2_m-2", "l2_m0", "l2_m2", "l3_m2"):
                wanted = (group, mode) == ("Extrapolated_N2", "l2_m2")
                file[f"{group}.dir/Y_{mode}.dat"] = rows(scale * wanted)
    return path


def assert_is_the_mode(waveform, size=MODE.size):
    np.testing.assert_allclose(waveform.times, TIMES[:size] * 60 * lal.MTSUN_SI)
    np.testing.assert_allclose(waveform.strain, MODE[:size], atol=1e-4)


def test_an_sxs_file_is_one_waveform(tmp_path):
    path = write_sxs(tmp_path / f"{SXS}_CoM.h5")
    (waveform,) = read_catalog(path, total_mass=60).waveforms.values()
    assert_is_the_mode(waveform)
    with pytest.raises(GwsiftError, match="state the total mass"):
        read_catalog(path)


def test_an_sxs_download_gives_the_best_of_each_simulation(tmp_path):
    folder = tmp_path / "runs"
    for run in ("SXS_BBH_0001", "SXS_BBH_0002"):
        write_sxs(folder / run / f"Lev4/{SXS}_CoM.h5", 2)
        write_sxs(folder / run / f"Lev5/{SXS}.h5", 3)
        write_sxs(folder / run / f"Lev5/{SXS}_CoM.h5")
        for other in ("Horizons.h5", "metadata.txt", "rMPsi4_Asymptotic_GeometricUnits_CoM.h5"):
            (folder / run / "Lev5" / other).write_text("not strain")
    for path in (folder, *(shutil.make_archive(folder, kind, folder) for kind in ("zip", "gztar"))):
        catalog = read_catalog(path, total_mass=60)
        assert catalog.names == ["SXS_BBH_0001", "SXS_BBH_0002"]
        assert_is_the_mode(catalog.waveforms["SXS_BBH_0002"])


def test_sxss_curvature_is_not_taken_for_strain(tmp_path):
    with pytest.raises(GwsiftError, match="give its rhOverM file"):
        read_catalog(write_sxs(tmp_path / "rMPsi4_Asymptotic_GeometricUnits.h5"), total_mass=60)


def test_sxss_packed_format_is_refused_by_name(tmp_path):
    with h5py.File(tmp_path / "Strain_N2.h5", "w") as file:
        file.attrs["sxs_format"] = "rotating_paired_diff_multishuffle_bzip2"
        file["data"] = np.void(b"BZh9")
    with pytest.raises(GwsiftError, match="packed format rotating_paired_diff"):
        read_catalog(tmp_path / "Strain_N2.h5", total_mass=60)


def test_a_table_for_each_mode_is_one_waveform(tmp_path):
    for name, scale in (("a_l2_m2", 1), ("a_l2_m-2", 2), ("a_l3_m3", 0), ("b_l4_m4", 1)):
        np.savetxt(tmp_path / f"{name}.txt", rows(scale))
    assert read_catalog(tmp_path, total_mass=60).names == ["a_l2_m2", "b_l4_m4"]


def test_the_ligo_virgo_format_has_splines_with_few_knots(tmp_path):
    for name, mass in (("GT0001", 0.5), ("GT0002", 0.75)):
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.attrs.update(mass1=mass, spin1z=0.1, name=name, Format=1)
            file["NRtimes"] = TIMES
            for part, curve, knots in (("amp", amplitude, 25), ("phase", phase, 9)):
                for mode, scale in (("l2_m2", 1), ("l2_m-2", -1), ("l3_m3", 0.1)):
                    x = np.linspace(TIMES[0], TIMES[-1], knots)
                    spline = {"X": x, "Y": scale * curve(x), "deg": 5, "errors": x[6:], "tol": 1e-6}
                    file.update({f"{part}_{mode}/{key}": value for key, value in spline.items()})
    catalog = read_catalog(tmp_path, total_mass=60)
    assert catalog.names == ["GT0001", "GT0002"]
    assert catalog.parameters["mass1"].tolist() == [0.5, 0.75]
    assert_is_the_mode(catalog.waveforms["GT0001"], MODE.size - 1)


def test_richers_supernovae_get_their_own_row_of_parameters(tmp_path):
    names, times = ["A300w9.50_LS220", "A1268w1.00_SFHo_ecapture_0.1"], TIMES / 32768
    with h5py.File(tmp_path / "GWdatabase.h5", "w") as file:
        for name in names:
            file[f"waveforms/{name}/t-tb(s)"] = times
            file[f"waveforms/{name}/strain*dist(cm)"] = 100 * MODE.real
        reduced = {
            "A(km)": [300, 300, 1268],
            "omega_0(rad|s)": [9.0, 9.5, 1.0],
            "EOS": np.array(["LS220", "LS220", "SFHo_ecapture_0.1"], "S"),
            "beta1_IC_b": [0.1, 0.2, 0.3],
        }
        file.update({f"reduced_data/{key}": value for key, value in reduced.items()})
    catalog = read_catalog(tmp_path / "GWdatabase.h5").select(names)
    assert catalog.parameters["beta1_IC_b"].tolist() == [0.2, 0.3]
    assert catalog.parameters["EOS"].tolist() == ["LS220", "SFHo_ecapture_0.1"]
    np.testing.assert_array_equal(catalog.waveforms[names[0]].times, times)
    np.testing.assert_allclose(catalog.waveforms[names[0]].strain, MODE.real / (1e4 * lal.PC_SI))
