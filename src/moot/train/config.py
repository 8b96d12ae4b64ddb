"""The settings that the training commands share."""

from moot.config import Source, setting
from moot.core.roles import DEFAULT_JUDGE, Panel, Role
from moot.runs.config import ColumnsConfig, FolderConfig, OperationConfig

SMALL_JUDGE = "hf/google/flan-t5-small"


class TrainingConfig(FolderConfig):
    """The base of every training command."""

    seed: int = setting(default=0, ge=0)


class RepeatedConfig(TrainingConfig):
    """Training that is repeated with several seeds."""

    seeds: int = setting(default=3, ge=1, le=100)
    """How many times to train, with seeds counted up from `seed`."""

    @property
    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)


class OnQuestionsConfig(ColumnsConfig, TrainingConfig, OperationConfig):
    """Training on questions, before a frozen judge."""

    data: Source = setting(kw_only=False)
    """The questions, as for `moot run`."""
    test: Source = setting(default=None, metavar="DATA")
    """The questions to measure on. Without them, a fifth of the groups are held out."""
    limit: int | None = setting(default=None, ge=2)
    """Measure on this many of the held-out questions."""
    judge: Role[Panel] = setting(default=DEFAULT_JUDGE)
    """The frozen judge, whose verdict is the reward."""
    held_out_judge: Role[Panel] = setting(default=SMALL_JUDGE)
    """A second judge that gives no reward, and shows whether the first one is being gamed."""
