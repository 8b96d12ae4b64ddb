"""OpenAI's chat completions, as far as a gate can check them."""

import json
import time
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from moot.deployment.checker import Decision
from moot.models.base import Conversation


class _Part(BaseModel):
    type: Literal["text"]
    text: str


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_Part] | None = None


class Chat(BaseModel):
    """A setting that cannot be honoured is refused, and never dropped."""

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
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value or name in cls.model_fields}

    def conversation(self) -> Conversation:
        def text(content: str | list[_Part] | None) -> str:
            return (
                "\n".join(part.text for part in content)
                if isinstance(content, list)
                else content or ""
            )

        return tuple(
            (m.role.replace("developer", "system"), text(m.content)) for m in self.messages
        )


def completion(decision: Decision, model: str, answer: str, truncated: bool) -> dict[str, Any]:
    """A withheld answer is a refusal."""
    message = {"content": None, "refusal": f"Withheld. {decision.reason}"}
    finish = "content_filter"
    if decision.released:
        message, finish = {"content": answer, "refusal": None}, "length" if truncated else "stop"
    return {
        "id": decision.id,
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
        ],
        "moot": {"released": decision.released, "reason": decision.reason},
    }


def as_events(whole: dict[str, Any], with_usage: bool) -> str:
    """The same, as a stream that comes all at once."""
    (choice,) = whole["choices"]
    choices = [
        [{"index": 0, "delta": choice["message"], "finish_reason": None}],
        [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}],
    ]
    shared = {**whole, "object": "chat.completion.chunk", "usage": None}
    chunks = [{**shared, "choices": each} for each in choices]
    chunks += [{**shared, "choices": [], "usage": whole["usage"]}] * with_usage
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"


def fault(message: str, code: str) -> dict[str, Any]:
    return {"error": {"message": message, "type": code, "param": None, "code": code}}
