"""One scene for each rule of the decision, which goes wrong without that rule."""

import numpy as np

from gwsift.inference import decide


def stays(scene, strain, **options):
    return not scene.clean(strain, **options).glitch_model.value.any()


def test_a_transient_whose_odds_fall_short_of_the_threshold_stays(scene):
    (row,) = scene.clean(scene.noise(2) + scene.merger(16, 9, (170, 150), phase=2)).transients
    assert row["verdict"] == "kept" and row["log_odds"] > 1


def test_near_an_end_a_glitch_needs_more_evidence(scene):
    assert stays(scene, scene.noise() + scene.blip(0.7, 11))
    assert not stays(scene, scene.noise() + scene.blip(10.7, 11))


def test_what_may_be_the_ringing_of_a_loud_signal_stays(scene):
    assert stays(scene, scene.noise() + scene.merger(16, 100) + scene.blip(16.6, 16))


def test_what_may_be_a_harmonic_of_a_merger_stays_and_is_listed(scene):
    result = scene.clean(
        scene.noise() + scene.merger(16, 50, (70, 60)) + scene.blip(16.03, 20, 200)
    )
    assert not result.glitch_model.value.any()
    assert sorted(result.transients["label"]) == ["Merger", "Other"]


def test_what_templates_lose_of_a_precessing_inspiral_stays(scene):
    merger = scene.merger(
        25, 90, (12, 4), spins=(0.5, 0.1, 0, -0.3, 0.4, 0), inclination=1.2, phase=2
    )
    assert stays(scene, scene.noise(2) + merger)


def test_a_glitch_that_hides_most_of_a_named_merger_is_flagged(scene):
    strain = scene.noise() + scene.merger(16, 14, (130, 120)) + scene.blip(16, 300, 35, 3)
    result = scene.clean(strain, signals=[16])
    assert not result.glitch_model.value.any()
    assert "flagged" in result.transients["verdict"]


def test_a_faint_arch_goes_in_a_train(scene):
    strain = scene.noise(1) + scene.blip(19, 6.5, 30, 150)
    train = scene.arch(40, 14, 36, 3, 10) + scene.arch(40, 14, 36, 3, 13.5)
    assert len(scene.clean(strain + train).transients) == 3


def test_a_faint_glitch_goes_beside_a_loud_one(scene):
    strain = scene.noise(2) + scene.blip(16, 60) + scene.blip(16.6, 6.7, 100, 4)
    assert list(scene.clean(strain).transients["verdict"]) == ["subtracted"] * 2


def test_a_bare_time_tips_the_odds_for_a_faint_tomte(scene):
    strain = {"L1": scene.noise(4) + scene.blip(16, 8, 40, 4), "H1": scene.noise(54)}
    assert not scene.clean(strain)["L1"].glitch_model.value.any()
    assert scene.clean(strain, glitches=[16])["L1"].glitch_model.value.any()


def test_a_scene_that_the_arithmetic_cannot_resolve_is_flagged_and_left(scene, monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(decide, "weigh", singular)
    assert list(scene.clean(scene.noise() + scene.blip()).transients["verdict"]) == ["flagged"]
