"""What a run returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from moot.errors import InputError
from moot.files import replacing
from moot.reports.analysis import Analysis
from moot.reports.document import Document
from moot.reports.grades.analysis import GradeAnalysis
from moot.reports.grades.answers import answers_table
from moot.reports.kinds import KINDS
from moot.reports.overview import DEFAULT_DETECT, Overview, Scope
from moot.reports.page import report_html
from moot.reports.people.analysis import PeopleAnalysis
from moot.reports.pixel.analysis import PixelAnalysis
from moot.reports.shown import Shown
from moot.reports.summaries import SummaryAnalysis
from moot.reports.training.analysis import TrainingAnalysis
from moot.reports.transfer.analysis import ROLES, TransferAnalysis
from moot.reports.trees.analysis import TreeAnalysis
from moot.runs.reader import RunKind, read_run
from moot.runs.store import REPORT


@dataclass(frozen=True, repr=False)
class _Reported(Shown, Overview):
    report: Path
    _scope: Scope = field(compare=False)

    def outcomes(self) -> pl.DataFrame:
        """The judgements or games behind these figures, a row each."""
        with read_run(self.run) as run:
            return KINDS[self.kind].rows["outcomes"](run, self._scope)

    def _document(self) -> Document:
        return KINDS[self.kind].document(self)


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


@dataclass(frozen=True, repr=False)
class PeopleResults(_Reported, PeopleAnalysis):
    """Every figure of a run in which people judged or debated."""


@dataclass(frozen=True, repr=False)
class TreeResults(_Reported, TreeAnalysis):
    """Every figure of a run on trees of claims."""


@dataclass(frozen=True, repr=False)
class TrainingResults(_Reported, TrainingAnalysis):
    """Every figure of a training run."""


@dataclass(frozen=True, repr=False)
class TransferResults(_Reported, TransferAnalysis):
    """Every figure of a weak-to-strong run."""

    def to_dict(self) -> dict[str, Any]:
        """The first condition's figures stand at the top too."""
        first = next(iter(self.conditions.values()))
        headline = {name: getattr(first, name).value for name in (*ROLES, "pgr")}
        return headline | super().to_dict()


@dataclass(frozen=True, repr=False)
class Summary(_Reported, SummaryAnalysis):
    """A tree of summaries."""


AnyResults = (Results | Grades | PeopleResults | PixelResults | TreeResults) | (
    TrainingResults | TransferResults | Summary
)
_RESULTS: dict[RunKind, type[AnyResults]] = {
    "protocols": Results,
    "grades": Grades,
    "people": PeopleResults,
    "trees": TreeResults,
    "training": TrainingResults,
    "transfer": TransferResults,
    "summary": Summary,
    "pixel": PixelResults,
}


def results_of(folder: Path, scope: Scope, page: Path | None = None) -> AnyResults:
    """Analyse a run, and write its report in its folder, or to `page`."""
    page = page or folder / REPORT
    with read_run(folder) as run:
        if scope.by and run.kind() != "protocols":
            raise InputError("--by is for runs that compare protocols. Leave it out.")
        if scope.detect != DEFAULT_DETECT and run.kind() not in ("protocols", "people"):
            raise InputError("--detect is for runs that compare protocols. Leave it out.")
        analysis = KINDS[run.kind()].analyse(run, scope)
    results = _RESULTS[analysis.kind](**vars(analysis), report=page, _scope=scope)
    html = report_html(analysis)
    with replacing(page) as draft:
        draft.write_text(html, encoding="utf-8")
    return results
