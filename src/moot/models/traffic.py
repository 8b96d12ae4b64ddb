"""The state that all of a run's calls to servers share."""

import asyncio
import time
from contextlib import suppress

from moot.errors import MootError
from moot.models.spending import Budget


class Traffic:
    """A run's budget and rate-limit pauses. A lasting fault halts a batch run, but in a `service`
    it fails only the one call."""

    def __init__(self, service: bool = False) -> None:
        self.service, self.budget = service, Budget()
        self._paused_until: dict[str, float] = {}
        self._halt: MootError | None = None
        self._halted = asyncio.Event()

    def pause(self, endpoint: str, seconds: float) -> bool:
        """Holds back every caller of `endpoint`. Returns whether this begins a pause."""
        now, until = time.monotonic(), self._paused_until.get(endpoint, 0)
        self._paused_until[endpoint] = max(until, now + seconds)
        return until < now

    def halt(self, reason: MootError) -> None:
        """Stops all further requests. Those in flight may finish, since they are paid for."""
        if not self.service:
            self._halt = self._halt or reason
            self._halted.set()

    def check(self) -> None:
        if self._halt:
            raise type(self._halt)(*self._halt.args)

    async def sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._halted.wait(), seconds)
        self.check()

    async def wait_for_pause(self, endpoint: str) -> None:
        while (wait := self._paused_until.get(endpoint, 0) - time.monotonic()) > 0:
            await self.sleep(wait)
        self.check()
