"""What sums up a whole run: the table of transients, the reviews and the report."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from gwsift.batch.products import Products
from gwsift.batch.record import SavedFindings
from gwsift.errors import GwsiftError
from gwsift.io.output import write_csv
from gwsift.io.piece import Piece
from gwsift.io.recording import Recording, join
from gwsift.jobs.findings import COLUMNS, Transient
from gwsift.jobs.review import Review

TABLE, REVIEW = "transients.csv", "review.json"


class Page(NamedTuple):
    """A report's file name, and the strain that it covers."""

    name: str
    recordings: dict[str, Recording]

    def results(
        self, folder: Path, finished: Mapping[Piece, Products]
    ) -> tuple[dict[str, Recording], dict[str, SavedFindings]]:
        """Each detector's strain, with gaps for the files that failed, and its findings."""
        sources = {
            name: one.keeping(lambda piece: piece in finished)
            for name, one in self.recordings.items()
        }
        return sources, {
            name: SavedFindings(folder, one, [finished[piece] for piece in one.pieces])
            for name, one in sources.items()
        }


def plan_pages(segments: list[list[Piece]]) -> list[Page]:
    """One report for everything or, if the segments' samples do not line up, one for each."""
    try:
        return [Page("report.html", join(piece for pieces in segments for piece in pieces))]
    except GwsiftError:
        return [Page(f"report-{pieces[0].t0:.0f}.html", join(pieces)) for pieces in segments]


def write_table(path: Path, transients: Iterable[Transient]) -> None:
    """Write the transients as CSV."""
    write_csv(path, COLUMNS, ([_cell(row, name) for name in COLUMNS] for row in transients))


def write_reviews(path: Path, reviews: Iterable[Review]) -> None:
    """Write a JSON list, with an object for each named signal in each detector."""
    ordered = sorted(reviews, key=lambda one: one.time)
    path.write_text(json.dumps([one.summary() for one in ordered], indent=1) + "\n")


def _cell(row: Transient, name: str) -> str | float:
    """A value without the digits that mean nothing."""
    value = getattr(row, name)
    if name in ("time", "start", "end"):
        return round(value, 6)
    return float(f"{value:.5g}") if isinstance(value, float) else value
