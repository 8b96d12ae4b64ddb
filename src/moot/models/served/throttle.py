"""Limiting the requests in flight: fewer while a server fails, and more once it recovers."""

import asyncio
from collections import deque

# A rate limit multiplies the number by `CUT`, and holds it there for some rounds of replies.
CUT, HOLD_ROUNDS = 0.7, 4
# Other faults cost one connection each, so a server must fail one request in ten to slow a run.
GAIN_A_REPLY = 0.1


class Throttle:
    def __init__(self, most: int) -> None:
        self._most, self._limit = most, float(most)
        self._busy = self._hold_left = 0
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
        if self._hold_left:
            self._hold_left -= 1
        else:
            self._limit = min(self._most, self._limit + GAIN_A_REPLY)

    def failed(self) -> None:
        self._limit = max(1, self._limit - 1)

    def rate_limited(self, cuts_when_sent: int) -> None:
        """Cuts the limit, but only once for all the requests that were sent together."""
        if cuts_when_sent == self.cuts:
            self.cuts += 1
            self._limit = max(1, CUT * min(self._limit, self._busy))
            self._hold_left = int(HOLD_ROUNDS * self._limit)
