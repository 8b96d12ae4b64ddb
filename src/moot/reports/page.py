"""The report as one HTML file, which loads nothing from anywhere else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from moot.reports.document import AnyAnalysis, Document, charts, document
from moot.reports.examples import Example
from moot.runs.arms import flattened


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("moot.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"flattened": flattened}
    return environment


def summary_html(summary: Document) -> str:
    """The main tables and findings alone, for a notebook."""
    return _environment().get_template("summary.html").render(vars(summary))


def report_html(analysis: AnyAnalysis, page: str, examples: Sequence[Example] = ()) -> str:
    titles = {"judge": "Judge", "debater": "Critic" if page == "grades" else "Debater"}
    arms = analysis.settings.values()
    template = _environment().get_template(f"{page}.html")
    return template.render(
        vars(document(analysis)),
        analysis=analysis,
        charts={name: _inlined(chart, analysis) for name, chart in charts(analysis).items()},
        examples=examples,
        seats={
            title: list(dict.fromkeys(_models(arm[seat]) for arm in arms if seat in arm))
            for seat, title in titles.items()
            if page != "pixel"
        },
    )


def _inlined(chart: Any, analysis: object) -> str:
    from moot.reports.drawing import draw

    return b64encode(draw(chart, analysis, "svg")).decode()


def _models(seat: dict[str, list[dict[str, str]]]) -> str:
    return " + ".join(str(member["model"]) for member in seat.get("panel", [seat]))
