"""A training run's store and models, for code that is not asynchronous and may be in any thread."""

import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from anyio.from_thread import BlockingPortal, start_blocking_portal

from moot.court.prompting import Prompts
from moot.hashing import digest
from moot.runs.cast import Cast
from moot.runs.experiment import Operation
from moot.runs.ledger import enter_plan, refuse_other_setup
from moot.runs.plan import default_folder
from moot.runs.progress import Progress
from moot.runs.reader import RunKind
from moot.runs.seat_settings import SeatSettings
from moot.runs.store import Store, open_store
from moot.runs.stored_model import metered
from moot.runs.waiting import results_of
from moot.training.settings import Job

Arms = Mapping[str, Mapping[str, Any]]
# The jobs that have a report of their own.
_KINDS: Mapping[str, RunKind] = {"w2s": "transfer", "summary": "summary"}


@dataclass(frozen=True)
class Workshop:
    """The store and the models live in a thread of their own."""

    folder: Path
    cast: Cast
    progress: Progress
    _store: Store
    _portal: BlockingPortal
    stop: threading.Event = field(default_factory=threading.Event)

    def wait[T](self, work: Awaitable[T]) -> T:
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

    def advance(self) -> None:
        """Counts a step, and is where a thread learns that the job has been stopped."""
        if self.stop.is_set():
            raise CancelledError
        self.progress.advance()


def found_run(
    job: str, data: str, settings: Job, arms: Arms, **identity: Any
) -> tuple[Path, Callable[[Store], None]]:
    """The job's folder, and what enters it there. More seeds or conditions extend a folder."""
    kind = _KINDS.get(job, "training")
    setup = {"job": job, **settings.setup(), **identity}
    folder = settings.out or default_folder(
        job if kind == "summary" else f"train-{job}", digest(setup)
    )
    refuse_other_setup(folder, kind, setup)

    def enter(store: Store) -> None:
        enter_plan(store, kind, data, setup, (), arms)
        sources = {name: getattr(settings, name, None) for name in ("data", "test")}
        store.set_meta({"sources": {name: _findable(value) for name, value in sources.items()}})

    return folder, enter


def _findable(source: Any) -> str | None:
    """As an audit will need it, from any working folder."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    return str(path.resolve() if path.exists() else source)


@contextmanager
def open_workshop(
    folder: Path,
    enter: Callable[[Store], None],
    progress: Progress,
    seats: Sequence[SeatSettings] = (),
    operation: Operation | None = None,
    prompts: Prompts | None = None,
) -> Iterator[Workshop]:
    operation = operation or Operation()
    cast = Cast(seats, prompts or Prompts(), operation)

    @asynccontextmanager
    async def started() -> AsyncIterator[Store]:
        async with AsyncExitStack() as stack:
            store = stack.enter_context(open_store(folder))
            await cast.open(store, stack)
            enter(store)
            yield store

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(started()) as store:
        yield Workshop(folder, cast, progress, store, portal)
