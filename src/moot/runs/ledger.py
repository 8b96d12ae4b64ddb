"""Runs that write their outcomes in bulk, without the referee: exact games, and training."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from moot.errors import InputError
from moot.hashing import digest
from moot.models.redaction import without_secrets
from moot.records import Question
from moot.runs.reader import DATABASE, RunKind, read_run
from moot.runs.store import Store


def refuse_other_setup(folder: Path, kind: RunKind, setup: Mapping[str, Any]) -> None:
    """`setup` is all that bears on the results, as JSON."""
    if not (folder / DATABASE).exists():
        return
    with read_run(folder) as run:
        if not run.arms():
            return
        if run.kind() != kind or "setup" not in run.meta():
            raise InputError(
                f"{folder} holds a different experiment, of another kind. Change --out."
            )
        before, setup = without_secrets([run.meta()["setup"], setup])
    if changed := [name for name in {**before, **setup} if before.get(name) != setup.get(name)]:
        raise InputError(
            f"{folder} holds a different experiment, with other settings of "
            f"{', '.join(changed)}. Change --out."
        )


def enter_plan(
    store: Store,
    kind: RunKind,
    data: str,
    setup: Mapping[str, Any],
    questions: Sequence[Question],
    arms: Mapping[str, Mapping[str, Any]],
    notes: Sequence[str] = (),
) -> dict[str, list[Question]]:
    """Returns the questions that each arm has still to do."""
    done = {arm: store.finished(arm) for arm in arms}
    todo = {arm: [q for q in questions if q.id not in done[arm]] for arm in arms}
    meta = {
        "kind": kind,
        "data": data,
        "setup": setup,
        "fingerprint": digest(setup),
        "seed": setup["seed"],
        "notes": notes,
        "moot": version("moot"),
    }
    store.add_plan(meta, {}, questions, arms, ((arm, q) for arm in todo for q in todo[arm]))
    return todo
