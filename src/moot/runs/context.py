"""A run's store and models, for code such as training, which blocks and may be in any thread."""

import threading
from collections.abc import Awaitable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal

from moot.core.prompting import Prompts
from moot.core.roles import SeatSettings
from moot.runs.config import OperationConfig
from moot.runs.model_pool import ModelPool
from moot.runs.opening import start_run
from moot.runs.progress import Progress
from moot.runs.spec import RunSpec
from moot.runs.store import Store
from moot.runs.stored_model import metered
from moot.runs.waiting import results_of


@dataclass(frozen=True)
class RunContext:
    """An open run, whose store and models live in a thread of their own."""

    folder: Path
    pool: ModelPool
    progress: Progress
    _store: Store
    _portal: BlockingPortal
    stop: threading.Event = field(default_factory=threading.Event)

    def wait[T](self, work: Awaitable[T]) -> T:
        """Runs `work` in the models' thread, and returns its result."""

        async def with_meter() -> T:
            with metered():
                return await work

        future = self._portal.start_task_soon(with_meter)
        try:
            return results_of([future])[0]
        finally:
            future.cancel()  # after Ctrl-C

    def record(self, name: str, value: object) -> None:
        self._portal.call(self._store.set_measurement, name, value)

    def recorded(self, prefix: str) -> dict[str, Any]:
        return self._portal.call(self._store.measurements, prefix)

    def note(self, notes: Sequence[str]) -> None:
        self._portal.call(self._store.set_meta, {"notes": notes})

    def advance(self, steps: int = 1) -> None:
        """Counts steps, or raises if the job has been stopped."""
        if self.stop.is_set():
            raise CancelledError
        self.progress.advance(steps)


@contextmanager
def open_context(
    folder: Path,
    spec: RunSpec,
    progress: Progress,
    seats: Sequence[SeatSettings] = (),
    operation: OperationConfig | None = None,
) -> Iterator[RunContext]:
    """Opens a run with `start_run`, in a thread of its own, and starts the models of `seats`."""
    pool = ModelPool(seats, spec.prompts or Prompts(), operation or OperationConfig())
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(start_run(folder, spec, pool)) as run,
    ):
        yield RunContext(folder, pool, progress, run.store, portal)
