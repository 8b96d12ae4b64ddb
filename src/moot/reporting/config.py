"""The settings of reports and exports."""

from typing import Annotated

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
    """How a report breaks accuracy down."""

    by: Many[str] = setting(default=[], metavar="COLUMN")
    """A metadata column by which to show accuracy."""


class ErrorLimitsConfig(Config):
    """What counts as a good enough grader. Without these, each limit is the run's, or else 0.2."""

    max_false_accepts: Fraction | None = setting(default=None, metavar="RATE")
    """The share of wrong answers that a grader may accept. It is usually 0.2."""
    max_false_rejects: Fraction | None = setting(default=None, metavar="RATE")
    """The share of right answers that a grader may reject. It is usually 0.2."""


class ReportConfig(BreakdownConfig, ErrorLimitsConfig, StoredRunConfig):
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
