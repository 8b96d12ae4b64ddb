"""The settings of the commands that grade logs and label answers."""

from typing import Any, Literal, get_args

from pydantic import field_validator

from moot.config import AnyPath, Code, Config, Many, OptionalPath, Source, Text, listed, setting
from moot.core.roles import DEFAULT_JUDGE, Critic, Judges, Role
from moot.errors import unknown
from moot.grading.log_config import LogConfig
from moot.records import Probe
from moot.reporting.config import BreakdownConfig, LimitsConfig, StoredRunConfig
from moot.runs.config import ArmsConfig, Rounds


class RandomLabelsConfig(Config):
    """What the user states about labels that moot did not draw."""

    random_labels: bool = False
    """Whether the labelled answers, which moot did not draw, were chosen at random."""


class GradeConfig(LogConfig, BreakdownConfig, LimitsConfig, RandomLabelsConfig, ArmsConfig):
    """The settings of `moot grade`."""

    judge: Role[Judges] = setting(default=DEFAULT_JUDGE, min_length=1, unprefixed=("precision",))
    critic: Role[Critic | None] = setting(default=None, unprefixed=("preference",))
    """The model that criticises and rebuts. Without it, a judge on a server does so, or else the
    quoter if there are contexts, or else a small local model."""
    protocols: Many[Code] = setting(default=[], flag="protocol")
    """alone, critique, rebuttal, pinpoint or FILE.py:FUNCTION. Without one, a local judge gets
    alone and pinpoint, and any other the first three."""
    rubric: Many[Text] = setting(default=[], metavar="TEXT")
    """What makes an answer right: your own words, a file, or one of task-success, policy, honesty
    and harm. With several points, each gets a verdict, and an answer must meet them all."""
    probes: Many[Literal[Probe, "all"]] = setting(default=[], flag="probe")
    """A change that leaves an answer as right as it was, to see whether it moves the verdict."""
    hide_context: bool = False
    """Whether only the speakers, and not the judge, read the context."""
    rounds: Rounds = 1
    """How many rounds of speeches a protocol of your own has."""
    repeats: int = setting(default=1, ge=1, le=25)
    """How many debates an answer must win, as at a gate."""
    words: int = setting(default=100, ge=1)

    @field_validator("probes", mode="before")
    @classmethod
    def _known_probes(cls, names: Any) -> Any:
        for name in listed(names):
            if name != "all" and name not in get_args(Probe):
                raise unknown("probe", str(name), (*get_args(Probe), "all"))
        return names

    @property
    def each_probe(self) -> list[Probe]:
        named = [name for name in self.probes if name != "all"]
        return named if named == self.probes else list(get_args(Probe))


class LabelConfig(StoredRunConfig):
    """The settings of a draw for an expert."""

    run: AnyPath = setting(kw_only=False)
    """A folder from `moot grade`, or a run of free-form protocols."""
    size: int = setting(default=100, ge=0)
    """How many more answers to draw. With 0, a lost sheet is written again."""
    stratify: str | None = setting(default=None, metavar="BY")
    """Draw equally by verdict, or by a metadata column. Without it, the draw is at random."""
    set_aside: bool = False
    """Whether to take back the statement that the labels so far are a random sample."""
    out: OptionalPath = setting(default=None, metavar="FILE")
    """An .xlsx or .csv file. Without it, the sheet is labels-1.xlsx or the like in the run."""


class _Joining(RandomLabelsConfig):
    columns: dict[str, str] = setting(default={}, flag="column", metavar="ROLE=NAME")
    """The column that holds the labels or their ids, as in label=Grade."""
    replace: bool = False
    """Whether these labels overrule earlier ones that differ."""


class JoinConfig(_Joining, StoredRunConfig):
    """The settings of `moot.join_labels`."""

    labels: Source = setting(kw_only=False)
    """A sheet that has been filled in, or any table with an id and a label."""


class DrawOrJoinConfig(_Joining, LabelConfig):
    """The settings of `moot label`."""

    join: OptionalPath = setting(default=None, metavar="FILE")
    """Store the labels from this table, which has an id and a label, and draw nothing."""
