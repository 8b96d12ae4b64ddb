"""The results of a run that graded logs, and how this kind of run is reported."""

from dataclasses import dataclass

import polars as pl

from moot.grading.report.analysis import GradeAnalysis, analyse_grades
from moot.grading.report.answers import answers_table
from moot.grading.report.findings import findings_table
from moot.grading.report.points import point_rows
from moot.grading.report.tables import document
from moot.reporting.kinds import Kind
from moot.reporting.outcomes import outcomes_table
from moot.reporting.results import Reported
from moot.runs.reader import read_run


@dataclass(frozen=True, repr=False)
class Grades(Reported, GradeAnalysis):
    """Every figure of a run that graded logs."""

    def answers(self) -> pl.DataFrame:
        """Returns each answer with its verdicts and critique, the most suspect first."""
        with read_run(self.run) as run:
            return answers_table(run, self._scope)

    def findings(self) -> pl.DataFrame:
        """Returns each step that a judge read, with its evidence and the judge's reasons."""
        with read_run(self.run) as run:
            return findings_table(run, self._scope)


KIND = Kind(
    Grades,
    analyse_grades,
    document,
    {
        "answers": answers_table,
        "findings": findings_table,
        "points": point_rows,
        "outcomes": outcomes_table,
    },
    "moot.grading.report.charts",
    has_transcripts=True,
    speaker="Critic",
)
