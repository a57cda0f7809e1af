import csv

import pytest

from gwsift import GwsiftError
from gwsift.io.output import check_can_write, staged, write_csv


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_leaves_nothing_and_keeps_the_old(tmp_path, error):
    (tmp_path / "a").write_text("old")
    with pytest.raises(error), staged(tmp_path, overwrite=True) as stage:
        (stage / "a").write_text("new")
        raise error
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old"}


def test_a_write_that_fails_names_the_file_as_the_user_knows_it(tmp_path):
    with pytest.raises(OSError) as caught, staged(tmp_path) as stage:
        (stage / "a.csv").mkdir()
        write_csv(stage / "a.csv", ["time"], [])
    assert caught.value.filename == str(tmp_path / "a.csv")


def test_a_folder_is_tried_without_being_made(tmp_path):
    check_can_write(tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError, match="file/out"):
        check_can_write(tmp_path / "file" / "out")


def test_one_clash_holds_back_every_file(tmp_path):
    (tmp_path / "b").write_text("old")
    with pytest.raises(GwsiftError, match="--overwrite"), staged(tmp_path) as stage:
        (stage / "a").touch()
        (stage / "b").touch()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"b": "old"}


def test_an_input_is_safe_under_another_name(tmp_path):
    (tmp_path / "a").write_text("input")
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with (
        pytest.raises(GwsiftError, match="is an input"),
        staged(tmp_path, [tmp_path / "link"], overwrite=True) as stage,
    ):
        (stage / "a").touch()
    assert (tmp_path / "a").read_text() == "input"


def test_only_the_leftovers_of_the_same_name_are_swept(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f".gwsift-{name}-x").mkdir()
    with staged(tmp_path, name="a"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == [".gwsift-b-x"]


def test_formulae_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["=name", "x"], [["=1+1", -1.5], ["a,\n=b", 2]])
    with (tmp_path / "a.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=name", "x"], ["'=1+1", "-1.5"], ["a,\n=b", "2"]]
