"""Waiting for another thread in a way that Ctrl-C can end."""

from collections.abc import Collection
from concurrent.futures import FIRST_EXCEPTION, Future, wait

POLL_SECONDS = 0.1


def results_of[T](futures: Collection[Future[T]]) -> list[T]:
    """Returns each future's result, or raises the first error as soon as there is one.

    Polars installs a signal handler under which a wait with no timeout never sees Ctrl-C.
    """
    pending = set(futures)
    while pending:
        done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()
    return [future.result() for future in futures]
