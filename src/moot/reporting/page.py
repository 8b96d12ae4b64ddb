"""The report as one HTML file, which loads nothing from anywhere else."""

from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from moot.features import features
from moot.reporting.document import Document
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview
from moot.reporting.work import request_of
from moot.runs.arms import flattened


@cache
def environment() -> Environment:
    pages = Environment(
        loader=FileSystemLoader([feature.folder / "templates" for feature in features()]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"flattened": flattened, "request": request_of}
    return pages


def summary_html(summary: Document) -> str:
    """Returns the main tables and findings alone, for a notebook."""
    return environment().get_template("notebook.html").render(vars(summary))


def report_html(analysis: Overview, frame: str | Template = "frame.html", **framing: Any) -> str:
    """Returns the report inside the `frame` template, whose variables are in `framing`."""
    kind, arms = kind_named(analysis.kind), analysis.settings.values()
    titles = {"judge": "Judge", "debater": kind.speaker}
    template = environment().get_template(f"{analysis.kind}.html")
    return template.render(
        vars(kind.document(analysis)),
        analysis=analysis,
        charts={name: _inlined(chart, analysis) for name, chart in kind.charts(analysis).items()},
        seats={
            title: list(dict.fromkeys(_models(arm[seat]) for arm in arms if seat in arm))
            for seat, title in titles.items()
        },
        frame=frame,
        **framing,
    )


def figures_html(document: Document, charts: Mapping[str, Any], figures: object) -> str:
    """Returns a page for results that have no run of their own."""
    drawn = {name: _inlined(chart, figures) for name, chart in charts.items()}
    template = environment().get_template("figures.html")
    return template.render(vars(document), charts=drawn, analysis=figures)


def _inlined(chart: Any, analysis: object) -> str:
    from moot.reporting.charts import draw

    return b64encode(draw(chart, analysis, "svg")).decode()


def _models(seat: dict[str, list[dict[str, str]]]) -> str:
    return " + ".join(str(member["model"]) for member in seat.get("panel", [seat]))
