"""Tracking which of a service's models are down, and noticing when they are back."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from moot.errors import MootError
from moot.models.base import (
    PROBE,
    TRIAL,
    CallRejected,
    Completion,
    Model,
    SampleRequest,
    ScoreRequest,
    Scores,
)

logger = logging.getLogger(__name__)

FIRST_PROBE_SECONDS, LONGEST_PROBE_SECONDS = 0.5, 10.0


class Health:
    """The models that are down. `problems` explains each, and is not for a service's clients."""

    def __init__(self) -> None:
        self._down: dict[Model, str] = {}
        self._back = asyncio.Event()

    @property
    def problems(self) -> list[str]:
        return [f"{model.name} is down. {why}" for model, why in self._down.copy().items()]

    def failed(self, model: Model, error: Exception) -> None:
        why = str(error) if isinstance(error, MootError) else f"It raised {type(error).__name__}."
        if model not in self._down:
            logger.warning("%s is down, and is tried until it is back. %s", model.name, why)
        self._down[model] = why

    def answered(self, model: Model) -> None:
        if model in self._down:
            logger.warning("%s is back.", model.name)
            self.forget(model)
            self._back.set()
            self._back.clear()

    def forget(self, model: Model) -> None:
        self._down.pop(model, None)

    async def recovery(self, seconds: float) -> None:
        """Waits until a model that is down answers, for at most `seconds`."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._back.wait(), seconds)


class Monitored(Model):
    """A model that is down from a failed call until it next answers. It is probed meanwhile,
    since a load balancer sends nothing to a service that reports a fault."""

    def __init__(self, model: Model, health: Health) -> None:
        self.name, self.chat, self.reasons = model.name, model.chat, model.reasons
        self.takes_temperature, self.sees_pictures = model.takes_temperature, model.sees_pictures
        self._model, self._health = model, health
        self._probing: asyncio.Task[None] | None = None

    @property
    def gives_probabilities(self) -> bool:
        return self._model.gives_probabilities

    async def score(self, request: ScoreRequest) -> Scores:
        probe = replace(request, prompt=PROBE, shared=0, purpose="trial", pictures=())
        return await self._watched(self._model.score, request, probe)

    async def sample(self, request: SampleRequest) -> Completion:
        probe = SampleRequest(PROBE, TRIAL, 0, purpose="trial")
        return await self._watched(self._model.sample, request, probe)

    async def close(self) -> None:
        if self._probing:
            self._probing.cancel()
            await asyncio.wait([self._probing])
        self._health.forget(self)

    async def _watched[Request, Reply](
        self, ask: Callable[[Request], Awaitable[Reply]], request: Request, probe: Request
    ) -> Reply:
        try:
            reply = await ask(request)
        except Exception as error:  # the user's own model may raise anything
            if not isinstance(error, CallRejected):  # which may be this one request's fault
                self._health.failed(self, error)
            if not self._probing or self._probing.done():
                self._probing = asyncio.create_task(self._probe(lambda: ask(probe)))
            raise
        self._health.answered(self)
        return reply

    async def _probe(self, ask: Callable[[], Awaitable[object]]) -> None:
        wait = FIRST_PROBE_SECONDS
        while True:
            await asyncio.sleep(wait)
            try:
                await ask()
            except Exception as error:
                self._health.failed(self, error)
                wait = min(2 * wait, LONGEST_PROBE_SECONDS)
            else:
                return self._health.answered(self)
