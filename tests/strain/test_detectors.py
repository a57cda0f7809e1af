import lal
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gwsift.strain import simulate
from gwsift.strain.detectors import antennas_at

NAMES, GPS = ("H1", "L1", "V1", "K1"), lal.LIGOTimeGPS(1_260_000_000)


@given(st.floats(0, 6.28), st.floats(-1.57, 1.57), st.floats(0, 3.14))
def test_patterns_and_delays_are_those_of_lalsuite(ra, dec, angle):
    (delays,), _ = antennas_at(NAMES, (ra, dec), float(GPS))
    wave = np.repeat([[1.0], [2.0]], 8, axis=1)
    seen = simulate.in_detectors(wave, 8, NAMES, (ra, dec), float(GPS), angle)
    for name, delay in zip(NAMES, delays, strict=True):
        site, sidereal = lal.cached_detector_by_prefix[name], lal.GreenwichMeanSiderealTime(GPS)
        plus, cross = lal.ComputeDetAMResponse(site.response, ra, dec, angle, sidereal)
        assert np.allclose(seen[name], plus + 2 * cross, atol=1e-5)
        assert abs(delay - lal.TimeDelayFromEarthCenter(site.location, ra, dec, GPS)) < 1e-9
