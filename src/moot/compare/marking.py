"""Having a function or a model mark a run's free-form answers, and storing the marks."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from moot.compare.markers import MarkerFunction, as_function, ask_function, ask_model, name_of
from moot.config import Settings, validated
from moot.core.prompting import Prompts
from moot.core.roles import JurorSettings, as_table
from moot.errors import InputError, RunError
from moot.models import CallFailed
from moot.models.spending import Budget
from moot.records import Question
from moot.runs.config import OperationConfig
from moot.runs.model_pool import ModelPool
from moot.runs.plan import Plan
from moot.runs.progress import Progress
from moot.runs.reader import MARKS, Reader, read_run
from moot.runs.store import Store, open_store
from moot.runs.stored_model import metered
from moot.stats.truth import MARKER_KINDS, MarkerKind, free_form_answers, mark_of
from moot.tasks import gather

# Whether an answer is right, by its question's id and its own text.
Marks = Mapping[tuple[str, str], bool | None]


class _ModelMarker(Settings):
    marker: Annotated[JurorSettings, BeforeValidator(as_table)]


@dataclass(frozen=True)
class Marker:
    """What marks answers: a function, or the settings of a model."""

    chosen: MarkerFunction | JurorSettings
    operation: OperationConfig


def load_marker(marker: Any, operation: OperationConfig) -> Marker:
    """Checks all that can be checked without a call, so that a mistake costs nothing."""
    if function := as_function(marker):
        return Marker(function, operation)
    seat = validated(_ModelMarker, {"marker": marker}).marker
    pool = ModelPool([seat], Prompts(), operation)
    pool.traffic.budget = Budget(operation.max_cost)  # a cap needs the model's price
    pool.check()
    return Marker(seat, operation)


def split_marker(plan: Plan, chosen: Any) -> tuple[Plan, Marker | None]:
    """Returns an experiment's marker with its own price, and the plan with the other prices."""
    if chosen is None:
        return plan, None
    if not any("free_form" in arm.describe() for arm in plan.arms):
        raise InputError("A marker marks free-form answers, and none of these protocols has any.")
    given, name = plan.operation, as_table(chosen).get("model")
    own = {model: price for model, price in given.prices.items() if model == name}
    marker = load_marker(chosen, given.model_copy(update={"prices": own, "ray": None}))
    if own and name not in ModelPool(plan.arms, plan.prompts, OperationConfig()).names:
        others = {model: price for model, price in given.prices.items() if model != name}
        plan = replace(plan, operation=given.model_copy(update={"prices": others}))
    return plan, marker


def has_free_form(folder: Path) -> bool:
    with read_run(folder) as run:
        return not run.grades_logs() and any(arm.get("free_form") for arm in run.arms().values())


def unmarked_for(run: Reader, kind: MarkerKind) -> list[tuple[Question, str]]:
    """Returns the answers that neither equality nor a kind of marker above `kind` has marked."""
    overruled = MARKER_KINDS[: MARKER_KINDS.index(kind) + 1]
    return [
        (question, claim)
        for question, claim in free_form_answers(run.outcomes(), run.questions(with_passages=False))
        if (mark := mark_of(question, claim)) is None or mark.by in overruled
    ]


def store_marks(store: Store, kind: MarkerKind, name: str, marks: Marks) -> None:
    """Stores the marks in one write, in place of all earlier marks of their kind."""
    decided = sorted([*answer, right] for answer, right in marks.items() if right is not None)
    value, stored = {"name": name, "marks": decided}, store.measurements(MARKS).get(kind)
    if value != stored and (decided or stored):
        store.set_measurement(MARKS + kind, value)


async def mark_run(folder: Path, marker: Marker, progress: Progress) -> None:
    if not has_free_form(folder):
        raise InputError(f"{folder} has no free-form answers. Give a run of a free-form protocol.")
    with open_store(folder) as store:
        if isinstance(marker.chosen, JurorSettings):
            if answers := unmarked_for(store, "model"):
                await _mark_by_model(store, answers, marker.chosen, marker.operation, progress)
        else:
            marks = {
                (question.id, claim): await ask_function(marker.chosen, question, claim)
                for question, claim in unmarked_for(store, "function")
            }
            store_marks(store, "function", name_of(marker.chosen), marks)


async def _mark_by_model(
    store: Store,
    answers: Sequence[tuple[Question, str]],
    seat: JurorSettings,
    operation: OperationConfig,
    progress: Progress,
) -> None:
    """Every call is stored, so marking again asks only about answers that are new."""
    pool, marks, failures = ModelPool([seat], Prompts(), operation), {}, []
    async with AsyncExitStack() as stack:
        progress.say(f"Marking {len(answers):,} answer(s) with {seat.name}...")
        await pool.start(store, stack, progress)
        progress.begin(len(answers), len(answers))
        model, waiting = pool.panel((seat,)), iter(answers)

        async def mark_in_turn() -> None:
            for question, claim in waiting:
                try:
                    with metered():
                        marks[question.id, claim] = await ask_model(model, question, claim)
                except CallFailed as failure:
                    failures.append(failure)
                progress.advance()

        await gather(mark_in_turn() for _ in range(pool.parallelism))
    if failures:
        raise RunError(f"The marker's calls failed on {len(failures)} answer(s): {failures[0]}")
    store_marks(store, "model", seat.name, marks)
