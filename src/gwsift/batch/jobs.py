"""The work of a run: blocks to sift, and files to write once the blocks around them are done."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gwsift.batch.identity import as_json
from gwsift.batch.marks import Valid
from gwsift.batch.products import Draws, Products
from gwsift.batch.record import describe_job, describe_piece, write_record
from gwsift.batch.segments import REACH, settings_for
from gwsift.errors import GwsiftError, describe
from gwsift.inference.block import PADDING
from gwsift.io.masks import INVALID
from gwsift.io.output import staged
from gwsift.io.piece import File, Piece, UnreadableError, reading
from gwsift.io.recording import Recording, join
from gwsift.jobs.blocks import plan, require_searched
from gwsift.jobs.findings import Findings
from gwsift.jobs.patches import Patch
from gwsift.jobs.settings import Settings
from gwsift.jobs.sift import sift
from gwsift.limits import MIN_DURATION
from gwsift.strain.series import end_time

# Seconds by which a patch may extend beyond its block: the padding, and that of the FFT.
PATCH_REACH = 2 * PADDING


class Sifted(NamedTuple):
    """What a block gave: findings by detector, and why any file in it could not be read."""

    findings: dict[str, Findings]
    unreadable: dict[Path, str]


@dataclass(frozen=True, eq=False)
class Block:
    """A GPS span of all detectors. It is pure, so it may run anywhere and more than once."""

    span: tuple[float, float]
    recordings: dict[str, Recording] = field(repr=False)
    settings: Settings = field(repr=False)

    def sift(self) -> Sifted:
        """Find and fit the transients. A file that proves damaged counts as a gap."""
        sources = self.recordings
        unreadable: dict[Path, str] = {}
        while True:
            try:
                valid = {name: Valid.of(one) for name, one in sources.items()}
                return Sifted(sift(valid, self.span, self.settings), unreadable)
            except UnreadableError as error:
                unreadable[error.path] = str(error)
                sources = {
                    name: one.keeping(lambda piece: piece.path not in unreadable)
                    for name, one in sources.items()
                }
            except GwsiftError:
                raise
            except Exception as error:  # Even data that nobody foresaw must not end a long run.
                cause = f"{type(error).__name__}: {describe(error)}"
                raise GwsiftError(
                    f"failed in GPS {self.span[0]} to {self.span[1]} ({cause})"
                ) from error


@dataclass(frozen=True, eq=False)
class Job:
    """One channel of one file."""

    products: Products
    offset: int  # Of its first sample, in its recording.
    joined: bool  # Whether the recording has other files.
    description: dict[str, Any]
    blocks: list[Block] = field(repr=False)

    def _gather(self, results: Iterable[Sifted]) -> tuple[Findings, bool]:
        """The part of its blocks' findings that concerns the file, and whether it gets spectra."""
        piece, found = self.products.piece, Findings()
        for result in results:
            if piece.path in result.unreadable:
                raise GwsiftError(result.unreadable[piece.path])
            found.extend(result.findings[piece.detector])
        start, end = piece.t0, end_time(piece)

        def reaches_in(patch: Patch | None) -> bool:
            return (
                patch is not None and -len(patch.samples) < patch.start - self.offset < piece.size
            )

        findings = Findings(
            [row for row in found.transients if start <= row.time < end or reaches_in(row.patch)],
            [
                stretch._replace(start=max(stretch.start, start), end=min(stretch.end, end))
                for stretch in found.stretches
                if stretch.start < end and start < stretch.end
            ],
            reviews=[one for one in found.reviews if start <= one.time < end],
        )
        # A short file is searched with its neighbours, and comes out even if it lies at an end.
        short = end - start < MIN_DURATION and self.joined
        if not short and not piece.failing(*INVALID):
            require_searched(str(piece.path), findings)
        opens = any(start <= stretch.start < end for stretch in found.stretches)
        return findings, opens if short else bool(findings.stretches)

    def writer(self, results: list[Sifted]) -> Callable[[Path], None]:
        """The task that writes the file into a folder. It carries no blocks to its worker."""
        unreadable = sorted({path.name for result in results for path in result.unreadable})
        return partial(replace(self, blocks=[])._write, *self._gather(results), unreadable)

    def _write(
        self, findings: Findings, spectra: bool, unreadable: list[str], folder: Path
    ) -> None:
        """An attempt has a folder of its own, as a worker that is given up may still be writing."""
        piece = self.products.piece
        if not folder.is_dir():
            raise GwsiftError(f"a worker cannot see {folder.parent}; it needs a shared file system")
        with staged(folder, overwrite=True, name="attempt") as attempt:
            self.products.write(attempt, findings, self.offset, spectra)
            write_record(attempt, self.products, self.description, findings, unreadable)
            with reading(piece.path):
                if File.at(piece.path) != piece.file:
                    raise GwsiftError("changed while it was being cleaned")


def plan_jobs(
    pieces: list[Piece], settings: Settings, format: str | None, draws: Draws
) -> list[Job]:
    """The jobs of one segment, to be written in ``format`` or else each in its own."""
    recordings, settings = join(pieces), settings_for(pieces, settings)
    spans, described = plan(recordings, settings), as_json(settings)

    def near(start: float, end: float) -> dict[str, Recording]:
        return {name: one.within(start - REACH, end + REACH) for name, one in recordings.items()}

    blocks = [Block(span, near(*span), settings) for span in spans]
    files, jobs = {piece: describe_piece(piece) for piece in pieces}, []
    for piece in pieces:
        products = Products(piece, format or piece.format, draws)
        start, end = piece.t0, end_time(piece)
        context = [other for one in near(start, end).values() for other in one.pieces]
        first = bisect_right(spans, start - PATCH_REACH, key=lambda span: span[1])
        last = bisect_left(spans, end + PATCH_REACH, key=lambda span: span[0])
        recording = recordings[piece.detector]
        description = describe_job(products, context, spans[first:last], described, files)
        offset, joined = recording.index(start), len(recording.pieces) > 1
        jobs.append(Job(products, offset, joined, description, blocks[first:last]))
    return jobs
