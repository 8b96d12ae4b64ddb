"""The one retry layer. Every request to a server passes through it."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Collection

from moot.errors import InputError, MootError, RunError
from moot.models.base import CallFailed, CallRejected
from moot.models.served.endpoint import Endpoint
from moot.models.served.faults import LONGEST_WAIT_SECONDS, Fault, Meaning
from moot.models.served.reply import Reply
from moot.models.served.throttle import Throttle
from moot.models.settings import ModelSettings
from moot.models.traffic import Traffic
from moot.records import Status

logger = logging.getLogger(__name__)

FIRST_WAIT_SECONDS = 0.5
SECONDS_BETWEEN_NOTICES = 10.0
# A server is down once this many tries have failed, over this long, with no reply among them.
OUTAGE_FAULTS, OUTAGE_SECONDS = 5, 180.0

Attempt = Callable[[], Awaitable[Reply]]


class Rejected(CallRejected):
    """A server's rejection of one request, with the fault that it gave."""

    def __init__(self, message: str, fault: Fault) -> None:
        super().__init__(message)
        self.fault = fault


class Retrier:
    def __init__(self, settings: ModelSettings, endpoint: Endpoint, traffic: Traffic) -> None:
        self._settings, self._endpoint, self._traffic = settings, endpoint, traffic
        # Inspect finds a provider's address itself.
        self._server = endpoint.address or settings.name.rpartition("/")[0]
        self._throttle = Throttle(settings.connections)
        self._deadlines: list[asyncio.Timeout] = []
        self._last_notice = -SECONDS_BETWEEN_NOTICES
        self._outage: list[float] = []
        self._is_down = False

    async def run(self, attempt: Attempt, most: float, expected: Collection[int] = ()) -> Reply:
        """Repeats an attempt, which costs at `most` so much, until it gives a reply. The
        `expected` statuses reject this one request, where they would otherwise stop the run."""
        tries, replies_before, began = 0, self._throttle.replies, time.monotonic()
        while isinstance(result := await self._try_once(attempt, most, tries, expected), Fault):
            # Losing the race for a busy server, which is answering others, is no failure.
            crowded = result.status == 429 and self._throttle.replies > replies_before
            replies_before = self._throttle.replies
            # A service's clients should not each sit through the retries of a server that is down.
            is_down = self._is_down or time.monotonic() - began > OUTAGE_SECONDS
            gives_up = self._traffic.service and is_down
            if not crowded and (gives_up or tries == self._settings.retries):
                self._is_down = True
                raise CallFailed(self._describe(result))
            if result.status != 429:
                await self._traffic.sleep(_wait(result, tries))
            tries += not crowded
        return result

    async def _try_once(
        self, attempt: Attempt, most: float, tries: int, expected: Collection[int]
    ) -> Reply | Fault:
        """Returns the reply, or a fault after which another try may help."""
        await self._traffic.wait_for_pause(self._server)
        async with self._throttle:
            cuts = self._throttle.cuts
            try:
                reply = await self._within_budget(attempt, most)
            except Fault as fault:
                if fault.status in expected:
                    raise Rejected(self._describe(fault), fault) from None
                return self._handled(fault, tries, cuts)
            self._throttle.answered()
            self._outage.clear()
            self._is_down = False
            return reply

    async def _within_budget(self, attempt: Attempt, most: float) -> Reply:
        await self._traffic.budget.reserve(most)
        cost: float | None = 0.0
        try:
            await self._traffic.wait_for_pause(self._server)
            cost = None
            reply = await self._with_timeout(attempt)
            unsure = reply.usage.estimated or reply.usage.cost is None
            is_capped = self._traffic.budget.limit is not None
            cost = None if unsure and is_capped else reply.usage.cost or 0.0
            return reply
        except Fault as fault:
            cost = None if fault.may_be_charged else 0.0
            raise
        finally:
            self._traffic.budget.settle(most, cost)

    async def _with_timeout(self, attempt: Attempt) -> Reply:
        sent, deadline = time.monotonic(), asyncio.timeout(self._settings.timeout)
        self._deadlines.append(deadline)
        try:
            async with deadline:
                reply = await attempt()
            if time.monotonic() - sent > self._settings.timeout / 100:
                self._restart_later_timeouts(deadline)
            return reply
        except TimeoutError:
            raise Fault("timed out") from None
        finally:
            self._deadlines.remove(deadline)

    def _restart_later_timeouts(self, answered: asyncio.Timeout) -> None:
        """Restarts the timeouts of later requests, since a slow server may have queued them."""
        later = asyncio.get_running_loop().time() + self._settings.timeout
        for deadline in self._deadlines[self._deadlines.index(answered) + 1 :]:
            if not deadline.expired():
                deadline.reschedule(later)

    def _handled(self, fault: Fault, tries: int, cuts: int) -> Reply | Fault:
        match meaning := fault.meaning():
            case Meaning.TOO_LONG:
                return Reply(status=Status.TOO_LONG, limit_may_overflow=not fault.prompt_overflows)
            case Meaning.CUT_SHORT:
                return Reply(truncated=True, reasoned=True)
            case Meaning.REFUSED:
                return Reply(status=Status.REFUSED)
            case Meaning.REJECTED:
                raise Rejected(self._describe(fault), fault) from None
            case Meaning.TRANSIENT:
                self._throttle.failed()
                self._outage.append(time.monotonic())
                lasted = self._outage[-1] - self._outage[0]
                if len(self._outage) >= OUTAGE_FAULTS and lasted > OUTAGE_SECONDS:
                    self._is_down = True
                    self._traffic.halt(RunError(f"Every call is failing. {self._describe(fault)}"))
            case Meaning.RATE_LIMIT:
                self._throttle.rate_limited(cuts)
                self._pause(_wait(fault, tries))
            case _:
                self._traffic.halt(fatal := self._fatal(fault, meaning))
                self._traffic.check()
                raise fatal from None
        return fault

    def _pause(self, seconds: float) -> None:
        begins, now = self._traffic.pause(self._server, seconds), time.monotonic()
        if begins and (seconds >= 1 or now - self._last_notice > SECONDS_BETWEEN_NOTICES):
            self._last_notice = now
            logger.warning("%s is rate limited: pausing for %.1f s.", self._settings.name, seconds)

    def _fatal(self, fault: Fault, meaning: Meaning) -> MootError:
        variable = self._endpoint.key_variable or "the variable that `api_key_env` names"
        remedy = {
            Meaning.BILLING: "Add credit or raise the spending limit.",
            Meaning.QUOTA: "Wait until the quota is renewed.",
            Meaning.KEY: f"Check the key in {variable}.",
            Meaning.NOT_FOUND: "Check the model's name and the URL.",
        }[meaning]
        kind = InputError if meaning is Meaning.NOT_FOUND else RunError
        return kind(f"{self._describe(fault)} {remedy}")

    def _describe(self, fault: Fault) -> str:
        said = " ".join(self._endpoint.redact(str(fault)).split())[:400].rstrip(".")
        how = f"answered {fault.status}" if fault.status else "gave no usable reply"
        where = f" at {self._endpoint.url}" if self._endpoint.url else ""
        return f"{self._settings.name}{where} {how}: {said}."


def _wait(fault: Fault, tries: int) -> float:
    asked = fault.retry_after()
    doubling = FIRST_WAIT_SECONDS * 2.0 ** min(tries, 7) * random.uniform(0.75, 1.25)
    return doubling if asked is None else min(asked, LONGEST_WAIT_SECONDS)
