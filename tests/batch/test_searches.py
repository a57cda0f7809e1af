"""What a search takes from a run: the bad segments, and detectors that are judged apart."""

import numpy as np
import pytest
from gwpy.segments import DataQualityDict
from pycbc.events import veto

import gwsift
from gwsift.io.formats import write_series
from gwsift.io.reading import survey
from gwsift.strain.series import Strain

T0 = 1_300_000_000


def test_independent_detectors_get_what_they_get_alone(brief, tmp_path, contents):
    paths = [brief["H1", 0], brief["L1", 0]]

    def clean(files, name, **options):
        return gwsift.clean_files(survey(files), tmp_path / name, report=False, **options)

    assert [row.verdict for row in clean(paths, "together").transients] == ["kept"] * 2
    run = clean(paths, "apart", independent=True)
    assert [row.verdict for row in run.transients] == ["subtracted"] * 2
    for path in paths:
        clean(path, path.stem)
        own = {item for item in contents(tmp_path / path.stem).items() if "GWSIFT" in item[0]}
        assert own and own <= contents(tmp_path / "apart").items()
    with pytest.raises(gwsift.GwsiftError, match="from another run"):
        clean(paths, "together", independent=True)


def test_an_independent_detector_may_change_its_rate_while_another_runs(night, brief, tmp_path):
    samples = night.whole.samples[: 16 * 4096]
    write_series(tmp_path / "h1.hdf5", Strain(samples, 4096, T0 + 280, "H1:STRAIN"))
    found = survey([*night.paths, brief["H1", 0], tmp_path / "h1.hdf5"])
    run = gwsift.clean_files(found, tmp_path, independent=True, report=False)
    assert not run.failures
    rates = [(one.detector, one.sample_rate) for one in run.summaries]
    assert rates == [("H1", 2048), ("H1", 4096), ("L1", 2048)]


def test_gwpy_and_pycbc_read_the_bad_segments(brief, tmp_path):
    absent = tmp_path / f"L-L1_SIM-{T0 + 5000}-16.hdf5"
    settings = gwsift.Settings(glitches={"L1": [T0 + 1004]})  # There is none, so it is flagged.
    run = gwsift.clean_files(survey([*brief.values(), absent]), tmp_path, settings, report=False)
    path = str(tmp_path / "segments.xml")
    flags = DataQualityDict.read(path)

    def seconds(spans):
        return [(float(start - T0), float(end - T0)) for start, end in spans]

    known = [(start, start + 16) for start in (0, 1000, 2000, 5000)]
    assert len(flags) == 10 and seconds(flags["L1:GWSIFT_BAD:1"].known) == known
    assert seconds(flags["L1:GWSIFT_FLAGGED:1"].active) == [(1003.75, 1004.25)]
    assert seconds(flags["H1:GWSIFT_BAD:1"].active) == [(0, 0.25), (15.75, 16)]
    assert seconds(flags["L1:GWSIFT_UNSEARCHED:1"].active)[-1] == (5000, 5016)
    livingston = run.summaries[1]
    assert seconds(livingston.unsearched) == seconds(flags["L1:GWSIFT_UNSEARCHED:1"].active)[:-1]
    assert (livingston.seconds_searched, livingston.seconds_unsearched) == (46.5, 1.5)
    for name, flag in flags.items():
        theirs = veto.select_segments_by_definer(path, flag.tag, flag.ifo)
        assert seconds(theirs) == seconds(flag.active), name
    triggers = T0 + np.array([0.1, 8, 1004, 1008, 5008])
    kept, _ = veto.indices_outside_segments(triggers, [path], "L1", "GWSIFT_BAD")
    assert kept.tolist() == [1, 3]
