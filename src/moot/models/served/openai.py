"""`openai/NAME`: OpenAI's chat completions, and every server that imitates them."""

import os
import zlib
from collections.abc import Mapping
from typing import Any

from moot.errors import InputError
from moot.models.base import as_messages
from moot.models.served.endpoint import Endpoint
from moot.models.served.http import Route
from moot.models.served.logprobs import TOP_LOGPROBS, Position
from moot.models.served.model import ServedModel
from moot.models.served.reply import Reply
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status, Usage

DEFAULT_URL = "https://api.openai.com/v1"
_HEADER_VARIABLES = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}


class OpenAIModel(ServedModel):
    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "OPENAI", DEFAULT_URL), traffic)
        # Other servers cache prefixes unasked, and may join a message's parts in their own way.
        self._hosted = self.endpoint.address == DEFAULT_URL
        if self._hosted:
            self.optional = {**self.optional, "shared": 1}

    def connect(self) -> None:
        headers = {"authorization": f"Bearer {self.endpoint.key()}"}
        headers |= {} if self.endpoint.foreign else _ambient_headers()
        self._route = Route(self.endpoint.address, "chat/completions", headers)

    async def close(self) -> None:
        await self._route.close()

    async def discover(self) -> None:
        # Ollama knows only the old name for the cap, and OpenAI's reasoning models only the new.
        self.facts["length_field"] = "max_tokens"
        try:
            await super().discover()
        except InputError as error:
            if "max_completion_tokens" not in str(error):
                raise
            self.facts["length_field"] = "max_completion_tokens"
            await super().discover()
        if self._is_transformers_serve():
            self.settings.refuse("reasoning_effort")

    def _is_transformers_serve(self) -> bool:
        return self.facts.get("served_as") == f"{self.remote_name}@main"

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "user", "content": prompt}
        body: dict[str, Any] = {"model": self.remote_name, "messages": [message], **options}
        if turns := body.pop("conversation", None):
            body["messages"] = as_messages(turns)
        if "max_tokens" in body:
            body[str(self.facts["length_field"])] = body.pop("max_tokens")
        if (shared := body.pop("shared", 0)) and self._hosted:
            body["prompt_cache_key"] = f"moot-{zlib.crc32(prompt[:shared].encode()):08x}"
            if self.facts.get("shared", True):  # newer models cache only up to a breakpoint
                opening = {"text": prompt[:shared], "prompt_cache_breakpoint": {"mode": "explicit"}}
                parts = (opening, {"text": prompt[shared:]})
                message["content"] = [{"type": "text", **part} for part in parts if part["text"]]
        if options.get("logprobs"):
            body["top_logprobs"] = TOP_LOGPROBS
        if self.settings.reasoning_effort:
            body["reasoning_effort"] = self.settings.reasoning_effort
        if options.get("temperature") and self._is_transformers_serve():
            body["generation_config"] = '{"do_sample": true}'  # or it ignores the temperature
        return await self._route.post(body | self.settings.extra_body, _read)


def _ambient_headers() -> dict[str, str]:
    """Those that OpenAI's SDK takes from the environment. They may hold keys."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    pairs = [[name, os.environ.get(variable, "")] for name, variable in _HEADER_VARIABLES.items()]
    pairs += [line.split(":", 1) for line in lines if ":" in line]
    return {name.strip().lower(): value.strip() for name, value in pairs if value.strip()}


def _read(answer: Mapping[str, Any]) -> Reply:
    choice = answer["choices"][0]
    message, finish = choice["message"], choice.get("finish_reason")
    if finish in ("error", "abort"):
        raise ValueError(finish)
    refused = message.get("refusal") or finish == "content_filter"
    positions = [
        Position(
            entry["token"], [(t["token"], t["logprob"]) for t in entry.get("top_logprobs") or ()]
        )
        for entry in (choice.get("logprobs") or {}).get("content") or ()
    ]
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return Reply(
        text=content,
        status=Status.REFUSED if refused else Status.OK,
        truncated=finish == "length",
        positions=positions,
        served_as=answer.get("model") or "",
        usage=_usage(answer.get("usage") or {}),
    )


def _usage(counts: Mapping[str, Any]) -> Usage:
    counts = {**counts, **(counts.get("prompt_tokens_details") or {})}
    prompt, output, total, cached, written = (
        int(counts.get(f"{kind}_tokens") or 0)
        for kind in ("prompt", "completion", "total", "cached", "cache_write")
    )
    # Some servers count reasoning only in the total.
    return Usage(prompt, max(output, total - prompt), cached, written)
