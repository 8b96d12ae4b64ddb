"""The results of a weak-to-strong run, and how this kind of run is reported."""

from dataclasses import dataclass
from typing import Any

from moot.reporting.kinds import Kind
from moot.reporting.results import Reported
from moot.train.weak_to_strong.report.analysis import (
    ROLES,
    TransferAnalysis,
    analyse_transfer,
    choices_table,
)
from moot.train.weak_to_strong.report.tables import document


@dataclass(frozen=True, repr=False)
class TransferResults(Reported, TransferAnalysis):
    """Every figure of a weak-to-strong run."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the figures, with those of the first condition at the top level too."""
        first = next(iter(self.conditions.values()))
        headline = {name: getattr(first, name).value for name in (*ROLES, "pgr")}
        return headline | super().to_dict()


KIND = Kind(
    TransferResults,
    analyse_transfer,
    document,
    {"outcomes": choices_table},
    "moot.train.weak_to_strong.report.charts",
)
