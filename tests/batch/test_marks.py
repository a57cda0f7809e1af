"""What files say of their data is obeyed and passed on, and short files come out whole."""

import csv

import gwframe
import numpy as np
import pytest
from gwpy.timeseries import StateVector

import gwsift
from gwsift.strain import simulate

RATE, T0, SECONDS = 1024, 1_300_000_000, 24
STRAIN, STATE = "L1:GDS-CALIB_STRAIN", "L1:GDS-CALIB_STATE_VECTOR"
GOOD, BLIPS = 511, (8.5, 15.5)


@pytest.fixture(scope="module")
def samples():
    size, spectrum = SECONDS * RATE, simulate.design_spectrum(RATE)
    blips = (simulate.blip(size, RATE, time, 60, 1) for time in BLIPS)
    noise = simulate.noise(np.random.default_rng(5), size, RATE, spectrum)
    return noise + sum(simulate.at_snr(blip, 80, RATE, spectrum) for blip in blips)


def frames(folder, samples, words, length=SECONDS):
    """Files with a state vector, which has these ``words`` in some seconds."""
    state = np.repeat([words.get(second, GOOD) for second in range(SECONDS)], 16).astype(np.uint32)
    for start in range(0, SECONDS, length):
        held = {STRAIN: samples[start * RATE :][: length * RATE]}
        held[STATE] = state[start * 16 :][: length * 16]
        path = folder / f"L-L1_llhoft-{T0 + start}-{length}.gwf"
        gwframe.write(path, held, T0 + start, {STRAIN: RATE, STATE: 16})
    return gwsift.read(folder.glob("*.gwf")), state


def cleaned(folder):
    return gwsift.read(folder.glob("*CLEAN*.gwf"), channel=f"{STRAIN}_clean")["L1"].load().samples


@pytest.mark.parametrize(("bit", "stays"), [(6, True), (7, True), (8, False)])
def test_an_injected_merger_or_burst_stays(tmp_path, samples, bit, stays):
    strain, _ = frames(tmp_path, samples, {8: GOOD - 2**bit})
    run = gwsift.clean_files(strain, tmp_path / "out", report=False)
    changed = (cleaned(tmp_path / "out") != samples).reshape(SECONDS, RATE).any(axis=1)
    assert (changed[8], changed[15]) == (not stays, True)
    assert ("injected" in run.transients[0].reason) == stays
    assert ("injected" in gwsift.clean(strain)["L1"].transients["reason"][0]) == stays


def test_a_named_glitch_goes_even_in_an_injection(tmp_path, samples):
    strain, _ = frames(tmp_path, samples, {8: GOOD - 2**6})
    settings = gwsift.Settings(glitches=T0 + BLIPS[0])
    run = gwsift.clean_files(strain, tmp_path / "out", settings, report=False)
    assert run.transients[0].verdict == "subtracted"


@pytest.mark.parametrize("seconds", [range(14, SECONDS), range(SECONDS)])
def test_strain_marked_as_not_computed_is_passed_on_unsearched(tmp_path, samples, seconds):
    strain, _ = frames(tmp_path, samples, dict.fromkeys(seconds, GOOD - 1))
    run = gwsift.clean_files(strain, tmp_path / "out")
    start, end = run.summaries[0].unsearched[-1]
    assert start <= T0 + seconds[0] and end == T0 + SECONDS and not run.failures
    tail = slice(seconds[0] * RATE, None)
    np.testing.assert_array_equal(cleaned(tmp_path / "out")[tail], samples[tail])


def test_a_state_vector_reaches_a_table_under_its_name(tmp_path, samples):
    strain, state = frames(tmp_path, samples, {3: GOOD - 2})
    gwsift.clean_files(strain, tmp_path / "out", format="hdf5", report=False)
    rows = list(csv.DictReader(next(tmp_path.glob("out/*MASKS*")).read_text().splitlines()))
    assert [int(row[STATE]) for row in rows] == state.tolist()
    assert float(rows[17]["time"]) == T0 + 17 / 16


def test_one_second_files_give_what_one_file_gives(tmp_path, samples):
    for name, length in ("whole", SECONDS), ("short", 1):
        (tmp_path / name).mkdir()
        strain, state = frames(tmp_path / name, samples, {3: GOOD - 2}, length)
        run = gwsift.clean_files(strain, tmp_path / name / "out", report=length == 1)
        assert not run.failures
    out = tmp_path / "short/out"
    np.testing.assert_array_equal(cleaned(out), cleaned(tmp_path / "whole/out"))
    back = StateVector.read(sorted(out.glob("*.gwf")), STATE)
    np.testing.assert_array_equal(back.value, state)
    assert len(list(out.glob("*_ASD-*"))) == 1
    size = sum(path.stat().st_size for path in out.glob("L-L1_*"))
    assert size < 3 * sum(path.stat().st_size for path in strain["L1"].paths)
    assert gwsift.clean_files(strain, out).reused == SECONDS
