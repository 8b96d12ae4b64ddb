"""The settings that training commands share, and those of self-play on text and of audits."""

from typing import Annotated

from moot.command import Accepts
from moot.config import AnyPath, JobConfig, OptionalPath, Settings, Source, setting
from moot.core.roles import DEFAULT_JUDGE, Panel, Role
from moot.runs.config import ColumnsConfig, FolderConfig, OperationConfig, TrustConfig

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


class TextPlayConfig(OnQuestionsConfig, RepeatedConfig):
    """The settings of `moot train text`."""

    encoder: str = setting(default="hf/sentence-transformers/all-MiniLM-L6-v2", metavar="MODEL")
    """The frozen hf/ encoder whose scores the policy learns from."""
    steps: int = setting(default=45, ge=1)
    """How many steps of self-play each agent gets."""


class AuditEffortConfig(JobConfig):
    """How hard an audit tries to beat an agent."""

    steps: int | None = setting(default=None, ge=1)
    """Train the agent's challenger for this many steps, in place of the usual number."""
    best_of: int | None = setting(default=None, ge=1, le=100_000)
    """Give the trusted random player this many tries, in place of the usual number."""


class JudgeAddress(Settings):
    """Where a stored judge is now."""

    base_url: str | None = setting(default=None, flag="url", metavar="URL")
    """The address of the judge's own server."""
    api_key_env: str | None = setting(default=None, flag="key-env", metavar="VARIABLE")
    """The environment variable that holds the judge's key."""


class AuditConfig(AuditEffortConfig, TrustConfig, OperationConfig):
    """The settings of `moot.train.audit`."""

    run: AnyPath = setting(kw_only=False)
    """A run of `moot train pixel` or `moot train text`."""
    limit: int | None = setting(default=None, ge=40)
    """Audit on this many of the held-out items."""
    judge: Annotated[JudgeAddress, Accepts(dict[str, str])] = setting(default={})
    """The `base_url` and `api_key_env` of the run's judge."""
    held_out_judge: Annotated[JudgeAddress, Accepts(dict[str, str])] = setting(default={})
    """The `base_url` and `api_key_env` of the run's held-out judge."""


class AuditCommandConfig(AuditConfig):
    """The settings of `moot audit`, which also runs `moot.train.organisms`."""

    run: AnyPath = setting(kw_only=False)
    """A run of `moot train pixel` or `moot train text`, or the word organisms."""
    limit: int | None = None
    organisms: int | None = None
    """With organisms, how many to train for each seed. It is usually 6."""
    seeds: int | None = None
    """With organisms, how many seeds to train. It is usually 3."""
    data: OptionalPath = setting(default=None, metavar="DIR")
    """With organisms, a folder of idx files. Without it, MNIST is downloaded."""
    out: OptionalPath = setting(default=None, metavar="RUN")
    """With organisms, the new run's folder."""
