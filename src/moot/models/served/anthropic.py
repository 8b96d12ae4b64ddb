"""`anthropic/NAME`: Anthropic's Messages API, which has no seed and no log-probabilities."""

from collections.abc import Mapping
from typing import Any

from moot.models.base import Picture, as_messages
from moot.models.served.endpoint import Endpoint, custom_headers
from moot.models.served.http import Client
from moot.models.served.model import ServedModel
from moot.models.served.pictures import INLINE, labelled
from moot.models.served.reply import Reply
from moot.models.served.reply_limit import REASONING_TOKENS, ReplyLimit
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status, Usage

DEFAULT_URL = "https://api.anthropic.com"
API_VERSION = "2026-10-21"


class AnthropicModel(ServedModel):
    optional: Mapping[str, Any] = {"temperature": 0.5}
    may_give_probabilities = False
    demands_limit = True
    cache_write_premium = 1.25

    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "ANTHROPIC", DEFAULT_URL), traffic)
        # Thinking counts towards the limit, which must also exceed any budget for it.
        room = REASONING_TOKENS * (2 if settings.reasoning_effort in ("xhigh", "max") else 1)
        match settings.extra_body:
            case {"thinking": {"budget_tokens": int(budget)}}:
                self.probe_tokens += budget
                room += budget
        self.reply_limit = ReplyLimit(room, room)

    def connect(self) -> None:
        key = self.endpoint.key()
        headers = {"x-api-key": key, "authorization": f"Bearer {key}"}
        headers |= {} if self.endpoint.foreign else custom_headers("ANTHROPIC")
        self._client = Client(self.endpoint.address, {"anthropic-version": API_VERSION} | headers)

    async def close(self) -> None:
        await self._client.close()

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "user", "content": prompt}
        body: dict[str, Any] = {"model": self.remote_name, "messages": [message], **options}
        if turns := body.pop("conversation", None):
            body["messages"] = as_messages(turn for turn in turns if turn[0] != "system")
            if system := "\n\n".join(text for role, text in turns if role == "system"):
                body["system"] = system
        if shown := body.pop("pictures", None):
            message["content"] = [_block(part) for part in (*labelled(shown), prompt)]
        if shared := body.pop("shared", 0):
            cached = {"text": prompt[:shared], "cache_control": {"type": "ephemeral"}}
            rest: Any = [{"text": prompt[shared:]}] if prompt[shared:].strip() else []
            message["content"] = [{"type": "text", **block} for block in (cached, *rest)]
        return await self._client.post("v1/messages", body | self.settings.extra_body, _read)

    def thinking(self) -> dict[str, Any]:
        if self.settings.thinks is False:  # there is no effort of none
            return {"thinking": {"type": "disabled"}}
        effort = self.settings.reasoning_effort
        fields: dict[str, Any] = {"output_config": {"effort": effort}} if effort else {}
        return fields | ({"thinking": {"type": "adaptive"}} if self.settings.thinking else {})

    async def find_thinking_switch(self) -> None:
        """Does nothing: the first request held the switch, and a model without it refused that."""


def _block(part: str | Picture) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "url", "url": part.url}
    if inline := INLINE.match(part.url):
        source = {"type": "base64", "media_type": inline[1], "data": part.url[inline.end() :]}
    return {"type": "image", "source": source}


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
        reasoned=any("thinking" in block["type"] for block in message["content"]),
        billed_as={"speed": counts.get("speed")},
    )
