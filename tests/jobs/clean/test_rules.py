"""One scene for each rule of the decision, which goes wrong without that rule."""

from dataclasses import replace
from functools import wraps
from unittest import mock

import numpy as np
import pytest

import gwsift
from gwsift.inference import decide
from gwsift.inference.account import Account
from gwsift.inference.scenes import Scene, Search
from gwsift.inference.signals import Sighting
from gwsift.jobs.clean import clean_with
from gwsift.jobs.sift import block_of, priors_of
from gwsift.strain.gaps import ramp
from gwsift.strain.series import Strain


def rests_on(name, neutral):
    """A test that passes, and then fails once a rule is neutralised."""

    def decorate(test):
        @wraps(test)
        def both_ways(**fixtures):
            test(**fixtures)
            with mock.patch(f"gwsift.{name}", neutral), pytest.raises(AssertionError):
                test(**fixtures)

        return both_ways

    return decorate


@pytest.fixture(scope="module")
def short(make_scene):
    return make_scene(2048, 16)


def stays(scene, strain, **options):
    return not scene.clean(strain, **options).glitch_model.value.any()


@rests_on("inference.decide.THRESHOLD", 4)
def test_a_transient_whose_odds_fall_short_of_the_threshold_stays(short):
    with mock.patch("gwsift.jobs.ledger.Ledger._lonely", lambda _: []):  # That would keep it too.
        assert stays(short, short.noise() + short.merger(8, 10, (260, 240)))


@rests_on("inference.decide.TAPER", 0)
def test_near_an_end_a_glitch_needs_more_evidence(short):
    assert stays(short, short.noise(3) + short.blip(0.7, 9.3))


@rests_on("inference.decide.UNSTEADY", 10)
def test_in_louder_noise_a_glitch_needs_more_evidence(short):
    swell = 1 + 1.5 * np.exp(-(((short.times - 8) / 2) ** 2) / 2)
    assert stays(short, short.noise(1) * swell + short.blip(8, 22))


@rests_on("inference.growth._is_high", lambda part: True)
def test_a_low_rising_tone_with_no_sequel_is_no_inspiral(short):
    rise = (short.times - 6) / 2.5
    phase = 2 * np.pi * np.cumsum(18 + 12 * rise + rise**2) / short.rate
    tone = short.scaled(np.sin(phase) * ramp(4 * (1 - abs(2 * rise - 1))), 50)
    assert short.error(short.clean(short.noise() + tone), short.noise()) < 9


@rests_on("inference.misfit.DETAIL", 0)
def test_a_faint_match_under_a_very_loud_arch_is_no_reason_to_speak_of_a_signal(short):
    strain = short.noise(1) + short.arch(300, 14, 36, 3, 8) + short.merger(8.3, 8, (60, 50))
    assert set(short.clean(strain).transients["label"]) == {"Scattered_Light"}


@rests_on("inference.misfit.TRUSTED", np.inf)
def test_a_very_loud_merger_is_judged_where_the_errors_of_the_fits_do_not_matter(short):
    spins = 0.4, 0.1, 0, -0.3, 0.4, 0
    for seed, mass in ((3, 160), (4, 170), (7, 170)):
        merger = short.merger(8, 2000, (mass, 90), spins=spins, inclination=1.1, phase=seed)
        assert stays(short, short.noise(seed) + merger)


def test_an_arch_whose_first_half_rises_along_a_chirp_goes(short):
    wanted = short.noise() + short.merger(8, 15, (35, 30))
    result = short.clean(wanted + short.arch(100, 14, 30, 3, 7.8), signals=[8])
    assert short.error(result, wanted) < 15


@rests_on("inference.rivals.UNUSUAL", 0)
def test_a_hint_in_another_detector_does_not_make_fast_scattering_a_wave(short):
    strain = {
        "L1": short.noise(5) + short.blip(8, 8.5, 28, 40),
        "H1": short.noise(55) + short.blip(8, 3, 28, 40),
    }
    assert short.clean(strain)["L1"].glitch_model.value.any()


@rests_on("inference.crossings.LANDMARKS", ())
def test_an_inspiral_that_no_tile_shows_stays_under_a_loud_glitch(short):
    merger = short.merger(13, 22, (1.5, 1.3))
    glitch = short.blip(12, 600, 90, 1) + short.blip(12.04, 100, 130, 3)
    wanted = short.noise(3) + merger
    result = short.clean(wanted + glitch + short.blip(11.96, 100, 110, 3))
    assert abs(short.share_lost(result, wanted, merger)) < 0.02


@rests_on("inference.invariants.ECHO", 0)
def test_what_may_be_the_ringing_of_a_loud_signal_stays(scene):
    assert stays(scene, scene.noise() + scene.merger(16, 100) + scene.blip(16.6, 16))


@rests_on("inference.invariants.HARMONIC", 0)
def test_what_may_be_a_harmonic_of_a_merger_stays_and_is_listed(scene):
    result = scene.clean(
        scene.noise() + scene.merger(16, 50, (70, 60)) + scene.blip(16.03, 20, 200)
    )
    assert not result.glitch_model.value.any()
    assert sorted(result.transients["label"]) == ["Merger", "Other"]


@rests_on("inference.invariants.is_inspiral", lambda *_: False)
def test_what_templates_lose_of_a_precessing_inspiral_stays(short):
    merger = short.merger(14, 90, (12, 4), spins=(0.5, 0.1, 0, -0.3, 0.4, 0), inclination=1.2)
    assert stays(short, short.noise() + merger)


@rests_on("jobs.ledger.hides_a_signal", lambda *_: False)
def test_a_glitch_that_hides_most_of_a_named_merger_is_flagged(scene):
    strain = scene.noise() + scene.merger(16, 14, (130, 120)) + scene.blip(16, 300, 35, 3)
    result = scene.clean(strain, signals=[16])
    assert not result.glitch_model.value.any()
    assert "flagged" in result.transients["verdict"]


@rests_on("inference.scenes.TRAIN", 0)
def test_a_faint_arch_goes_in_a_train(scene):
    strain = scene.noise(1) + scene.blip(19, 6.5, 30, 150)
    train = scene.arch(40, 14, 36, 3, 10) + scene.arch(40, 14, 36, 3, 13.5)
    assert len(scene.clean(strain + train).transients) == 3


@rests_on("inference.decide.COMPANIONS", 0)
def test_a_faint_glitch_goes_beside_a_loud_one(scene):
    strain = scene.noise(2) + scene.blip(16, 60) + scene.blip(16.6, 6.7, 100, 4)
    assert list(scene.clean(strain).transients["verdict"]) == ["subtracted"] * 2


@rests_on("inference.account.NAMED_SOMEWHERE", 0)
def test_a_bare_time_tips_the_odds_for_a_faint_tomte(scene):
    strain = {"L1": scene.noise(4) + scene.blip(16, 8, 40, 4), "H1": scene.noise(54)}
    assert not scene.clean(strain)["L1"].glitch_model.value.any()
    assert scene.clean(strain, glitches=[16])["L1"].glitch_model.value.any()


@rests_on("inference.decide._is_hidden", lambda _: False)
def test_the_detail_of_a_very_loud_glitch_is_no_merger_inside_it(data_dir):
    """A real burst of SNR 2300, which the groups of koi fish have not learned from."""
    shipped = gwsift.Model.load("glitch")
    koi = replace(shipped, groups=tuple(one for one in shipped.groups if one.label == "Koi_Fish"))
    strain = gwsift.read(data_dir / "events/GW191204_171526.hdf5")["H1"].load()
    result = clean_with({"H1": strain}, gwsift.Settings(base=koi))["H1"]
    assert list(result.transients["verdict"]) == ["subtracted"]


@rests_on("inference.signals.ABSORBS", 1)
def test_a_glitch_that_a_merger_could_absorb_is_looked_for(scene):
    assert not stays(scene, scene.noise(4) + scene.merger(snr=18) + scene.blip(16, 14, 200))


@rests_on("jobs.ledger.Ledger._lonely", lambda _: [])
def test_mergers_make_no_train_in_which_a_faint_tile_would_go(short):
    mergers = short.merger(4, 40, (40, 35)) + short.merger(7, 40, (40, 35))
    assert stays(short, short.noise() + mergers + short.blip(11, 6.3, 30, 150))


def account_of(short, strain):
    """Noise alone, over the middle two seconds."""
    block = block_of("H1", Strain(strain, short.rate), (0, 16), gwsift.Settings())
    priors = priors_of({"H1": block}, 0, gwsift.Settings())
    return Account.of(Scene.of({"H1": block}, {"H1": Search.of(block)}, (7, 9), priors))


def merger_in(account):
    return Sighting.of(account.scene.priors.families[0], account.views, (7.9, 8.1))


@rests_on("inference.signals.RIGID", -np.inf)
def test_departures_never_make_a_signal_much_less_likely_than_its_template(short):
    found = merger_in(account_of(short, short.noise() + short.blip(8, 25, 30, 3)))
    assert found.fit().log_odds > found.log_odds - 3


@rests_on("inference.signals.RUNAWAY", np.inf)
def test_a_fit_does_not_run_away_where_a_glitch_hides_it(short):
    strain = short.noise(11) + short.merger(8, 80, (150, 100), phase=11)
    found = merger_in(account_of(short, strain).grown())
    assert found.fit().snr < 2 * abs(found.first.scan.peak_amplitude)


@rests_on("priors.track.DOMINANT", 0.999)
def test_a_track_with_the_faint_harmonics_of_a_binary_is_its_inspiral(short):
    merger = short.merger(10, 400, (7, 2.5), inclination=1.2)
    fit = account_of(short, short.noise() + merger).grown().fits["H1"]
    assert (fit.parts[0].component, fit.parts[0].wave) == ("track", True)


def test_a_scene_that_the_arithmetic_cannot_resolve_is_flagged_and_left(scene, monkeypatch):
    def singular(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(decide, "weigh", singular)
    assert list(scene.clean(scene.noise() + scene.blip()).transients["verdict"]) == ["flagged"]
