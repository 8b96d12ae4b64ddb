"""The results of a run on trees of claims, and how this kind of run is reported."""

from dataclasses import dataclass

from moot.reporting.kinds import Kind
from moot.reporting.results import Reported
from moot.trees.report.analysis import TreeAnalysis, analyse_trees, tree_games
from moot.trees.report.tables import document


@dataclass(frozen=True, repr=False)
class TreeResults(Reported, TreeAnalysis):
    """Every figure of a run on trees of claims."""


KIND = Kind(
    TreeResults, analyse_trees, document, {"outcomes": tree_games}, "moot.trees.report.charts"
)
