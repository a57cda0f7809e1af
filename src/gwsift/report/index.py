"""The index of a run over many stretches of time: a line for each, with a link to its report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gwsift.io.times import to_utc
from gwsift.jobs.findings import Verdict
from gwsift.jobs.review import Review
from gwsift.report.page import render
from gwsift.report.summary import Summary
from gwsift.report.vetoes import BAD, bad_time


class Entry(NamedTuple):
    """One stretch. It has no ``page`` if none of its files could be cleaned."""

    page: str
    summaries: Sequence[Summary]
    reviews: Sequence[Review]


class _Tally(NamedTuple):
    """What some of a detector's stretches add up to. Times are in seconds."""

    length: float
    unsearched: float
    bad: float
    counts: Counter[Verdict]
    loudest_left: float  # The SNR of a glitch that is still in the output.


def write_index(
    path: Path,
    entries: Sequence[Entry],
    failures: Sequence[str] = (),
    tables: Sequence[str] = (),
    note: str = "",
) -> None:
    """Write the page, with links to the files ``tables`` beside it."""
    summaries = [one for entry in entries for one in entry.summaries]
    render(
        path,
        "index.html",
        note=note,
        stretches=len(entries),
        failures=failures,
        tables=tables,
        counts=sum((one.counts for one in summaries), Counter[Verdict]()),
        detectors={
            name: _tally([one for one in summaries if one.detector == name])
            for name in sorted({one.detector for one in summaries})
        },
        reviews=[(entry.page, one) for entry in entries for one in entry.reviews],
        lines=[
            (entry.page, to_utc(one.start).replace("T", " "), one, _tally([one]))
            for entry in entries
            for one in entry.summaries
        ],
    )


def _tally(summaries: Sequence[Summary]) -> _Tally:
    rows = [row for one in summaries for row in one.transients]
    left = (row.snr_after for row in rows if row.verdict in (Verdict.PARTIAL, Verdict.FLAGGED))
    return _Tally(
        sum(one.end - one.start for one in summaries),
        sum(one.seconds_unsearched for one in summaries),
        sum(end - start for one in summaries for start, end in bad_time(one)[BAD]),
        Counter(row.verdict for row in rows),
        max(left, default=float("nan")),
    )
