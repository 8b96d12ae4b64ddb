"""The results of a run of summaries, and how this kind of run is reported."""

from dataclasses import dataclass

from moot.reporting.kinds import Kind
from moot.reporting.results import Reported
from moot.summaries.report import SummaryAnalysis, analyse_summaries, document, statements_table


@dataclass(frozen=True, repr=False)
class Summary(Reported, SummaryAnalysis):
    """A tree of summaries."""


KIND = Kind(Summary, analyse_summaries, document, {"outcomes": statements_table})
