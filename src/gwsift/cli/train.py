"""``gwsift train``: learn a model from strain, whitened examples or a catalog."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gwsift.cli import options
from gwsift.cli.inputs import read_spectra, spectrum_files
from gwsift.cli.show import print_model
from gwsift.cli.terminal import progress_bar
from gwsift.errors import GwsiftError


def _option(flag: str, metavar: str, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text)


def train(
    files: options.Files = None,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    triggers: Annotated[
        Path | None,
        _option("--triggers", "FILE", "Glitches in the strain: Gravity Spy, Omicron or GPS times."),
    ] = None,
    examples: Annotated[
        Path | None,
        _option("--examples", "FILE", "Whitened glitches, a row each, in npy, npz or HDF5."),
    ] = None,
    catalog: Annotated[
        Path | None,
        _option("--catalog", "PATH", "Waveforms: a folder or archive of tables, HDF5 or npz."),
    ] = None,
    classes: Annotated[
        list[str] | None, _option("--class", "NAME", "Use only glitches of this class.")
    ] = None,
    detector: options.Detector = None,
    channel: options.Channel = None,
    start: options.Start = None,
    end: options.End = None,
    sample_rate: options.SampleRate = None,
    t0: options.T0 = None,
    asd: options.Asd = None,
    psd: options.Psd = None,
    time_unit: options.TimeUnit = None,
    total_mass: options.TotalMass = None,
    skip_before: options.SkipBefore = None,
    length: Annotated[
        str, _option("--length", "N,...", "Samples in an atom; several make a sweep.")
    ] = "128",
    count: Annotated[
        str, _option("--count", "N,...", "Atoms in a dictionary; several make a sweep.")
    ] = "192",
    penalty: Annotated[
        str, _option("--penalty", "X,...", "Penalty for learning; several make a sweep.")
    ] = "0.1",
    rate: Annotated[
        str | None, _option("--atom-rate", "HZ,...", "Learn one dictionary at each rate.")
    ] = None,
    holdout: Annotated[
        float | None, _option("--holdout", "SHARE", "Score on this share; 0.2 in a sweep.")
    ] = None,
    seed: Annotated[int, _option("--seed", "N", "The same seed gives the same model.")] = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Learn a model for clean or denoise.

    Give strain files, with or without --triggers; or --examples; or --catalog.
    """
    import gwsift
    from gwsift.io.examples import read_examples
    from gwsift.io.output import check_writable, staged, writing
    from gwsift.io.reading import survey
    from gwsift.io.recording import join_stretches

    given = [path for path in (triggers, examples, catalog) if path]
    if sum(map(bool, (files, examples, catalog))) != 1 or (triggers and not files):
        raise GwsiftError("give one of: strain files (with any --triggers), --examples, --catalog")
    if files and not triggers:
        _refuse("--triggers and --examples", **{"class": classes})
    if not files:
        _refuse("strain", channel=channel, start=start, end=end, t0=t0, asd=asd, psd=psd)
    if catalog:
        _refuse("glitches", **{"class": classes}, detector=detector, sample_rate=sample_rate)
    else:
        _refuse("--catalog", time_unit=time_unit, total_mass=total_mass, skip_before=skip_before)
    settings: dict[str, Any] = {
        "lengths": _numbers(length, int, "--length"),
        "counts": _numbers(count, int, "--count"),
        "penalties": _numbers(penalty, float, "--penalty"),
        "rates": _numbers(rate, float, "--atom-rate") if rate else None,
    }
    inputs = [*given, *(files or [])]
    origin: dict[str, Any] = {"files": [path.name for path in inputs]}
    if catalog and catalog.is_dir():
        inputs += catalog.rglob("*")
    check_writable([output], inputs, overwrite)

    data: Any
    if catalog:
        data = gwsift.read_catalog(catalog, None, time_unit, total_mass, skip_before)
        stated = {"time_unit": time_unit, "total_mass": total_mass, "skip_before": skip_before}
        origin |= {key: value for key, value in stated.items() if value is not None}
    elif examples:
        data, settings["sample_rate"], settings["labels"] = read_examples(
            examples, classes or (), detector or (), sample_rate
        )
        origin |= {k: v for k, v in (("classes", classes), ("detectors", detector)) if v}
    else:
        if triggers:
            settings |= {"triggers": gwsift.read_triggers(triggers), "classes": classes or ()}
            if not len(settings["triggers"]):
                raise GwsiftError(f"{triggers} lists no triggers")
        found = survey(files or [], channel, detector, None, start, end, sample_rate, t0)
        if found.failures:
            raise found.failures[0]
        data = join_stretches(found.pieces)
        origin["detectors"] = detectors = sorted({name for each in data for name in each})
        settings["asd"] = read_spectra(asd, psd, detectors) or None
        inputs += spectrum_files(asd, psd, detectors)
        inputs += [piece.path for piece in found.pieces]

    with staged(output.parent, inputs, overwrite) as stage, progress_bar() as show:
        model = gwsift.train(
            data, holdout=holdout, seed=seed, origin=origin, progress=show, **settings
        )
        with writing(output):
            model.save(stage / output.name)
    print_model(model, str(output))


def _refuse(use: str, **flags: Any) -> None:
    """An option that would be ignored is a misunderstanding."""
    for name, value in flags.items():
        if value is not None:
            raise GwsiftError(f"--{name.replace('_', '-')} applies only to {use}")


def _numbers(text: str, kind: Callable[[str], Any], flag: str) -> list[Any]:
    try:
        return [kind(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise GwsiftError(f"{flag} takes numbers separated by commas, not {text!r}") from None
