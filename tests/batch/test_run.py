import csv
import errno
import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeriesDict

import gwsift
from gwsift import GwsiftError
from gwsift.batch.products import Products
from gwsift.batch.saved import SavedFindings
from gwsift.io.formats import FORMATS, write_series
from gwsift.io.reading import survey
from gwsift.strain.series import Strain


def clean(night, folder, paths=None, settings=None, **options):
    found = survey(paths or night.paths)
    return gwsift.clean_files(found, folder, settings or night.settings, report=False, **options)


def joined(folder, what):
    return gwsift.read(sorted(folder.glob(f"*_{what}-*")))["L1"].load().samples


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.iterdir()}


def test_files_give_what_the_whole_series_gives_in_memory(night):
    result = gwsift.clean(night.whole, glitches=night.blips)
    model = joined(night.folder, "GLITCH")
    cut = night.whole.size // 3
    assert model[cut - 1] and model[cut]
    np.testing.assert_allclose(model, result.glitch_model.value, atol=1e-4 * np.abs(model).max())
    np.testing.assert_array_equal(joined(night.folder, "CLEAN"), night.whole.samples - model)


def test_the_table_and_the_records_list_each_transient_once(night):
    with (night.folder / "transients.csv").open() as file:
        times = [float(row["time"]) for row in csv.DictReader(file)]
    assert times == pytest.approx(night.blips, abs=0.05)
    records = [json.loads(path.read_text()) for path in sorted(night.folder.glob("*.json"))]
    assert [row["time"] for r in records for row in r["transients"]] == pytest.approx(
        times, abs=1e-5
    )
    assert [r["job"]["input"]["file"] for r in records] == [path.name for path in night.paths]
    with h5py.File(night.run.outputs[0]) as file:
        assert f"gwsift {gwsift.__version__} cleaned {night.paths[0].name}" in file.attrs["gwsift"]


@pytest.mark.parametrize("form", ["gwf", "gwosc", "pycbc", "npy", "txt"])
def test_the_report_gets_the_glitch_model_back_from_any_format(night, tmp_path, form):
    start = night.blips[0] - 8.25
    recording = gwsift.read(night.paths[0], start=start, end=start + 16)["L1"]
    settings = gwsift.Settings(glitches=night.blips[:1])
    run = gwsift.clean_files({"L1": recording}, tmp_path, settings, format=form, report=False)
    assert run.outputs[0].name == f"L-L1_GWSIFT_CLEAN-1300000021-17{FORMATS[form].suffix}"
    cleaned = gwsift.read(run.outputs[0], channel="STRAIN_clean" if form == "gwf" else None)["L1"]
    saved = SavedFindings(tmp_path, recording, [Products(recording.pieces[0], form)])
    model = saved.glitch_model(0, recording.size)
    assert model.any() and cleaned.t0 == start
    np.testing.assert_array_equal(cleaned.load().samples, recording.load().samples - model)


def test_draws_psd_and_review_are_written_as_the_library_gives_them(night, tmp_path):
    settings = replace(night.settings, signals=[night.blips[0] + 20])
    run = gwsift.clean_files(survey(night.paths), tmp_path, settings, draws=2, seed=3)
    result = gwsift.clean(night.whole, glitches=night.blips, signals=settings.signals)
    files = [TimeSeriesDict.read(path) for path in sorted(tmp_path.glob("*DRAWS*"))]
    assert files[0]["draw_0001"].t0.value == night.whole.t0
    drawn, wanted = (
        np.concatenate([one["draw_0001"].value for one in files]),
        result.draws(2, 3)[1].value,
    )
    np.testing.assert_allclose(drawn, wanted, atol=2e-3 * abs(wanted).max())
    asd, psd = (np.loadtxt(next(tmp_path.glob(f"*_{tag}-1300000000-*"))) for tag in ("ASD", "PSD"))
    np.testing.assert_allclose(psd[:, 1], asd[:, 1] ** 2, rtol=1e-7)
    assert json.loads((tmp_path / "review.json").read_text()) == result.reviews != []
    page = run.outputs[-1].read_text()
    assert page.index('<section id="review">') < page.index('<section id="summary">')
    clean(night, tmp_path, overwrite=True)
    assert not (tmp_path / "review.json").exists() and not list(tmp_path.glob("*DRAWS*"))


def test_a_finished_run_is_not_redone_unless_asked(night, tmp_path):
    folder = shutil.copytree(night.folder, tmp_path / "out")
    before = stamps(folder)
    again = clean(night, folder)
    assert (again.reused, stamps(folder)) == (3, before)
    assert repr(again.transients) == repr(night.run.transients)
    with pytest.raises(GwsiftError, match="--overwrite"):
        clean(night, folder, settings=replace(night.settings, band=(30, 500)))
    assert stamps(folder) == before
    (folder / "report.html").write_text("of the earlier run")
    assert clean(night, folder, overwrite=True).reused == 0
    assert stamps(folder).keys() == before.keys()
    assert not stamps(folder).items() & before.items()


def test_resume_redoes_only_a_damaged_result(night, tmp_path, contents):
    folder = shutil.copytree(night.folder, tmp_path / "out")
    (folder / night.run.outputs[1].name).write_text("damaged")
    assert clean(night, folder, resume=True).reused == 2
    assert contents(folder) == contents(night.folder)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_an_interrupted_run_leaves_whole_files_and_resumes(night, tmp_path, contents, error):
    write = Products.write

    def fail_after_the_first(self, *arguments):
        write(self, *arguments)
        if self.piece.t0 > night.whole.t0:
            raise error

    with pytest.MonkeyPatch.context() as patch, pytest.raises(type(error)):
        patch.setattr(Products, "write", fail_after_the_first)
        clean(night, tmp_path)
    assert contents(tmp_path) == {
        name: data for name, data in contents(night.folder).items() if "-1300000000-" in name
    }
    assert clean(night, tmp_path).reused == 1
    assert contents(tmp_path) == contents(night.folder)


def truncate(path):
    path.write_bytes(path.read_bytes()[:100_000])


def corrupt_a_chunk(path):
    with h5py.File(path, "r+") as file:
        old = file.pop("L1:STRAIN")
        new = file.create_dataset("L1:STRAIN", data=old, chunks=(4096,), compression="gzip")
        new.attrs.update(old.attrs)
        new.id.write_direct_chunk((4096 * 25,), b"not gzip")


def zero(path):
    with h5py.File(path, "r+") as file:
        file["L1:STRAIN"][:] = 0


@pytest.mark.parametrize("damage", [truncate, corrupt_a_chunk, zero])
def test_one_bad_file_does_not_stop_the_rest(night, tmp_path, damage):
    paths = [shutil.copy(path, tmp_path) for path in night.paths]
    damage(bad := tmp_path / night.paths[1].name)
    good = night.blips[::2]
    run = clean(night, tmp_path / "out", paths, gwsift.Settings(glitches=(*good, good[0] + 140)))
    (failure,) = run.failures
    assert str(bad) in failure
    kept = night.run.outputs[:1] + night.run.outputs[2:]
    assert [path.name for path in run.outputs] == [path.name for path in kept]
    assert not list((tmp_path / "out").glob("*-1300000100-*"))
    assert set(good) <= {round(row.time) for row in run.transients if row.patch}
    assert run.summaries[0].seconds_unsearched >= 100


def test_gaps_come_back_unchanged_and_count_as_not_searched(night, tmp_path):
    samples = night.whole.samples[: 80 * 2048].copy()
    samples[40 * 2048 : 50 * 2048] = np.nan
    write_series(tmp_path / "in.gwf", replace(night.whole, samples=samples))
    run = clean(night, tmp_path, [tmp_path / "in.gwf"], gwsift.Settings())
    cleaned = gwsift.read(run.outputs[0], channel="STRAIN_clean")["L1"].load().samples
    np.testing.assert_array_equal(cleaned[35 * 2048 :], samples[35 * 2048 :])
    gap = night.whole.t0 + 40, night.whole.t0 + 50
    assert any(low <= gap[0] and gap[1] <= high for low, high in run.summaries[0].unsearched)


def test_files_far_apart_may_differ_in_rate(night, tmp_path):
    other = Strain(night.whole.samples[: 16 * 4096], 4096, night.whole.t0 + 1e6, "L1:OTHER")
    write_series(tmp_path / "later.hdf5", other)
    settings = gwsift.Settings(glitches=night.blips[:1])
    run = clean(night, tmp_path / "out", [night.paths[0], tmp_path / "later.hdf5"], settings)
    assert not run.failures
    assert [(one.channel, one.sample_rate) for one in run.summaries] == [
        ("L1:STRAIN", 2048),
        ("L1:OTHER", 4096),
    ]


def test_an_input_is_never_overwritten(night, tmp_path, contents):
    folder = shutil.copytree(night.folder, tmp_path / "out")
    with pytest.raises(GwsiftError, match="is an input"):
        clean(
            night, folder, [folder / night.run.outputs[0].name], gwsift.Settings(), overwrite=True
        )
    assert contents(folder) == contents(night.folder)
