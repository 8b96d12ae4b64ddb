"""The model behind a gate, which is replaced each time that it is retrained."""

import asyncio
import logging
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any

from pydantic import TypeAdapter

from moot.core.roles import SeatSettings
from moot.deployment.checker import Checker
from moot.deployment.config import GateConfig
from moot.errors import RunError
from moot.models import Model
from moot.runs.consent import require_consent

logger = logging.getLogger(__name__)

# This measurement lists each retrained model, and the number of decisions that it was trained on.
CHECKPOINTS = "checkpoints"
SECONDS_BETWEEN_TRIES = 60
OVERDUE = "The gate has halted, because retraining is overdue."


class Overdue(RunError):
    """The gate may make no more decisions until retraining ends."""


@dataclass
class _Checkpoint:
    """A started model, which stays open until its last user has finished."""

    model: Model
    stack: AsyncExitStack
    users: int = 0
    idle: asyncio.Event = field(default_factory=asyncio.Event)


class Upstream:
    def __init__(self, config: GateConfig, checker: Checker) -> None:
        self._config, self._pool, self._store = config, checker.pool, checker.store
        self._history: list[Any] = self._store.measurements().get(CHECKPOINTS, [])
        self._decisions, self._under_way = self._store.question_count(), 0
        self._retraining: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Upstream:
        given = self._config.model
        last = self._seat(self._history[-1]["model"]) if self._history else given
        if last.is_served and not (given.is_served and last.provider == given.provider):
            reach = [f"send prompts to {last.name}, which retraining named"]
            require_consent(self._store.folder, reach, self._config.trust, "change `out`")
        self._current = await self._started(last)
        self._retrain_if_due()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._retraining:
            self._retraining.cancel()
            await asyncio.wait([self._retraining])
        await self._current.stack.aclose()

    @property
    def is_overdue(self) -> bool:
        return self._untrained() >= self._most_untrained()

    @asynccontextmanager
    async def deciding(self) -> AsyncIterator[Model]:
        """Lends the current model for one decision."""
        # Decisions that are under way count too, so that a burst cannot pass the limit.
        if self._untrained() + self._under_way >= self._most_untrained():
            self._retrain_if_due()
            raise Overdue(OVERDUE)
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

    def _most_untrained(self) -> float:
        every, grace = self._config.retrain_every, self._config.grace
        return every + (every if grace is None else grace) if every else inf

    def _untrained(self) -> int:
        """Returns the number of decisions that the current model was not trained on."""
        return self._decisions - (int(self._history[-1]["decisions"]) if self._history else 0)

    def _retrain_if_due(self) -> None:
        every = self._config.retrain_every
        is_free = not self._retraining or self._retraining.done()
        if every and is_free and self._untrained() >= every:
            self._retraining = asyncio.create_task(self._retrain())

    async def _retrain(self) -> None:
        while self._untrained() >= (self._config.retrain_every or inf):
            decisions = self._decisions
            try:
                new = await self._started(self._seat(await self._train()))
            # The user's code may raise anything. On Ctrl-C, Polars interrupts any thread using it.
            except (Exception, KeyboardInterrupt) as error:
                why = str(error) or type(error).__name__
                logger.warning("Retraining failed, and is tried again in a minute: %s", why)
                await asyncio.sleep(SECONDS_BETWEEN_TRIES)
            else:
                await self._switch_to(new, decisions)

    async def _switch_to(self, new: _Checkpoint, decisions: int) -> None:
        old, self._current = self._current, new
        self._history.append({"decisions": decisions, "model": new.model.name})
        self._store.set_measurement(CHECKPOINTS, self._history)
        logger.info("Switched to %s, after %d decisions.", new.model.name, decisions)
        async with old.stack:
            if old.users:
                await old.idle.wait()

    async def _train(self) -> str:
        """Runs the user's command or function, and returns the name of the new model."""
        retrain, folder = self._config.retrain, self._store.folder
        if callable(retrain):
            # It must return a name and not a `Model`, since only a name outlasts a restart.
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

    def _seat(self, name: str) -> SeatSettings:
        """Returns the model's settings. An address and a key never go to another provider."""
        given, named = self._config.model, SeatSettings(model=name)
        if name == given.name:
            return given
        same = named.provider == given.provider
        return given.model_copy(update={"model": name}) if same else named

    async def _started(self, seat: SeatSettings) -> _Checkpoint:
        stack = AsyncExitStack()
        model = await stack.enter_async_context(self._pool.guest(seat, self._store))
        return _Checkpoint(model, stack)
