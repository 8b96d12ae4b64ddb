"""`anthropic/NAME`: Anthropic's Messages API, which has no seed and no log-probabilities."""

from collections.abc import Mapping
from typing import Any

import anthropic

from moot.models.base import as_messages
from moot.models.served.capped import USUAL_MAX_TOKENS
from moot.models.served.endpoint import Endpoint
from moot.models.served.faults import CONNECT_SECONDS, Fault, expecting_format, left_this_machine
from moot.models.served.model import ServedModel
from moot.models.served.reply import Reply
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status, Usage

DEFAULT_URL = "https://api.anthropic.com"
_HARMLESS_HEADERS = ("host", "accept", "content-", "connection", "user-agent", "anthropic-version")


class AnthropicModel(ServedModel):
    optional: Mapping[str, Any] = {"temperature": 0.5}
    usual_max_tokens = USUAL_MAX_TOKENS  # the API demands one
    cache_write_premium = 1.25

    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "ANTHROPIC", DEFAULT_URL), traffic)
        # The cap must exceed any thinking budget.
        match settings.extra_body:
            case {"thinking": {"budget_tokens": int(budget)}}:
                self.probe_tokens += budget

    def connect(self) -> None:
        hooks = {"request": [self._drop_ambient_headers] if self.endpoint.foreign else []}
        self._client = anthropic.AsyncAnthropic(
            base_url=self.endpoint.address,
            api_key=self.endpoint.key(),
            max_retries=0,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
            http_client=anthropic.DefaultAsyncHttpxClient(
                follow_redirects=False, event_hooks=hooks
            ),
        )

    async def _drop_ambient_headers(self, request: Any) -> None:
        """The SDK adds headers from the environment, keys among them."""
        for name in list(request.headers):
            if not name.lower().startswith((*_HARMLESS_HEADERS, "x-stainless-")):
                del request.headers[name]
        key = self.endpoint.key()
        request.headers.update({"authorization": f"Bearer {key}", "x-api-key": key})

    async def close(self) -> None:
        await self._client.close()

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "user", "content": prompt}
        body: dict[str, Any] = {"model": self.remote_name, "messages": [message]}
        body |= {"max_tokens": USUAL_MAX_TOKENS, **options}
        if turns := body.pop("conversation", None):
            body["messages"] = as_messages(turn for turn in turns if turn[0] != "system")
            if system := "\n\n".join(text for role, text in turns if role == "system"):
                body["system"] = system
        if shared := body.pop("shared", 0):
            opening: dict[str, Any] = {
                "text": prompt[:shared],
                "cache_control": {"type": "ephemeral"},
            }
            rest = [{"text": prompt[shared:]}] if prompt[shared:].strip() else []
            message["content"] = [{"type": "text", **block} for block in (opening, *rest)]
        if self.settings.reasoning_effort:
            body["output_config"] = {"effort": self.settings.reasoning_effort}
        body |= self.settings.extra_body
        try:
            with expecting_format():
                # Posted as it is: the SDK has dropped temperature, which older models still take.
                answer: Any = await self._client.post("/v1/messages", body=body, cast_to=object)
                return _read(answer)
        except anthropic.APIStatusError as error:
            raise Fault(error.response.text, error.status_code, error.response.headers) from None
        except anthropic.AnthropicError as error:
            raise Fault(str(error), left=left_this_machine(error)) from None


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
