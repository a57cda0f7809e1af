"""What a run comes to: the time searched, the verdicts given and the transients worth a picture."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from igwn_segments import segment, segmentlist

from gwsift.jobs.findings import Findings, Transient, Verdict
from gwsift.strain.segment import Span
from gwsift.strain.series import Source, end_time

# Pictures on one page. Each takes about 70 kB and a sixth of a second.
MAX_PICTURES = 24
# Verdicts in the order in which they need attention, and their shares of the pictures.
SHARES = {
    Verdict.PARTIAL: 2,
    Verdict.FLAGGED: 2,
    Verdict.NOISY: 1,
    Verdict.KEPT: 1,
    Verdict.SUBTRACTED: 1,
}


class Summary(NamedTuple):
    """One detector's part of a run. Times are GPS, and ``between`` is seconds with no input."""

    detector: str
    channel: str
    sample_rate: float
    start: float
    end: float
    unsearched: list[tuple[float, float]]
    transients: list[Transient]
    between: float = 0.0

    @property
    def seconds_searched(self) -> float:
        return self.end - self.start - self.between - self.seconds_unsearched

    @property
    def seconds_unsearched(self) -> float:
        return sum(end - start for start, end in self.unsearched)

    @property
    def counts(self) -> Counter[Verdict]:
        return Counter(row.verdict for row in self.transients)


def summarise(detector: str, source: Source, findings: Findings) -> Summary:
    """Sum up what was found in a source, and the spans of it that no stretch covers."""
    end = end_time(source)
    unsearched, reached = [], source.t0
    for low, high in [*sorted(stretch[:2] for stretch in findings.stretches), (end, end)]:
        if low - reached > 1.5 / source.sample_rate:  # Less is the rounding of a cut to a sample.
            unsearched.append((reached, low))
        reached = max(reached, high)
    return Summary(
        detector, source.name, source.sample_rate, source.t0, end, unsearched, findings.transients
    )


def combined(summaries: Iterable[Summary]) -> list[Summary]:
    """One summary for each detector and rate, of stretches that are in order of time.

    The time between stretches was never given to clean, so it does not count as unsearched.
    """
    groups = defaultdict(list)
    for one in summaries:
        groups[one.detector, one.sample_rate].append(one)
    result = []
    for group in groups.values():
        whole = group[0]._replace(
            end=group[-1].end,
            unsearched=[span for one in group for span in one.unsearched],
            transients=[row for one in group for row in one.transients],
            between=sum(later.start - earlier.end for earlier, later in pairwise(group)),
        )
        result.append(whole)
    return sorted(result, key=lambda one: one.detector)


def union(spans: Iterable[Span]) -> segmentlist:
    """The time that any span covers, as disjoint spans in order."""
    return segmentlist(segment(*span) for span in spans if span[0] < span[1]).coalesce()


def worth_a_picture(transients: Iterable[Transient]) -> list[Transient]:
    """At most `MAX_PICTURES`: the loudest of each verdict, doubtful verdicts first.

    Partial subtractions are ranked by what they left. One verdict's unused share goes to the rest.
    """
    ranked = sorted(
        transients,
        key=lambda row: -(row.snr_after if row.verdict == Verdict.PARTIAL else row.snr_before),
    )
    claims = [
        (place / share, row)
        for verdict, share in SHARES.items()
        for place, row in enumerate(row for row in ranked if row.verdict == verdict)
    ]
    granted = sorted(range(len(claims)), key=lambda index: claims[index][0])[:MAX_PICTURES]
    return [claims[index][1] for index in sorted(granted)]
