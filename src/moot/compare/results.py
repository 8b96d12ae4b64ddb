"""The results of a run that compared protocols, and how this kind of run is reported."""

from dataclasses import dataclass

from moot.compare.report.analysis import Analysis, analyse
from moot.compare.report.tables import document
from moot.reporting.kinds import Kind
from moot.reporting.outcomes import outcomes_table
from moot.reporting.results import Reported


@dataclass(frozen=True, repr=False)
class Results(Reported, Analysis):
    """Every figure of a run that compared protocols."""


KIND = Kind(
    Results,
    analyse,
    document,
    {"outcomes": outcomes_table},
    "moot.compare.report.charts",
    options=("by", "detect"),
    has_transcripts=True,
)
