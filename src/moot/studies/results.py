"""The results of a run with people in it, and how this kind of run is reported."""

from dataclasses import dataclass

from moot.reporting.kinds import Kind
from moot.reporting.outcomes import outcomes_table
from moot.reporting.results import Reported
from moot.studies.report.analysis import PeopleAnalysis, analyse_people
from moot.studies.report.tables import document


@dataclass(frozen=True, repr=False)
class PeopleResults(Reported, PeopleAnalysis):
    """Every figure of a run in which people judged or debated."""


KIND = Kind(
    PeopleResults,
    analyse_people,
    document,
    {"outcomes": outcomes_table},
    "moot.compare.report.charts",
    options=("detect",),
    has_transcripts=True,
)
