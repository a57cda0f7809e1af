"""The time that stays bad after cleaning, as data-quality flags."""

from collections.abc import Sequence

from gwsift.io.segments import Flag
from gwsift.jobs.check import MARGIN
from gwsift.jobs.findings import Verdict
from gwsift.report.summary import Summary, union
from gwsift.strain.segment import Span

BAD, UNSEARCHED = "bad", "unsearched"
MEANINGS = {
    Verdict.FLAGGED: "A likely glitch was left in the data",
    Verdict.PARTIAL: "A glitch was subtracted but some of it is left",
    Verdict.NOISY: "The noise is louder than its spectrum says",
    UNSEARCHED: "No data, or data that were not searched for glitches",
    BAD: "Flagged, partial, noisy or unsearched",
}


def bad_time(summary: Summary) -> dict[str, list[Span]]:
    """The disjoint GPS spans of each of `MEANINGS`.

    A transient gets the margin within which a subtraction is checked: what is left may lie there.
    """
    spans: dict[str, list[Span]] = {kind: [] for kind in MEANINGS}
    for row in summary.transients:
        if row.verdict in spans:
            start, end = max(row.start - MARGIN, summary.start), min(row.end + MARGIN, summary.end)
            spans[row.verdict].append((start, end))
    spans[UNSEARCHED] = summary.unsearched
    spans[BAD] = [span for each in spans.values() for span in each]
    return {kind: union(each) for kind, each in spans.items()}


def flags(summaries: Sequence[Summary], given: Sequence[tuple[str, Span]] = ()) -> list[Flag]:
    """Each detector's flags. What was ``given`` to clean but has no summary is unsearched."""
    result = []
    for detector in sorted({one.detector for one in summaries} | {name for name, _ in given}):
        own = [one for one in summaries if one.detector == detector]
        covered = union((one.start, one.end) for one in own)
        missed = list(union(span for name, span in given if name == detector) - covered)
        known, times = union([*covered, *missed]), list(map(bad_time, own))
        for kind, meaning in MEANINGS.items():
            spans = [span for one in times for span in one[kind]]
            active = union([*spans, *missed] if kind in (UNSEARCHED, BAD) else spans)
            result.append(Flag(detector, f"GWSIFT_{kind.upper()}", meaning, known, active))
    return result
