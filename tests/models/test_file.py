import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gwsift import GwsiftError, Model
from gwsift.models.contents import Scale
from gwsift.models.shapes import Shapes


def small_model(name="T/|W|"):
    rng = np.random.default_rng(0)
    shapes = Shapes.from_samples(
        rng.normal(size=(2, 64)), 4096, 20, labels=("a", "β"), parameters={name: np.array([1.5, 2])}
    )
    scales = tuple(Scale(rng.normal(size=(3, 16)), 100.0 + index) for index in range(12))
    extras = {"classes": np.array(["Blip", "Tomte"]), "level": np.array(2.0)}
    return Model("signal", "strain", scales, shapes, extras, {"seed": 1, "note": name})


@pytest.fixture
def saved(tmp_path):
    small_model().save(tmp_path / "mine.h5")
    return tmp_path / "mine.h5"


@given(st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1, max_size=8))
def test_a_model_survives_its_file(tmp_path_factory, name):
    path, model = tmp_path_factory.mktemp("model") / "m.h5", small_model(name)
    model.save(path)
    back = Model.load(path)
    assert (back.kind, back.domain, back.origin) == ("signal", "strain", model.origin)
    assert [scale.sample_rate for scale in back.scales] == list(range(100, 112))
    assert np.array_equal(back.scales[3].atoms, model.scales[3].atoms)
    assert np.array_equal(back.shapes.phase, model.shapes.phase)
    assert (back.shapes.labels, back.shapes.span) == (("a", "β"), model.shapes.span)
    assert back.shapes.parameters[name].tolist() == [1.5, 2]
    assert back.extras["classes"].tolist() == ["Blip", "Tomte"]
    assert back.extras["level"] == 2


def test_a_newer_format_is_refused_by_name(saved):
    with h5py.File(saved, "a") as file:
        file.attrs["version"] = 99
    with pytest.raises(GwsiftError, match=r"mine\.h5.*version 99.*upgrade"):
        Model.load(saved)


@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_a_truncated_file_is_refused_by_name(saved, kept):
    saved.write_bytes(saved.read_bytes()[: int(kept * saved.stat().st_size)])
    with pytest.raises(GwsiftError, match=r"mine\.h5 is corrupt"):
        Model.load(saved)


def test_one_changed_byte_in_the_atoms_is_noticed(saved):
    with h5py.File(saved) as file:
        place = file["scales/0"].id.get_chunk_info(0).byte_offset + 20
    content = bytearray(saved.read_bytes())
    content[place] ^= 1
    saved.write_bytes(content)
    with pytest.raises(GwsiftError, match=r"mine\.h5 is corrupt"):
        Model.load(saved)


def test_a_small_file_that_unpacks_past_the_limit_is_refused_unread(saved):
    with h5py.File(saved, "a") as file:
        file.create_dataset("extras/2", (2**20, 2**20), float, chunks=(64, 64))
    with pytest.raises(GwsiftError, match=r"mine\.h5.*512 MiB"):
        Model.load(saved)


def test_a_model_cannot_lean_on_other_files(saved):
    with h5py.File(saved, "a") as file:
        file["extras/2"] = h5py.ExternalLink("other.h5", "/x")
    with pytest.raises(GwsiftError, match="not a plain array"):
        Model.load(saved)


def test_other_hdf5_and_unknown_names_are_refused(tmp_path):
    h5py.File(tmp_path / "strain.h5", "w").close()
    with pytest.raises(GwsiftError, match=r"strain\.h5.*not a gwsift model"):
        Model.load(tmp_path / "strain.h5")
    with pytest.raises(GwsiftError, match="'supernovae' is neither a file"):
        Model.load("supernovae")


def test_a_failed_save_keeps_the_earlier_file(saved):
    before = saved.read_bytes()
    with pytest.raises(TypeError):
        Model("glitch", "whitened", small_model().scales, origin={"x": object()}).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
