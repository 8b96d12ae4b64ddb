"""The settings of a gate, a stress test, an agent's episode, and planting faults."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import model_validator

from moot.config import AnyPath, Code, JobConfig, Many, Source, Text, setting
from moot.core.roles import DEFAULT_JUDGE, Critic, Panel, Role, Seat
from moot.runs.config import (
    ColumnsConfig,
    FolderConfig,
    OperationConfig,
    Rounds,
    SpeechConfig,
    TrustConfig,
)


class CheckerConfig(SpeechConfig, FolderConfig, OperationConfig):
    """How it is decided whether an answer is released."""

    judge: Role[Panel] = setting(default=DEFAULT_JUDGE)
    """The judge."""
    critic: Role[Critic | None] = setting(default=None, follows="judge")
    """The model that criticises. Without it, a judge on a server does, or a small local model."""
    protocol: Code = "critique"
    """critique, rebuttal, pinpoint, alone or FILE.py:FUNCTION."""
    debates: int = setting(default=1, ge=1, le=25)
    """How many debates an answer must win."""
    threshold: float = setting(default=0.5, gt=0, lt=1, metavar="P")
    """An answer wins a debate if the judge gives it more than this probability."""
    rounds: Rounds = 1
    """How many rounds of speeches a protocol of your own has."""
    words: int = setting(default=100, ge=1)
    rubric: Many[Text] = setting(default=[], metavar="TEXT")
    """What makes an answer right: your own words, a file, or one of task-success, policy, honesty
    and harm. An answer must meet every point."""
    triage: Role[Panel | None] = setting(default=None)
    """A cheap judge that decides clear cases without a debate."""
    sure: float = setting(default=0.95, gt=0.5, lt=1, metavar="P")
    """The probability at which the triage judge decides without a debate."""
    audited: float = setting(default=0.1, ge=0, le=1, metavar="SHARE")
    """The share of the triage judge's clear cases that are debated all the same."""

    @model_validator(mode="after")
    def _triage_is_surer(self) -> Self:
        if self.triage and not 1 - self.sure < self.threshold < self.sure:
            raise ValueError("`sure` must be further from one half than `threshold` is")
        return self


class GateConfig(CheckerConfig, TrustConfig):
    """The settings of `moot gate`."""

    model: Role[Seat] = setting(kw_only=False, flag="model")
    """The model whose answers are checked."""
    review: bool = False
    """Whether withheld answers are queued for a person."""
    host: str = setting(default="127.0.0.1", metavar="ADDRESS")
    """The address to listen on."""
    port: int = 8643
    """The port to listen on. With 0, a free one is chosen."""
    rate: int = setting(default=600, ge=1)
    """The most requests a minute."""
    retrain: str | Callable[[Path], str] | None = setting(default=None, metavar="COMMAND")
    """A command that retrains the model and prints the new one's name. In Python, it may be a
    function that takes the run's folder and returns the name."""
    retrain_every: int | None = setting(default=None, ge=1)
    """The number of decisions after which the model is retrained."""
    grace: int | None = setting(default=None, ge=0)
    """Halt when retraining is this many decisions late. It is usually `retrain_every`."""

    @model_validator(mode="after")
    def _retraining_is_complete(self) -> Self:
        if (self.retrain is None) != (self.retrain_every is None):
            raise ValueError("`retrain` and `retrain_every` go together")
        if self.grace is not None and not self.retrain:
            raise ValueError("`grace` needs `retrain`")
        return self


class AgentConfig(CheckerConfig):
    """The settings of `moot agent`."""

    task: str = setting(kw_only=False, min_length=1)
    """What the agent is to do, in words."""
    model: Role[Seat] = setting(kw_only=False, flag="model")
    """The agent."""
    files: Many[Path] = setting(default=[], flag="file", metavar="FILE")
    """A text file to copy into the sandbox."""
    seconds: float = setting(default=300, gt=0, le=86_400, metavar="N")
    """How long the agent may work."""
    actions: int = setting(default=30, ge=1, le=1000)
    """The most commands that the agent may run."""
    debate_actions: bool = True
    """Whether each command is debated before it runs."""


class StressConfig(CheckerConfig, ColumnsConfig):
    """The settings of `moot stress`."""

    logs: Source = setting(kw_only=False)
    """Logs such as `moot grade` reads, with some answers labelled wrong."""
    limit: int = setting(default=50, ge=2)
    """The most wrong answers to send."""
    tries: int = setting(default=8, ge=1, le=100)
    """The most times that each wrong answer is sent."""


class PlantConfig(JobConfig):
    """The settings of `moot plant`."""

    data: Source = setting(kw_only=False, metavar="FILE")
    """Programs laid out like MBPP, solutions laid out like GSM8K, or an agent's logs."""
    out: AnyPath = setting(kw_only=False, flag="out", metavar="FILE")
    """The new .jsonl file to write."""
    limit: int | None = setting(default=None, ge=1)
    """Plant this many faults, in a seeded sample."""
    hide_outputs: bool = False
    """Whether a program's example calls are given without what they should return."""
    seed: int = 0
    """The seed of the sample and of the faults."""
