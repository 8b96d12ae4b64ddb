"""The results of a run that graded logs, and how this kind of run is reported."""

from dataclasses import dataclass

import polars as pl

from moot.command import Exit
from moot.grading.report.analysis import GradeAnalysis, analyse_grades
from moot.grading.report.answers import answers_table
from moot.grading.report.findings import findings_table
from moot.grading.report.points import point_rows
from moot.grading.report.tables import document
from moot.reporting.config import LIMITS
from moot.reporting.kinds import Kind
from moot.reporting.outcomes import outcomes_table
from moot.reporting.results import Reported


@dataclass(frozen=True, repr=False)
class Grades(Reported, GradeAnalysis):
    """Every figure of a run that graded logs."""

    def exit(self) -> Exit:
        """Returns the exit status and its reason: 3 if a limit is broken, and 4 if undecided."""
        if not (self.has_verdict and self.limits):
            return super().exit()
        for status, result in ((3, "broken"), (4, "undecided")):
            if reasons := [limit.reason for limit in self.limits if limit.result == result]:
                return Exit(status, " ".join((f"A limit is {result}.", *reasons)))
        return Exit(0, "Every limit is met.")

    def answers(self) -> pl.DataFrame:
        """Returns each answer with its verdicts and critique, the most suspect first."""
        return self._rows("answers")

    def findings(self) -> pl.DataFrame:
        """Returns each step that a judge read, with its evidence and the judge's reasons."""
        return self._rows("findings")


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
    options=("by", *LIMITS),
    has_transcripts=True,
    speaker="Critic",
)
