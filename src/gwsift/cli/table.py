"""The table of transients, and the summary of a run, on the terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console

from gwsift.batch.run import Run
from gwsift.cli.terminal import console
from gwsift.jobs.findings import Transient, Verdict
from gwsift.jobs.review import Review
from gwsift.report.summary import Summary, worth_a_picture

# Rows that fit on a screen. A longer table is cut to the rows that the report pictures.
MAX_ROWS = 40
# Spans of unsearched time that are spelled out for one detector.
MAX_SPANS = 3
# Outputs that are named one by one. More are counted.
MAX_NAMED = 8

_STYLES = {
    Verdict.PARTIAL: "bold yellow",
    Verdict.FLAGGED: "bold red",
    Verdict.NOISY: "magenta",
    Verdict.KEPT: "cyan",
}
_NEED_A_LOOK = (Verdict.PARTIAL, Verdict.FLAGGED)
_LINE = "{:1} {:3} {:>14} {:>7} {:>9} {:>7} {:>6}  {:10}  {}"


def print_run(run: Run) -> None:
    """Print what was found, and where the results are."""
    terminal = console()
    print_transients(run.transients)
    terminal.print()
    print_summaries(run.summaries)
    print_reviews(run.reviews)
    if run.reused:
        terminal.print(f"Already cleaned and left as they were: {run.reused} (--overwrite redoes).")
    names = [path.name for path in run.outputs]
    if len(names) > MAX_NAMED:
        names[2:-4] = [f"... {len(names) - 6} more"]
    terminal.print(f"\nResults in {run.outputs[0].parent}:", *names, sep="\n  ")
    if run.others:
        more = f" and {len(run.others) - 1} more" if len(run.others) > 1 else ""
        terminal.print(f"! Left by other runs, and not in the table: {run.others[0].name}{more}")
    if run.frame_channels:
        terminal.print(f"The cleaned strain is in channel {' and '.join(run.frame_channels)}.")


def print_transients(transients: Sequence[Transient]) -> None:
    """Print a line for each transient. Those that are still in the data as glitches get a ``!``."""
    terminal = console()
    if not transients:
        terminal.print("No transients found.")
        return
    shown = transients if len(transients) <= MAX_ROWS else worth_a_picture(transients)
    heads = "", "IFO", "GPS time", "span/s", "band/Hz", "SNR", "after", "verdict", "reason"
    terminal.print(_LINE.format(*heads), style="bold")
    for row in sorted(shown, key=lambda row: row.time):
        print_row(row, terminal)
    if len(shown) < len(transients):
        terminal.print(f"  The loudest {len(shown)} of {len(transients)}; transients.csv has all.")


def print_row(row: Transient, terminal: Console) -> None:
    """Print one line of that table."""
    line = _LINE.format(
        "!" if row.verdict in _NEED_A_LOOK else "",
        row.detector,
        f"{row.time:.3f}",
        f"{row.end - row.start:.3f}",
        f"{row.f_low:.0f}-{row.f_high:.0f}",
        f"{row.snr_before:.1f}",
        f"{row.snr_after:.1f}" if row.patch else "-",
        row.verdict,
        row.reason,
    )
    terminal.print(line, style=_STYLES.get(row.verdict))


def print_summaries(summaries: Iterable[Summary]) -> None:
    """Print each detector's count of verdicts, and the time that was not searched."""
    terminal = console()
    for one in summaries:
        counts = [f"{one.counts[verdict]} {verdict}" for verdict in Verdict if one.counts[verdict]]
        found = ", ".join(counts) or "nothing found"
        terminal.print(f"{one.channel}: {found} in {one.seconds_searched:.1f} s searched")
        if one.unsearched:
            spans = [f"{start:.2f} to {end:.2f}" for start, end in one.unsearched[:MAX_SPANS]]
            more = len(one.unsearched) - len(spans)
            terminal.print(
                f"  not searched: {one.seconds_unsearched:.1f} s, GPS {', '.join(spans)}"
                + (f" and {more} more spans" if more else "")
            )
        if doubtful := sum(one.counts[verdict] for verdict in _NEED_A_LOOK):
            terminal.print(f"! {doubtful} to look at before you analyse", style="bold")


def print_reviews(reviews: Iterable[Review]) -> None:
    """Print for each named signal and detector whether a glitch affects it."""
    for one in reviews:
        answer = "! affected by a glitch" if one.affected else "no glitch affects it"
        line = f"{one.detector} signal at {one.time:.2f}: " + "; ".join([answer, *one.findings])
        console().print(line, style="bold" if one.affected else None)
