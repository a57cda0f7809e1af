"""What a second detector adds."""

import pytest


@pytest.mark.parametrize("snr", [20, 300, 3000])
def test_a_quiet_detector_never_makes_a_subtraction_worse(scene, snr):
    strain = scene.noise(1) + scene.blip(16, snr, 70, 1.2)
    alone = scene.clean(strain)
    both = scene.clean({"H1": strain, "L1": scene.noise(2)})["H1"]
    assert scene.error(both, scene.noise(1)) < scene.error(alone, scene.noise(1)) + 0.5
    assert "kept" not in both.transients["verdict"]


def test_an_absent_counterpart_counts_against_a_signal_and_less_in_virgo(scene):
    strain = {"L1": scene.noise(1) + scene.blip(16, 12, 45, 3)}
    odds = [
        scene.clean(strain | {name: scene.noise(2) for name in others})["L1"].transients["log_odds"]
        for others in ([], ["V1"], ["H1"])
    ]
    assert odds[0][0] + 0.5 < odds[1][0] < odds[2][0]


def test_a_clear_chirp_in_one_detector_stays(scene):
    results = scene.clean({"H1": scene.noise(1) + scene.merger(snr=25), "L1": scene.noise(2)})
    assert list(results["H1"].transients["verdict"]) == ["kept"]
