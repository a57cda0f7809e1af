"""Which detector gets which spectrum."""

import pytest

from gwsift import GwsiftError
from gwsift.cli.inputs import by_detector, read_spectra


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "both").write_text("f,Hanford_PSD,Livingston_PSD\n10,4,9\n20,4,9\n")
    (tmp_path / "one").write_text("f,H1\n10,25\n20,25\n")
    (tmp_path / "plain").write_text("10 36\n20 36\n")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["both"], {"H1": 2, "L1": 3}),
        (["both"], {"L1": 3}),
        (["l1:both", "H1:plain"], {"H1": 6, "L1": 3}),
        (["L1:one"], {"L1": 5}),
        (["one"], {"X1": 5}),
    ],
)
def test_each_detector_gets_its_own(values, expected):
    assert {n: one.asd[0] for n, one in read_spectra(None, values, expected).items()} == expected


@pytest.mark.parametrize(
    ("values", "detectors", "message"),
    [
        (["both"], ["L1", "V1"], "none of V1"),
        (["one"], ["L1"], "none of L1"),
        (["plain"], ["H1", "L1"], "say which detector 'plain' is for"),
        (["both", "H1:plain"], ["H1", "L1"], "second file for H1"),
    ],
)
def test_no_detector_gets_anothers_unasked(values, detectors, message):
    with pytest.raises(GwsiftError, match=message):
        read_spectra(None, values, detectors)


def test_a_waveform_is_not_shared():
    with pytest.raises(GwsiftError, match="say which detector"):
        by_detector(["plain"], ["H1", "L1"], shared=False)
