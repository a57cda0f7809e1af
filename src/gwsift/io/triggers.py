"""Trigger lists: Gravity Spy tables, Omicron's files, and plain lists of GPS times."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.arrays import holds_arrays, holds_xml, read_arrays
from gwsift.io.piece import reading
from gwsift.io.tables import Table, read_table
from gwsift.strain.triggers import Triggers

TIME_NAMES = ("event_time", "GPStime", "peakGPS", "gps", "time", "times", "peak_time")
LABEL_NAMES = ("ml_label", "label", "class")
DETECTOR_NAMES = ("ifo", "detector")
# GPS seconds in 1999, before any interferometer's data, and in 2296. A larger number is not in
# seconds, and only a number between the two marks an unnamed column as time.
EARLIEST_GPS, LATEST_GPS = 6e8, 1e10


def read_triggers(
    path: str | Path, classes: Iterable[str] = (), detector: str | None = None
) -> Triggers:
    """Read a trigger list in order of time, keeping the given classes and detector, if any."""
    times, labels, detectors = _columns(_table(path))
    order = times.argsort(kind="stable")
    triggers = Triggers(times[order], labels[order], np.strings.upper(detectors[order]))
    try:
        return triggers.select(classes, [detector] if detector else []) if times.size else triggers
    except GwsiftError as error:
        raise GwsiftError(f"{path}: {error}") from None


def _table(path: str | Path) -> Table:
    if holds_xml(path):
        from gwpy.table import EventTable

        with reading(path):
            events = EventTable.read(str(path), format="ligolw", tablename="sngl_burst")
        used = set(events.colnames) & {"peak_time", "peak_time_ns", "ifo"}
        return Table.from_columns(str(path), {name: np.array(events[name]) for name in used})
    if holds_arrays(path):
        # Astropy keeps a table's description beside it.
        arrays = {k: v for k, v in read_arrays(path).items() if not k.endswith("_meta__")}
        if list(arrays) == ["segments"]:  # Omicron searched, and found nothing.
            return Table(str(path), (), [np.empty(0)])
        if "triggers" not in arrays and len(arrays) != 1:
            raise GwsiftError(f"{path} has no table named 'triggers', only {list(arrays)[:5]}")
        return Table.from_array(str(path), arrays.get("triggers", next(iter(arrays.values()))))
    table = read_table(path, may_be_empty=True)
    # omicron-print gives each column a line of comment, such as "# peak time [GPS]".
    names = tuple(re.findall(r"^# (.+ \[.+\])$", table.preamble, re.MULTILINE))
    return replace(table, names=names) if len(names) == len(table.columns) > 1 else table


def _columns(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    column, label = table.find(*TIME_NAMES), table.find(*LABEL_NAMES)
    if not len(table) and (column is not None or not table.names):
        return np.empty(0), np.empty(0, str), np.empty(0, str)
    if column is None:
        column = _unnamed_time(table)
        if label is None and len(table.columns) == 2 and not table.is_numeric(1 - column):
            label = 1 - column
    times = table.numbers(column, finite=True)
    if column == table.find("peak_time") and (fraction := table.find("peak_time_ns")) is not None:
        times = times + table.numbers(fraction, finite=True) * 1e-9
    table.refuse((times < 0) | (times > LATEST_GPS), times, "{} is not a GPS time in seconds")
    labels, detectors = (
        np.full(len(table), "") if index is None else table.text(index)
        for index in (label, table.find(*DETECTOR_NAMES))
    )
    return times, labels, detectors


def _unnamed_time(table: Table) -> int:
    """The first column that is neither words nor a count of rows."""
    for index in range(len(table.columns) if len(table) else 0):
        if table.is_numeric(index) or str(table.columns[index][0])[:1].isdigit():
            values, last = table.numbers(index, finite=True), index + 1 == len(table.columns)
            if values[0] > EARLIEST_GPS or len(table.columns) == 1:
                return index
            if not table.names and (last or (values % 1).any()):  # Simulated data start at 0.
                return index
    raise GwsiftError(
        f"{table.origin} has no column of GPS times: name one 'time'; "
        f"the columns are {', '.join(map(repr, table.names[:20]))}"
    )
