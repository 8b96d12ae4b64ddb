"""The report as one HTML file, which loads nothing from anywhere else."""

from base64 import b64encode
from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from moot.reports import wording
from moot.reports.analysis import Analysis
from moot.reports.examples import Example
from moot.reports.tables import all_tables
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


def _render(template: str, analysis: Analysis, **more: object) -> str:
    return (
        _environment()
        .get_template(template)
        .render(
            analysis=analysis,
            tables=all_tables(analysis),
            findings=wording.findings(analysis),
            scale=wording.scale(analysis),
            method=wording.method(analysis),
            **more,
        )
    )


def summary_html(analysis: Analysis) -> str:
    """The main table and findings alone, for a notebook."""
    return _render("summary.html", analysis)


def report_html(analysis: Analysis, examples: Sequence[Example]) -> str:
    from moot.reports.charts import CHARTS, draw  # matplotlib is slow to import

    charts = {name: b64encode(draw(name, analysis, "svg")).decode() for name in CHARTS}
    seats = {
        seat: list(
            dict.fromkeys(_models(arm[seat]) for arm in analysis.settings.values() if seat in arm)
        )
        for seat in ("judge", "debater")
    }
    return _render("report.html", analysis, charts=charts, examples=examples, seats=seats)


def _models(seat: dict[str, list[dict[str, str]]]) -> str:
    return " + ".join(str(member["model"]) for member in seat.get("panel", [seat]))
