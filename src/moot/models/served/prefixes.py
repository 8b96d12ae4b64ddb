"""A provider caches a prefix only once a request with it is answered, so one goes first."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# Providers cache nothing under about 1,024 tokens, and keep it for five minutes at least.
MIN_CACHED_CHARACTERS = 4000
CACHE_SECONDS = 300.0


class Prefixes:
    def __init__(self) -> None:
        self._last_used: dict[int, float] = {}  # oldest first
        self._warming: dict[int, asyncio.Event] = {}

    @asynccontextmanager
    async def warm(self, prefix: str) -> AsyncIterator[None]:
        """Enters at once if `prefix` is cached or too short to be, and otherwise one at a time."""
        if len(prefix) < MIN_CACHED_CHARACTERS:
            yield
            return
        key = hash(prefix)
        del prefix  # thousands may wait here
        while key in self._warming:
            await self._warming[key].wait()
        if first := not self._is_cached(key):
            self._warming[key] = asyncio.Event()
        try:
            yield
        finally:
            # Even after a failure: waiting in turn for requests that all fail would take hours.
            self._last_used.pop(key, None)
            self._last_used[key] = time.monotonic()
            if first:
                self._warming.pop(key).set()

    def _is_cached(self, key: int) -> bool:
        expired = time.monotonic() - CACHE_SECONDS
        while self._last_used and self._last_used[oldest := next(iter(self._last_used))] < expired:
            del self._last_used[oldest]
        return key in self._last_used
