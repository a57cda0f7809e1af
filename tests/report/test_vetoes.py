from gwpy.segments import DataQualityDict
from hypothesis import given
from hypothesis import strategies as st

from gwsift.io.segments import write_flags
from gwsift.jobs.findings import Verdict
from gwsift.report.summary import Summary
from gwsift.report.vetoes import flags

T0 = 1_260_000_000


@given(st.lists(st.tuples(st.floats(0, 20), st.sampled_from(Verdict)), max_size=8))
def test_a_time_is_bad_just_where_something_is_left(make_row, tmp_path_factory, drawn):
    rows = [make_row(*each) for each in drawn]
    summary = Summary("L1", "L1:STRAIN", 2048, T0, T0 + 20, [(T0 + 10, T0 + 11)], rows)
    path = tmp_path_factory.mktemp("flags") / "segments.xml"
    write_flags(path, flags([summary]))
    read = {flag.tag: flag for flag in DataQualityDict.read(path).values()}
    for time in (step / 7 + 0.0123 for step in range(-7, 147)):
        near = {verdict for peak, verdict in drawn if abs(peak - time) < 0.3 and 0 < time < 20}
        wanted = {f"GWSIFT_{one.upper()}" for one in near - {Verdict.KEPT, Verdict.SUBTRACTED}}
        wanted |= {"GWSIFT_UNSEARCHED"} if 10 < time < 11 else set()
        wanted |= {"GWSIFT_BAD"} if wanted else set()
        assert {name for name, flag in read.items() if T0 + time in flag.active} == wanted
    assert all(flag.active == type(flag.active)(flag.active).coalesce() for flag in read.values())
