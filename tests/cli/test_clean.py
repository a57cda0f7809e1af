import csv
import json
import resource
import subprocess
import sys

import h5py
import numpy as np
import pytest
from gwpy.timeseries import StateVector, TimeSeries
from typer.testing import CliRunner

import gwsift
from gwsift.cli.app import app
from gwsift.io.formats import write_series
from gwsift.strain import simulate
from gwsift.strain.series import Strain

RATE, T0 = 2048, 1_187_008_870
BLIP = T0 + 12.4
MAIN = [sys.executable, "-c", "from gwsift.cli.app import main; main()"]


def run(*arguments):
    return CliRunner().invoke(app, ["clean", *map(str, arguments)], catch_exceptions=False)


def rows(folder):
    with (folder / "transients.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("in[red]"), 32 * RATE
    rng, spectrum = np.random.default_rng(5), simulate.design_spectrum(RATE)
    quiet, noisy = (simulate.noise(rng, size, RATE, spectrum) for _ in range(2))
    noisy += simulate.at_snr(simulate.blip(size, RATE, BLIP - T0, 60, 1), 40, RATE, spectrum)
    for name, samples, channel in [
        ("h1.gwf", quiet, "H1:STRAIN"),
        ("l1.hdf5", noisy, "L1:[bold]STRAIN"),
        ("bare.hdf5", noisy, "Strain"),
        ("white.hdf5", simulate.exactly_whitened(noisy, RATE, spectrum), "L1:WHITE"),
        ("zeros.hdf5", np.zeros(size), "L1:STRAIN"),
        ("short.hdf5", noisy[:RATE], "L1:STRAIN"),
    ]:
        write_series(folder / name, Strain(samples, RATE, T0, channel))
    (folder / "cut.gwf").write_bytes((folder / "h1.gwf").read_bytes()[:100_000])
    np.savetxt(folder / "psd.txt", np.column_stack([spectrum.frequencies, spectrum.asd**2]))
    return folder


def test_two_detectors_each_in_its_own_format(inputs, tmp_path):
    result = run(
        inputs / "h1.gwf", inputs / "l1.hdf5", "-o", tmp_path, "--glitch", "2017-08-17 12:41:04.4"
    )
    assert result.exit_code == 0
    assert "L1:[bold]STRAIN: 1 subtracted" in result.stdout
    assert "is in channel H1:STRAIN_clean." in result.stdout
    assert sorted(path.name.replace(f"-{T0}-32", "") for path in tmp_path.iterdir()) == [
        "H-H1_GWSIFT_ASD.txt",
        "H-H1_GWSIFT_CLEAN.gwf",
        "H-H1_GWSIFT_PSD.txt",
        "H-H1_GWSIFT_RECORD.json",
        "L-L1_GWSIFT_ASD.txt",
        "L-L1_GWSIFT_CLEAN.hdf5",
        "L-L1_GWSIFT_GLITCH.hdf5",
        "L-L1_GWSIFT_PSD.txt",
        "L-L1_GWSIFT_RECORD.json",
        "report.html",
        "run.manifest",
        "segments.xml",
        "transients.csv",
    ]
    (row,) = (row for row in rows(tmp_path) if row["detector"] == "L1")
    assert float(row["time"]) == pytest.approx(BLIP, abs=0.02)
    assert f"{float(row['time']):.3f}" in result.stdout


def test_independent_runs_gather_what_separate_commands_left(inputs, tmp_path):
    files, options = (inputs / "h1.gwf", inputs / "l1.hdf5"), ("-o", tmp_path, "--no-report")
    assert run(files[1], *options).exit_code == 0
    second = run(files[0], *options, "--resume")
    assert f"not in the table: L-L1_GWSIFT_RECORD-{T0}-32.json" in second.stdout
    assert not rows(tmp_path)
    both = run(*files, *options, "--independent")
    assert "left as they were: 2" in both.stdout and "not in the table" not in both.stdout
    assert [row["detector"] for row in rows(tmp_path)] == ["L1"]


def test_a_frame_and_its_spectrum_load_in_gwpy_pycbc_and_bilby(inputs, tmp_path):
    import bilby
    from pycbc import frame, psd

    run(
        inputs / "bare.hdf5",
        "-o",
        tmp_path,
        "--format",
        "GWF",
        "--detector",
        "L1",
        "--no-report",
        "--glitch",
        BLIP,
    )
    path, asd = (str(next(tmp_path.glob(pattern))) for pattern in ("*.gwf", "*ASD*"))
    raw, glitch, clean = (TimeSeries.read(path, f"L1:Strain{e}") for e in ("", "_glitch", "_clean"))
    np.testing.assert_array_equal(raw.value, TimeSeries.read(inputs / "bare.hdf5").value)
    np.testing.assert_array_equal(clean.value, raw.value - glitch.value)
    assert glitch.value.any()
    np.testing.assert_array_equal(frame.read_frame(path, "L1:Strain_clean").numpy(), clean.value)

    detector = bilby.gw.detector.get_empty_interferometer("L1")
    detector.set_strain_data_from_frame_file(path, RATE, 4, T0 + 10, channel="L1:Strain_clean")
    detector.power_spectral_density = bilby.gw.detector.PowerSpectralDensity(asd_file=asd)
    white = detector.whitened_frequency_domain_strain[4 * 30 : 4 * 500]
    assert np.mean(np.abs(white) ** 2) == pytest.approx(2, rel=0.25)  # The blip would add 0.85.
    level = psd.from_txt(asd, 1025, 1.0, 20, is_asd_file=True)[100] ** 0.5
    assert level == pytest.approx(simulate.design_spectrum(RATE).at(100), rel=0.2, abs=0)


@pytest.mark.parametrize(
    ("name", "options", "setting"),
    [
        ("l1.hdf5", ["--psd", "l1:psd.txt"], "asd"),
        ("l1.hdf5", ["--asd", "psd.txt"], "asd"),
        ("l1.hdf5", ["--band", 25, 400], "band"),
        ("l1.hdf5", ["--signal", T0 + 25], "signals"),
        ("white.hdf5", ["--whitened"], "whitened"),
    ],
)
def test_options_reach_the_cleaner(inputs, tmp_path, monkeypatch, name, options, setting):
    monkeypatch.chdir(inputs)
    assert run(name, "-o", tmp_path, "--no-report", "--glitch", BLIP, *options).exit_code == 0
    record = json.loads(next(tmp_path.glob("*RECORD*")).read_text())
    assert record["job"]["settings"][setting]
    assert float(rows(tmp_path)[0]["snr_after"]) < 8


def test_a_waveform_given_is_left_in_the_data(inputs, tmp_path):
    strain, spectrum = gwsift.read(inputs / "l1.hdf5")["L1"].load(), simulate.design_spectrum(RATE)
    signal = simulate.merger(strain.size, RATE, BLIP - T0 + 0.03, (30, 25))
    signal = simulate.at_snr(signal, 25, RATE, spectrum)
    write_series(tmp_path / "fit.npy", Strain(signal, RATE, T0))
    write_series(tmp_path / "in.gwf", Strain(strain.samples + signal, RATE, T0, "L1:S"))
    options = "--no-report", "--glitch", BLIP, "--waveform", tmp_path / "fit.npy"
    assert run(tmp_path / "in.gwf", "-o", tmp_path / "out", *options).exit_code == 0
    cleaned = gwsift.read(next(tmp_path.glob("out/*.gwf")), channel="S_clean")["L1"].load().samples
    data, template = (simulate.exactly_whitened(x, RATE, spectrum) for x in (cleaned, signal))
    assert data @ template / 25 == pytest.approx(25, abs=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.gwf"], "absent.gwf: No such file"),
        (["cut.gwf"], "cut.gwf: damaged, truncated"),
        (["h1.gwf", "--channel", "H1:[/x]"], "no channel 'H1:[/x]'; it holds 'H1:STRAIN'"),
        (["short.hdf5"], "short.hdf5: "),
        (["zeros.hdf5"], "zero"),
        (["h1.gwf", "--signal", "1187000000"], "signal at GPS 1187000000.0 is outside the data"),
        (["h1.gwf", "--glitch", "noon"], "'noon' is neither"),
        (["h1.gwf", "--format", "wav"], "unknown format 'wav'"),
        (["h1.gwf", "--psd", "absent.txt"], "absent.txt"),
        (["h1.gwf", "--asd", "V1:psd.txt"], "is for V1"),
        (["h1.gwf", "l1.hdf5", "--psd", "psd.txt"], "which detector"),
        (["h1.gwf", "--model", "psd.txt"], "psd.txt"),
        (["h1.gwf", "--band", "500", "20"], "500"),
        (["h1.gwf", "--signal", T0 + 5, T0 + 9.5], "repeat an option"),
        (["h1.gwf", "--detector", "H1", "L1"], "repeat an option"),
        (["h1.gwf", "--model", "bbh"], "gwsift: the model has only whole waveforms"),
        (["."], "is a folder"),
        ([], "give files of strain"),
    ],
)
def test_bad_input_gets_one_line_and_no_files(inputs, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(inputs)
    result = run(*arguments, "-o", tmp_path)
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (1, "", [])
    (line,) = result.stderr.splitlines()
    assert message in line


def test_a_damaged_frame_gets_one_line_even_as_the_process_exits(inputs, tmp_path):
    command = [*MAIN, "clean", inputs / "cut.gwf", "-o", tmp_path]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "cut.gwf: damaged" in line


@pytest.mark.parametrize("form", ["gwf", "hdf5"])
def test_a_disk_that_fills_leaves_nothing(inputs, tmp_path, form):
    def fill_at_100_kb():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [*MAIN, "clean", inputs / "h1.gwf", "-o", tmp_path, "--format", form]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=fill_at_100_kb)
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    (line,) = result.stderr.splitlines()
    assert line == f"gwsift: {tmp_path}/H-H1_GWSIFT_CLEAN-{T0}-32.{form}: File too large"


def test_gwoscs_masks_and_metadata_are_carried_over(data_dir, tmp_path):
    source = data_dir / "strain" / "L-L1_LOSC_4_V2-1126259446-32.hdf5"
    for form in ("gwosc", "gwf", "npy"):
        assert run(source, "-o", tmp_path / form, "--format", form, "--no-report").exit_code == 0
    with h5py.File(source) as old, h5py.File(next(tmp_path.glob("gwosc/*CLEAN*"))) as new:
        names = []
        old.visit(names.append)
        for name in names:
            assert dict(new[name].attrs) == dict(old[name].attrs)
            if isinstance(old[name], h5py.Dataset):  # The strain too: GW150914 is left alone.
                np.testing.assert_array_equal(new[name][()], old[name][()])
    injections = StateVector.read(next(tmp_path.glob("gwf/*.gwf")), "L1:GWOSC-INJMASK")
    assert injections.value.tolist() == [23] * 32
    table = np.genfromtxt(next(tmp_path.glob("npy/*MASKS*")), delimiter=",", names=True)
    assert table["CBC_CAT3"].all() and not table["NO_CW_HW_INJ"].any()


def test_help_loads_no_numerical_library():
    code = "import sys, gwsift.cli.app; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
    assert CliRunner().invoke(app, ["--version"]).stdout == f"gwsift {gwsift.__version__}\n"
