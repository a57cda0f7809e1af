import h5py
import numpy as np
import pytest

from gwsift import GwsiftError
from gwsift.io.spectra import read_spectrum


def spectrum_of(tmp_path, text, **options):
    (tmp_path / "noise.txt").write_text(text)
    return read_spectrum(tmp_path / "noise.txt", **options)


@pytest.mark.parametrize(
    ("text", "psd"),
    [
        ("10 2e-23\n20.5 4e-23\n", False),
        ("20.5 4e-23\n10 2e-23\n10 2e-23\n", False),
        ("10 4e-46\n20.5 16e-46\n", True),
        ("ASD;Frequency\n2e-23;10\n4e-23;20,5\n", False),
        ("f [kHz],H1\n0.01,2e-23\n0.0205,4e-23\n", False),
        ("# frequency PSD\n10 4e-46\n20.5 16e-46\n", False),
        ("freq,psd,asd,note\n10,1,2e-23,a\n20.5,1,4e-23,b\n", False),
    ],
)
def test_every_form_gives_the_same_asd(tmp_path, text, psd):
    spectrum = spectrum_of(tmp_path, text, psd=psd)
    np.testing.assert_allclose(spectrum.frequencies, [10, 20.5])
    np.testing.assert_allclose(spectrum.asd, [2e-23, 4e-23])


def test_a_missing_density_becomes_zero(tmp_path):
    spectrum = spectrum_of(tmp_path, "f,asd\n0,inf\n5,\n10,1e-23\n20,2e-23\n30,3e-23\n40,nan\n")
    assert spectrum.asd.tolist() == [0, 0, 1e-23, 2e-23, 3e-23, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1e-23\n2e-23\n", "1 columns"),
        ("10 1e-23 2e-23\n20 1e-23 2e-23\n", "3 columns"),
        ("10 1e-23\n20 -2e-23\n", "line 2: the density -2e-23 is negative"),
        ("10 1e-23\n30 1e-23\n20 1e-23\n40 1e-23\n", "line 3: the frequency 20 is out of order"),
        ("10 0\n20 0\n", "fewer than two"),
    ],
)
def test_bad_spectra_are_refused(tmp_path, text, message):
    with pytest.raises(GwsiftError, match=f"noise.txt.*{message}"):
        spectrum_of(tmp_path, text)


def test_gwpy_and_numpy_files(tmp_path):
    from gwpy.frequencyseries import FrequencySeries

    FrequencySeries([3e-23, 2e-23, 1e-23], f0=10, df=0.5, name="asd").write(tmp_path / "a.hdf5")
    np.save(tmp_path / "a.npy", [[10, 10.5, 11], [3e-23, 2e-23, 1e-23]])
    np.savez(tmp_path / "a.npz", asd=[3e-23, 2e-23, 1e-23], freq=[10, 10.5, 11])
    for name in ("a.hdf5", "a.npy", "a.npz"):
        spectrum = read_spectrum(tmp_path / name)
        assert spectrum.frequencies.tolist() == [10, 10.5, 11]
        assert spectrum.asd.tolist() == [3e-23, 2e-23, 1e-23]


FREQUENCIES, ASD = np.arange(4.0), np.array([4e-23, 3e-23, 2e-23, 1e-23])


def assert_gives_the_asd(path, **options):
    spectrum = read_spectrum(path, **options)
    assert spectrum.frequencies.tolist() == FREQUENCIES.tolist()
    np.testing.assert_allclose(spectrum.asd, ASD, rtol=1e-6)


@pytest.mark.parametrize("separator", ["\t", " ", ","])
def test_a_catalogs_table_has_a_column_for_each_detector(tmp_path, separator):
    names = ["Freq (Hz)", *(f"{n}_PSD (1/Hz)" for n in ("LIGO_Hanford", "LIGO_Livingston"))]
    table, path = np.c_[FREQUENCIES, 9 * ASD**2, ASD**2], tmp_path / "PSDs.dat"
    np.savetxt(path, table, delimiter=separator, header=separator.join(names))
    assert_gives_the_asd(path, detector="l1")
    for detector, message in (("V1", "none of V1"), (None, "give detector=")):
        with pytest.raises(GwsiftError, match=f"'H1', 'L1': {message}"):
            read_spectrum(path, detector=detector)


def test_a_catalogs_posterior_file_has_them_for_each_analysis(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("C01:Mixed/posterior_samples", (2**40,), float, chunks=(1024,))
        for label in ("C01:IMRPhenomXPHM", "C01:SEOBNRv4PHM"):
            file[f"{label}/psds/H1"] = np.c_[FREQUENCIES, 9 * ASD**2]
            file[f"{label}/psds/V1"] = np.c_[FREQUENCIES, ASD**2]
    assert_gives_the_asd(tmp_path / "a.h5", detector="V1")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file["C00/psds/V1"] = np.c_[FREQUENCIES, 2 * ASD**2]
    with pytest.raises(GwsiftError, match="different spectra, 'C00/psds/V1'"):
        read_spectrum(tmp_path / "a.h5", detector="V1")


@pytest.mark.parametrize("suffix", [".txt", ".npy", ".hdf", ".xml", ".xml.gz"])
def test_what_pycbc_saves(tmp_path, suffix):
    from pycbc.types import FrequencySeries

    FrequencySeries(ASD**2, delta_f=1).save(str(tmp_path / f"a{suffix}"), ifo="H1")
    assert_gives_the_asd(tmp_path / f"a{suffix}", psd=True)


def test_pycbcs_searches_scale_their_spectra(tmp_path):
    with h5py.File(tmp_path / "a.hdf", "w") as file:
        file.attrs["dynamic_range_factor"] = factor = 2.0**69
        file["H1/psds/0"], file["H1/start_time"] = np.float32((factor * ASD) ** 2), [1e9]
        file["H1/psds/0"].attrs["delta_f"] = 1.0
    assert_gives_the_asd(tmp_path / "a.hdf")


def test_bilby_saves_an_asd_whatever_the_file_is_called(tmp_path):
    np.savetxt(tmp_path / "H1_psd.dat", np.c_[FREQUENCIES, ASD], header="f h(f)")
    assert_gives_the_asd(tmp_path / "H1_psd.dat", psd=True)


def test_bayeswave_follows_the_median_with_its_intervals(tmp_path):
    path = tmp_path / "glitch_median_PSD_H1.dat"
    np.savetxt(path, np.c_[FREQUENCIES, np.outer(ASD**2, [1, 0.9, 1.1, 0.7, 1.3])])
    assert_gives_the_asd(path)
    np.savetxt(path, np.c_[FREQUENCIES, np.outer(ASD**2, [1, 2, 3, 4, 5])])
    with pytest.raises(GwsiftError, match="6 columns"):
        read_spectrum(path)
