"""Warming a provider's prompt cache, which holds a prefix only after one request is answered."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# Providers cache nothing under about 1,024 tokens, and keep it for five minutes at least.
MIN_CACHED_CHARACTERS = 4000
CACHE_SECONDS = 300.0


class CacheWarmer:
    def __init__(self) -> None:
        self._last_used: dict[int, float] = {}  # oldest first
        self._warming: dict[int, asyncio.Event] = {}

    @asynccontextmanager
    async def warm(self, prefix: str) -> AsyncIterator[None]:
        """Enters at once if `prefix` is cached or too short to be, and otherwise after the first
        request with it has ended."""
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
