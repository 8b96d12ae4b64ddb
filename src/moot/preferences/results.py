"""The results of a run on pairs, and how this kind of run is reported."""

from dataclasses import dataclass

import polars as pl

from moot.preferences.analysis import PairAnalysis, analyse_pairs
from moot.preferences.tables import document
from moot.preferences.verdicts import verdicts_table
from moot.reporting.kinds import Kind
from moot.reporting.outcomes import outcomes_table
from moot.reporting.results import Reported


@dataclass(frozen=True, repr=False)
class Preferences(Reported, PairAnalysis):
    """Every figure of a run that compared the two responses of each pair."""

    def pairs(self) -> pl.DataFrame:
        """Returns each arm's verdict on each pair, in the log's order."""
        return self._rows("pairs")


KIND = Kind(
    Preferences,
    analyse_pairs,
    document,
    {"pairs": verdicts_table, "outcomes": outcomes_table},
    has_transcripts=True,
    takes_prompts=False,
)
