"""A length limit for requests that must have one, chosen so that it changes no result.

Anthropic demands a limit, and a spending cap needs one.
"""

from collections.abc import Awaitable, Callable

from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected
from moot.records import Status

# Every hosted model allows the first. A model that reasons may spend more before it says a word.
USUAL_TOKENS, REASONING_TOKENS = 4096, 32_000
FEWEST_TOKENS, MOST_TOKENS = 16, 128_000


class ReplyLimit:
    """A limit that starts at what earlier requests needed, and never goes above `most`."""

    def __init__(self, first: int = USUAL_TOKENS, most: int = MOST_TOKENS) -> None:
        self._first, self._most = first, most

    async def ask(self, send: Callable[[int], Awaitable[Reply]]) -> Reply:
        """Lowers the limit while the server refuses it, and raises it while it cuts the reply
        short. A refusal is free, but a reply that was cut is paid for."""
        limit, lowered = self._first, False
        cut: Reply | None = None
        while True:
            try:
                reply = await send(limit)
            except Rejected as error:
                if cut is None and (limit <= FEWEST_TOKENS or "tokens" not in str(error.fault)):
                    raise
                reply = Reply(status=Status.TOO_LONG, limit_may_overflow=True)
            if reply.status is Status.TOO_LONG:
                if cut or limit <= FEWEST_TOKENS or not reply.limit_may_overflow:
                    return cut or reply
                limit, lowered = max(FEWEST_TOKENS, limit // 2), True
            elif reply.truncated and not lowered and limit < self._most:
                only_reasoned = not reply.text.strip()
                limit = min(self._most, max(2 * limit, REASONING_TOKENS * only_reasoned))
                cut = reply
            else:
                if cut:
                    self._first = max(self._first, min(limit, REASONING_TOKENS))
                return reply
