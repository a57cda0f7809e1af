"""``gwsift show``: what a model holds and where it came from."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gwsift.cli import options
from gwsift.cli.terminal import console
from gwsift.errors import GwsiftError

if TYPE_CHECKING:
    from gwsift.models.model import Model

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


def show(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model file, or a shipped model's name.")
    ],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Draw the atoms, as PNG, PDF or SVG."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Describe a model and draw its atoms."""
    from gwsift.io.output import staged, writing
    from gwsift.models.model import Model

    if output and output.suffix.lower() not in PICTURE_SUFFIXES:
        raise GwsiftError(f"{output} must end in one of {', '.join(PICTURE_SUFFIXES)}")
    loaded = Model.load(model)
    print_model(loaded, model)
    if output:
        from gwsift.report.atoms import plot_model

        with staged(output.parent, [Path(model)], overwrite) as stage, writing(output):
            plot_model(loaded).savefig(stage / output.name)
    console().print(f"Atoms drawn in {output}" if output else "Draw it with -o atoms.png")


def print_model(model: "Model", name: str) -> None:
    """Print a model's dictionaries, its origin and any held-out scores."""
    lines = [f"{name}: a {model.kind} model"]
    for label in dict.fromkeys(group.label for group in model.groups):
        groups = [group for group in model.groups if group.label == label]
        count, atoms = sum(one.count for one in groups), sum(len(one.atoms) for one in groups)
        families = "1 family" if len(groups) == 1 else f"{len(groups)} families"
        lines.append(f"  {label or 'No class'}: {count} examples in {families}, {atoms} atoms")
    for scale in model.scales:
        count, length = scale.atoms.shape
        lines.append(
            f"  {count} {model.domain} atoms of {length} samples at {scale.sample_rate:g} Hz "
            f"({1000 * scale.duration:.4g} ms)"
        )
    if model.shapes is not None:
        lines.append(f"  {len(model.shapes)} whole waveforms of {sum(model.shapes.span):.3g} s")
    origin = dict(model.origin)
    scores = _score_lines(origin.get("scores"))
    if scores is not None:
        del origin["scores"]
    lines.append("Origin:")
    lines += [f"  {key.replace('_', ' ')}: {_in_words(value)}" for key, value in origin.items()]
    for line in lines + (scores if scores and origin.get("holdout") else []):
        # A model may be anyone's: what it says of itself must not steer the terminal.
        console().print("".join(c if c.isprintable() else " " for c in line))


def _score_lines(scores: Any) -> list[str] | None:
    """A table of the scores that `gwsift.train` records; None if these are something else."""
    lines = ["Scores on held-out examples:", "  rate (Hz)  length  count  penalty  mismatch"]
    try:
        for row in scores:
            score = "unscored" if row["mismatch"] is None else f"{row['mismatch']:.4f}"
            lines.append(
                f"  {row['sample_rate']:9g} {row['length']:7d} {row['count']:6d} "
                f"{row['penalty']:8g} {score:>9}" + ("  kept" if row["kept"] else "")
            )
    except (KeyError, TypeError, ValueError):
        return None
    return lines


def _in_words(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {_in_words(item)}" for key, item in value.items()) or "none"
    if isinstance(value, list | tuple):
        more = f" and {len(value) - 10} more" if len(value) > 10 else ""
        return ", ".join(map(_in_words, value[:10])) + more or "none"
    return str(value)
