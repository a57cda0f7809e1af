"""Real detector strain, none of which the shipped models were trained on."""

import numpy as np
import pytest

import gwsift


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
    assert (blip.label, blip.verdict, merger.verdict) == ("Blip", "subtracted", "kept")
    assert (blip.time, merger.time) == pytest.approx((1186741855.769, 1186741861.52), abs=0.03)


@pytest.mark.parametrize("pattern", ["GW170817_L1*", "GW170817_*"])
@pytest.mark.parametrize("options", [{}, {"signals": [1187008882.43]}, {"band": (25, 1000)}])
def test_the_glitch_on_gw170817_goes(data_dir, pattern, options):
    (glitch,) = subtracted(clean(data_dir, pattern, **options)["L1"])
    assert glitch.time == pytest.approx(1187008881.39, abs=0.02)
    assert glitch.snr_before > 400
    assert glitch.verdict == "subtracted"


def test_the_o3b_burst_and_its_spikes_go(data_dir):
    result = clean(data_dir, "*O3b*.gwf")["H1"]
    assert subtracted(result)[0].snr_before > 200
    assert len(gwsift.clean(result.cleaned).transients) == 0


def test_scattered_light_that_could_hide_a_merger_is_flagged(data_dir):
    rows = clean(data_dir, "V-*")["V1"].findings.transients
    assert max(rows, key=lambda row: row.snr_before).verdict == "flagged"
