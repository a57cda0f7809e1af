from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gwsift.jobs.findings import Findings, Stretch, Verdict
from gwsift.report.summary import MAX_PICTURES, summarise, worth_a_picture


@given(st.lists(st.tuples(st.integers(0, 39), st.integers(1, 10)), max_size=8))
def test_unsearched_time_is_what_no_stretch_covers(run, spans):
    t0, searched = run.source.t0, np.zeros(40, bool)
    stretches = [Stretch(t0 + low, t0 + min(low + size, 40), None, None) for low, size in spans]
    for low, size in spans:
        searched[low : low + size] = True
    summary = summarise("L1", run.source, Findings([], stretches))
    listed = [second for low, high in summary.unsearched for second in np.arange(low, high) - t0]
    assert listed == list(np.flatnonzero(~searched))
    assert summary.seconds_unsearched == (~searched).sum()


@given(st.lists(st.integers(0, 40), min_size=len(Verdict), max_size=len(Verdict)))
def test_the_loudest_of_every_verdict_are_pictured(make_row, counts):
    rows = [
        make_row(0, verdict, 10.0 + place, snr_after=6.0 + place)
        for verdict, count in zip(Verdict, counts, strict=True)
        for place in range(count)
    ]
    chosen = worth_a_picture(rows)
    assert len(chosen) == min(len(rows), MAX_PICTURES)
    for verdict, count in zip(Verdict, counts, strict=True):
        snrs = [row.snr_before for row in chosen if row.verdict == verdict]
        assert len(snrs) >= min(count, 3)
        assert snrs == [9.0 + count - place for place in range(len(snrs))]


def test_loud_subtractions_do_not_crowd_out_faint_doubts(make_row):
    rows = [make_row(0, Verdict.SUBTRACTED, 500.0)] * 1000
    rows += [make_row(0, Verdict.PARTIAL, 20.0 - left, snr_after=left) for left in range(6, 16)]
    chosen = worth_a_picture(rows)
    assert Counter(row.verdict for row in chosen) == {"partial": 10, "subtracted": 14}
    assert chosen[0].snr_after == 15
