"""Whatever has happened to a folder, a run that succeeds leaves nothing stale in it."""

import errno
import json
import os
import resource
import shutil
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gwsift
from gwsift import GwsiftError, Settings
from gwsift.batch import identity, jobs
from gwsift.batch.manifest import MANIFEST
from gwsift.io.piece import Piece, reading
from gwsift.io.reading import survey

NARROW = Settings(band=(30, 400))


@pytest.fixture(scope="module", autouse=True)
def quick_reports():
    """A page without its pictures: the settings and the rows."""

    def write(path, sources, findings, settings, inputs, **options):
        path.write_text(repr([settings, options, [one.transients for one in findings.values()]]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gwsift.report.page.write_report", write)
        yield


def clean(paths, folder, settings=None, **options):
    return gwsift.clean_files(survey(paths), folder, settings, **options)


def read_all(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def fail(error):
    def raising(*arguments, **options):
        raise error

    return raising


@pytest.fixture(scope="module")
def stretches(brief, tmp_path_factory, quick_reports):
    """Two files far apart, and the folder that they give with each of two settings."""
    paths, folders = [brief["L1", 1000], brief["L1", 2000]], {}
    for settings in Settings(), NARROW:
        folders[settings.band] = tmp_path_factory.mktemp("stretches")
        clean(paths, folders[settings.band], settings)
    return paths, folders


def test_a_run_interrupted_in_its_report_leaves_no_old_one(brief, tmp_path):
    path = brief["L1", 0]
    clean(path, tmp_path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("gwsift.report.page.write_report", fail(KeyboardInterrupt))
        clean(path, tmp_path, NARROW, overwrite=True)
    assert not (tmp_path / "report.html").exists()
    assert clean(path, tmp_path, NARROW).reused == 1
    assert "band=(30, 400)" in (tmp_path / "report.html").read_text()


@given(moves=st.integers(0, 40), back=st.booleans(), resume=st.booleans())
def test_an_interruption_at_any_move_leaves_nothing_stale(
    stretches, tmp_path_factory, moves, back, resume
):
    paths, folders = stretches
    folder = shutil.copytree(folders[None], tmp_path_factory.mktemp("cut") / "out")
    left, move = iter(range(moves)), Path.replace

    def interrupted(self, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return move(self, target)

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        clean(paths, folder, NARROW, overwrite=True)
    found, runs = read_all(folder), list(map(read_all, folders.values()))
    for name in (name for name in found if name[0].islower() and name != MANIFEST):
        start = "".join(filter(str.isdigit, name))
        described = [name, *(one for one in runs[0] if "GWSIFT" in one and start in one)]
        assert any(all(found.get(one) == run[one] for one in described) for run in runs)
    settings = Settings() if back else NARROW
    try:
        clean(paths, folder, settings, resume=resume)
    except GwsiftError as error:
        assert not resume and "--resume" in str(error)
    else:
        assert read_all(folder) == read_all(folders[settings.band])


def test_the_table_of_a_run_at_the_same_time_is_not_taken_for_ours(brief, tmp_path):
    def meanwhile(task, done, total):
        if (task, done) == ("Cleaning", total):
            clean(brief["H1", 0], tmp_path)

    for progress in meanwhile, lambda *_: None:
        with pytest.raises(GwsiftError, match=r"transients\.csv is from another run.*--resume"):
            clean(brief["L1", 0], tmp_path, progress=progress)
    run = clean(brief["L1", 0], tmp_path, resume=True)
    assert (run.reused, [path.name[:4] for path in run.others]) == (1, ["H-H1"])
    assert (tmp_path / "transients.csv").read_text().splitlines()[1].startswith("L1,")


def test_more_inputs_redraw_only_their_pages_and_fewer_are_refused(brief, stretches, tmp_path):
    paths, folders = stretches
    folder = shutil.copytree(folders[None], tmp_path / "out")
    page = folder / "report-1300001000.html"
    written = page.stat().st_mtime_ns
    assert clean([brief["L1", 0], *paths], folder).reused == 2
    assert page.stat().st_mtime_ns == written
    assert "report-1300000000.html" in (folder / "report.html").read_text()
    with pytest.raises(GwsiftError, match="is from another run"):
        clean(paths, folder)
    clean(paths[0], folder, resume=True)
    assert [path.name for path in folder.glob("*.html")] == ["report.html"]


@pytest.mark.parametrize("name", ["transients.csv", "segments.xml", "report.html", MANIFEST])
def test_a_changed_overview_is_replaced_only_on_request(stretches, tmp_path, name):
    paths, folders = stretches
    folder = shutil.copytree(folders[None], tmp_path / "out")
    (folder / name).write_text("my notes")
    with pytest.raises(GwsiftError, match="--resume"):
        clean(paths, folder)
    assert (folder / name).read_text() == "my notes"
    assert clean(paths, folder, resume=True).reused == 2
    assert read_all(folder) == read_all(folders[None])


def test_results_in_another_format_go_and_other_files_stay(brief, tmp_path):
    clean(brief["L1", 0], tmp_path, format="npy", draws=1)
    (tmp_path / "mine.txt").write_text("mine")
    for name, key in (next(tmp_path.glob("*RECORD*")), "outputs"), (MANIFEST, "files"):
        saved = json.loads((tmp_path / name).read_text())
        saved[key]["mine.txt"] = {}
        (tmp_path / name).write_text(json.dumps(saved))
    clean(brief["L1", 0], tmp_path, format="gwf", resume=True, report=False)
    clean(brief["L1", 0], tmp_path / "fresh", format="gwf", report=False)
    fresh = {path.name for path in (tmp_path / "fresh").iterdir()}
    assert {path.name for path in tmp_path.iterdir()} == fresh | {"fresh", "mine.txt"}


def test_a_run_that_fails_before_any_result_removes_nothing(stretches, tmp_path, monkeypatch):
    paths, folders = stretches
    folder = shutil.copytree(folders[None], tmp_path / "out")
    monkeypatch.setattr(jobs, "sift", fail(GwsiftError("no")))
    assert clean(paths, folder, NARROW, overwrite=True).failures
    assert read_all(folder) == read_all(folders[None])


def test_other_data_of_the_same_name_size_and_time_are_cleaned_again(brief, tmp_path):
    path = Path(shutil.copy(brief["L1", 0], tmp_path))
    clean(path, tmp_path / "out")
    before = path.stat()
    with h5py.File(path, "r+") as file:
        file["L1:STRAIN"][12345] *= 2
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert clean(path, tmp_path / "out", resume=True).reused == 0


@given(st.binary(min_size=1, max_size=4 * identity.RUNS), st.data())
def test_a_fingerprint_sees_every_byte_of_a_short_file(tmp_path_factory, content, data):
    path, changed = tmp_path_factory.mktemp("bytes") / "file", bytearray(content)
    changed[data.draw(st.integers(0, len(content) - 1))] ^= 1
    prints = set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(identity, "RUN_BYTES", 4)
        for version in content, changed:
            path.write_bytes(version)
            prints.add(identity.fingerprint(path))
    assert len(prints) == 2


def test_results_of_other_code_are_cleaned_again(brief, tmp_path, monkeypatch):
    clean(brief["L1", 0], tmp_path)
    monkeypatch.setattr("gwsift.batch.record.build", lambda: f"{gwsift.__version__}+other")
    assert clean(brief["L1", 0], tmp_path, resume=True).reused == 0


def test_an_input_that_changes_during_the_run_gives_no_result(brief, tmp_path):
    path = Path(shutil.copy(brief["L1", 0], tmp_path))
    run = clean(path, tmp_path / "out", progress=lambda *_: os.utime(path, (0, 0)))
    assert run.failures == [f"{path}: changed while it was being cleaned"]
    assert not list(tmp_path.glob("out/*"))


def test_a_result_judged_while_its_partner_was_unreadable_is_redone(brief, tmp_path):
    paths, read = [brief["H1", 0], brief["L1", 0]], Piece.read

    def flaky(self, start, stop):
        with reading(self.path):
            if self.path == paths[1]:
                raise OSError(errno.EIO, "Input/output error")
        return read(self, start, stop)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Piece, "read", flaky)
        first = clean(paths, tmp_path)
    assert first.failures and [row.verdict for row in first.transients] == ["subtracted"]
    again = clean(paths, tmp_path)
    assert not again.failures and [row.verdict for row in again.transients] == ["kept", "kept"]
    assert (tmp_path / "transients.csv").read_text().count(",kept,") == 2


def test_a_folder_that_takes_no_files_is_refused_before_the_work(brief, tmp_path, monkeypatch):
    def read_only(path, *arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system", os.fspath(path))

    monkeypatch.setattr(jobs, "sift", fail(KeyboardInterrupt))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError) as caught:
        patch.setattr(os, "mkdir", read_only)
        clean(brief["L1", 0], tmp_path)
    assert (caught.value.errno, caught.value.filename) == (errno.EROFS, str(tmp_path))


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        ("numpy.savetxt", "L-L1_GWSIFT_ASD-1300000000-16.txt"),
        ("gwsift.batch.products.write_draws", "L-L1_GWSIFT_DRAWS-1300000000-16.hdf5"),
        ("gwsift.batch.overview.write_csv", "transients.csv"),
        ("gwsift.batch.overview.write_flags", "segments.xml"),
        ("gwsift.report.page.write_report", "report.html"),
    ],
)
def test_a_full_disk_is_reported_with_the_files_name(brief, tmp_path, monkeypatch, writer, name):
    monkeypatch.setattr(writer, fail(OSError(errno.ENOSPC, "No space left on device")))
    with pytest.raises(OSError) as caught:
        clean(brief["L1", 0], tmp_path, draws=1)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, str(tmp_path / name))


@pytest.mark.parametrize("lacking", [1, 500, 50_000])
def test_a_frame_that_lacks_its_last_bytes_is_no_result(brief, tmp_path, lacking):
    (whole, *_) = clean(brief["L1", 1000], tmp_path / "whole", format="gwf").outputs
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (whole.stat().st_size - lacking, limits[1]))
    try:
        with pytest.raises(OSError, match=f"File too large: '.*/cut/{whole.name}'"):
            clean(brief["L1", 1000], tmp_path / "cut", format="gwf")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.glob("cut/*"))
