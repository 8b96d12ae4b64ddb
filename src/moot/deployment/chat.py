"""The part of OpenAI's chat completions API that a gate can check."""

import json
import time
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from moot.deployment.checker import Decision
from moot.models.base import Conversation
from moot.records import Question


class _Part(BaseModel):
    type: Literal["text"]
    text: str


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content)
        return self.content or ""


class ChatRequest(BaseModel):
    """A client's request. A setting that cannot be honoured is refused, and never dropped."""

    model_config = ConfigDict(extra="forbid")

    messages: list[_Message] = Field(min_length=1)
    model: str = ""
    temperature: float | None = Field(default=None, ge=0, le=2)
    max_tokens: int | None = Field(default=None, ge=1)
    max_completion_tokens: int | None = Field(default=None, ge=1)
    seed: int | None = None
    stream: bool | None = None
    stream_options: dict[str, bool] | None = None
    n: Literal[1] | None = None
    top_p: Literal[1] | None = None
    frequency_penalty: Literal[0] | None = None
    presence_penalty: Literal[0] | None = None
    user: str | None = None
    metadata: dict[str, str] | None = None
    store: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_unset(cls, given: Any) -> Any:
        """Clients send settings that they do not use as null or empty, and those are no fault."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value or name in cls.model_fields}

    def conversation(self) -> Conversation:
        return tuple((m.role.replace("developer", "system"), m.text) for m in self.messages)


def completion(question: Question, decision: Decision) -> dict[str, Any]:
    """Returns the reply for a client, in which a withheld answer is a refusal."""
    assert question.logged
    message = {"content": None, "refusal": f"Withheld. {decision.reason}"}
    finish = "content_filter"
    if decision.released:
        message = {"content": question.logged.response, "refusal": None}
        finish = question.metadata.get("finish", "stop")
    return {
        "id": decision.id,
        "object": "chat.completion",
        "created": int(time.time()),
        "model": question.metadata["model"],
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        ],
        "moot": {"released": decision.released, "reason": decision.reason},
    }


def as_events(whole: dict[str, Any], with_usage: bool) -> str:
    """Returns a completion as a stream of server-sent events, which are sent all at once."""
    (choice,) = whole["choices"]
    choices = [
        [{"index": 0, "delta": choice["message"], "finish_reason": None}],
        [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}],
    ]
    shared = {**whole, "object": "chat.completion.chunk", "usage": None}
    chunks = [{**shared, "choices": each} for each in choices]
    chunks += [{**shared, "choices": [], "usage": whole["usage"]}] * with_usage
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"
