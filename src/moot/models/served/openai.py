"""`openai/NAME`: OpenAI's chat completions or Responses, and every server that imitates them."""

import os
import re
import zlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from moot.models.base import as_messages
from moot.models.served.endpoint import Endpoint, custom_headers
from moot.models.served.http import Client
from moot.models.served.model import ServedModel
from moot.models.served.openai_formats import (
    as_part,
    as_response_request,
    read_chat_completion,
    read_response,
)
from moot.models.served.pictures import labelled
from moot.models.served.prices import list_prices
from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic

DEFAULT_URL = "https://api.openai.com/v1"
OPENROUTER = "openrouter.ai"
_HEADER_VARIABLES = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_WRONG_ENDPOINT = re.compile(r"responses|chat.completions|not a chat model", re.IGNORECASE)


class OpenAIModel(ServedModel):
    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        super().__init__(name, settings, Endpoint.of(settings, "OPENAI", DEFAULT_URL), traffic)
        self._hosted = self.endpoint.address == DEFAULT_URL

    def connect(self) -> None:
        headers = {"authorization": f"Bearer {self.endpoint.key()}"}
        headers |= {} if self.endpoint.foreign else _ambient_headers()
        self._client = Client(self.endpoint.address, headers)

    async def close(self) -> None:
        await self._client.close()

    async def discover(self) -> None:
        # Other models cache prefixes unasked and for nothing, and their servers may join a
        # message's parts in their own way.
        if self._hosted or _charges_for_cache_writes(self.remote_name):
            self.optional = {**self.optional, "shared": 1}
        await super().discover()
        if self._is_transformers_serve():
            self.settings.refuse("reasoning_effort")

    async def first_probe(self) -> Reply:
        # Ollama knows only the old name for the limit, and OpenAI's reasoning models only the new.
        self.facts["length_field"] = "max_tokens"
        try:
            try:
                return await super().first_probe()
            except Rejected as error:
                if "max_completion_tokens" not in str(error.fault):
                    raise
                self.facts["length_field"] = "max_completion_tokens"
                return await super().first_probe()
        except Rejected as error:
            if error.fault.status in (404, 405) or _WRONG_ENDPOINT.search(str(error.fault)):
                self.facts |= {"api": "responses", "length_field": "max_tokens"}
                try:
                    return await super().first_probe()
                except Rejected as other:
                    if other.fault.status not in (404, 405):
                        raise
            raise

    def _is_transformers_serve(self) -> bool:
        return self.facts.get("served_as") == f"{self.remote_name}@main"

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        message: dict[str, Any] = {"role": "user", "content": prompt}
        body: dict[str, Any] = {"model": self.remote_name, "messages": [message], **options}
        if turns := body.pop("conversation", None):
            body["messages"] = as_messages(turns)
        if shown := body.pop("pictures", None):
            message["content"] = [as_part(part) for part in (*labelled(shown), prompt)]
        if prefill := body.pop("prefill", None):
            body["messages"].append({"role": "assistant", "content": prefill})
        self._mark_for_caching(body, prompt, body.pop("shared", 0))
        if self._hosted:
            body["store"] = False  # a project may be set to keep every request
        if options.get("temperature") and self._is_transformers_serve():
            body["generation_config"] = '{"do_sample": true}'  # or it ignores the temperature
        extra = self.settings.extra_body
        if options.get("logprobs") and urlsplit(self.endpoint.address).hostname == OPENROUTER:
            # It would otherwise pick among providers, some of which give no log-probabilities.
            routing: Any = extra.get("provider") or {}
            extra = extra | {"provider": {"require_parameters": True, **routing}}
        if self.facts.get("api") == "responses":
            body.pop("seed", None)
            return await self._client.post(
                "responses", as_response_request(body) | extra, read_response
            )
        if "max_tokens" in body:
            body[str(self.facts["length_field"])] = body.pop("max_tokens")
        return await self._client.post("chat/completions", body | extra, read_chat_completion)

    def _mark_for_caching(self, body: dict[str, Any], prompt: str, shared: int) -> None:
        """Adds a cache breakpoint after the `shared` characters, if there are any. Newer models
        would otherwise charge for caching the whole prompt."""
        being_probed = shared and "shared" in self.optional and "shared" not in self.facts
        takes_breakpoints = self.facts.get("shared") or being_probed
        if takes_breakpoints:
            body["prompt_cache_options"] = {"mode": "explicit"}
        if shared and (takes_breakpoints or self._hosted):
            body["prompt_cache_key"] = f"moot-{zlib.crc32(prompt[:shared].encode()):08x}"
        if shared and takes_breakpoints:
            opening = {"text": prompt[:shared], "prompt_cache_breakpoint": {"mode": "explicit"}}
            parts = (opening, {"text": prompt[shared:]})
            body["messages"][0]["content"] = [{"type": "text", **p} for p in parts if p["text"]]


def _charges_for_cache_writes(model: str) -> bool:
    listed = list_prices(model, "openai")
    return listed is not None and any((p.written or 0) > p.input for _, p in listed.tiers)


def _ambient_headers() -> dict[str, str]:
    """Returns the headers that OpenAI's SDK reads from the environment."""
    named = {name: os.environ.get(key, "").strip() for name, key in _HEADER_VARIABLES.items()}
    return {name: value for name, value in named.items() if value} | custom_headers("OPENAI")
