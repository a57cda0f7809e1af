"""`train`: from strain, whitened examples or a catalog to a model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gwsift import __version__
from gwsift.errors import GwsiftError
from gwsift.models.catalog import Catalog
from gwsift.models.model import Model
from gwsift.strain.gaps import window_over
from gwsift.strain.triggers import Triggers
from gwsift.threads import one_thread
from gwsift.training.from_rows import from_rows
from gwsift.training.from_strain import from_strain, is_several
from gwsift.training.glitches import glitch_model
from gwsift.training.scales import Variation
from gwsift.training.signals import train_signal_model
from gwsift.training.sweep import Progress, Sweep, learn_scales

# Hz. With atoms of 128 samples these reach from a blip's 31 ms to 0.5 s of scattered light.
GLITCH_RATES = (4096, 1024, 256)
# Hz. From a core bounce, which reaches 2 kHz and more, to the late inspiral of a merger.
SIGNAL_RATES = (8192, 2048, 512)
# Share of a catalog waveform over which each end fades: simulations do not stop at zero.
END_FADE = 0.02


@one_thread
def train(
    data: Any,
    *,
    triggers: Triggers | Sequence[float] | None = None,
    classes: Iterable[str] = (),
    labels: Sequence[str] | None = None,
    sample_rate: Any = None,
    t0: float | None = None,
    asd: Any = None,
    lengths: int | Sequence[int] = 128,
    counts: int | Sequence[int] = 192,
    penalties: float | Sequence[float] = 0.1,
    rates: float | Sequence[float] | None = None,
    holdout: float | None = None,
    seed: int = 0,
    origin: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn a model for `gwsift.clean` or `gwsift.denoise`.

    Args:
        data: Strain as `gwsift.clean` takes it, or a list of such; whitened glitches, one in each
            row; or a `Catalog`, which gives a signal model.
        triggers: GPS times of glitches in the strain, or what `gwsift.read_triggers` returns, whose
            classes are kept. By default every glitch that `gwsift.clean` subtracts is used.
        classes: Use only the triggers of these classes.
        labels: The class of each whitened glitch. Without one, families are numbered.
        sample_rate: In Hz, of bare arrays. Whitened glitches may each have their own.
        t0: GPS time of the first sample of a bare array of strain.
        asd: The noise of the strain, if it is not to be estimated.
        lengths: Samples in an atom. Several values, here or in the next two, make a sweep.
        counts: Atoms in each dictionary.
        penalties: The LASSO penalty for learning, on patches of norm at most one.
        rates: In Hz; one dictionary is learned at each.
        holdout: Share of the examples to score on: by default a fifth in a sweep, else none.
        seed: The same seed and input give the same model.
        origin: Anything more to record in the model, such as the names of files.
        progress: Called with a task's name, the steps done and their total.

    Returns:
        The model. Its ``origin`` counts the examples used and left out, and holds the scores.
    """
    if rates is None:
        rates = SIGNAL_RATES if isinstance(data, Catalog) else GLITCH_RATES
    sweep = Sweep.over(rates, lengths, counts, penalties, holdout, seed)
    progress = progress or (lambda *_: None)
    classes = [classes] if isinstance(classes, str) else list(classes)
    catalog, rows = isinstance(data, Catalog), triggers is None and _is_rows(data, sample_rate)
    if (classes and triggers is None) or (
        (catalog or rows) and (asd is not None or t0 is not None)
    ):
        raise GwsiftError("asd= and t0= apply only to strain, and classes= only with triggers=")
    if labels is not None and not rows:
        raise GwsiftError("labels= applies only to whitened examples; triggers carry their own")
    if catalog:
        if triggers is not None or sample_rate is not None:
            raise GwsiftError("a catalog takes neither triggers= nor sample_rate=")
        model = _signal_model(data, sweep, progress)
    elif rows:
        found = from_rows(data, sample_rate, labels, progress)
        model = glitch_model(*found, "whitened examples", sweep, progress)
    else:
        wanted = None if triggers is None else _as_triggers(triggers).select(classes)
        found = from_strain(data, wanted, sample_rate, t0, asd, progress)
        model = glitch_model(*found, "strain and triggers" if wanted else "strain", sweep, progress)
    how = {"holdout": sweep.holdout, "seed": int(seed), "gwsift": __version__}
    chosen = {"classes": classes} if classes else {}
    return replace(model, origin={**(origin or {}), **chosen, **model.origin, **how})


def _as_triggers(triggers: Any) -> Triggers:
    if isinstance(triggers, Triggers):
        return triggers
    try:
        times = np.ravel(np.array(getattr(triggers, "value", triggers), float))
    except (TypeError, ValueError):
        raise GwsiftError(
            f"triggers= must be GPS times or come from read_triggers, not {triggers!r:.60}"
        ) from None
    return Triggers(times, np.full(len(times), ""), np.full(len(times), ""))


def _is_rows(data: Any, sample_rate: Any) -> bool:
    if not isinstance(data, np.ndarray | list | tuple) or (
        is_several(data) and sample_rate is None
    ):
        return False
    return not len(data) or bool(np.ndim(data[0]))


def _signal_model(catalog: Catalog, sweep: Sweep, progress: Progress) -> Model:
    rate = max(SIGNAL_RATES[0], *(plan.sample_rate for plan in sweep.plans))
    waveforms = catalog.sampled(rate)
    model = train_signal_model(waveforms, rate)
    faded = []
    for waveform in waveforms:
        position = np.linspace(0, 1, len(waveform))
        faded.append(waveform * window_over(position, (0, 1), END_FADE))
    # One simulation at several masses must not be scored against itself.
    several = "total_mass" in catalog.parameters
    families = [name.rpartition("_M")[0] or name for name in catalog.names] if several else None
    scales, scores = learn_scales(faded, rate, sweep, Variation(), progress, families)
    origin = {**model.origin, "source": "catalog", "examples": len(catalog), "scores": scores}
    return replace(model, scales=scales, origin=origin)
