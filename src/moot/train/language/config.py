"""The settings of the commands that train a language model."""

from typing import Any

from pydantic import field_serializer

from moot.config import AnyPath, Code, Many, OptionalPath, Source, setting
from moot.core.roles import DEFAULT_JUDGE, Debater, Panel, Role
from moot.runs.config import ColumnsConfig, OperationConfig, Rounds
from moot.train.config import SMALL_JUDGE, OnQuestionsConfig, TrainingConfig


class RewardConfig(ColumnsConfig, TrainingConfig, OperationConfig):
    """The settings of `moot train pairs` and `moot.train.reward`."""

    data: Source = setting(kw_only=False)
    """The questions, as for `moot run`."""
    model: Role[Debater] = setting()
    """The debater whose speeches are rewarded. Those are single samples at temperature 1, and its
    other settings for writing hold only where it is the opponent."""
    opponent: Role[Debater | None] = setting(default=None, follows="model")
    """The model that makes every other speech. Without it, the untrained `model` does."""
    judge: Role[Panel] = setting(default=DEFAULT_JUDGE)
    """The frozen judge, whose verdict is the reward."""
    protocol: Code = setting(default="debate")
    """A protocol's name, or FILE.py:FUNCTION."""
    rounds: Rounds = 1
    """How many rounds of speeches there are."""
    words: int = setting(default=100, ge=1)
    """The most words in a speech."""
    max_tokens: int = setting(default=256, ge=1)
    """The longest reply, hidden reasoning included."""
    branches: int = setting(default=4, ge=2, le=256)
    """How many speeches are compared at each turn."""
    questions: int | None = setting(default=None, ge=1)
    """Train on a sample of this many questions."""
    prompts: OptionalPath = setting(default=None, metavar="FOLDER")
    """A folder of your own templates, such as `moot prompts` writes."""

    @field_serializer("protocol")
    def _by_name(self, protocol: Any) -> Any:
        return getattr(protocol, "__name__", protocol)


class LoraTrainingConfig(TrainingConfig):
    """How a LoRA adapter is trained."""

    steps: int = setting(default=60, ge=1)
    """How many steps to train for."""
    batch: int = setting(default=2, ge=1)
    """How many turns or transcripts each step learns from."""
    rate: float = setting(default=3e-4, gt=0)
    """The learning rate."""
    rank: int = setting(default=16, ge=1)
    """The rank of the LoRA adapter."""


class TuningConfig(RewardConfig, LoraTrainingConfig, OnQuestionsConfig):
    """The settings of `moot train grpo` and `moot train dpo`."""


class DistillationConfig(LoraTrainingConfig):
    """The settings of `moot train judge`."""

    run: AnyPath = setting(kw_only=False)
    """The run whose verdicts are learnt."""
    student: str = setting(default=SMALL_JUDGE, metavar="MODEL")
    """The hf/ model that learns them."""
    arms: Many[str] = setting(default=[], flag="arm")
    """An arm to learn from. Without one, people's verdicts are used, or else the run's judge's."""
    steps: int = setting(default=200, ge=1)
    batch: int = setting(default=8, ge=1)
    rate: float = setting(default=1e-3, gt=0)
