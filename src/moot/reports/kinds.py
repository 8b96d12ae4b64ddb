"""The kinds of run, and how each is reported."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import polars as pl

from moot.reports import summaries, tables
from moot.reports.analysis import analyse
from moot.reports.document import Document
from moot.reports.grades import tables as grade_tables
from moot.reports.grades.analysis import analyse_grades
from moot.reports.grades.answers import answers_table
from moot.reports.outcomes import outcomes_table
from moot.reports.overview import Overview, Scope
from moot.reports.people import tables as people_tables
from moot.reports.people.analysis import analyse_people
from moot.reports.pixel import tables as pixel_tables
from moot.reports.pixel.analysis import analyse_pixels, games_table
from moot.reports.training import tables as training_tables
from moot.reports.training.analysis import analyse_training, readings_table
from moot.reports.transfer import tables as transfer_tables
from moot.reports.transfer.analysis import analyse_transfer, choices_table
from moot.reports.trees import tables as tree_tables
from moot.reports.trees.analysis import analyse_trees, tree_games
from moot.runs.reader import Reader, RunKind


@dataclass(frozen=True)
class Kind:
    """`rows` are the tables that it exports, the usual one first."""

    analyse: Callable[[Reader, Scope], Overview]
    document: Callable[[Any], Document]
    rows: Mapping[str, Callable[[Reader, Scope], pl.DataFrame]]
    chart_module: str | None = None

    def charts(self, analysis: Overview) -> dict[str, Callable[[Any], Any]]:
        """Imported late, since matplotlib is slow to load."""
        if not self.chart_module:
            return {}
        return dict(import_module(f"moot.reports.{self.chart_module}").charts(analysis))


KINDS: Mapping[RunKind, Kind] = {
    "protocols": Kind(analyse, tables.document, {"outcomes": outcomes_table}, "charts"),
    "grades": Kind(
        analyse_grades,
        grade_tables.document,
        {"answers": answers_table, "outcomes": outcomes_table},
        "grades.charts",
    ),
    "people": Kind(analyse_people, people_tables.document, {"outcomes": outcomes_table}, "charts"),
    "trees": Kind(analyse_trees, tree_tables.document, {"outcomes": tree_games}, "trees.charts"),
    "training": Kind(
        analyse_training, training_tables.document, {"outcomes": readings_table}, "training.charts"
    ),
    "transfer": Kind(
        analyse_transfer, transfer_tables.document, {"outcomes": choices_table}, "transfer.charts"
    ),
    "summary": Kind(
        summaries.analyse_summaries, summaries.document, {"outcomes": summaries.statements_table}
    ),
    "pixel": Kind(analyse_pixels, pixel_tables.document, {"outcomes": games_table}, "pixel.charts"),
}
