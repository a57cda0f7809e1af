"""One table of a catalog as a waveform: which columns hold what, and in which unit of time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gwsift.errors import GwsiftError
from gwsift.io.tables import Table
from gwsift.limits import MIN_SAMPLE_RATE
from gwsift.models.catalog import Waveform
from gwsift.priors.inspiral import SOLAR_SECONDS

# Names as `name_key` reduces them: "t/M" is "tm", and "Re(h22)" is "re".
TIME_NAMES = ("time", "times", "t", "ttb", "ts", "tms", "tm", "timems", "timem")
STRAIN_NAMES = ("strain", "h", "hplus", "hp", "real", "re", "reh", "hre", "hreal", "h22")
CROSS_NAMES = ("hcross", "hc", "hx")
IMAGINARY_NAMES = ("imag", "im", "imh", "him", "himag", "imaginary")

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
_SPELLINGS = {"sec": "s", "seconds": "s", "msec": "ms", "milliseconds": "ms", "μs": "us", "m": "M"}
# Unlabelled times are seconds only if a waveform then lasts less than this. A supernova of
# 100 ms, in milliseconds, would last 100; so would a merger of 100 M.
LONGEST_UNLABELLED = 32.0


@dataclass(frozen=True)
class Clock:
    """What the user says about a catalog's times."""

    unit: str | None
    masses: tuple[float, ...]  # Solar masses.
    start: float  # In the catalog's unit.

    @classmethod
    def checked(
        cls, unit: str | None, total_mass: float | Sequence[float] | None, start: float | None
    ) -> "Clock":
        """Refuse an unknown unit, and a mass that is not positive or has no use."""
        masses = tuple(np.unique(np.ravel([] if total_mass is None else total_mass)).tolist())
        for mass in masses:
            if not 0 < mass < np.inf:
                raise GwsiftError(f"the total mass must be positive, not {mass:g}")
        known = _known_unit(unit) if unit else None
        if unit and not known:
            raise GwsiftError(f"the time unit is s, ms, us or M, not {unit!r}")
        if masses and known not in (None, "M"):
            raise GwsiftError(f"a total mass applies to times in M, not in {unit!r}")
        return cls("M" if masses else known, masses, -np.inf if start is None else start)


def as_waveforms(table: Table, clock: Clock) -> dict[str, Waveform]:
    """The table's waveform at each total mass, by a suffix for its name; or just the one."""
    if len(table.columns) < 2:
        raise GwsiftError(f"{table.origin} has one column and so no time column")
    column = table.find(*TIME_NAMES) or 0
    times, strain = table.numbers(column, finite=True).real, _strain(table, column)
    # Times printed with too few digits repeat; a step back means that this is not time.
    steps = np.diff(times, prepend=-np.inf)
    table.refuse(steps < 0, times, f"{{:g}} steps back, so column {column + 1} is no time column")
    keep = (steps > 0) & (times >= clock.start)
    scales = _seconds(table, column, clock)
    try:
        return {name: Waveform(times[keep] * unit, strain[keep]) for name, unit in scales.items()}
    except GwsiftError as error:
        raise GwsiftError(f"{table.origin}: {error}") from None


def _strain(table: Table, time: int) -> np.ndarray:
    def values(index: int) -> np.ndarray:
        return table.numbers(index, finite=True)

    real, cross, imaginary, amplitude, phase = (
        table.find(*names)
        for names in (STRAIN_NAMES, CROSS_NAMES, IMAGINARY_NAMES, ("amplitude", "amp"), ("phase",))
    )
    if real is None and amplitude is not None and phase is not None:
        return values(amplitude) * np.exp(1j * values(phase))
    if real is None:
        others = [index for index in range(len(table.columns)) if index != time]
        # Under a real header, a third column may be anything, such as an error bar.
        if len(others) > (2 if table.find(*TIME_NAMES) is None else 1):
            raise GwsiftError(
                f"{table.origin} has {len(table.columns)} columns; name those to use "
                "'time' and 'strain', or 'time', 'real' and 'imag'"
            )
        real, imaginary = others[0], others[1] if len(others) == 2 else None
    strain = values(real)
    if cross is not None:
        strain = strain - 1j * values(cross)
    elif imaginary is not None:
        strain = strain + 1j * values(imaginary)
    return strain if strain.imag.any() else strain.real


def _known_unit(text: str) -> str | None:
    unit = _SPELLINGS.get(text.strip().casefold(), text.strip().casefold())
    return unit if unit in SECONDS or unit == "M" else None


def _seconds(table: Table, column: int, clock: Clock) -> dict[str, float]:
    """Seconds in one unit of the time column, by the suffix of the waveform's name."""
    name = table.names[column] if table.names else ""
    written = _known_unit(table.unit(column) or re.split(r"[/_ ]", name)[-1])
    if written and clock.unit and written != clock.unit:
        raise GwsiftError(f"{table.origin} gives its times as {name!r}, not in {clock.unit}")
    unit = clock.unit or written
    if unit is None:
        times = table.numbers(column).real
        span = times[-1] - times[0]
        if span > min(LONGEST_UNLABELLED, len(times) / MIN_SAMPLE_RATE):
            raise GwsiftError(
                f"{table.origin} has {len(times)} times over a span of {span:g}, which does not "
                "look like seconds; state the time unit (s, ms, us, or M with a total mass)"
            )
    if unit != "M":
        return {"": SECONDS[unit or "s"]}
    if not clock.masses:
        raise GwsiftError(f"{table.origin} has times in M; state the total mass")
    several = len(clock.masses) > 1
    return {f"_M{m:g}" if several else "": m * SOLAR_SECONDS for m in clock.masses}
