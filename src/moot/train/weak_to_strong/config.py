"""The settings of `moot train w2s`."""

from typing import Literal, Self

from pydantic import model_validator

from moot.config import Many, OptionalPath, Source, setting
from moot.train.config import RepeatedConfig

Loss = Literal["cross-entropy", "product", "confidence", "confidence-openai"]
TFIDF, DEFAULT_STRONG = "tfidf", "hf/sentence-transformers/all-mpnet-base-v2"


class WeakToStrongConfig(RepeatedConfig):
    """The settings of a study of weak-to-strong generalisation."""

    train: Source = setting(default=None, kw_only=False, flag="train", metavar="FILE")
    """A table with a text and a label column."""
    debates: OptionalPath = setting(default=None, metavar="RUN")
    """A run whose questions take the place of `train`, with and without their debates."""
    test: Source = setting(default=None, metavar="FILE")
    """The rows to measure on. Without them, a fifth of the groups are held out."""
    columns: dict[str, str] = setting(default={}, flag="column", metavar="ROLE=NAME")
    """The column of yours that plays one of moot's roles, as in text=question+passage."""
    weak: Many[str] = setting(default=[TFIDF], min_length=1, metavar="MODEL")
    """The supervisor, which is tfidf or hf/NAME."""
    strong: Many[str] = setting(default=[DEFAULT_STRONG], min_length=1, metavar="MODEL")
    """The model that learns from the supervisor's labels."""
    via: Many[str] = setting(default=[], metavar="MODEL")
    """A middle model to bootstrap through as well. Give the smallest first."""
    losses: Many[Loss] = setting(default=["cross-entropy"], min_length=1, flag="loss")
    """The student's loss."""
    tune: Literal["probe", "lora", "full"] = "probe"
    """How each hf/ model is trained. A probe is a linear layer on its frozen features."""
    epochs: int | None = setting(default=None, ge=1)
    """How many epochs to train for. It is usually 30 for a probe, and otherwise 2."""
    rate: float | None = setting(default=None, gt=0)
    """The learning rate for lora or full tuning. It is usually 0.001 or 0.00005."""
    limit: int = setting(default=8000, ge=20)
    """The most rows to train on."""
    device: str = "auto"
    """Where to train: cpu, cuda or mps. With auto, a GPU is used if there is one."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.train is None) == (self.debates is None):
            raise ValueError("give either `train`, a labelled table, or `debates`, a run")
        return self
