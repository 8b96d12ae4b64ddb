"""The settings of `moot summarise`."""

from typing import Annotated

from pydantic import BeforeValidator

from moot.config import AnyPath, Many, setting
from moot.core.roles import DEFAULT_JUDGE, Role, SeatSettings, as_table
from moot.models import Model
from moot.runs.config import FolderConfig, OperationConfig


class SummariserSettings(SeatSettings):
    """The settings of the model that writes the summaries."""

    model: str | Model = DEFAULT_JUDGE
    temperature: float | None = setting(default=None, ge=0)
    """The sampling temperature of the first attempt at each summary. It is usually 0."""


_Summariser = Annotated[SummariserSettings, BeforeValidator(as_table)]


class SummaryConfig(FolderConfig, OperationConfig):
    """The settings of `moot summarise`."""

    text: AnyPath = setting(kw_only=False, metavar="FILE")
    """A file of plain text, of up to 32 MiB."""
    model: Role[_Summariser] = setting(default=DEFAULT_JUDGE, unprefixed=("max_tokens",))
    """The model that writes the summaries."""
    words: int = setting(default=300, ge=20)
    """The most words that are summarised at once."""
    previous: int = setting(default=0, ge=0, le=100)
    """How many of the preceding summaries the model reads with each piece."""
    facts: Many[str] = setting(default=[], flag="fact", metavar="WORDS")
    """Exact words from the text. The report says how far up the tree they survive."""
