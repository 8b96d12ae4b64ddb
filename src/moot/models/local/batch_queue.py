"""A queue for each model, so that requests from many episodes share its batches."""

import asyncio
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor

# Shared by all local models: each already uses every core, so they take turns.
_WORKER = ThreadPoolExecutor(1, thread_name_prefix="moot-model")
_SETTLE_SECONDS = 0.003


async def on_worker[Reply](work: Callable[[], Reply]) -> Reply:
    return await asyncio.get_running_loop().run_in_executor(_WORKER, work)


async def settle(waiting: Sized) -> None:
    """Returns once `waiting` stops growing: episodes woken by the last batch are still asking."""
    seen = 0
    while seen < len(waiting):
        seen = len(waiting)
        await asyncio.sleep(_SETTLE_SECONDS)


class BatchQueue[Request, Reply]:
    """Passes all waiting requests to `work`, which yields each batch's replies by their index."""

    def __init__(self, work: Callable[[Sequence[Request]], Iterator[dict[int, Reply]]]) -> None:
        self._work = work
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._drainer: asyncio.Task[None] | None = None

    async def submit(self, request: Request) -> Reply:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, future))
        if self._drainer is None or self._drainer.done():
            self._drainer = asyncio.create_task(self._drain())
        return await future

    def close(self) -> None:
        if self._drainer:
            self._drainer.cancel()

    async def _drain(self) -> None:
        while self._waiting:
            await settle(self._waiting)
            jobs, self._waiting = self._waiting, []
            await self._serve([request for request, _ in jobs], [future for _, future in jobs])

    async def _serve(self, requests: list[Request], futures: list[asyncio.Future[Reply]]) -> None:
        batches = self._work(requests)
        try:
            while (replies := await on_worker(lambda: next(batches, None))) is not None:
                for index, reply in replies.items():
                    if not futures[index].done():
                        futures[index].set_result(reply)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
