"""The report: one HTML page that holds everything it shows."""

import base64
import io
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from gwsift.jobs.findings import Findings
from gwsift.report import figures, provenance
from gwsift.report.comparison import compare, compare_spectra
from gwsift.report.review import draw_review
from gwsift.report.summary import MAX_PICTURES, summarise, worth_a_picture
from gwsift.strain.series import Source

# Pixels per inch of a picture: a little over the page's own, so that small text stays sharp.
DPI = 120


def write_report(
    path: Path,
    sources: Mapping[str, Source],
    findings: Mapping[str, Findings],
    settings: Any = None,
    inputs: Iterable[Path] = (),
    *,
    note: str = "",
    index: str = "",
) -> None:
    """Write the report of a run, reading from its ``sources`` only the snippets that it draws.

    ``sources`` and ``findings`` are by detector, ``settings`` is a dataclass, ``inputs`` are the
    files whose checksums to list, ``note`` is a line of text to show under the title, and
    ``index`` names the page that lists this one.
    """
    summaries = [summarise(name, source, findings[name]) for name, source in sources.items()]
    detectors = {id(row): one.detector for one in summaries for row in one.transients}
    rows = sorted((row for one in summaries for row in one.transients), key=lambda row: row.time)
    numbers = {id(row): number for number, row in enumerate(rows, 1)}
    pictures: dict[int, str] = {}
    figure = FigureCanvasAgg(Figure(dpi=DPI)).figure  # One canvas measures each text only once.
    for row in worth_a_picture(rows):
        name = detectors[id(row)]
        comparison = compare(sources[name], findings[name], row)
        pictures[numbers[id(row)]] = _embedded(figures.draw_transient(figure, comparison))
    spectra = {
        name: compare_spectra(source, findings[name])
        for name, source in sources.items()
        if findings[name].stretches
    }
    reviews = sorted(
        ((one, name) for name in sources for one in findings[name].reviews),
        key=lambda item: item[0].time,
    )
    pictured = sorted(reviews, key=lambda item: not item[0].affected)[:MAX_PICTURES]
    tracks = {
        id(one): _embedded(draw_review(Figure(), sources[name], findings[name], one))
        for one, name in pictured
    }
    render(
        path,
        "report.html",
        note=note,
        index=index,
        reviews=[(one, tracks.get(id(one))) for one, _ in reviews],
        summaries=summaries,
        counts=Counter(row.verdict for row in rows),
        timeline=_embedded(figures.draw_timeline(Figure(), summaries)),
        rows=rows,
        pictures=pictures,
        spectra=[
            (name, one, _embedded(figures.draw_spectra(Figure(), one)))
            for name, one in spectra.items()
        ],
        brightest=figures.BRIGHTEST_SNR,
        versions=provenance.versions(),
        settings=provenance.describe_settings(settings) if settings else {},
        inputs=[provenance.identify(file) for file in dict.fromkeys(map(Path, inputs))],
    )


def render(path: Path, template: str, **values: Any) -> None:
    """Write a page, in which all text of the ``values`` is escaped."""
    page = _environment().get_template(template).render(colours=figures.COLOURS, **values)
    # A file name need not be valid Unicode.
    path.write_text(page, encoding="utf-8", errors="backslashreplace")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gwsift.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = _number
    return environment


def _number(value: float, form: str) -> str:
    return "–" if math.isnan(value) else format(value, form)


def _embedded(figure: Figure) -> str:
    """A figure as a data URL. WebP takes a fifth of the room of PNG."""
    image = io.BytesIO()
    figure.savefig(image, format="webp", dpi=DPI, pil_kwargs={"quality": 82, "method": 2})
    return "data:image/webp;base64," + base64.b64encode(image.getvalue()).decode()
