"""How many requests may be in flight: fewer while a server complains, and more once it stops."""

import asyncio
from collections import deque

# A rate limit cuts the number by this much, and it stays down for some rounds of replies.
CUT, CALM_ROUNDS = 0.7, 4
# Other faults cost one connection each, so a server must fail one request in ten to slow a run.
GAIN_A_REPLY = 0.1


class Throttle:
    def __init__(self, most: int) -> None:
        self._most, self._limit = most, float(most)
        self._busy = self._calm_left = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self.cuts = self.replies = 0

    async def __aenter__(self) -> None:
        if self._busy < int(self._limit) and not self._waiting:
            self._busy += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                await self.__aexit__()
            raise

    async def __aexit__(self, *_: object) -> None:
        self._busy -= 1
        while self._waiting and self._busy < int(self._limit):
            if not (turn := self._waiting.popleft()).cancelled():
                self._busy += 1
                turn.set_result(None)

    def answered(self) -> None:
        self.replies += 1
        if self._calm_left:
            self._calm_left -= 1
        else:
            self._limit = min(self._most, self._limit + GAIN_A_REPLY)

    def strained(self) -> None:
        self._limit = max(1, self._limit - 1)

    def rate_limited(self, cuts_when_sent: int) -> None:
        """Requests that were sent together count as one complaint."""
        if cuts_when_sent == self.cuts:
            self.cuts += 1
            self._limit = max(1, CUT * min(self._limit, self._busy))
            self._calm_left = int(CALM_ROUNDS * self._limit)
