"""A report's words and tables, ready for a terminal, a notebook, a page or a paper."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from moot.reports import wording
from moot.reports.analysis import Analysis
from moot.reports.grades import wording as grade_wording
from moot.reports.grades.analysis import GradeAnalysis
from moot.reports.grades.tables import grade_tables
from moot.reports.pixel import tables as pixel
from moot.reports.pixel.analysis import PixelAnalysis
from moot.reports.table import Table
from moot.reports.tables import all_tables

AnyAnalysis = Analysis | GradeAnalysis | PixelAnalysis


@dataclass(frozen=True)
class Document:
    """`headline` names the tables that a summary shows."""

    scale: str
    tables: Mapping[str, Table]
    headline: Sequence[str]
    findings: Mapping[str, Sequence[str]]
    method: str


def document(analysis: AnyAnalysis, slices: bool = False) -> Document:
    if isinstance(analysis, PixelAnalysis):
        tables, method = pixel.pixel_tables(analysis), "Ranges are 95% intervals over the images."
        return Document(
            pixel.scale(analysis), tables, list(tables), pixel.findings(analysis), method
        )
    if isinstance(analysis, GradeAnalysis):
        tables = grade_tables(analysis)
        return Document(
            grade_wording.scale(analysis),
            tables,
            [name for name in ("graders", "pass_rate", "suspects") if name in tables],
            grade_wording.findings(analysis),
            grade_wording.method(analysis) + wording.spending(analysis),
        )
    tables = all_tables(analysis)
    chose = any(arm.agent and arm.agent.agent_wrong for arm in analysis.arms.values())
    return Document(
        wording.scale(analysis),
        tables,
        [name for name in ["accuracy", *["slices"] * slices, *["agent"] * chose] if name in tables],
        wording.findings(analysis),
        wording.method(analysis) + wording.spending(analysis),
    )


def charts(analysis: AnyAnalysis) -> Mapping[str, Callable[[Any], Any]]:
    """Imports matplotlib, which is slow to load, only where there is something to draw."""
    if isinstance(analysis, Analysis):
        from moot.reports.charts import CHARTS

        return CHARTS
    if isinstance(analysis, PixelAnalysis):
        from moot.reports.pixel import charts as pixel_charts

        return pixel_charts.charts(analysis)
    if not analysis.labels.counted:
        return {}
    from moot.reports.grades.charts import CHARTS as GRADE_CHARTS

    return GRADE_CHARTS
