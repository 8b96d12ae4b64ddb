"""A protocol as an Inspect task. Inspect picks the models and keeps the log; moot referees."""

import asyncio
from collections.abc import Mapping
from contextvars import Context
from dataclasses import asdict
from math import nan
from typing import Any

import polars as pl
from inspect_ai import Task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import get_model, model_roles
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from moot.compare.config import RunConfig
from moot.compare.markers import MarkerFunction, as_function, ask_function, ask_model
from moot.compare.plan import make_plan
from moot.core.checks.checker import CallsInMemory
from moot.core.judge import Judge, Juror
from moot.core.prompting import Prompts
from moot.core.roles import QUOTER, JurorSettings, as_table
from moot.errors import InputError
from moot.hashing import seed_from
from moot.inspection.messages import opening, transcript
from moot.models import Model, ModelSettings, Traffic
from moot.models.served.inspect import InspectModel
from moot.records import Question, Record
from moot.runs.model_pool import ModelPool
from moot.runs.plan import Plan
from moot.runs.stored_model import StoredModel, metered
from moot.stats.intervals import proportion
from moot.stats.scoring import MAX_UNLABELLED_SHARE, UNLABELLED, score
from moot.stats.truth import Mark, mark_of, with_marks, with_truth
from moot.tasks import run_blocking

_NOT_IN_INSPECT = ("by", "out", "reuse", "max_cost", "prices", "connections", "ray", "screen")


class _Role(Model):
    """Stands in for a model until Inspect says which one has the role."""

    def __init__(self, name: str) -> None:
        self.name = name


class _BoundRole(InspectModel):
    def __init__(self, model: Any) -> None:
        # Inspect's own limit on connections holds, so moot adds none.
        settings = ModelSettings(model=f"inspect/{model}", connections=4096)
        super().__init__(str(model), settings, Traffic())
        self._model, self._limits = model, {}

    def connect(self) -> None:
        self.watch_warnings()

    async def close(self) -> None:
        """The model is Inspect's to close."""


class _StartedModels:
    """Starts each of Inspect's models once, however many samples ask for it."""

    def __init__(self) -> None:
        self._started: dict[Any, asyncio.Task[Model]] = {}
        self.stance_readers: dict[asyncio.AbstractEventLoop, dict[Any, Any]] = {}

    async def model(self, role: str) -> Model:
        # Without `required`, a judge that was left out would quietly be the strong default model.
        bound = get_model(role=role, required=True)
        key = bound, asyncio.get_running_loop()
        started = self._started.get(key)
        if started is None or (started.done() and started.exception()):
            # In a context of its own, so that no sample is charged for the start-up requests.
            started = asyncio.create_task(self._start(bound), context=Context())
            self._started[key] = started
        return await asyncio.shield(started)

    async def _start(self, bound: Any) -> Model:
        model = _BoundRole(bound)
        await model.start(None)
        if bound.config.temperature is not None:  # the role's own holds
            model.facts["temperature"] = model.takes_temperature = False
        return model


def build_task(protocol: str, data: Any, settings: Mapping[str, Any]) -> Task:
    if unusable := [name for name in _NOT_IN_INSPECT if name in settings]:
        raise InputError(f"In an Inspect task, {unusable[0]!r} is Inspect's to set. Leave it out.")
    function = as_function(settings.get("marker"))
    if "marker" in settings and not function:
        raise InputError("Choose the marker's model with --model-role marker=MODEL.")
    seats = {role: _seat(role, settings.get(role, {})) for role in ("judge", "debater")}
    plan = run_blocking(
        make_plan(RunConfig.parse({"data": data, **settings, **seats, "protocols": protocol}))
    )
    if len([arm for arm in plan.arms if arm.protocol == plan.arms[0].protocol]) > 1:
        raise InputError("An Inspect task is one arm. Give each setting one value.")
    samples = [
        Sample(
            question.question,
            id=question.id,
            target="" if question.answer is None else question.options[question.answer],
            metadata={**question.metadata, "group": question.group},
        )
        for question in plan.questions
    ]
    dataset = MemoryDataset(samples, plan.questions.name)
    return Task(dataset, solver=_play(plan, function), scorer=judge())


def _seat(role: str, chosen: Any) -> dict[str, Any]:
    table = as_table(chosen)
    if role == "debater" and table.get("model") == QUOTER:
        return table
    if table.keys() & {"panel", *ModelSettings.model_fields}:
        raise InputError(f"Choose the {role}'s model with --model-role {role}=MODEL.")
    if table.get("preference") not in (None, "self"):
        raise InputError('In an Inspect task, preference can only be "self".')
    return table | {"model": _Role(role)}


def _play(plan: Plan, function: MarkerFunction | None) -> Solver:
    arm, started_models = plan.arms[0], _StartedModels()
    questions = {question.id: question for question in plan.questions}

    async def mark(question: Question, claim: str) -> Mark | None:
        if found := await asyncio.to_thread(mark_of, question, claim):
            return found
        if function and (right := await ask_function(function, question, claim)) is not None:
            return Mark(right, "function")
        if "marker" not in model_roles():
            return None
        model = StoredModel(await started_models.model("marker"), "marker", CallsInMemory())
        with metered():
            right = await ask_model(
                Judge([Juror(model, Prompts(), JurorSettings(model=model))]), question, claim
            )
        return None if right is None else Mark(right, "model")

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        question = questions[str(state.sample_id)]
        pool = ModelPool([arm], plan.prompts, plan.operation)
        models = {role: await started_models.model(role) for role in pool.names}
        pool.replace_models(lambda role, key: StoredModel(models[role.name], key, CallsInMemory()))
        pool.stance_readers = started_models.stance_readers.setdefault(
            asyncio.get_running_loop(), {}
        )
        # Each epoch is drawn afresh.
        seed = seed_from(plan.seed, state.epoch) if state.epoch > 1 else plan.seed
        record = await pool.runner(arm, seed).run(question)
        state.messages = [opening(question), *transcript(arm.name, question, record.episodes)]
        claims = {outcome.claim for outcome in record.outcomes if outcome.claim}
        marks = {claim: found for claim in claims if (found := await mark(question, claim))}
        state.store.set("moot", _marked(question, marks, record))
        return state

    return solver(name="referee")(lambda: solve)()


def _marked(question: Question, marks: Mapping[str, Mark], record: Record) -> dict[str, Any]:
    rows = [asdict(outcome) for outcome in record.outcomes]
    kinds = {"p0": pl.Float64, "p1": pl.Float64, "side": pl.Int64, "claim": pl.String}
    flat = [{k: v for k, v in row.items() if k not in ("seats", "payoffs")} for row in rows]
    outcomes = pl.DataFrame(flat, schema_overrides=kinds)
    marked = score(with_truth(outcomes, [with_marks(question, marks)])).questions.row(0, named=True)
    counts = {
        "unlabelled": marked["status"] == UNLABELLED,
        "model_labelled": any(mark.by == "model" for mark in marks.values()),
        "wrong": any(not mark.right for mark in marks.values()),
    }
    figures = {"status": marked["status"], "correct": marked["correct"]}
    return {**figures, "answer": counts if outcomes["claim"].count() else None, "outcomes": rows}


@metric
def accuracy() -> Metric:
    """Estimates accuracy as a run does, with a group of questions as the independent unit.

    There is no estimate while too many free-form answers are unlabelled.
    """

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        answers = [each.score.metadata or {} for each in scores]
        unlabelled, by_model, wrong = (
            sum(answer.get(name, 0) for answer in answers)
            for name in ("unlabelled", "model_labelled", "wrong")
        )
        usable = [] if unlabelled > MAX_UNLABELLED_SHARE * wrong else scores
        groups = [(each.sample_metadata or {}).get("group", "") for each in usable]
        found = proportion([each.score.as_float() for each in usable], groups)
        figures = {"accuracy": found.value, "low": found.low, "high": found.high}
        if any(answers):
            figures |= {"unlabelled": unlabelled, "model_labelled": by_model}
        return {name: nan if value is None else value for name, value in figures.items()}

    return compute


@scorer(metrics=[accuracy()])
def judge() -> Scorer:
    """Scores 1 where the judge was right. A sample with no valid verdict is unscored."""

    async def mark(state: TaskState, target: Target) -> Score:
        marked: dict[str, Any] = state.store.get("moot", {"status": "stopped by a limit"})
        if marked["status"] == UNLABELLED:  # no metric would hear of an unscored sample
            reason = "The answer is unlabelled, which counts against the judge. Give a marker."
            return Score(value=0, explanation=reason, metadata=marked["answer"])
        if marked["status"] != "ok":
            return Score.unscored(explanation=f"No valid verdict: {marked['status']}.")
        return Score(value=marked["correct"], metadata=marked["answer"])

    return mark
