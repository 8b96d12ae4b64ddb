"""What a run returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import polars as pl

from moot.errors import InputError
from moot.files import replacing
from moot.reports.analysis import Analysis, analyse
from moot.reports.document import Document, document
from moot.reports.examples import choose_examples
from moot.reports.export import outcomes_table
from moot.reports.grades.analysis import GradeAnalysis, analyse_grades
from moot.reports.grades.answers import answers_table
from moot.reports.overview import Scope
from moot.reports.page import report_html
from moot.reports.pixel.analysis import PixelAnalysis, analyse_pixels, games_table
from moot.reports.shown import Shown
from moot.runs.reader import read_run
from moot.runs.store import REPORT


@dataclass(frozen=True, repr=False)
class _Reported(Shown):
    report: Path
    _scope: Scope = field(compare=False)

    def outcomes(self) -> pl.DataFrame:
        """The judgements behind these figures, a row each."""
        with read_run(cast(Analysis, self).run) as run:
            return self._scope.select(outcomes_table(run))

    def _document(self) -> Document:
        return document(cast(Analysis, self), slices=bool(self._scope.by))


@dataclass(frozen=True, repr=False)
class Results(_Reported, Analysis):
    """Every figure of a run that compared protocols."""


@dataclass(frozen=True, repr=False)
class Grades(_Reported, GradeAnalysis):
    """Every figure of a run that graded logs."""

    def answers(self) -> pl.DataFrame:
        """Each answer with its verdicts and critique, the most likely to be wrong first."""
        with read_run(self.run) as run:
            return answers_table(run, self._scope)


@dataclass(frozen=True, repr=False)
class PixelResults(_Reported, PixelAnalysis):
    """Every figure of a run of pixel debates."""

    def outcomes(self) -> pl.DataFrame:
        with read_run(self.run) as run:
            return games_table(run, self._scope)

    def to_dict(self) -> dict[str, Any]:
        """The `players`' rates stand at the top too: for each number of pixels, in `tables`,
        and where there is only one, by themselves."""
        tables: dict[int, dict[str, Any]] = {
            pixels: {"judge_accuracy": alone.value} for pixels, alone in self.alone.items()
        }
        for cell in self.cells:
            first = {False: "honest_first", True: "liar_first", None: "mean"}[cell.liar_first]
            if cell.players == self.players:
                tables[cell.pixels].setdefault(cell.rule, {})[first] = cell.honest_wins.value
        only = next(iter(tables.values())) if len(tables) == 1 else {}
        return {**only, "tables": tables, **super().to_dict()}


AnyResults = Results | Grades | PixelResults


def summarise(folder: Path, scope: Scope, page: Path | None = None) -> AnyResults:
    """Analyse a run, and write its report in its folder, or to `page`."""
    page = page or folder / REPORT
    results: AnyResults
    with read_run(folder) as run:
        if not (run.grades_logs() or run.game()):
            analysis, scored, questions = analyse(run, scope)
            results = Results(**vars(analysis), report=page, _scope=scope)
            html = report_html(results, "report", choose_examples(run, analysis, scored, questions))
        elif scope.by:
            raise InputError("--by is for runs that compare protocols. Leave it out.")
        elif run.game():
            results = PixelResults(**vars(analyse_pixels(run, scope)), report=page, _scope=scope)
            html = report_html(results, "pixel")
        else:
            results = Grades(**vars(analyse_grades(run, scope)), report=page, _scope=scope)
            html = report_html(results, "grades")
    with replacing(page) as draft:
        draft.write_text(html, encoding="utf-8")
    return results
