"""Which scenes one run of the core takes on, and what becomes of those that it cannot finish."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gwsift.inference.account import Account
from gwsift.inference.decide import Decision
from gwsift.inference.scenes import (
    COMPANIONS,
    LOUD,
    REACH,
    RINGING,
    RINGS,
    Scene,
    find_spans,
    merged,
)
from gwsift.jobs.findings import Transient
from gwsift.jobs.ledger import TOO_MUCH
from gwsift.jobs.live.draft import between
from gwsift.jobs.live.leading_edge import decide_live
from gwsift.jobs.live.timing import LATE, Late
from gwsift.strain.segment import Span
from gwsift.strain.tiles import Tiles

# So many separate loud transients in view are a storm. A glitch beside a merger is not.
STORM = 3


@dataclass
class Agenda:
    """Times are those of the blocks, at whose zero the earliest scene starts.

    Attributes:
        settled: What lies before this needs no verdict.
        horizon: What starts before this is due.
        newest: The end of the data that are judged.
        whole: Whether all scenes up to that end were taken on.
        late: Whether time ran out.
    """

    settled: float
    horizon: float
    newest: float
    whole: bool = True
    late: bool = False

    def spans(self, found: Sequence[Tiles], named: Sequence[Span]) -> list[Span]:
        """The scenes as `clean` would make them, the latest first.

        In a storm they would run together into one that is never finished. Then only the runs of
        triggers that are due are taken on, each by itself.
        """
        tiles, since = Tiles.joined(list(found)), max(self.settled - COMPANIONS, 0.0)
        reach = np.outer(np.where(tiles.snr > RINGS, RINGING, REACH), [-1, 1])
        runs = merged(np.vstack([tiles.spans() + reach, np.reshape(named, (-1, 2))]))
        loud = tiles.time[(tiles.snr > LOUD) & (tiles.time > since)]
        self.whole = sum(any((start < loud) & (loud < end)) for start, end in runs) < STORM
        if self.whole:
            spans, until = find_spans(found, named), self.newest
        else:
            spans, until = [run for run in runs[::-1] if run[1] > self.settled], self.horizon
        return [(max(start, since), end) for start, end in spans if end > since and start < until]

    def judge(self, scene: Scene) -> Decision:
        """The decision on a scene. Once time is up, each is flagged and left."""
        try:
            scene.priors.checkpoint()
            return decide_live(scene)
        except Late:
            self.late = True
            return Decision(Account.of(scene), (), {}, False)

    def explained(self, rows: Iterable[Transient], epoch: float) -> Iterator[Transient]:
        """The rows. Those left for lack of time say so, and end where the next run takes over."""
        start, end = epoch + self.settled, epoch + self.horizon
        for row in rows:
            if not (self.late and row.reason == TOO_MUCH):
                yield row
            elif row.start < end and row.end > start:
                yield replace(between(row, max(row.start, start), min(row.end, end)), reason=LATE)
