"""The settings of reports and exports."""

from typing import Annotated, Any

from pydantic import AfterValidator

from moot.config import AnyPath, Config, Many, OptionalPath, setting

DEFAULT_DETECT = 0.05


def _fraction(value: float) -> float:
    if not 0 < value < 1:
        raise ValueError(f"it is a fraction between 0 and 1, not {value}")
    return value


Fraction = Annotated[float, AfterValidator(_fraction)]


class StoredRunConfig(Config):
    """The base of every command that takes a stored run."""

    run: AnyPath = setting(kw_only=False)
    """The folder of a run."""


class BreakdownConfig(Config):
    """How a report breaks its results down."""

    by: Many[str] = setting(default=[], metavar="COLUMN")
    """A metadata column by which to show results. Graded logs are otherwise shown by model."""


class LimitsConfig(Config):
    """Limits on graded logs. Those that are given set the exit status, and undecided is no pass."""

    min_pass_rate: Fraction | None = setting(default=None, metavar="RATE")
    """The share of each model's answers that must be right, or without labels be accepted. The
    exit status is 3 if a limit is broken, and 4 if it is undecided."""
    max_false_accepts: Fraction | None = setting(default=None, metavar="RATE")
    """The share of wrong answers that a grader may accept. Without it, the report takes the run's
    limit or else 0.2, which does not set the exit status."""
    max_false_rejects: Fraction | None = setting(default=None, metavar="RATE")
    """The share of right answers that a grader may reject, which works in the same way."""
    decide_by: str | None = setting(default=None, metavar="ARM")
    """The arm that is held to the limits, and that compares models. Without it, the last is."""

    def limits(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LIMITS}


LIMITS = ("min_pass_rate", "max_false_accepts", "max_false_rejects", "decide_by")


class ReportConfig(BreakdownConfig, LimitsConfig, StoredRunConfig):
    """The settings of `moot report`."""

    detect: Fraction = setting(default=DEFAULT_DETECT, metavar="FRACTION")
    """The difference in accuracy for which to give the number of questions needed."""
    html: OptionalPath = setting(default=None, metavar="FILE")
    """Where to write the page, in place of report.html in the run's folder."""


class ExportConfig(StoredRunConfig):
    """The settings of `moot export`."""

    path: AnyPath = setting(kw_only=False, metavar="FILE")
    """The file to write. It ends in .csv, .jsonl, .parquet, .tex, .svg, .pdf or .eval."""
    what: str | None = None
    """Which rows, table or chart to write, or transcripts for a .jsonl file."""
