import csv
import math
from pathlib import Path

import gwframe
import numpy as np
import pytest
from typer.testing import CliRunner

import gwsift
from gwsift.batch.live import inbox
from gwsift.batch.live.lag import Lags
from gwsift.batch.live.watch import watch
from gwsift.cli.app import app
from gwsift.strain import simulate

RATE, GPS, SECONDS, BLIPS = 1024, 1_400_000_000, 22, (12.3, 17.4)


@pytest.fixture(scope="module")
def strain():
    size, spectrum = SECONDS * RATE, simulate.design_spectrum(RATE)
    blips = sum(simulate.blip(size, RATE, time, 90, 1.5) for time in BLIPS)
    noise = simulate.noise(np.random.default_rng(0), size, RATE, spectrum)
    return (noise + simulate.at_snr(blips, 45, RATE, spectrum)).reshape(-1, RATE)


@pytest.fixture
def deliver(strain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()

    def write(seconds, state=3, name="H1", **more):
        for second in seconds:
            vector = f"{name}:GDS-CALIB_STATE_VECTOR"
            channels = {f"{name}:GDS-CALIB_STRAIN": strain[second], **more}
            gwframe.write(
                f"in/{name[0]}-{name}_llhoft-{GPS + second}-1.gwf",
                channels | {vector: np.full(16, state, np.uint32)},
                GPS + second,
                dict.fromkeys(channels, RATE) | {vector: 16},
                name=name,
            )

    return write


def follow():
    return watch([Path("in")], Path("out"), gwsift.Stream(budget=math.inf), idle=0)


def command(*arguments):
    return CliRunner().invoke(app, ["watch", *arguments, "--idle", "0", "--budget", "inf"])


def written(ending="_clean"):
    """The samples of each frame, by its second."""
    return {
        int(path.name.split("-")[2]) - GPS: gwframe.read(path, f"H1:GDS-CALIB_STRAIN{ending}").array
        for path in Path("out").glob("H-H1_GWSIFT_CLEAN-*-1.gwf")
    }


def rows(words):
    with Path("out/transients.csv").open() as file:
        found = [row for row in csv.DictReader(file) if words in row["verdict"] + row["reason"]]
    return [round(float(row["time"]) - GPS, 1) for row in found]


def test_each_frame_is_written_with_its_glitch_model_and_its_state(deliver, strain):
    deliver(range(SECONDS))
    result = command("in", "-o", "out")
    assert "22 frames written" in result.output
    cleaned, model = written(), written("_glitch")
    assert all(np.array_equal(cleaned[k], strain[k] - model[k]) for k in range(SECONDS))
    assert {12, 17} <= {k for k in model if model[k].any()} <= {11, 12, 13, 16, 17, 18}
    assert rows("subtracted") == list(BLIPS)
    state = gwframe.read(f"out/H-H1_GWSIFT_CLEAN-{GPS}-1.gwf", "H1:GDS-CALIB_STATE_VECTOR")
    assert state.array.tolist() == [3] * 16


@pytest.mark.parametrize("state", [0b01, 0b10])
def test_bad_data_pass_unchanged(deliver, strain, state):
    deliver(set(range(SECONDS)) - {12})
    deliver([12], state)
    list(follow())
    assert np.array_equal(written()[12], strain[12])
    assert rows("subtracted") == [17.4]


def test_a_restart_goes_on_where_it_stopped_and_repeats_nothing(deliver):
    deliver(range(SECONDS))
    first = follow()
    while len(written()) < 17:
        next(first)
    first.close()
    before = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.gwf")}
    with Path("out/transients.csv").open("a") as table:
        table.write("H1,14000")  # As a kill in the middle of a row leaves it.
    assert sum(len(one.lags) for one in follow()) == SECONDS - 17
    assert before == {path: path.stat().st_mtime_ns for path in before}
    assert rows("subtracted") == list(BLIPS)
    assert written("_glitch")[17].any()


def test_a_late_a_damaged_and_a_missing_frame_stop_nothing(deliver, strain):
    deliver(set(range(SECONDS)) - {2, 3, 4})
    Path(f"in/H-H1_llhoft-{GPS + 3}-1.gwf").write_bytes(b"IGWD\0 and no more")
    running = follow()
    while 8 not in written():
        next(running)
    deliver([2])
    list(running)
    assert set(written()) == set(range(SECONDS)) - {3, 4}
    assert np.array_equal(written()[2], strain[2])
    assert (rows("came after"), rows("not read")) == ([2.5], [3.5])
    assert 17.4 in rows("subtracted")


def test_a_first_frame_that_is_damaged_and_one_at_another_rate_stop_nothing(deliver, strain):
    deliver([1, 2, 4])
    Path(f"in/H-H1_llhoft-{GPS}-1.gwf").touch()
    halved = {"H1:GDS-CALIB_STRAIN": strain[3, ::2].copy()}
    gwframe.write(f"in/H-H1_llhoft-{GPS + 3}-1.gwf", halved, GPS + 3, RATE / 2, name="H1")
    list(follow())
    assert set(written()) == {1, 2, 3, 4}
    assert np.array_equal(written()[3], strain[3, ::2])
    assert (rows("not read"), rows("cannot follow")) == ([0.5], [3.5])


def test_a_frame_waits_for_a_detector_that_has_kept_up_but_not_for_long(deliver):
    box = inbox.Inbox([Path("in")])

    def take(now):
        box.look(now, lambda arrival: True)
        return [(one.path.name[0], one.start - GPS) for one in box.take(now)]

    deliver([0, 1, 2])
    deliver([0], name="L1")
    assert [take(0), take(0.4), take(0.5), take(0.5)] == [
        [("H", 0), ("L", 0)],
        [],
        [("H", 1)],
        [("H", 2)],
    ]


def test_what_would_do_harm_or_cannot_work_is_refused_in_one_line(deliver, strain):
    def refusal(*arguments):
        result = command(*arguments)
        assert (result.exit_code, result.output.count("\n")) == (1, 1)
        return result.output

    deliver([0], **{"H1:GDS-CALIB_STRAIN_CLEAN": strain[0]})
    assert "is not a folder" in refusal("nowhere", "-o", "out")
    assert "is being watched" in refusal("in", "-o", "in")
    assert "choose with --channel" in refusal("in", "-o", "out")
    running = watch([Path("in")], Path("out"), gwsift.Stream(), ["GDS-CALIB_STRAIN"])
    next(running)
    assert "another gwsift watch" in refusal("in", "-o", "out")
    running.close()
    Path("out/watch.json").write_text("[]")
    assert "is damaged" in refusal("in", "-o", "out")
    Path("out/watch.json").replace("out/transients.csv")
    assert "is from another run" in refusal("in", "-o", "out")


def test_the_lags_are_summed_up_without_the_backlog():
    lags = Lags()
    lags.add([None, 2.04, 2.5, 2.02])
    assert str(lags) == "4 frames written; lag 2.04 s median, 2.50 s worst"
