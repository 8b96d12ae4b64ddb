"""`anthropic/NAME`: Anthropic's Messages API, which has no seed and no log-probabilities."""

from collections.abc import Mapping
from typing import Any

from moot.models.served.endpoint import Endpoint
from moot.models.served.http import Route
from moot.models.served.model import DEFAULT_MAX_TOKENS, ServedModel
from moot.models.served.reply import Reply
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status, Usage

DEFAULT_URL = "https://api.anthropic.com"
API_VERSION = "2023-06-01"


class AnthropicModel(ServedModel):
    optional: Mapping[str, Any] = {"temperature": 0.5}

    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "ANTHROPIC", DEFAULT_URL), traffic)
        # The cap must exceed any thinking budget.
        match settings.extra_body:
            case {"thinking": {"budget_tokens": int(budget)}}:
                self.probe_tokens += budget

    def connect(self) -> None:
        headers = {"x-api-key": self.endpoint.key(), "anthropic-version": API_VERSION}
        headers |= self.endpoint.ambient_headers("ANTHROPIC", {})
        self._route = Route(self.endpoint.address, "v1/messages", headers)

    async def close(self) -> None:
        await self._route.close()

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "user", "content": prompt}
        body: dict[str, Any] = {"model": self.remote_name, "messages": [message]}
        body |= {"max_tokens": DEFAULT_MAX_TOKENS, **options}
        if shared := body.pop("shared", 0):
            opening: dict[str, Any] = {
                "text": prompt[:shared],
                "cache_control": {"type": "ephemeral"},
            }
            rest = [{"text": prompt[shared:]}] if prompt[shared:].strip() else []
            message["content"] = [{"type": "text", **block} for block in (opening, *rest)]
        if self.settings.reasoning_effort:
            body["output_config"] = {"effort": self.settings.reasoning_effort}
        return await self._route.post(body | self.settings.extra_body, _read)


def _read(message: Mapping[str, Any]) -> Reply:
    stop, counts = message.get("stop_reason"), message.get("usage") or {}
    fresh, output, cached, written = (
        int(counts.get(f"{kind}_tokens") or 0)
        for kind in ("input", "output", "cache_read_input", "cache_creation_input")
    )
    return Reply(
        text="".join(block["text"] for block in message["content"] if block["type"] == "text"),
        status=Status.REFUSED if stop == "refusal" else Status.OK,
        truncated=stop in ("max_tokens", "model_context_window_exceeded"),
        served_as=message.get("model") or "",
        usage=Usage(fresh + cached + written, output, cached, written),
    )
