import csv

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from typer.testing import CliRunner

from gwsift.cli.app import app
from gwsift.strain import simulate

RATE, T0 = 2048, 1_260_000_000
SPECTRUM = simulate.design_spectrum(RATE)
MERGER = simulate.at_snr(simulate.merger(8 * RATE, RATE, 5, (36, 29)), 20, RATE, SPECTRUM)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write(folder, signal):
    samples = signal + simulate.noise(np.random.default_rng(0), 8 * RATE, RATE, SPECTRUM)
    TimeSeries(samples, sample_rate=RATE, t0=T0, name="L1:STRAIN").write(folder / "strain.hdf5")
    return folder / "strain.hdf5"


def test_denoise_writes_the_waveform_its_band_a_table_and_a_picture(tmp_path):
    strain, out = write(tmp_path, MERGER), tmp_path / "out"
    result = run("denoise", strain, "-o", out)
    assert result.exit_code == 0, result.output
    assert "L1: 1 signal in 7.5 s searched" in result.output
    (found,) = rows(out / "candidates.csv")
    assert (found["verdict"], found["model"]) == ("signal", "bbh")
    assert float(found["time"]) == pytest.approx(T0 + 5, abs=0.01)
    waveform = TimeSeries.read(out / f"L-L1_WAVEFORM-{T0}-8.hdf5")
    near = slice(int(4.9 * RATE), int(5.05 * RATE))
    assert np.linalg.norm((waveform.value - MERGER)[near]) < 0.25 * np.linalg.norm(MERGER[near])
    peak = max(rows(out / "waveforms.csv"), key=lambda row: float(row["strain"]))
    index = round((float(peak["time"]) - T0 + float(peak["offset"])) * RATE)
    assert float(peak["strain_lower"]) < waveform.value[index] < float(peak["strain_upper"])
    assert float(peak["strain"]) == waveform.value[index]
    assert (out / "waveforms.png").read_bytes().startswith(b"\x89PNG")

    again = run("denoise", strain, "-o", out)
    assert again.exit_code == 1
    assert "--overwrite" in again.output


def test_denoise_says_no_signal_at_the_times_of_a_list(tmp_path):
    (tmp_path / "times.txt").write_text(f"{T0 + 3}\n{T0 + 4}\n{T0 + 500}\n")
    result = run(
        "denoise", write(tmp_path, 0), "--model", "supernova", "--triggers", tmp_path / "times.txt",
        "--format", "gwf", "-o", tmp_path / "out",
    )  # fmt: skip
    assert "L1: no signal in 0.4 s searched" in result.output
    assert [row["verdict"] for row in rows(tmp_path / "out/candidates.csv")] == ["no signal"] * 2
    frame = tmp_path / f"out/L-L1_WAVEFORM-{T0}-8.gwf"
    assert not TimeSeries.read(frame, "L1:STRAIN_waveform").value.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["denoise", "--model", "none.h5"], "none.h5"),
        (["denoise", "--sky", "266", "-29"], "sky is in radians"),
        (["denoise", "--time", "5"], "outside the strain"),
        (["match", "--catalog", "none.tar"], "none.tar"),
    ],
)
def test_bad_input_ends_in_one_line_and_no_files(tmp_path, options, cause):
    result = run(*options, write(tmp_path, 0), "-o", tmp_path / "out")
    assert result.exit_code == 1
    assert cause in result.output
    assert result.output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_match_prints_and_saves_the_ranking_with_names_as_text(tmp_path):
    folder = tmp_path / "catalog"
    folder.mkdir()
    for mass in 24, 32, 44:
        waveform = simulate.merger(2 * RATE, RATE, 1.5, (mass, mass))
        np.savetxt(
            folder / f"=m{mass}.txt", np.column_stack([np.arange(2 * RATE) / RATE, waveform])
        )
    (folder / "parameters.csv").write_text("name,mass\n=m24,48\n=m32,64\n=m44,88\n")
    result = run("match", write(tmp_path, MERGER), "--catalog", folder, "-o", tmp_path / "out")
    assert result.exit_code == 0, result.output
    assert "=m32" in result.output
    assert rows(tmp_path / "out/matches.csv")[0]["name"] == "'=m32"
    (estimate,) = rows(tmp_path / "out/estimates.csv")
    assert (estimate["parameter"], float(estimate["estimate"])) == ("mass", 64)


def test_several_files_are_fitted_as_one_wave(tmp_path):
    for seed, (name, shift) in enumerate({"H1": 0, "L1": 10}.items()):
        noise = simulate.noise(np.random.default_rng(seed), 8 * RATE, RATE, SPECTRUM)
        series = TimeSeries(
            noise + np.roll(MERGER, shift), sample_rate=RATE, t0=T0, name=f"{name}:S"
        )
        series.write(tmp_path / f"{name}.hdf5")
    result = run("denoise", *tmp_path.iterdir(), "--model", "burst", "-o", tmp_path / "out")
    assert "H1, L1: 1 signal" in result.output
    (found,) = rows(tmp_path / "out/candidates.csv")
    assert float(found["delay_L1"]) - float(found["delay_H1"]) == pytest.approx(10 / RATE, abs=1e-3)
    assert {row["detector"] for row in rows(tmp_path / "out/waveforms.csv")} == {"H1", "L1"}
    assert len(list(tmp_path.glob("out/*WAVEFORM*"))) == 2
