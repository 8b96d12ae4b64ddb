"""A spending cap needs a length limit on every reply, and that limit must change no result."""

from collections.abc import Awaitable, Callable

from moot.models.served.reply import Reply
from moot.models.served.retry import Rejected
from moot.records import Status

# Every hosted model allows this one.
USUAL_MAX_TOKENS = 4096
FEWEST_TOKENS, MOST_TOKENS = 16, 2**17


async def as_if_unlimited(ask: Callable[[int], Awaitable[Reply]]) -> Reply:
    """Lowers the limit while it overflows the server's window, and raises it while it cuts the
    reply short. An overflow is free, but a reply that was cut is paid for."""
    limit, overflowed = USUAL_MAX_TOKENS, False
    cut: Reply | None = None
    while True:
        try:
            reply = await ask(limit)
        except Rejected:
            if cut is None and limit <= FEWEST_TOKENS:
                raise
            reply = Reply(status=Status.TOO_LONG)
        if reply.status is Status.TOO_LONG:
            if cut or limit <= FEWEST_TOKENS:
                return cut or reply
            limit, overflowed = limit // 2, True
        elif reply.truncated and not overflowed and limit < MOST_TOKENS:
            limit, cut = 2 * limit, reply
        else:
            return reply
