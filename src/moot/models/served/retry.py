"""The one retry layer. It reads an error's body, since its status alone misleads."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from moot.errors import InputError, RunError
from moot.models.base import CallFailed
from moot.models.served.endpoint import Endpoint
from moot.models.settings import ModelSettings
from moot.records import Status

T = TypeVar("T")
logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10.0
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 120.0
_BILLING = re.compile(r"insufficient_quota|credit.balance|(spend|usage).limit", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|context window|max.model.len",
    re.IGNORECASE,
)
_REFUSAL = re.compile(r"invalid_prompt|content_policy_violation|content_filter")


class Rejected(CallFailed):
    """The server will not take this request, however often it is sent."""


@dataclass(frozen=True)
class Fault:
    """`status` is None where no usable HTTP reply came."""

    message: str
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def from_response(cls, response: Any) -> "Fault":
        return cls(response.text, response.status_code, response.headers)

    def retry_after(self) -> float | None:
        for header, seconds in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
            with suppress(KeyError, ValueError):
                return float(self.headers[header]) * seconds
        return None


class Retrier:
    def __init__(
        self,
        settings: ModelSettings,
        endpoint: Endpoint,
        as_fault: Callable[[Exception], Fault | None],
    ) -> None:
        self._settings = settings
        self._endpoint = endpoint
        self._as_fault = as_fault
        self._slots = asyncio.Semaphore(settings.connections)
        self._paused_until = 0.0
        self._deadlines: list[asyncio.Timeout] = []

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T | Status:
        """The reply, or the status that the server's refusal stands for."""
        for tries in range(self._settings.retries + 1):
            try:
                return await self._when_allowed(attempt)
            except TimeoutError:
                fault = Fault("timed out")
            except Exception as error:
                if (known := self._as_fault(error)) is None:
                    raise
                fault = known
            if status := self._settled(fault):
                return status
            if tries < self._settings.retries:
                await self._back_off(fault, tries)
        raise CallFailed(self._describe(fault))

    async def _when_allowed(self, attempt: Callable[[], Awaitable[T]]) -> T:
        async with self._slots:
            while (wait := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            sent = time.monotonic()
            async with asyncio.timeout(self._settings.timeout) as deadline:
                self._deadlines.append(deadline)
                try:
                    reply = await attempt()
                    if time.monotonic() - sent > self._settings.timeout / 100:
                        self._restart_clocks_behind(deadline)
                    return reply
                finally:
                    self._deadlines.remove(deadline)

    def _restart_clocks_behind(self, answered: asyncio.Timeout) -> None:
        """A slow server answers one request at a time, and waiting in its queue is not a hang."""
        later = asyncio.get_running_loop().time() + self._settings.timeout
        for deadline in self._deadlines[self._deadlines.index(answered) + 1 :]:
            if not deadline.expired():
                deadline.reschedule(later)

    def _settled(self, fault: Fault) -> Status | None:
        """Returns a status or raises, unless another try may help."""
        if fault.status is None:
            return None
        if fault.status == 402 or _BILLING.search(fault.message):
            raise RunError(f"{self._describe(fault)} Add credit or raise the spending limit.")
        if fault.status in (401, 403):
            variable = self._endpoint.key_variable or "the variable that api_key_env names"
            raise RunError(f"{self._describe(fault)} Check the key in {variable}.")
        if fault.status == 404:
            raise InputError(f"{self._describe(fault)} Check the model's name and the URL.")
        if fault.status == 413 or _OVERFLOW.search(fault.message):
            return Status.TOO_LONG
        if _REFUSAL.search(fault.message):
            return Status.REFUSED
        if fault.status < 500 and fault.status not in (408, 409, 429):
            raise Rejected(self._describe(fault))
        return None

    async def _back_off(self, fault: Fault, tries: int) -> None:
        wait = fault.retry_after()
        if wait is None:
            wait = FIRST_WAIT_SECONDS * 2 ** min(tries, 10) * random.uniform(0.75, 1.25)
        wait = min(wait, LONGEST_WAIT_SECONDS)
        if fault.status == 429:
            if self._paused_until < time.monotonic():
                logger.info("%s is rate limited: pausing for %.1f s.", self._settings.name, wait)
            self._paused_until = max(self._paused_until, time.monotonic() + wait)
        await asyncio.sleep(wait)

    def _describe(self, fault: Fault) -> str:
        said = " ".join(self._endpoint.redact(fault.message).split())[:400].rstrip(".")
        how = f"answered {fault.status}" if fault.status else "gave no usable reply"
        where = f" at {self._endpoint.url}" if self._endpoint.url else ""
        return f"{self._settings.name}{where} {how}: {said}."
