"""Real strain. The shipped model has learned from five glitches around the catalog events."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

import gwsift
from gwsift.strain import simulate


def clean(data_dir, pattern, **options):
    return gwsift.clean(gwsift.read(sorted((data_dir / "strain").glob(pattern))), **options)


def subtracted(result):
    return [row for row in result.findings.transients if row.patch]


@pytest.mark.parametrize(
    "pattern",
    [f"{site}-*-{start}-32.hdf5" for site in "HL" for start in (1126259446, 1135136334)]
    + ["GW190521_H1*", "GW190521_L1*", "GW190521_*", "GW170817_H1*", "H-*-1186741846-32.hdf5"],
)
def test_mergers_are_untouched(data_dir, pattern):
    for result in clean(data_dir, pattern).values():
        assert np.array_equal(result.cleaned.value, result.source.samples)


def test_the_blip_before_gw170814_goes_and_the_merger_stays(data_dir):
    blip, merger = clean(data_dir, "L-*-1186741846-32.hdf5")["L1"].findings.transients
    assert (blip.label[:4], blip.verdict, merger.verdict) == ("Blip", "subtracted", "kept")
    assert (blip.time, merger.time) == pytest.approx((1186741855.769, 1186741861.52), abs=0.03)


@pytest.mark.parametrize("pattern", ["GW170817_L1*", "GW170817_*"])
@pytest.mark.parametrize("options", [{}, {"signals": [1187008882.43]}, {"band": (25, 1000)}])
def test_the_glitch_on_gw170817_goes(data_dir, pattern, options):
    (glitch,) = subtracted(clean(data_dir, pattern, **options)["L1"])
    assert glitch.time == pytest.approx(1187008881.39, abs=0.02)
    assert glitch.snr_before > 400
    # This copy of the data is cut off at 20 Hz, where the glitch rings on.
    assert glitch.verdict == "partial"
    assert float(glitch.reason.split()[-2]) < 30


def test_the_o3b_burst_and_its_spikes_go(data_dir):
    result = clean(data_dir, "*O3b*.gwf")["H1"]
    assert subtracted(result)[0].snr_before > 200
    assert len(gwsift.clean(result.cleaned).transients) == 0


def test_the_scattered_light_in_virgo_goes(data_dir):
    rows = subtracted(clean(data_dir, "V-V1_*-1185389792-32.hdf5")["V1"])
    assert any(row.label == "Scattered_Light" and abs(row.time - 1185389810) < 3 for row in rows)


def event(data_dir, name):
    (path,) = (data_dir / "events").glob(f"{name}*")
    with h5py.File(path) as file:
        return gwsift.read(path), float(file.attrs["merger"])


def band_power(result, time, band=(18, 60)):
    """The whitened power around a time, over its median."""
    white = result.cleaned.whiten(asd=result.asd, fduration=2).bandpass(*band)
    power = np.convolve(white.value**2, np.ones(int(1.5 * white.sample_rate.value)), "same")
    return power[abs(white.times.value - time).argmin()] / np.median(power)


def test_the_arches_of_gw191109_go_and_the_noise_under_them_stays(data_dir):
    strain, merger = event(data_dir, "GW191109")
    results = gwsift.clean(strain, signals=[merger])
    for name, offset in (("H1", -4.7), ("H1", -1.7), ("L1", 19.0), ("L1", 22.3)):
        rows = [r for r in subtracted(results[name]) if r.start < merger + offset < r.end]
        assert [row.label for row in rows] == ["Scattered_Light"]
        assert 0.6 < band_power(results[name], merger + offset) < 1.6
    for result in results.values():
        assert "named as a signal" in result.transients["reason"]
    # The disputed excess under the merger in Livingston.
    assert [one.reviews[0]["affected"] for one in results.values()] == [False, True]
    assert results["L1"].reviews[0]["residual_frequency"] == pytest.approx(24, abs=2)


@pytest.mark.parametrize("offset", [-27.7, -21.3, -14.7])
def test_a_merger_on_one_of_a_train_of_loud_arches_is_kept_and_they_go(data_dir, offset):
    """Neither the next arch, nor half an arch, nor a sideband may pass for another signal."""
    strain, merger = event(data_dir, "GW190620")
    strain = strain["L1"].load()
    rate, time = strain.sample_rate, merger + offset
    wave = simulate.merger(strain.size, rate, time - strain.t0, (45, 40))
    wave = simulate.at_snr(wave, 15, rate, gwsift.clean(strain).findings.spectrum())
    result = gwsift.clean(replace(strain, samples=strain.samples + wave), signals=[time, merger])
    others = [row for row in result.findings.transients if not row.patch]
    assert [row.reason for row in others] == ["named as a signal"] * 2
    assert max(row.snr_after for row in subtracted(result)) < 6.5


def test_a_burst_of_snr_2000_goes_though_a_template_holds_most_of_it(data_dir):
    strain, merger = event(data_dir, "GW191204_171526")
    (burst,) = subtracted(gwsift.clean(strain, signals=[merger])["H1"])
    assert burst.snr_before > 2000 and burst.snr_after < 6.5


def test_the_saved_spectrum_is_that_of_the_cleaned_data(data_dir):
    strain, merger = event(data_dir, "GW190513")
    result = gwsift.clean(strain["L1"], signals=[merger])
    dirty, cleaned = (
        series.asd(4, 2, method="median").crop(20, 23).value.mean()
        for series in (result.cleaned + result.glitch_model, result.cleaned)
    )
    assert dirty > 3 * cleaned
    saved = result.asd.value[abs(result.asd.frequencies.value - 21.5) < 1.5].mean()
    assert 0.6 < saved / cleaned < 1.4
