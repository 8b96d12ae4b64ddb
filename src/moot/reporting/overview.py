"""What every report knows of its run, and which part of the run it covers."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from polars import col

from moot.core.stances import UNREAD_SPEECHES
from moot.datasets.rows import column_key
from moot.errors import InputError, unknown
from moot.records import UNFINISHED, Question
from moot.reporting.config import DEFAULT_DETECT
from moot.reporting.costs import ArmCost, arm_costs
from moot.reporting.marks import mark_notes
from moot.runs.arms import SCREEN, by_people
from moot.runs.reader import Reader

if TYPE_CHECKING:
    from moot.runs.plan import Plan

# Columns with more values than this are broken down only on request.
MAX_AUTOMATIC_VALUES = 8
MAX_VALUES = 200

Settings = Mapping[str, Mapping[str, Any]]

_UNREAD = (
    "Some speeches gave no checked evidence, and no model here could read them for refusals, so a "
    "refusal may have been judged as a speech. A debater's refusal_judge names a model for this."
)
_READ_FROM = {
    "stated": 'the confidence that it states (method "stated")',
    "votes": 'the share of its sampled answers (method "votes")',
}


@dataclass(frozen=True)
class Scope:
    """Which part of a run to analyse (by default all of it), and what more to report.

    `added` names the arms that a command has just added to a run, one of which must give a verdict.
    """

    arms: Collection[str] | None = None
    questions: Collection[str] | None = None
    by: Sequence[str] = ()
    detect: float = DEFAULT_DETECT
    max_false_accepts: float | None = None
    max_false_rejects: float | None = None
    min_pass_rate: float | None = None
    decide_by: str | None = None
    added: Collection[str] | None = None

    def within(self, plan: Plan) -> Scope:
        """Returns this scope, narrowed to the arms and questions of `plan`."""
        arms, questions = [arm.name for arm in plan.arms], [q.id for q in plan.questions]
        return replace(self, arms=arms, questions=questions)

    def select(self, rows: pl.DataFrame) -> pl.DataFrame:
        for column, wanted in (("arm", self.arms), ("question", self.questions)):
            rows = rows if wanted is None else rows.filter(col(column).is_in(list(wanted)))
        return rows

    def columns(self, questions: Sequence[Question]) -> list[str]:
        values: dict[str, set[str]] = {}
        for question in questions:
            for name, value in question.metadata.items():
                values.setdefault(name, set()).add(value)
        for name in self.by:
            if column_key(name) not in values:
                raise unknown("`by` column", name, values)
            if len(values[column_key(name)]) > MAX_VALUES:
                raise InputError(f"`by` {name} has over {MAX_VALUES} values. Choose another.")
        most = min(MAX_AUTOMATIC_VALUES, len(questions) // 5)
        return [*map(column_key, self.by)] or [n for n, v in values.items() if 1 < len(v) <= most]


@dataclass(frozen=True)
class Overview:
    """The figures that every kind of run has.

    `spent` is what the whole folder has cost, in US dollars, at the prices that are known.
    `has_verdict` is False if no arm has a verdict on any question. After `rejudge`, only the new
    arms count.
    """

    kind: str
    data: str
    run: Path
    questions: int
    groups: int
    unfinished: int
    costs: Mapping[str, ArmCost]
    spent: float
    settings: Settings
    models: Sequence[Mapping[str, Any]]
    seed: int
    notes: Sequence[str]
    has_verdict: bool = field(default=True, kw_only=True)


def in_scope(
    run: Reader, scope: Scope, only: tuple[str, ...] = ()
) -> tuple[pl.DataFrame, list[Question]]:
    """Returns the outcomes, and their questions without the passages."""
    outcomes = scope.select(run.table("outcomes", only=only) if only else run.outcomes())
    if outcomes.is_empty():
        raise InputError(f"{run.folder} holds no results yet.")
    asked = set(outcomes["question"].unique())
    return outcomes, [
        question for question in run.questions(with_passages=False) if question.id in asked
    ]


def overview(
    run: Reader, scope: Scope, only: tuple[str, ...] = ()
) -> tuple[Overview, pl.DataFrame, list[Question]]:
    """Returns the overview with its outcomes and questions. `only` narrows the columns read."""
    outcomes, questions = in_scope(run, scope, only)
    unfinished = outcomes.filter(col("status").is_in(UNFINISHED))["question"].n_unique()
    arms = set(outcomes["arm"].unique())
    found = overview_of(run, scope, arms, questions, unfinished)
    fallbacks = _fallbacks(found, outcomes) if "method" in outcomes.columns else ()
    marks = mark_notes(outcomes, questions) if "claim" in outcomes.columns else ()
    notes, has_verdict = [*marks, *found.notes, *fallbacks], _has_verdict(found, outcomes, scope)
    return replace(found, notes=notes, has_verdict=has_verdict), outcomes, questions


def _has_verdict(run: Overview, outcomes: pl.DataFrame, scope: Scope) -> bool:
    """A model's verdict needs all of its judgements to be valid, and a person's stands alone."""
    arms = {n: arm for n, arm in run.settings.items() if n in (scope.added or run.settings)}
    people = [name for name, arm in arms.items() if "judge" in arm and by_people(arm)]
    counted = [name for name, arm in arms.items() if arm.get("protocol") != SCREEN]
    valid = col("status") == "ok"
    verdicts = outcomes.filter(col("arm").is_in(counted or list(arms))).group_by("arm", "question")
    found = verdicts.agg(ok=valid.all() | (valid & col("arm").is_in(people)).any())
    return bool(found["ok"].any())


def _fallbacks(run: Overview, outcomes: pl.DataFrame) -> Iterator[str]:
    """Names each judge that was left to choose its method, and could not give probabilities."""
    lacking = {m["name"] for m in run.models if "served_as" in m and not m.get("logprobs")}
    seats = (arm.get("judge", {}) for arm in run.settings.values())
    jurors = (juror for seat in seats for juror in seat.get("panel", [seat]))
    lacking &= {juror.get("model") for juror in jurors if "method" not in juror}
    read = outcomes.filter(col("judge").is_in(lacking), col("method").is_in(list(_READ_FROM)))
    for judge, method in read.select("judge", "method").unique(maintain_order=True).rows():
        yield f"{judge} gives no log-probabilities here, so its verdicts are {_READ_FROM[method]}."


def overview_of(
    run: Reader,
    scope: Scope,
    arms: Collection[str],
    questions: Sequence[Question] = (),
    unfinished: int = 0,
) -> Overview:
    meta = run.meta()
    return Overview(
        kind=run.kind(),
        data=meta["data"],
        run=run.folder,
        questions=len(questions),
        groups=len({question.group for question in questions}),
        unfinished=unfinished,
        costs=arm_costs(scope.select(run.table("usage"))),
        spent=meta.get("spent", 0.0),
        settings={name: settings for name, settings in run.arms().items() if name in arms},
        models=[{"name": name, **identity} for name, identity in run.models().values()],
        seed=meta["seed"],
        notes=[*meta["notes"], *[_UNREAD] * (UNREAD_SPEECHES in meta)],
    )
