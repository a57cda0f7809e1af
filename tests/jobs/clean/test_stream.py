import math
from dataclasses import replace
from itertools import count, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gwsift
from gwsift.jobs.live import agenda, draft, leading_edge, step
from gwsift.jobs.live.lane import flag
from gwsift.jobs.patches import Patch
from gwsift.strain.series import Strain
from gwsift.strain.tiles import Tiles

RATE, GPS = 1024, 1_300_000_000.0


@pytest.fixture(scope="module")
def scene(make_scene):
    return make_scene(RATE)


@pytest.fixture(scope="module")
def noise(scene):
    return scene.noise()


class Run:
    """Samples pushed through a stream in chunks of one length, with all that came back."""

    def __init__(self, samples, seconds=1.0, budget=math.inf, **options):
        stream, size = gwsift.Stream(sample_rate=RATE, budget=budget, **options), RATE * seconds
        results = [stream.push(one) for one in np.split(samples, round(len(samples) / size))]
        self.results = [one for one in [*results, stream.close()] if one]
        self.cleaned, self.model = (joined(self.results, w) for w in ("cleaned", "glitch_model"))
        self.rows = [row for row in rows_of(self.results) if "not known" not in row.reason]
        self.verdicts = [row.verdict for row in self.rows]


def joined(results, what="cleaned"):
    return np.concatenate([getattr(one, what).value for one in results if one])


def rows_of(results):
    return [row for one in results if one for row in one.findings.transients]


def chunk(samples, start, end, name="H1"):
    return Strain(samples[round(start * RATE) : round(end * RATE)], RATE, GPS + start, f"{name}:h")


def snr(scene, samples):
    return np.linalg.norm(scene.whitened(samples))


@pytest.mark.parametrize(("seconds", "time"), [(1, 20.02), (1, 20.49), (1 / 8, 20.3), (32, 20.8)])
def test_a_blip_goes_wherever_the_cuts_fall_and_nothing_else_changes(scene, noise, seconds, time):
    blip = scene.blip(time, 30, 90)
    run = Run(noise + blip, seconds)
    assert run.verdicts == ["subtracted"]
    assert snr(scene, run.model - blip) < 6
    assert np.array_equal(run.cleaned, noise + blip - run.model)
    assert not run.model[abs(scene.times - time) > 1.5].any()


@settings(max_examples=8)
@given(st.lists(st.integers(1, 14 * RATE - 1), max_size=25, unique=True))
def test_any_chunking_gives_every_sample_back_once_within_two_seconds(noise, cuts):
    stream, results = gwsift.Stream(sample_rate=RATE, t0=GPS), []
    for start, stop in pairwise([0, *sorted(cuts), 14 * RATE]):
        results += filter(None, [stream.push(noise[start:stop])])
        assert sum(one.source.size for one in results) == max(stop - 2 * RATE, 0)
    results.append(stream.close())
    assert np.array_equal(joined(results), noise[: 14 * RATE])
    starts = GPS + np.cumsum([0, *(one.source.size for one in results[:-1])]) / RATE
    assert [one.cleaned.t0.value for one in results] == pytest.approx(starts, abs=1e-6, rel=0)


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(1, 15), st.integers(0, 3)), min_size=1, max_size=20))
def test_chunks_in_any_order_come_back_in_order_or_are_owned_up_to(noise, deliveries):
    order = [0, *(second for second, delay in sorted(deliveries, key=sum))]
    stream = gwsift.Stream()
    results = [*(stream.push(chunk(noise, k, k + 1)) for k in order), stream.close()]
    back, rows = joined(results).reshape(-1, RATE), rows_of(results)
    assert len(back) == max(order) + 1
    for second, samples in enumerate(back):
        if not np.array_equal(samples, noise[second * RATE :][:RATE]):
            assert np.isnan(samples).all()
            late = [row for row in rows if "came after" in row.reason and row.start == GPS + second]
            assert bool(late) == (second in order)


def test_an_arch_outlasts_the_lag_and_its_model_has_no_step(scene, noise):
    arch = scene.arch(60, 18, 38, 4.0, 22.3)
    run = Run(noise + arch)
    assert snr(scene, run.model - arch) < 18
    assert sum(row.patch is not None for row in run.rows) == 1
    # A step would spread far above the arch.
    above = abs(np.fft.rfft(scene.whitened(run.model))[200 * 32 :]) * (2 / scene.size) ** 0.5
    assert np.linalg.norm(above) < 0.5


@pytest.mark.parametrize(("masses", "loudness"), [((1.6, 1.4), 150), ((5, 4), 120), ((16, 9), 80)])
def test_an_inspiral_is_spared_before_its_merger_has_come(scene, masses, loudness):
    signal = scene.merger(31.5, loudness, masses) * (scene.times > 21)
    signal *= np.clip(scene.times - 21, 0, 1) ** 2
    run = Run((scene.noise(1) + signal)[: 31 * RATE])
    assert "kept" in run.verdicts
    assert not run.model.any()


@pytest.mark.parametrize(("seconds", "loudness"), [(3.0, 30), (0.6, 9)])
def test_a_tone_that_has_not_been_seen_to_fall_is_kept(scene, noise, seconds, loudness):
    tone = scene.arch(loudness, 40, 40, seconds, 22.0)
    assert scene.clean(noise + tone).glitch_model.value.any()
    assert not Run(noise + tone).model.any()


def test_a_heavy_merger_is_kept_with_one_row(scene, noise):
    run = Run(noise + scene.merger(20.4, 25, (40, 30)))
    assert [(row.label, row.verdict) for row in run.rows] == [("Merger", "kept")]
    assert not run.model.any()


def test_a_blip_on_an_inspiral_goes(scene, noise):
    signal, blip = scene.merger(31.5, 60, (3, 2.5)), scene.blip(27.2, 60, 120)
    assert snr(scene, Run(noise + signal + blip).model - blip) < 9


def test_a_glitch_in_the_last_second_is_flagged_and_left(scene, noise):
    run = Run((noise + scene.blip(19.3, 40, 90))[: 20 * RATE])
    assert [(row.verdict, row.reason) for row in run.rows] == [("flagged", step.AT_THE_END)]
    assert not run.model.any()


def test_a_scene_that_would_be_late_passes_unchanged_and_its_row_says_so(scene, noise):
    run = Run(noise + scene.blip(20.3, 30, 90), budget=0.7, clock=count(0, 0.2).__next__)
    assert {(row.verdict, row.reason) for row in run.rows} == {("flagged", step.LATE)}
    assert max(run.rows, key=lambda row: row.snr_before).time == pytest.approx(20.3, abs=0.03)
    assert not run.model.any()


def test_an_arch_that_time_runs_out_on_fades_out_and_is_partial(scene, noise):
    samples, ticks, pace = noise + scene.arch(60, 18, 38, 4.0, 22.3), count(), [0]
    stream = gwsift.Stream(sample_rate=RATE, clock=lambda: next(ticks) * pace[0])
    results = []
    for second in samples.reshape(-1, RATE):
        results += filter(None, [stream.push(second)])
        pace[0] = int(any(one.glitch_model.value.any() for one in results))
    model = np.pad(joined(results, "glitch_model"), (0, 2 * RATE))
    assert [row.verdict for row in rows_of(results) if row.patch] == ["partial"]
    assert not model[24 * RATE :].any()
    assert abs(np.diff(model)).max() < 2 * np.pi * 45 / RATE * abs(model).max()


def test_a_storm_is_judged_a_glitch_at_a_time(scene, noise, monkeypatch):
    times, lengths, decide = 20.1 + 0.9 * np.arange(6), [], agenda.decide_live
    blips = sum(scene.blip(time, 25, 110) for time in times)
    monkeypatch.setattr(
        agenda, "decide_live", lambda one: lengths.append(np.ptp(one.span)) or decide(one)
    )
    run = Run(noise + blips)
    assert [row.time for row in run.rows if row.patch] == pytest.approx(times, abs=0.02)
    assert snr(scene, run.model - blips) < 12
    assert max(lengths) < 2


def test_every_glitch_of_a_storm_has_a_row_however_little_time_there_is(scene, noise):
    times = np.sort(np.random.default_rng(0).uniform(18, 28, 12))
    storm = sum(scene.blip(time, 25, 110) for time in times) + scene.arch(50, 18, 38, 4.0, 22.3)
    run = Run(noise + storm, budget=0.7, clock=count(0, 0.04).__next__)
    assert "flagged" in run.verdicts
    assert all(any(row.start - 0.05 < time < row.end + 0.05 for row in run.rows) for time in times)


def test_a_fit_that_fails_stops_nothing(scene, noise, monkeypatch):
    monkeypatch.setattr(agenda, "decide_live", lambda scene: 1 / 0)
    run = Run(noise + scene.blip(20.3, 30, 90))
    assert {row.reason for row in run.rows} == {"its fit failed: division by zero"}
    assert not run.model.any()


def test_the_first_seconds_are_unsearched_unless_the_spectrum_is_given(scene, noise):
    samples = (noise + scene.blip(5.3, 30, 90))[: 12 * RATE]
    blind, told = Run(samples), Run(samples, asd=scene.spectrum)
    assert not blind.model.any()
    assert any(row.start < 5.3 < row.end for row in rows_of(blind.results))
    assert told.verdicts == ["subtracted"]


def test_named_times_are_answered(scene, noise):
    run = Run(noise + scene.merger(20.4, 15), signals=[20.4], glitches={"X1": [26.0]})
    assert [row.reason.split(",")[0] for row in run.rows] == [
        "named as a signal",
        "named as a glitch",
    ]
    assert [review["affected"] for one in run.results for review in one.reviews] == [False]


def test_what_two_detectors_see_is_kept_even_if_they_are_pushed_in_turn(scene):
    both, own = scene.blip(16.3, 25, 90), scene.blip(22.3, 25, 90)
    strains = {"H1": scene.noise(1) + both + own, "L1": scene.noise(2) + both}
    stream, results = gwsift.Stream(budget=math.inf), {"H1": [], "L1": []}
    for second in range(26):
        for name, samples in strains.items():
            back = stream.push({name: chunk(samples, second, second + 1, name)}) or {}
            results[name] += [back.get(name)]
    changed = np.flatnonzero(joined(results["H1"], "glitch_model")) / RATE
    assert 21 < changed.min() < changed.max() < 23.5
    assert not joined(results["L1"], "glitch_model").any()


def test_a_detector_that_drops_out_is_returned_whole_and_may_come_back(scene, noise):
    strains, stream = (
        {"H1": noise + scene.blip(28.3, 30, 90), "L1": scene.noise(2)},
        gwsift.Stream(budget=math.inf),
    )
    results = []
    for second in range(32):
        names = ["L1"] if 14 <= second < 20 else ["H1", "L1"]
        results.append(stream.push({n: chunk(strains[n], second, second + 1, n) for n in names}))
        if second == 17:
            assert len(joined(one.get("H1") for one in results if one)) == 14 * RATE
    ours = [one.get("H1") for one in [*results, stream.close()] if one]
    assert np.array_equal(np.isnan(joined(ours)), (scene.times >= 14) & (scene.times < 20))
    assert [round(row.time - GPS, 1) for row in rows_of(ours) if row.patch] == [28.3]


def test_a_long_gap_is_skipped_and_the_past_is_forgotten(noise):
    stream, day = gwsift.Stream(), 86400
    results = [stream.push(Strain(noise, RATE, GPS + start)) for start in (0, 32, 64, day)]
    results.append(stream.close())
    spans = [(one.source.t0 - GPS, one.source.size / RATE) for one in results]
    assert spans == [(0, 30), (30, 32), (62, 32), (94, 2), (day, 32)]
    assert len(stream._lanes["X1"]._tape._samples) == 32


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (Strain(np.ones(2048), 2048, GPS + 3, "H1:h"), "2048 Hz cannot follow"),
        (Strain(np.ones(RATE), RATE, GPS + 3.0005, "H1:h"), "between the samples"),
        (Strain(np.ones(RATE), RATE, math.nan, "H1:h"), "cannot start at nan"),
        (Strain(np.ones(RATE), RATE, GPS + 3, "L1:h"), "push dicts by detector"),
        ({"H1": Strain(np.ones(RATE), RATE, GPS + 3)}, "not both"),
    ],
)
def test_a_bad_chunk_is_refused_and_the_stream_goes_on(noise, bad, message):
    stream = gwsift.Stream()
    first = stream.push(chunk(noise, 0, 3))
    with pytest.raises(gwsift.GwsiftError, match=message):
        stream.push(bad)
    results = [first, stream.push(chunk(noise, 3, 5)), stream.close()]
    assert np.array_equal(joined(results), noise[: 5 * RATE])
    with pytest.raises(gwsift.GwsiftError, match="closed"):
        stream.push(chunk(noise, 5, 6))


def test_a_buffer_that_the_caller_reuses_is_copied(noise):
    stream, buffer, results = gwsift.Stream(sample_rate=RATE), np.empty(RATE), []
    for second in noise[: 5 * RATE].reshape(-1, RATE):
        buffer[:] = second
        results.append(stream.push(buffer))
    assert np.array_equal(joined([*results, stream.close()]), noise[: 5 * RATE])


@pytest.fixture
def runs(monkeypatch):
    """One entry for each time that the core is woken."""
    calls, explain = [], step.explain
    monkeypatch.setattr(step, "explain", lambda *given: calls.append(1) or explain(*given))
    return calls


def test_noise_wakes_the_core_only_at_the_end(noise, runs):
    assert not Run(noise).rows
    assert len(runs) <= 2


def test_an_inspiral_is_not_fitted_again_every_second(scene, noise, runs):
    assert not Run(noise + scene.merger(30.0, 110, (1.6, 1.4))).model.any()
    assert len(runs) < 9


def test_short_chunks_do_not_have_an_arch_fitted_at_each(scene, noise, runs):
    arch = scene.arch(60, 18, 38, 4.0, 22.3)
    assert snr(scene, Run(noise + arch, 1 / 16).model - arch) < 27
    assert len(runs) < 12


def test_a_glitch_that_is_not_due_is_not_settled_on_a_glimpse():
    young = replace(flag("H1", (9.2, 9.3), ""), patch=Patch(0, np.ones(1)))
    older = replace(young, start=8.7, end=8.8)
    done, running, settled = draft._triage([older, young], 10.0, 8.5, True)
    assert (done, running) == ([older], [])
    assert 8.8 <= settled < 9.2


def test_a_tone_that_falls_late_is_partial_for_what_had_left(scene, noise):
    position = np.clip((scene.times - 19) / 6, 0, 1)
    pitch = 40 - 150 * np.maximum(position - 0.65, 0) ** 2
    tone = np.sin(2 * np.pi * np.cumsum(pitch) / RATE) * np.sin(np.pi * position) ** 0.5
    run = Run(noise + scene.scaled(tone, 70))
    assert [row.verdict for row in run.rows if "had left" in row.reason] == ["partial"]
    assert not run.model[: 20 * RATE].any()


@pytest.mark.parametrize(
    ("pitches", "falls"),
    [([900, 700, 500, 300], True), ([42, 40, 40, 40], False), ([30, 34, 40, 50], False)],
)
def test_a_fall_before_the_loudest_tile_counts_only_if_it_is_steep(pitches, falls):
    tiles = Tiles(np.arange(4.0), np.array(pitches, float), np.full(4, 30.0), np.arange(30.0, 34))
    assert leading_edge._falls(SimpleNamespace(component="track", tiles=tiles)) == falls


def test_what_a_chunk_marks_as_an_injection_stays(scene, noise):
    stream = gwsift.Stream(budget=math.inf)
    strain = noise + scene.blip(16.5, 30, 60) + scene.blip(22.5, 30, 60)
    results = [
        stream.push(Strain(chunk, RATE, second, injected=((16, 17),) * (second == 16)))
        for second, chunk in enumerate(strain.reshape(-1, RATE))
    ]
    rows = [row for row in rows_of([*results, stream.close()]) if row.snr_before]
    assert [(row.label == "Injection", row.verdict) for row in rows] == [
        (True, "kept"),
        (False, "subtracted"),
    ]
