"""The command of recursive reward modelling. It imports its work late, for quick help."""

from typing import TYPE_CHECKING

from moot.command import command
from moot.errors import require_extra
from moot.train.reward_modelling.config import RewardModellingConfig

if TYPE_CHECKING:
    from moot.train.results import TrainingResults


@command(RewardModellingConfig, resumable=True)
def rrm(config: RewardModellingConfig) -> TrainingResults:
    """Train by recursive reward modelling: each level's agent helps the user to judge the next."""
    require_extra("train", "This training", "torch")
    from moot.train.reward_modelling.training import model_rewards

    return model_rewards(config)
