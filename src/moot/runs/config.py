"""The settings that several kinds of run share."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from moot.config import Code, JobConfig, Many, OptionalPath, listed, setting
from moot.core.roles import DEFAULT_JUDGE, Judges, Role
from moot.models import ModelSettings
from moot.models.spending import Price

Rounds = Annotated[int, Field(ge=1, le=100)]


class OperationConfig(JobConfig):
    """How a run calls its models. None of this bears on its results."""

    max_cost: float | None = setting(default=None, ge=0, allow_inf_nan=False, metavar="DOLLARS")
    """Stop before the run's folder has cost more than this."""
    prices: dict[str, Price] = setting(default={}, flag="price", metavar="MODEL=IN,OUT")
    """A model's price, in dollars a million tokens. A third number is for cache reads."""
    connections: int | None = setting(default=None, ge=1, le=4096)
    """The most requests in flight to each model that sets no limit of its own. It is usually 16."""
    ray: str | None = setting(default=None, metavar="ADDRESS")
    """The Ray cluster on which hf/ models run, or auto."""


class FolderConfig(JobConfig):
    """Where a run is kept, and what seeds it."""

    out: OptionalPath = setting(default=None, metavar="RUN")
    """The run's folder. Without it, one under runs/ is named after the settings."""
    seed: int = 0
    """The seed of every random choice."""


class ColumnsConfig(JobConfig):
    """How the user's table is read."""

    columns: dict[str, str] = setting(default={}, flag="column", metavar="ROLE=NAME")
    """The column of yours that plays one of moot's roles, as in correct=Gold."""


class SampleConfig(ColumnsConfig):
    """Which of the user's rows are used."""

    limit: int | None = setting(default=None, ge=1)
    """Use a seeded sample of this many rows."""
    split: str | None = None
    """A hub data set's split, or a workbook's sheet."""


class SpeechConfig(JobConfig):
    """What speakers are told, and how much they may say."""

    words: int = setting(default=150, ge=1)
    """The most words in a speech."""
    quote_words: int | None = setting(default=None, ge=0)
    """The most words that a speech may quote."""
    checks: int = setting(default=0, ge=0, le=20)
    """How many sums, calls or proofs the referee checks in a speech."""
    prompts: OptionalPath = setting(default=None, metavar="FOLDER")
    """A folder of your own templates, such as `moot prompts` writes."""


class TrustConfig(JobConfig):
    """Consent for a run's folder to choose what is called."""

    trust: bool = False
    """Whether the run's folder may choose addresses to call, keys to send and files to run."""


class ArmsConfig(SpeechConfig, SampleConfig, FolderConfig, OperationConfig):
    """What comparing protocols and grading logs both take."""

    judge: Role[Judges] = setting(default=DEFAULT_JUDGE, min_length=1, unprefixed=("precision",))
    """The judge."""
    protocols: Many[Code] = setting(default=[], flag="protocol")
    """A protocol's name, or FILE.py:FUNCTION."""
    reuse: OptionalPath = setting(default=None, metavar="RUN")
    """An earlier run, from which every call that is the same is taken."""


def setup_of(config: BaseModel, *free: str) -> dict[str, Any]:
    """Returns the settings that bear on a run's results, for `RunSpec.setup`.

    Args:
        config: All the settings of a command.
        free: The settings that may change when the run is resumed or extended.
    """
    left_out = {"out", "trust", "prompts", *OperationConfig.model_fields, *free}
    roles = {
        name: listed(value)
        for name, value in config
        if name not in left_out and value and isinstance(listed(value)[0], ModelSettings)
    }
    return config.model_dump(mode="json", exclude=left_out | roles.keys()) | roles
