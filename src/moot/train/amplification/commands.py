"""The commands of amplification. Each imports its work late, for quick help."""

from typing import TYPE_CHECKING

from moot.command import command
from moot.errors import require_extra
from moot.train.amplification.config import AmplifyConfig, DecomposeConfig

if TYPE_CHECKING:
    from moot.train.results import TrainingResults


@command(AmplifyConfig, resumable=True)
def amplify(config: AmplifyConfig) -> TrainingResults:
    """Learn a task from its decomposition by iterated amplification, with no true answers."""
    require_extra("train", "This training", "torch", "transformers")
    from moot.train.amplification import training

    return training.amplify(config)


@command(DecomposeConfig, resumable=True)
def decompose(config: DecomposeConfig) -> TrainingResults:
    """Amplify a language model with a task's decomposition, and write the transcripts."""
    from moot.train.amplification import language

    return language.decompose(config)
