"""Running coroutines together, and from code that may already be inside an event loop."""

import asyncio
import os
from collections.abc import Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any


async def gather[T](coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Returns all results in order. If one raises, the rest finish, as their calls are paid for."""
    pending = list(coroutines)
    if len(pending) < 2:
        return [await coroutine for coroutine in pending]
    results = []
    for result in await asyncio.gather(*pending, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


def run_blocking[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end, in another thread if a loop is running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(coroutine)
    return asyncio.run(coroutine)


def _run_in_thread[T](coroutine: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def work() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(asyncio.wait_for(task, None))

    with ThreadPoolExecutor(1) as thread:
        try:
            future = thread.submit(work)
            while not future.done():  # once Polars is imported, Ctrl-C ends only a timed wait
                wait([future], 0.1)
            return future.result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # the loop may have just finished
                loop.call_soon_threadsafe(task.cancel)
            raise


def cores() -> int:
    """Returns the number of cores that this process may use."""
    return os.process_cpu_count() or 1
