"""The settings of the commands that write, check and draw a safety case."""

from typing import Self

from pydantic import model_validator

from moot.config import AnyPath, Config, JobConfig, Many, OptionalPath, Source, setting, validated
from moot.safety.config import MAX_COUNT, DeploymentSettings, ErrorSourceConfig, Stakes

FILE = "case.toml"


class CaseConfig(Config):
    """The settings of `moot case check`, which the other commands share."""

    file: AnyPath = setting(default=FILE, kw_only=False)
    """The case's TOML file."""


class InitConfig(DeploymentSettings, ErrorSourceConfig, CaseConfig):
    """The settings of `moot case init`."""

    run: OptionalPath = setting(default=None, metavar="RUN")
    """A run whose error rates become evidence."""
    labels: Source = setting(default=None, metavar="FILE")
    """A table of labels to store in the run first."""
    random_labels: bool = False
    """Whether the answers in `labels`, which moot did not draw, were chosen at random."""
    bad_actions: int | None = setting(default=None, ge=1, le=MAX_COUNT, metavar="Z")
    """The fewest bad actions that do harm. With it, the risk becomes evidence too."""

    @model_validator(mode="after")
    def _has_what_it_refers_to(self) -> Self:
        if self.random_labels and self.labels is None:
            raise ValueError("`random_labels` is about a file of labels. Name it with `labels`")
        given = self.model_fields_set & {"arm", "labels", *Stakes.model_fields}
        if given and not self.run:
            raise ValueError(f"`{min(given)}` is for a case that has a run. Name one with `run`")
        return self

    def stakes(self) -> Stakes | None:
        """Returns the stakes, if any of their settings was given."""
        given = self.model_dump(include={*Stakes.model_fields}, exclude_unset=True)
        return validated(Stakes, given) if given else None


class PinConfig(CaseConfig):
    """The settings of `moot case pin`."""

    ids: Many[str] = setting(default=[], kw_only=False, flag="again", metavar="ID")
    """A piece of evidence to pin anew. Without one, all evidence that has no hash is pinned."""


class RenderConfig(CaseConfig):
    """The settings of `moot case render`."""

    out: OptionalPath = setting(default=None, metavar="FILE")
    """An .html or .svg file to write. Without it, both are written beside the case's file."""


class ExampleConfig(JobConfig):
    """The settings of `moot case example`."""

    folder: AnyPath = setting(kw_only=False)
    """The folder for the runs and the case."""
    data: OptionalPath = setting(default=None, metavar="DIR")
    """A folder of idx files. Without it, MNIST is downloaded."""
    steps: int | None = setting(default=None, flag=False)
    """How many steps the debater and its audit train for, in place of the usual number."""
    judge_steps: int | None = setting(default=None, flag=False)
    """How many steps the judge trains for, in place of the usual number."""
    limit: int | None = setting(default=None, flag=False)
    """How many images each test uses, in place of the usual number."""
