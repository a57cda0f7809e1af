from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from gwsift.jobs.findings import Verdict
from gwsift.report.comparison import compare, compare_spectra
from gwsift.strain.resample import resample


def test_a_subtracted_glitch_is_bright_before_and_noise_after(run):
    seen = compare(*run, run.findings.transients[0])
    before, after = seen.scans
    row, column = np.unravel_index(before.argmax(), before.shape)
    assert 24 < before.max() < 33
    assert abs(seen.scan_times[column]) < 0.003
    assert 50 < seen.frequencies[row] < 160
    assert after.max() < 5
    assert np.std(seen.data - seen.model) == pytest.approx(1, abs=0.12)


def test_a_residue_shows_at_its_own_strength(run):
    before, after = compare(*run, run.findings.transients[2]).scans
    assert after.max() / before.max() == pytest.approx(0.4, abs=0.08)


def test_a_kept_transient_looks_the_same_after(run):
    seen = compare(*run, run.findings.transients[1])
    assert np.array_equal(*seen.scans)
    assert not seen.model.any()


def test_a_residue_of_another_q_chooses_the_scan(run):
    rate, row = run.source.sample_rate, run.findings.transients[0]
    times = np.arange(run.source.size) / rate - (row.time - run.source.t0)
    ring = 4e-22 * np.exp(-((times / 0.02) ** 2)) * np.cos(2 * np.pi * 320 * times)
    source = replace(run.source, samples=run.source.samples + ring)
    assert compare(source, run.findings, row).q == 5
    assert compare(source, run.findings, replace(row, verdict=Verdict.PARTIAL)).q == 40


def test_the_picture_depends_on_neither_rate_nor_precision(run):
    row, samples = run.findings.transients[1], run.source.samples[: 28 * 2048]
    fast = resample(samples, 8 * len(samples)).astype(np.float32)
    slow = compare(*run, row)
    other = compare(replace(run.source, samples=fast, sample_rate=8 * 2048), run.findings, row)
    assert other.scans[0].max() == pytest.approx(slow.scans[0].max(), rel=0.01)
    assert other.data.max() == pytest.approx(slow.data.max(), rel=0.03)


@pytest.mark.parametrize("time", [1.6, 28.4, 33.6, 38.4])
def test_just_the_time_not_searched_is_blank_and_the_rest_is_quiet(run, make_row, time):
    seen = compare(*run, make_row(time, Verdict.KEPT), duration=4)
    times = time + seen.scan_times
    searched = (abs(times - 15) <= 13.5) | (abs(times - 36) <= 2.5)
    assert np.array_equal(np.isfinite(seen.scans[0]).all(axis=0), searched)
    assert np.nanmax(seen.scans[0]) < 5.5
    assert np.isfinite(seen.data).sum() == pytest.approx(2.1 * run.source.sample_rate, abs=2)


def test_a_long_transient_fits_in_its_picture(run):
    row = run.findings.transients[0]
    seen = compare(*run, replace(row, start=row.time - 0.3, end=row.time + 1.6))
    assert seen.times[-1] > 1.6


def test_spectra_are_welchs_around_the_loudest_subtraction(run):
    spectra, rate = compare_spectra(*run), run.source.sample_rate
    assert spectra.start < run.findings.transients[0].time < spectra.end
    start, stop = (round((time - run.source.t0) * rate) for time in (spectra.start, spectra.end))
    strain = run.source.samples[start:stop]
    cleaned = strain - run.findings.glitch_model(start, stop)
    for ours, samples in (spectra.before, strain), (spectra.after, cleaned):
        power = signal.welch(samples, rate, nperseg=4 * rate, noverlap=3 * rate)[1]
        # Matplotlib's Hann window is one sample shorter than SciPy's.
        np.testing.assert_allclose(ours[40:], np.sqrt(power[40:]), rtol=2e-3)


def test_spectra_stop_at_a_gap(run):
    row = replace(run.findings.transients[0], time=run.source.t0 + 27)
    spectra = compare_spectra(run.source, replace(run.findings, transients=[row]))
    assert spectra.end == run.source.t0 + 30
    assert np.isfinite(spectra.before).all()
