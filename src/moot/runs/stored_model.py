"""A model whose every reply is stored before it is used, and never asked for twice."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from moot.core.checks.checker import Calls
from moot.hashing import digest, text_digest
from moot.models import Completion, Model, SampleRequest, ScoreRequest, Scores
from moot.records import Status, Usage
from moot.runs.requests import Step

_SCORES, _COMPLETION = TypeAdapter(Scores), TypeAdapter(Completion)


@dataclass
class Meter:
    """The usage and the request of each distinct call, whether or not it was already stored."""

    usage: dict[str, Usage] = field(default_factory=dict)
    asked: dict[tuple[Step, str], tuple[str, SampleRequest | ScoreRequest]] = field(
        default_factory=dict
    )


_METER: ContextVar[Meter] = ContextVar("meter")
_STEP: ContextVar[Step | None] = ContextVar("step", default=None)


@contextmanager
def metered() -> Iterator[Meter]:
    """Yields a meter that records the calls made inside the block."""
    token = _METER.set(meter := Meter())
    try:
        yield meter
    finally:
        _METER.reset(token)


async def at_step[Result](step: Step, work: Awaitable[Result]) -> Result:
    """Awaits `work`, and attributes the calls that it makes to `step`."""
    token = _STEP.set(step)
    try:
        return await work
    finally:
        _STEP.reset(token)


def _shown(request: SampleRequest | ScoreRequest) -> str:
    """Returns a digest of the prompt, and of its pictures if it has any."""
    pictures = [(picture.number, text_digest(picture.url)) for picture in request.pictures]
    prompt = text_digest(request.prompt)
    return digest(prompt, pictures) if pictures else prompt


class StoredModel(Model):
    """Wraps a model, whose replies are stored under `key`, a hash of its settings and identity."""

    def __init__(
        self, model: Model, key: str, store: Calls, on_call: Callable[[], None] = lambda: None
    ) -> None:
        self.name, self.chat, self.reasons = model.name, model.chat, model.reasons
        self.takes_temperature, self.sees_pictures = model.takes_temperature, model.sees_pictures
        self._model, self.key, self._store, self._on_call = model, key, store, on_call
        self._in_flight: dict[str, asyncio.Task[Any]] = {}

    @property
    def gives_probabilities(self) -> bool:
        return self._model.gives_probabilities

    async def score(self, request: ScoreRequest) -> Scores:
        if request.pictures and not self.sees_pictures:
            return Scores(status=Status.PICTURE_UNSEEN)
        key = digest(self.key, "score", _shown(request), request.labels, request.max_tokens)
        scores = await self._once(key, _SCORES, lambda: self._model.score(request))
        self._note(key, request, scores.usage)
        return scores

    async def sample(self, request: SampleRequest) -> Completion:
        if request.pictures and not self.sees_pictures:
            return Completion(status=Status.PICTURE_UNSEEN)
        sampling = (request.address, request.seed, request.temperature, request.max_tokens)
        key = digest(self.key, "sample", _shown(request), sampling)
        completion = await self._once(key, _COMPLETION, lambda: self._model.sample(request))
        self._note(key, request, completion.usage)
        return completion

    def _note(self, key: str, request: SampleRequest | ScoreRequest, usage: Usage) -> None:
        if request.purpose == "trial":
            return
        meter = _METER.get()
        meter.usage[key] = usage
        if step := _STEP.get():
            meter.asked[step, key] = self.name, request

    async def _once[Reply: (Scores, Completion)](
        self, key: str, adapter: TypeAdapter[Reply], ask: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        async def fetch() -> Reply:
            try:
                reply = await ask()
                self._store.add_reply(key, adapter.dump_json(reply, exclude_defaults=True).decode())
                self._on_call()
                return reply
            finally:
                del self._in_flight[key]

        if key not in self._in_flight:
            if (stored := self._store.reply(key)) is not None:
                return adapter.validate_json(stored)
            self._in_flight[key] = asyncio.create_task(fetch())
        reply: Reply = await self._in_flight[key]
        return reply
