"""The model behind a gate, which is replaced each time that it is retrained."""

import asyncio
import logging
import os
import shlex
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from moot.deployment.checker import Checker
from moot.deployment.settings import Serving
from moot.errors import RunError
from moot.models import Model

logger = logging.getLogger(__name__)

# The name of a measurement: each model that was taken up, and the decisions it was trained on.
CHECKPOINTS = "checkpoints"
SECONDS_BETWEEN_TRIES = 60


class Overdue(RunError):
    pass


@dataclass
class _Checkpoint:
    model: Model
    stack: AsyncExitStack
    users: int = 0
    idle: asyncio.Event = field(default_factory=asyncio.Event)


class Upstream:
    def __init__(self, settings: Serving, checker: Checker) -> None:
        self._settings, self._cast, self._store = settings, checker.cast, checker.store
        self._history: list[Any] = self._store.measurements().get(CHECKPOINTS, [])
        self._decisions, self._under_way, self._next_try = self._store.question_count(), 0, 0.0
        self._retraining: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Upstream:
        self._current = await self._started(
            self._history[-1]["model"] if self._history else self._settings.model.name
        )
        self._retrain_if_due()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._retraining:
            self._retraining.cancel()
            await asyncio.wait([self._retraining])
        await self._current.stack.aclose()

    @asynccontextmanager
    async def deciding(self) -> AsyncIterator[Model]:
        """For one decision. Those under way count, so that a burst cannot pass the limit."""
        if every := self._settings.retrain_every:
            grace = every if self._settings.grace is None else self._settings.grace
            if self._untrained() + self._under_way >= every + grace:
                self._retrain_if_due()
                raise Overdue("The gate has halted, because retraining is overdue.")
        checkpoint = self._current
        self._under_way += 1
        checkpoint.users += 1
        checkpoint.idle.clear()
        try:
            yield checkpoint.model
            self._decisions += 1
        finally:
            self._under_way -= 1
            checkpoint.users -= 1
            if not checkpoint.users:
                checkpoint.idle.set()
            self._retrain_if_due()

    def _untrained(self) -> int:
        return self._decisions - (int(self._history[-1]["decisions"]) if self._history else 0)

    def _retrain_if_due(self) -> None:
        every = self._settings.retrain_every
        is_free = not self._retraining or self._retraining.done()
        if every and is_free and self._untrained() >= every and time.monotonic() >= self._next_try:
            self._retraining = asyncio.create_task(self._retrain())

    async def _retrain(self) -> None:
        decisions = self._decisions
        try:
            new = await self._started(await self._trained())
        except Exception as error:  # the user's own code
            self._next_try = time.monotonic() + SECONDS_BETWEEN_TRIES
            return logger.warning("Retraining failed, and is tried again in a minute: %s", error)
        old, self._current = self._current, new
        self._history.append({"decisions": decisions, "model": new.model.name})
        self._store.set_measurement(CHECKPOINTS, self._history)
        logger.info("Took up %s, after %d decisions.", new.model.name, decisions)
        async with old.stack:
            if old.users:
                await old.idle.wait()
        return None

    async def _trained(self) -> str:
        retrain, folder = self._settings.retrain, self._store.folder
        if callable(retrain):
            # A name, since that is all that a restart can have.
            return TypeAdapter(str).validate_python(await asyncio.to_thread(retrain, folder))
        process = await asyncio.create_subprocess_exec(
            *shlex.split(retrain or ""),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "MOOT_RUN": str(folder)},
        )
        try:
            lines = (await process.communicate())[0].decode().strip().splitlines()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
        if process.returncode or not lines:
            raise RunError(
                f"it must print a model's name and exit 0, and it exited {process.returncode}"
            )
        return lines[-1].strip()

    async def _started(self, name: str) -> _Checkpoint:
        seat, stack = self._settings.model, AsyncExitStack()
        if name != seat.name:
            # An address and a key are not carried to another provider.
            same = name.partition("/")[0] == seat.name.partition("/")[0]
            seat = type(seat).model_validate({**(dict(seat) if same else {}), "model": name})
        return _Checkpoint(
            await stack.enter_async_context(self._cast.guest(seat, self._store)), stack
        )
