"""The one way to open a run for work: find its folder, check it, and store what is to be done."""

import logging
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from moot.errors import InputError
from moot.hashing import digest
from moot.models.settings import described
from moot.runs.arms import as_chosen
from moot.runs.changes import changed_templates, changes, has_begun, refuse_changes
from moot.runs.migration import WHOLE_RUN
from moot.runs.model_pool import ModelPool
from moot.runs.progress import Progress
from moot.runs.reader import Reader, read_run
from moot.runs.spec import RunSpec
from moot.runs.store import Store, open_store

logger = logging.getLogger(__name__)

_OUTDATED = (
    "%s holds this experiment, but %s. A new folder is started; reuse that one to keep the calls "
    "that still apply."
)


class OpenRun(NamedTuple):
    """`todo` has the ids of the questions that each arm has still to do."""

    store: Store
    todo: dict[str, set[str]]


def default_folder(name: str, spec: RunSpec, *key: object) -> Path:
    """Returns the folder under runs/ that the same settings always find.

    It is named after the setup, the questions' source, the user's own templates and the `key`.
    """
    own = spec.prompts.own if spec.prompts else {}
    suffix = digest(described([spec.setup, key]), spec.fingerprint, spec.seed, own)[:8]
    stem = re.sub(r"[^\w.-]+", "-", name)
    folder = Path("runs", f"{stem}-{suffix}")
    return folder if folder.exists() else _named_by_format_1(stem, spec) or folder


def _named_by_format_1(stem: str, spec: RunSpec) -> Path | None:
    """Format 1 named a folder after every built-in template, so it is found by its contents."""
    work_left: dict[Path, int] = {}
    outdated: dict[Path, str] = {}
    for folder in sorted(Path("runs").glob(f"{stem}-{'[0-9a-f]' * 8}")):
        with suppress(InputError), read_run(folder) as run:
            if run.meta().get("migrated_from") != 1 or run.arms().keys().isdisjoint(spec.arms):
                continue
            if not (found := changes(run, spec)):
                work_left[folder] = sum(map(len, spec.todo(run).values()))
            elif not any(change.is_chosen for change in found):
                outdated[folder] = "; ".join(change.text for change in found)
    for folder, reasons in () if work_left else outdated.items():
        logger.warning(_OUTDATED, folder, reasons)
    return min(work_left, key=work_left.__getitem__, default=None)


@contextmanager
def open_run(folder: Path, spec: RunSpec) -> Iterator[OpenRun]:
    """Locks `folder`, refuses it if it holds another experiment, and stores the `spec` in it."""
    with open_store(folder) as store:
        refuse_changes(store, spec)
        yield _begin(store, spec, spec.todo(store))


@asynccontextmanager
async def start_run(
    folder: Path, spec: RunSpec, pool: ModelPool, progress: Progress | None = None
) -> AsyncIterator[OpenRun]:
    """As `open_run`, but first starts the models, so that one which fails leaves no trace."""
    async with AsyncExitStack() as stack:
        store = stack.enter_context(open_store(folder))
        refuse_changes(store, spec)
        todo = spec.todo(store)
        is_finished = bool(spec.pending and spec.questions) and not any(todo.values())
        if progress and spec.notes and not is_finished:
            progress.say("\n".join(spec.notes))
        await pool.start(store, stack, progress, needed=not is_finished)
        yield _begin(store, spec, todo)


def _begin(store: Store, spec: RunSpec, todo: dict[str, set[str]]) -> OpenRun:
    meta = {"data": spec.data, "seed": spec.seed, "notes": spec.notes, "moot": version("moot")}
    meta |= {"kind": spec.kind} if spec.kind else {}
    if not has_begun(store):
        setup = described(spec.setup)
        meta |= {"setup": setup} if setup else {}
        meta |= {"fingerprint": spec.fingerprint or digest(setup)}
        if meta["fingerprint"] != store.meta().get("fingerprint"):
            store.clear_plan()
    label = {"prompts": _prompts_label(store, spec)} if spec.prompts else {}
    resolved = {**spec.arms, **({WHOLE_RUN: spec.setup} if spec.setup else {})}
    failed = store.failed()
    units = ((arm, q) for q in spec.questions for arm in todo if q.id in todo[arm])
    store.add_plan(
        meta | dict(spec.meta),
        spec.questions,
        {name: label | as_chosen(arm) for name, arm in spec.arms.items()},
        described(resolved, resolved=True),
        spec.prompts.own if spec.prompts else {},
        pending=((arm, q) for arm, q in units if (arm, q.id) not in failed),
    )
    return OpenRun(store, todo)


def _prompts_label(run: Reader, spec: RunSpec) -> str:
    """Arms are compared only if they share this, so a stored label is kept while it holds."""
    assert spec.prompts
    holds: dict[str, bool] = {}
    arms: Mapping[str, Any] = run.arms()
    for name, arm in arms.items():
        if "prompts" in arm:
            is_same = not any(changed_templates(run, name, spec))
            holds[arm["prompts"]] = holds.get(arm["prompts"], True) and is_same
    return next((label for label in holds if holds[label]), digest(spec.prompts.sources))
