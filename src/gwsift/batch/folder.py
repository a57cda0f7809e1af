"""The output folder: what in it is finished, what is in the way, and what has to go and when."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from gwsift.batch.jobs import Job
from gwsift.batch.manifest import MANIFEST, Manifest
from gwsift.batch.overview import REPORT, REVIEW, SEGMENTS, TABLE, Overview, is_overview
from gwsift.batch.record import State, outputs_on_record, state_of
from gwsift.errors import GwsiftError
from gwsift.io.output import check_can_write, check_writable
from gwsift.io.piece import Piece
from gwsift.io.reading import Progress


class Folder:
    """A run's view of its folder. At no moment does an overview stand beside other results.

    Attributes:
        todo: The jobs that have no finished result here.
    """

    def __init__(
        self,
        path: Path,
        jobs: list[Job],
        overviews: Mapping[str, Iterable[Piece]],
        inputs: list[Path],
        overwrite: bool,
        resume: bool,
    ) -> None:
        """``overviews`` gives the inputs that each table and page describes, by its file name."""
        self.path, self._inputs, self._replace = path, inputs, overwrite or resume
        self._records = {job.products.name("record") for job in jobs}
        self._states = {job: state_of(path, job.products, job.description) for job in jobs}
        self.todo = [job for job in jobs if overwrite or self._states[job] != State.FINISHED]
        changing = {job.products.piece for job in self.todo}
        self._planned = list(overviews)
        self._unaffected = {name for name in overviews if changing.isdisjoint(overviews[name])}
        self._withdrawn = False

    def check(self) -> None:
        """Refuse, before any work, to write where it would do harm or fail."""
        names = [name for job in self.todo for name in job.products.names()]
        if len(set(names)) < len(names):
            raise GwsiftError(
                "two inputs lie within one second, so their results would share a name"
            )
        results = {job: self._results_of(job) for job in self.todo}
        check_writable((path for paths in results.values() for path in paths), self._inputs, True)
        for job, paths in results.items():
            if paths and not self._may_replace(job):
                raise _in_the_way(paths[0], "is from another run")
        self._standing()
        if self.todo:
            check_can_write(self.path)

    def make_way(self, job: Job) -> None:
        """Remove what a job's new results outdate. They are whole, and about to move in."""
        if not self._withdrawn:
            manifest, standing = self._standing()
            manifest.remove(standing - self._unaffected)
            self._withdrawn = True
        for path in self._results_of(job) if self._may_replace(job) else ():
            path.unlink(missing_ok=True)

    def publish(
        self, overviews: Mapping[str, Overview], records: Iterable[str], progress: Progress
    ) -> None:
        """Write the overviews that are missing or out of date, and remove any others."""
        manifest, standing = self._standing()
        current = {n for n, one in overviews.items() if manifest.describes(n, one.subject)}
        manifest.remove(standing - current)
        manifest.records = sorted(records)
        missing = [name for name in self._planned if name in overviews.keys() - current]
        for done, name in enumerate(missing, 1):
            manifest.add(name, *overviews[name])
            progress("Writing tables and reports", done, len(missing))

    def others(self, records: Iterable[str]) -> tuple[Path, ...]:
        """The records in the folder, but for these."""
        found = set(self.path.glob("*_GWSIFT_RECORD-*.json"))
        return tuple(sorted(found - {self.path / name for name in records}))

    def _may_replace(self, job: Job) -> bool:
        return self._replace or self._states[job] == State.PROVISIONAL

    def _results_of(self, job: Job) -> list[Path]:
        """What stands in a job's place. The record is first, as the rest is void without it."""
        record = job.products.name("record")
        names = job.products.names() | outputs_on_record(self.path, job.products)
        paths = (self.path / name for name in [record, *sorted(names - {record})])
        return list(filter(os.path.lexists, paths))

    def _standing(self) -> tuple[Manifest, set[str]]:
        """The overviews that are there now, if this run may replace them all."""
        manifest = Manifest.load(self.path)
        names = {*self._planned, *filter(is_overview, manifest.entries)}
        if self._replace and self.todo:
            names |= {TABLE, SEGMENTS, REVIEW, REPORT}
        standing = {name for name in names if os.path.lexists(self.path / name)}
        check_writable((self.path / name for name in (*standing, MANIFEST)), self._inputs, True)
        ours = manifest.is_of(self._records)
        for name in () if self._replace else sorted(standing, reverse=True):
            if not ours or name not in manifest.entries:
                raise _in_the_way(self.path / name, "is from another run")
            if not manifest.is_intact(name):
                raise _in_the_way(self.path / name, "has been changed")
        return manifest, standing


def _in_the_way(path: Path, why: str) -> GwsiftError:
    return GwsiftError(
        f"{path} {why}; pass --overwrite to start afresh, or --resume to redo only what has changed"
    )
