"""Data-quality flags as LIGO_LW segment tables, which gwpy and PyCBC read."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gwsift.strain.segment import Span


class Flag(NamedTuple):
    """The GPS spans in which a detector's flag is ``known``, and those in which it is on."""

    detector: str
    name: str
    meaning: str
    known: list[Span]
    active: list[Span]


def write_flags(path: Path, flags: Iterable[Flag]) -> None:
    """Write each flag as version 1. The rows are numbered here, so that the bytes repeat."""
    from igwn_ligolw import ligolw, lsctables
    from lal import LIGOTimeGPS

    owner = "segment_definer:segment_def_id"
    times = ["start_time", "start_time_ns", "end_time", "end_time_ns"]
    names = lsctables.SegmentDefTable.new(["segment_def_id", "ifos", "name", "version", "comment"])
    known = lsctables.SegmentSumTable.new(["segment_sum_id", *times, owner])
    active = lsctables.SegmentTable.new(["segment_id", *times, owner])
    for number, flag in enumerate(flags):
        names.appendRow(
            segment_def_id=number,
            ifos=flag.detector,
            name=flag.name,
            version=1,
            comment=flag.meaning,
        )
        for table, spans in (known, flag.known), (active, flag.active):
            for span in spans:
                row = table.appendRow(**{table.columnnames[0]: len(table)}, segment_def_id=number)
                row.segment = map(LIGOTimeGPS, span)
    document = ligolw.Document()
    root = document.appendChild(ligolw.LIGO_LW())
    for table in names, known, active:
        root.appendChild(table)
    with path.open("w", encoding="utf-8") as file:
        document.write(file)
