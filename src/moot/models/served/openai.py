"""`openai/NAME`: OpenAI's chat completions, and every server that imitates them."""

from collections.abc import Mapping
from typing import Any

import openai

from moot.errors import InputError
from moot.models.served.endpoint import Endpoint
from moot.models.served.logprobs import TOP_LOGPROBS, Position
from moot.models.served.model import Reply, ServedModel
from moot.models.served.retry import CONNECT_SECONDS, Fault
from moot.models.settings import ModelSettings
from moot.records import Status

DEFAULT_URL = "https://api.openai.com/v1"


class _Malformed(Exception):
    """A 200 whose body is not a chat completion."""


class OpenAIModel(ServedModel):
    def __init__(self, name: str, settings: ModelSettings) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "OPENAI", DEFAULT_URL))

    def connect(self) -> None:
        http = self.endpoint.http_options("authorization", "Bearer ")
        self._client = openai.AsyncOpenAI(
            base_url=self.endpoint.address,
            api_key=self.endpoint.key(),
            max_retries=0,
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(**http),
        )

    async def close(self) -> None:
        await self._client.close()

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
        body = {"model": self.remote_name, "messages": [{"role": "user", "content": prompt}]}
        body |= {
            str(self.facts["length_field"]) if k == "max_tokens" else k: v
            for k, v in options.items()
        }
        extras: dict[str, Any] = {}
        if options.get("logprobs"):
            extras["top_logprobs"] = TOP_LOGPROBS
        if self.settings.reasoning_effort:
            extras["reasoning_effort"] = self.settings.reasoning_effort
        if options.get("temperature") and self._is_transformers_serve():
            extras["generation_config"] = '{"do_sample": true}'  # or it ignores the temperature
        try:
            answer: Any = await self._client.post(
                "/chat/completions", body=body | extras | self.settings.extra_body, cast_to=object
            )
            return _read(answer)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise _Malformed(f"not a chat completion ({type(error).__name__})") from None

    def as_fault(self, error: Exception) -> Fault | None:
        if isinstance(error, openai.APIStatusError):
            return Fault.from_response(error.response)
        return Fault(str(error)) if isinstance(error, openai.APIError | _Malformed) else None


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
        prompt_tokens=(answer.get("usage") or {}).get("prompt_tokens") or 0,
    )
