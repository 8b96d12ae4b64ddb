"""`inspect/PROVIDER/NAME`: any provider that Inspect AI can reach."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Any

from moot.errors import InputError, require_extra
from moot.models.base import Identity
from moot.models.redaction import body_secrets, url_secrets
from moot.models.served.endpoint import Endpoint
from moot.models.served.faults import Fault
from moot.models.served.logprobs import Position
from moot.models.served.model import ServedModel
from moot.models.served.pictures import labelled
from moot.models.served.reply import Reply
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status, Usage

_STATUSES = {"content_filter": Status.REFUSED, "model_length": Status.TOO_LONG}
_NOT_SETTINGS = ("shared", "conversation", "pictures")


class _Warnings(logging.Handler):
    """Collects Inspect's warnings. It drops a setting that a model lacks, and warns only once."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


_WARNINGS = _Warnings()


@contextmanager
def _without_ambient_credentials() -> Iterator[None]:
    """Hides the variables that Inspect's SDKs read as a client is built, and send anywhere."""
    endings = ("_CUSTOM_HEADERS", "_AUTH_TOKEN", "_ADMIN_KEY", "_ORG_ID", "_PROJECT_ID")
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.endswith(endings)}
    try:
        yield
    finally:
        os.environ.update(hidden)


class InspectModel(ServedModel):
    # Inspect would fetch an address from this machine.
    takes_addresses = False

    def __init__(self, name: str, settings: ModelSettings, traffic: Traffic) -> None:
        # Inspect takes a provider's address from one of these variables.
        urls = (url for variable, url in os.environ.items() if variable.endswith("_BASE_URL"))
        # It also finds the provider's own key, which must not go to an address that the seat names.
        endpoint = Endpoint(
            settings.base_url or "",
            settings.api_key_env,
            key_required=bool(settings.api_key_env),
            foreign=bool(settings.base_url),
            secrets=(*body_secrets(settings.extra_body), *chain(*map(url_secrets, urls))),
        )
        super().__init__(name, settings, endpoint, traffic)
        self._limits = {"max_connections": settings.connections}

    def check(self, recorded: Identity | None) -> None:
        require_extra("inspect", f"The model {self.name}", "inspect_ai")
        super().check(recorded)

    def connect(self) -> None:
        from inspect_ai.model import get_model

        self.watch_warnings()
        own_key = self.endpoint.foreign or self.endpoint.key_required
        try:
            with _without_ambient_credentials() if self.endpoint.foreign else nullcontext():
                self._model = get_model(
                    self.remote_name,
                    base_url=self.settings.base_url,
                    api_key=self.endpoint.key() if own_key else None,
                    memoize=False,
                )
        except Exception as error:  # each provider raises its own kinds
            reason = " ".join(self.endpoint.redact(str(error)).split())
            raise InputError(f"Inspect cannot open {self.remote_name}: {reason}") from None

    def watch_warnings(self) -> None:
        logging.getLogger("inspect_ai.model").addHandler(_WARNINGS)

    async def close(self) -> None:
        await self._model.api.aclose()

    async def discover(self) -> None:
        earlier = len(_WARNINGS.messages)
        await super().discover()
        model = self.remote_name.rpartition("/")[2]
        warned = " ".join(m for n, m in enumerate(_WARNINGS.messages) if n >= earlier or model in m)
        if "temperature" in warned:
            self.facts["temperature"] = False
        if re.search(r"reasoning.effort", warned):
            self.settings.refuse("reasoning_effort", "thinking")

    async def find_thinking_switch(self) -> None:
        """Sends an effort, which Inspect turns into each provider's own switch."""
        self.facts["thinking_switch"] = "effort"
        if not await self._try():
            self.settings.refuse("thinking")

    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        from inspect_ai.model import (
            ChatMessageAssistant,
            ChatMessageSystem,
            ChatMessageUser,
            ContentImage,
            ContentText,
            GenerateConfig,
        )
        from inspect_ai.util import LimitExceededError

        config = GenerateConfig.model_validate(
            {
                **{name: value for name, value in options.items() if name not in _NOT_SETTINGS},
                "extra_body": self.settings.extra_body or None,
                **self._limits,
                "max_retries": 0,
            }
        )
        kinds = {"system": ChatMessageSystem, "user": ChatMessageUser}
        turns = options.get("conversation", ())
        chat: Any = [kinds.get(role, ChatMessageAssistant)(content=text) for role, text in turns]
        if shown := options.get("pictures"):
            parts: Any = [
                ContentText(text=part) if isinstance(part, str) else ContentImage(image=part.url)
                for part in (*labelled(shown), prompt)
            ]
            chat = [ChatMessageUser(content=parts)]
        try:
            output = await self._model.generate(chat or prompt, config=config)
            choice = output.choices[0]
        except LimitExceededError:  # set by the user, on a sample of an Inspect task
            raise
        except Exception as error:  # each provider raises its own kinds
            raise self._fault(error) from None
        positions = [
            Position(entry.token, [(t.token, t.logprob) for t in entry.top_logprobs or ()])
            for entry in (choice.logprobs.content if choice.logprobs else ())
        ]
        return Reply(
            text=choice.message.text,
            status=_STATUSES.get(choice.stop_reason, Status.OK),
            truncated=choice.stop_reason == "max_tokens",
            positions=positions,
            usage=_usage(output.usage),
            reasoned=any(part.type == "reasoning" for part in choice.message.content_list),
        )

    def _fault(self, error: Exception) -> Fault:
        for cause in _causes(error):
            # Google's SDK calls it the code.
            status = getattr(cause, "status_code", None) or getattr(cause, "code", None)
            if isinstance(status, int) and 400 <= status < 600:
                headers = getattr(getattr(cause, "response", None), "headers", None)
                return Fault(self._redacted(str(cause)), status, headers)
        # Under an SDK's error lies that of httpx, or of one of its forks.
        unsent = any(type(e).__name__ in ("ConnectError", "ConnectTimeout") for e in _causes(error))
        return Fault(self._redacted(str(error)), sent=not unsent)

    def _redacted(self, message: str) -> str:
        secret = self._model.api.api_key
        return self.endpoint.redact(message.replace(secret, "[key]") if secret else message)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _usage(counts: Any) -> Usage:
    """Adds cache reads and writes to the input tokens, since Inspect leaves them out."""
    if counts is None:
        return Usage()
    cached, written = counts.input_tokens_cache_read or 0, counts.input_tokens_cache_write or 0
    return Usage(counts.input_tokens + cached + written, counts.output_tokens, cached, written)
