"""`anthropic/NAME`: Anthropic's Messages API, which has no seed and no log-probabilities."""

from collections.abc import Mapping
from json import JSONDecodeError
from typing import Any

import anthropic

from moot.models.served.endpoint import Endpoint
from moot.models.served.model import Reply, ServedModel
from moot.models.served.retry import CONNECT_SECONDS, Fault
from moot.models.settings import ModelSettings
from moot.records import Status

DEFAULT_URL = "https://api.anthropic.com"
DEFAULT_MAX_TOKENS = 4096  # the API demands a cap, and every model allows this one


class AnthropicModel(ServedModel):
    optional: Mapping[str, Any] = {"temperature": 0.5}

    def __init__(self, name: str, settings: ModelSettings) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "ANTHROPIC", DEFAULT_URL))
        # The cap must exceed any thinking budget.
        match settings.extra_body:
            case {"thinking": {"budget_tokens": int(budget)}}:
                self.probe_tokens += budget

    def connect(self) -> None:
        self._client = anthropic.AsyncAnthropic(
            base_url=self.endpoint.address,
            api_key=self.endpoint.key(),
            max_retries=0,
            http_client=anthropic.DefaultAsyncHttpxClient(
                **self.endpoint.http_options("x-api-key")
            ),
        )

    async def close(self) -> None:
        await self._client.close()

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        # The SDK has dropped its temperature argument, though older models still take the field.
        extras = {name: value for name, value in options.items() if name == "temperature"}
        if self.settings.reasoning_effort:
            extras["output_config"] = {"effort": self.settings.reasoning_effort}
        message = await self._client.messages.create(
            model=self.remote_name,
            max_tokens=options.get("max_tokens", DEFAULT_MAX_TOKENS),
            messages=[{"role": "user", "content": prompt}],
            extra_body=extras | self.settings.extra_body,
            timeout=anthropic.Timeout(None, connect=CONNECT_SECONDS),
        )
        if not isinstance(getattr(message, "content", None), list):
            raise anthropic.AnthropicError("not a message")
        return Reply(
            text="".join(block.text for block in message.content if block.type == "text"),
            status=Status.REFUSED if message.stop_reason == "refusal" else Status.OK,
            truncated=message.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            served_as=message.model,
        )

    def as_fault(self, error: Exception) -> Fault | None:
        if isinstance(error, anthropic.APIStatusError):
            return Fault.from_response(error.response)
        unusable = isinstance(error, anthropic.AnthropicError | JSONDecodeError)
        return Fault(str(error)) if unusable else None
