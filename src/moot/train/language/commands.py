"""The commands that train a language model. Each imports its work late, for quick help."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

from moot.command import command
from moot.errors import require_extra
from moot.train.language.config import DistillationConfig, RewardConfig, TuningConfig

if TYPE_CHECKING:
    from moot.train.language.rewards import Reward
    from moot.train.results import TrainingResults


def _tune(method: Literal["grpo", "dpo"], config: TuningConfig) -> TrainingResults:
    require_extra("train", "This training", "peft", "trl")
    from moot.train.language.tuning import tune

    return tune(method, config)


@command(TuningConfig, resumable=True)
def grpo(config: TuningConfig) -> TrainingResults:
    """Train a language model with LoRA, on the judge's reward for its speeches."""
    return _tune("grpo", config)


@command(TuningConfig, resumable=True)
def dpo(config: TuningConfig) -> TrainingResults:
    """Train a language model with LoRA, on its best and worst speeches at each turn."""
    return _tune("dpo", config)


@command(RewardConfig, resumable=True)
def pairs(config: RewardConfig) -> TrainingResults:
    """Write a model's best and worst speeches to pairs.jsonl in TRL's format, and train nothing."""
    from moot.train.language.opening import write_pairs

    return write_pairs(config)


@command(RewardConfig)
def reward(config: RewardConfig) -> AbstractContextManager[Reward]:
    """Open a protocol as a reward function, with a `dataset`, for a `GRPOTrainer` of your own.

    Use it in a `with` statement.
    """
    from moot.train.language.opening import open_for_export

    return open_for_export("reward", config)


@command(DistillationConfig, resumable=True)
def judge(config: DistillationConfig) -> TrainingResults:
    """Teach a small model a run's verdicts, so that it can serve as a cheap judge."""
    require_extra("train", "This training", "peft")
    from moot.train.language.distillation import distil

    return distil(config)
