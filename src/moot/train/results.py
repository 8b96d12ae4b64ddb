"""The results of a training run, and how this kind of run is reported."""

from dataclasses import dataclass

from moot.reporting.kinds import Kind
from moot.reporting.results import Reported
from moot.train.report.analysis import TrainingAnalysis, analyse_training, evaluations_table
from moot.train.report.tables import document


@dataclass(frozen=True, repr=False)
class TrainingResults(Reported, TrainingAnalysis):
    """Every figure of a training run."""


KIND = Kind(
    TrainingResults,
    analyse_training,
    document,
    {"outcomes": evaluations_table},
    "moot.train.report.charts",
)
