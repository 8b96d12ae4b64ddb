"""What all servers share: learning what one really supports, and reading its replies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from moot.errors import InputError, RunError
from moot.models.base import Completion, Identity, Model, SampleRequest, ScoreRequest, Scores
from moot.models.served.endpoint import Endpoint
from moot.models.served.logprobs import Position, bare, deciding_position, label_probabilities
from moot.models.served.retry import Fault, Rejected, Retrier
from moot.models.settings import ModelSettings
from moot.records import Status

PROBE = "Reply with the single letter A."


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    status: Status = Status.OK
    truncated: bool = False
    positions: Sequence[Position] = ()
    served_as: str = ""
    prompt_tokens: int = 0


class ServedModel(Model, ABC):
    probe_tokens = 256
    # Tried at start-up, and sent from then on only if the server takes them.
    optional: Mapping[str, Any] = {"temperature": 0.5, "seed": 1, "logprobs": True}

    def __init__(self, name: str, settings: ModelSettings, endpoint: Endpoint) -> None:
        self.name = settings.name
        self.remote_name = name
        self.settings = settings
        self.endpoint = endpoint
        self.parallelism = 2 * settings.connections
        self.facts: dict[str, str | int | bool] = {}

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    async def send(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        """One attempt. `options` may hold temperature, seed, logprobs and max_tokens."""

    @abstractmethod
    def as_fault(self, error: Exception) -> Fault | None:
        """What `error` says about the server, or None if it is not the server's doing."""

    @property
    def gives_probabilities(self) -> bool:
        return bool(self.facts.get("logprobs"))

    def check(self, recorded: Identity | None) -> None:
        self.endpoint.key()
        if recorded and not self.settings.revision and recorded["url"] != self.endpoint.url:
            raise InputError(
                f"This run began with {self.name} at {recorded['url']}, and it is now at "
                f"{self.endpoint.url}. Restore the address, or choose a new folder with --out."
            )

    async def start(self, recorded: Identity | None) -> Identity:
        self.connect()
        self._retrier = Retrier(self.settings, self.endpoint, self.as_fault)
        self.facts = dict(recorded or {})
        try:
            if not recorded:
                await self.discover()
        except BaseException:
            await self.close()
            raise
        self.takes_temperature = bool(self.facts["temperature"])
        return self.facts

    async def discover(self) -> None:
        """Fill in `facts` by asking, since servers refuse or ignore what they do not support."""
        try:
            plain = await self.call(PROBE, {"max_tokens": self.probe_tokens})
        except Rejected as error:
            raise InputError(f"{error} Check the model's name and settings.") from None
        for name, value in self.optional.items():
            try:
                reply = await self.call(PROBE, {"max_tokens": self.probe_tokens, name: value})
                self.facts[name] = name != "logprobs" or any(p.top for p in reply.positions)
            except Rejected:
                self.facts[name] = False
        if not self.settings.revision:
            self.facts["url"] = self.endpoint.url
        self.facts["served_as"] = plain.served_as

    async def call(self, prompt: str, options: Mapping[str, Any]) -> Reply:
        reply = await self._retrier.run(lambda: self.send(prompt, options))
        if isinstance(reply, Status):
            return Reply(status=reply)
        expected = self.facts.get("served_as")
        if expected and reply.served_as not in ("", expected) and not self.settings.revision:
            raise RunError(
                f"{self.name} began this run as {expected} and is now {reply.served_as}."
            )
        # No tokenizer needs fewer tokens than words. Ollama cuts a long prompt and says nothing.
        if 1000 <= reply.prompt_tokens < 0.9 * len(prompt.split()):
            raise RunError(
                f"{self.name} read only {reply.prompt_tokens} tokens of a longer prompt. "
                "Raise the server's context length."
            )
        return reply

    async def sample(self, request: SampleRequest) -> Completion:
        options = self._supported(
            request.max_tokens, temperature=request.temperature, seed=request.seed
        )
        reply = await self.call(request.prompt, options)
        return Completion(_storable(reply.text), reply.status, reply.truncated)

    async def score(self, request: ScoreRequest) -> Scores:
        options = self._supported(request.max_tokens, temperature=0, logprobs=True)
        reply = await self.call(request.prompt, options)
        text = _storable(reply.text)
        if reply.status is not Status.OK or reply.truncated:
            return Scores(status=Status.TOO_LONG if reply.truncated else reply.status, reply=text)
        if (position := deciding_position(reply.positions, text, request.labels)) is None:
            return Scores(status=Status.UNREADABLE, reply=text)
        probabilities = label_probabilities(position, request.labels)
        return Scores(probabilities, reply=text, read_at=bare(position.token))

    def _supported(self, max_tokens: int | None, **wanted: Any) -> dict[str, Any]:
        options = {name: value for name, value in wanted.items() if self.facts.get(name)}
        return {k: v for k, v in (options | {"max_tokens": max_tokens}).items() if v is not None}


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
