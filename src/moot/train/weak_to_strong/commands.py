"""The command of weak-to-strong generalisation. It imports its work late, for quick help."""

from typing import TYPE_CHECKING

from moot.command import command
from moot.errors import require_extra
from moot.train.weak_to_strong.config import WeakToStrongConfig

if TYPE_CHECKING:
    from moot.train.weak_to_strong.results import TransferResults


@command(WeakToStrongConfig, resumable=True)
def w2s(config: WeakToStrongConfig) -> TransferResults:
    """Train a strong model on a weak one's labels, and measure how much of the gap it recovers."""
    require_extra("train", "This training", "sklearn", "torch", "transformers")
    from moot.train.weak_to_strong.study import run_study

    return run_study(config)
