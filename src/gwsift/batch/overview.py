"""What sums up a run: the table of transients, the bad segments, the reviews and the pages."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from gwsift.batch.identity import as_json, build, checksum
from gwsift.batch.products import Products
from gwsift.batch.saved import SavedFindings
from gwsift.batch.segments import split
from gwsift.errors import GwsiftError
from gwsift.io.output import write_csv
from gwsift.io.piece import Piece
from gwsift.io.recording import join
from gwsift.io.segments import write_flags
from gwsift.jobs.findings import COLUMNS, Transient
from gwsift.jobs.review import Review
from gwsift.jobs.settings import Settings
from gwsift.report.provenance import identify
from gwsift.report.summary import Summary, summarise
from gwsift.report.vetoes import flags
from gwsift.strain.segment import Span

TABLE, SEGMENTS, REVIEW, REPORT = "transients.csv", "segments.xml", "review.json", "report.html"


class Overview(NamedTuple):
    """How to write a table or a page, and a checksum of all that it is made from."""

    subject: str
    write: Callable[[Path], None]


def is_overview(name: str) -> bool:
    """Whether a run may give a file this name."""
    return name in (TABLE, SEGMENTS, REVIEW) or bool(re.fullmatch(r"report[-\w]*\.html", name))


def plan_pages(segments: list[list[Piece]]) -> dict[str, list[Piece]]:
    """The files of each stretch of time, by the name of its page."""
    pages = {}
    for pieces in split(piece for each in segments for piece in each):
        try:
            join(pieces)
            pages[f"report-{pieces[0].t0:.0f}.html"] = pieces
        except GwsiftError:  # Judged by itself, a detector may change its rate while another runs.
            for own in (each for each in segments if each[0] in pieces):
                pages[f"report-{own[0].t0:.0f}-{own[0].detector}.html"] = own
    return pages if len(pages) != 1 else {REPORT: pages.popitem()[1]}


def plan_overviews(
    pages: Mapping[str, list[Piece]], settings: Settings, report: bool
) -> dict[str, list[Piece]]:
    """The files that each overview is to describe, with the quickest to write first."""
    everything = [piece for pieces in pages.values() for piece in pieces]
    tables = dict.fromkeys([TABLE, SEGMENTS, *[REVIEW] * bool(settings.mergers())], everything)
    return {**tables, **pages, REPORT: everything} if report else tables


class Page:
    """The results for one stretch of time, in which the files that failed are gaps."""

    def __init__(
        self, folder: Path, pieces: list[Piece], finished: Mapping[Piece, Products]
    ) -> None:
        cleaned = [piece for piece in pieces if piece in finished]
        self.inputs = [piece.path for piece in cleaned]
        self.records = [folder / finished[piece].name("record") for piece in cleaned]
        self.sources = {
            name: one.keeping(finished.__contains__) for name, one in join(pieces).items()
        }
        self.findings = {
            name: SavedFindings(folder, one, [finished[piece] for piece in one.pieces])
            for name, one in self.sources.items()
        }
        self.summaries = [summarise(n, self.sources[n], self.findings[n]) for n in self.sources]
        self.reviews = [review for one in self.findings.values() for review in one.reviews]

    @cached_property
    def subject(self) -> str:
        """A checksum of the results, which their records stand for, and of the inputs' paths."""
        return checksum([as_json(self.inputs), [identify(one).checksum for one in self.records]])


@dataclass(frozen=True)
class Outcome:
    """All that a run has to tell.

    Attributes:
        given: The detector and the span of each input, cleaned or not.
        other_inputs: The files that the settings came from.
    """

    pages: Mapping[str, Page]
    given: Sequence[tuple[str, Span]]
    failures: Sequence[str]
    settings: Settings
    other_inputs: Sequence[Path]
    note: str

    @property
    def summaries(self) -> list[Summary]:
        """One for each detector in each stretch."""
        return [one for page in self.pages.values() for one in page.summaries]

    @property
    def reviews(self) -> list[Review]:
        """In order of time."""
        reviews = (one for page in self.pages.values() for one in page.reviews)
        return sorted(reviews, key=lambda one: one.time)

    def overviews(self) -> dict[str, Overview]:
        """Every overview that there can be of it, by file name."""
        shared = checksum(as_json([build(), self.settings, self.other_inputs, self.note]))
        pages = [page.subject for page in self.pages.values()]
        whole = checksum(as_json([shared, pages, self.given, self.failures]))
        result = {
            TABLE: Overview(whole, self._write_table),
            SEGMENTS: Overview(whole, self._write_segments),
            REVIEW: Overview(whole, self._write_reviews),
        }
        if REPORT in self.pages:
            note = " ".join([self.note, *(f"Not cleaned: {line}." for line in self.failures)])
            write = partial(self._write_page, self.pages[REPORT], note.strip(), "")
            return result | {REPORT: Overview(whole, write)}
        for name, page in self.pages.items():
            if page.records:
                write = partial(self._write_page, page, self.note, REPORT)
                result[name] = Overview(checksum([shared, page.subject]), write)
        return result | {REPORT: Overview(whole, self._write_index)}

    def _write_table(self, path: Path) -> None:
        rows = in_order(self.summaries)
        write_csv(path, COLUMNS, map(cells, rows))

    def _write_segments(self, path: Path) -> None:
        write_flags(path, flags(self.summaries, self.given))

    def _write_reviews(self, path: Path) -> None:
        path.write_text(json.dumps([one.summary() for one in self.reviews], indent=1) + "\n")

    def _write_page(self, page: Page, note: str, index: str, path: Path) -> None:
        from gwsift.report.page import write_report

        inputs = [*page.inputs, *self.other_inputs]
        write_report(
            path, page.sources, page.findings, self.settings, inputs, note=note, index=index
        )

    def _write_index(self, path: Path) -> None:
        from gwsift.report.index import Entry, write_index

        entries = [
            Entry(name if page.records else "", page.summaries, page.reviews)
            for name, page in self.pages.items()
        ]
        write_index(path, entries, self.failures, (TABLE, SEGMENTS), self.note)


def in_order(summaries: Iterable[Summary]) -> list[Transient]:
    """The transients of all detectors, in order of time."""
    return sorted((row for one in summaries for row in one.transients), key=lambda row: row.time)


def cells(row: Transient) -> list[str | float]:
    """A row as the table has it."""
    return [_cell(row, name) for name in COLUMNS]


def _cell(row: Transient, name: str) -> str | float:
    """A value without the digits that mean nothing."""
    value = getattr(row, name)
    if name in ("time", "start", "end"):
        return round(value, 6)
    return float(f"{value:.5g}") if isinstance(value, float) else value
