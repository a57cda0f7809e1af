"""The manifest, which ties each table and page of a folder to the results that it describes."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gwsift.io.output import staged, writing
from gwsift.report.provenance import identify

MANIFEST = "run.manifest"


@dataclass
class Manifest:
    """What a folder's overviews were made from.

    Attributes:
        records: The names of the records of the run that wrote them.
        entries: By file name, a checksum of the ``subject`` described, and the file's ``sha256``.
    """

    folder: Path
    records: list[str] = field(default_factory=list)
    entries: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        """One that is missing or damaged vouches for nothing."""
        try:
            saved = json.loads((folder / MANIFEST).read_text())
            present = {path.name for path in folder.iterdir()}
            entries = {name: dict(one) for name, one in saved["files"].items() if name in present}
            return cls(folder, list(map(str, saved["records"])), entries)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return cls(folder)

    def is_of(self, records: Collection[str]) -> bool:
        """Whether all the results that it speaks of are among these, and still there."""
        return all(name in records and (self.folder / name).exists() for name in self.records)

    def is_intact(self, name: str) -> bool:
        """Whether a file is listed, and is as it was written."""
        path, entry = self.folder / name, self.entries.get(name)
        return bool(entry and path.is_file() and identify(path).checksum == entry.get("sha256"))

    def describes(self, name: str, subject: str) -> bool:
        """Whether a file is intact and was made from just this subject."""
        return self.is_intact(name) and self.entries[name].get("subject") == subject

    def remove(self, names: Iterable[str]) -> None:
        """Delete files."""
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
            self.entries.pop(name, None)

    def add(self, name: str, subject: str, write: Callable[[Path], None]) -> None:
        """Write a file. It is listed before it appears, so that no interruption orphans it."""
        with writing(self.folder / name), staged(self.folder, name=name) as stage:
            write(stage / name)
            self.entries[name] = {"subject": subject, "sha256": identify(stage / name).checksum}
            self._save()

    def _save(self) -> None:
        saved = {"records": self.records, "files": self.entries}
        with (
            writing(self.folder / MANIFEST),
            staged(self.folder, overwrite=True, name=MANIFEST) as stage,
        ):
            (stage / MANIFEST).write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")
