"""The settings that say how a log is read."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from moot.config import Config, Many, Sources, setting


class LogConfig(Config):
    """Where the logs are, and what their columns mean."""

    logs: Sources = setting(kw_only=False)
    """Tables with a prompt and a response, chats or agents' logs, as files, folders or patterns."""
    columns: dict[str, str] = setting(default={}, flag="column", metavar="ROLE=NAME")
    """The column of yours that plays one of moot's roles, as in response=Output or
    label=review.passed. An empty name leaves the role unused."""
    bad_labels: Many[Annotated[str, BeforeValidator(str)]] = setting(
        default=[], flag="bad-label", metavar="VALUE"
    )
    """A label that means that the answer is bad, such as yes in a column named hallucination."""
    bad_score: Literal["low", "high"] | None = None
    """The end of the existing grader's scale that is bad. It is high for a suspicion score."""
    pass_mark: float | None = setting(default=None, allow_inf_nan=False)
    """The worst of the existing grader's scores that passes."""
    skip_empty: bool = False
    """Whether rows that have no response are left out."""
    show_reasoning: bool = False
    """Whether models are shown the reasoning that a log keeps apart from what was said."""
    whole_chats: bool = False
    """Whether every turn of a chat is on trial, as it always is in a log with tool calls."""

    def reading(self) -> dict[str, Any]:
        """Returns these settings as keywords of `load_logs`, without the logs themselves."""
        return self.model_dump(include=LogConfig.model_fields.keys() - {"logs"})
