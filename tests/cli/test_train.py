import numpy as np
import pytest
from typer.testing import CliRunner

import gwsift
from gwsift.cli.app import app
from gwsift.strain import simulate

RATE, START = 4096, 1_300_000_000
SMALL = ["--atom-rate", "1024", "--length", "32", "--count", "16"]


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture
def examples(tmp_path):
    rows = np.array([simulate.blip(RATE, RATE, 0.5, f, 2.0) for f in (70, 90, 110, 130, 150)])
    rows = 30 * rows / np.linalg.norm(rows, axis=1, keepdims=True)
    rows += np.random.default_rng(0).normal(size=rows.shape)
    detectors = ["H1"] * 4 + ["L1"]
    np.savez(tmp_path / "blips.npz", whitened=rows, detector=detectors, sample_rate=RATE)
    return tmp_path / "blips.npz"


def test_a_sweep_prints_its_scores_and_saves_the_best(examples, tmp_path):
    path = tmp_path / "new" / "model.h5"
    result = run("train", "--examples", examples, "--detector", "H1", "-o", path, *SMALL[:4],
                 "--count", "2, 32")  # fmt: skip
    model = gwsift.Model.load(path)
    assert model.scales[0].atoms.shape == (32, 32)
    assert model.origin["examples"] == 4 and model.origin["files"] == ["blips.npz"]
    for row in model.origin["scores"]:
        assert f"{row['mismatch']:.4f}" + ("  kept" if row["kept"] else "\n") in result.stdout


def test_strain_and_triggers_give_a_model_that_clean_takes(tmp_path):
    from gwpy.timeseries import TimeSeries

    spectrum = simulate.design_spectrum(RATE)
    samples = simulate.noise(np.random.default_rng(0), 16 * RATE, RATE, spectrum)
    samples += simulate.at_snr(simulate.blip(16 * RATE, RATE, 8, 90, 1.0), 40, RATE, spectrum)
    strain, listed, model = (tmp_path / name for name in ("L1.hdf5", "list.csv", "model.h5"))
    TimeSeries(samples, sample_rate=RATE, t0=START, name="L1:STRAIN").write(strain)
    listed.write_text(f"event_time,ifo,ml_label\n{START + 8},L1,Blip\n{START + 4},L1,Tomte\n")
    result = run("train", strain, "--triggers", listed, "--class", "blip", "-o", model, *SMALL)
    assert "examples: 1\n" in result.stdout and "left out: none" in result.stdout
    assert run("clean", strain, "--model", model, "-o", tmp_path / "out").exit_code == 0
    assert "subtracted" in (tmp_path / "out" / "transients.csv").read_text()


def test_raw_strain_of_mixed_rates_gives_families_that_are_drawn(tmp_path):
    from gwpy.timeseries import TimeSeries

    for index, rate in enumerate((2048, 4096, 4096)):
        spectrum, size = simulate.design_spectrum(rate), 16 * rate
        samples = simulate.noise(np.random.default_rng(index), size, rate, spectrum)
        for time in (4, 11):
            samples += simulate.at_snr(simulate.blip(size, rate, time, 90, 1.0), 40, rate, spectrum)
        start = START + (0, 16, 1e6 + 0.3)[index]
        TimeSeries(samples, sample_rate=rate, t0=start, name="L1:X").write(tmp_path / f"{index}.h5")
    result = run("train", *tmp_path.glob("*.h5"), "-o", tmp_path / "model", *SMALL)
    assert "Family_1: 6 examples in 1 family" in result.stdout
    (text,) = gwsift.plot_model(str(tmp_path / "model")).axes[0].texts
    assert text.get_text().startswith("Family_1\n6 examples")


def test_a_catalog_gives_a_signal_model(tmp_path):
    milliseconds = np.arange(0, 100, 0.1)
    (tmp_path / "runs").mkdir()
    for step in (1.2, 1.5):
        strain = np.exp(-(((milliseconds - 50) / 8) ** 2)) * np.sin(step * milliseconds)
        np.savetxt(tmp_path / "runs" / f"{step}.dat", np.column_stack([milliseconds, strain]))
    words = ["train", "--catalog", tmp_path / "runs", *SMALL, "-o"]
    assert "state the time unit" in run(*words, tmp_path / "model.h5").stderr
    assert "a signal model" in run(*words, tmp_path / "model.h5", "--time-unit", "ms").stdout
    assert "is an input" in run(*words, tmp_path / "runs" / "1.2.dat", "--overwrite").stderr


def test_nothing_is_replaced_unasked(examples, tmp_path):
    path, before = tmp_path / "model.h5", examples.read_bytes()
    path.write_text("earlier")
    words = ["train", "--examples", examples, *SMALL, "-o"]
    assert "--overwrite" in run(*words, path).stderr and path.read_text() == "earlier"
    assert "is an input" in run(*words, examples, "--overwrite").stderr
    assert examples.read_bytes() == before
    assert run(*words, path, "--overwrite").exit_code == 0 and gwsift.Model.load(path).scales


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--catalog", "runs"], "give one of"),
        (["strain.gwf"], "give one of"),
        (["--triggers", "list.csv"], "give one of"),
        (["--length", "long"], "--length takes numbers separated by commas, not 'long'"),
        (["--count", "100000"], "not 100000"),
        (["--class", "Blip"], "gives no class"),
        (["--time-unit", "ms"], "--time-unit applies only to --catalog"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(examples, tmp_path, words, message):
    result = run("train", "--examples", examples, "-o", tmp_path / "model.h5", *words)
    assert result.exit_code == 1 and message in result.stderr and result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == [examples]
