"""The settings of the commands of amplification."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator

from moot.config import Code, Many, setting
from moot.core.roles import Role, SeatSettings, as_table
from moot.runs.config import OperationConfig
from moot.train.config import RepeatedConfig, TrainingConfig

Condition = Literal["amplified", "supervised"]


class SolverSettings(SeatSettings):
    """The settings of the model that answers subquestions."""

    temperature: float | None = setting(default=None, ge=0)
    """The sampling temperature. It is usually 0, or 1 when a question is asked again."""


_Solver = Annotated[SolverSettings, BeforeValidator(as_table)]


class TaskConfig(TrainingConfig):
    """Which task is decomposed."""

    task: Code = setting(kw_only=False)
    """permutation, assignments, wildcards, shortest-path, union-find or FILE.py:CLASS."""
    size: int = setting(default=8, ge=4, le=64)
    """The size of a context, from 4 to 64."""


class AmplifyConfig(TaskConfig, RepeatedConfig):
    """The settings of `moot train amplify`."""

    conditions: Many[Condition] = setting(
        default=list(get_args(Condition)), min_length=1, flag="condition"
    )
    """Where the learner's labels come from."""
    steps: int | None = setting(default=None, ge=1)
    """How many steps to train for. Without it, the task and its size decide."""
    seeds: int = setting(default=1, ge=1, le=100)
    limit: int = setting(default=400, ge=2)
    """Measure on this many fresh contexts."""
    device: str = "auto"
    """Where to train: cpu, cuda or mps. With auto, a GPU is used if there is one."""


class DecomposeConfig(TaskConfig, OperationConfig):
    """The settings of `moot train decompose`."""

    model: Role[_Solver] = setting(unprefixed=("max_tokens",))
    """The model that answers the subquestions."""
    depth: int = setting(default=2, ge=1, le=8)
    """How many levels of decomposition to try."""
    limit: int = setting(default=40, ge=2)
    """How many questions to ask."""
