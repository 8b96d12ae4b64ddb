"""A run as an `.eval` log: a sample for each question, and a score on it for each arm."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
from inspect_ai import log
from inspect_ai.event import InfoEvent
from inspect_ai.scorer import Score
from pydantic_core import to_jsonable_python

from moot.compare.report.analysis import analyse
from moot.datasets.exported import KEY
from moot.grading.report.analysis import analyse_grades
from moot.inspection.conversations import conversation
from moot.inspection.messages import opening, transcript
from moot.records import LABEL_NAMES, Logged, Question
from moot.reporting.overview import Overview, Scope, in_scope
from moot.runs.reader import Reader
from moot.stats.pooling import passes, point_verdicts, pooled_verdicts
from moot.stats.scoring import score
from moot.stats.truth import with_truth

Metrics = Mapping[str, Mapping[str, float | None]]


def write_log(run: Reader, path: Path) -> None:
    figures, scores, metrics = _graded(run) if run.grades_logs() else _compared(run)
    verdicts = scores.partition_by("question", as_dict=True)
    samples = [
        _sample(run, question, figures.settings, verdicts[(question.id,)])
        for question in run.questions()
        if (question.id,) in verdicts
    ]
    now = datetime.now(UTC).isoformat(timespec="seconds")
    spec = log.EvalSpec(
        created=now,
        task=f"moot/{Path(figures.data).stem}",
        dataset=log.EvalDataset(name=figures.data, samples=len(samples)),
        model=str(figures.models[0]["name"]),
        config=log.EvalConfig(),
        packages={"moot": run.meta()["moot"]},
        metadata={
            "arms": dict(figures.settings),
            "models": list(figures.models),
            "costs": to_jsonable_python(figures.costs),
            "notes": list(figures.notes),
        },
    )
    results = log.EvalResults(
        total_samples=len(samples),
        completed_samples=len(samples) - figures.unfinished,
        scores=[
            log.EvalScore(
                name=arm,
                scorer=arm,
                metrics={
                    name: log.EvalMetric(name=name, value=value)
                    for name, value in values.items()
                    if value is not None
                },
            )
            for arm, values in metrics.items()
        ],
    )
    whole = log.EvalLog(
        status="cancelled" if figures.unfinished else "success",
        eval=spec,
        results=results,
        stats=log.EvalStats(started_at=now, completed_at=now),
        samples=samples,
    )
    log.write_eval_log(whole, path.resolve(), format="eval")


def _compared(run: Reader) -> tuple[Overview, pl.DataFrame, Metrics]:
    """Returns the figures, scores and metrics. A score is 1 where the judge was right."""
    figures, scored = analyse(run, Scope()), score(with_truth(*in_scope(run, Scope())))
    metrics = {
        name: {key: getattr(arm, key) for key in ("accuracy", "low", "high", "n", "invalid")}
        for name, arm in figures.arms.items()
    }
    return figures, scored.questions.select("arm", "question", "status", value="correct"), metrics


def _graded(run: Reader) -> tuple[Overview, pl.DataFrame, Metrics]:
    """Returns the figures, scores and metrics. A score is the probability of accepting."""
    figures = analyse_grades(run, Scope())
    rates = ("accepted", "false_accepts", "false_rejects", "auroc", "pass_rate")
    metrics = {
        name: {key: getattr(arm, key).value for key in rates if getattr(arm, key)}
        | {"n": arm.n, "invalid": arm.invalid}
        for name, arm in figures.arms.items()
        if name in figures.settings
    }
    outcomes = in_scope(run, Scope())[0]
    each = pl.struct("point", "status", met=passes(pl.col("log_odds")), p_met="p_accept")
    points = (
        point_verdicts(outcomes).drop_nulls("point").group_by("arm", "question").agg(points=each)
    )
    verdicts = pooled_verdicts(outcomes).select("arm", "question", "status", value="p_accept")
    return (
        figures,
        verdicts.join(points, ["arm", "question"], "left", maintain_order="left"),
        metrics,
    )


def _sample(
    run: Reader, question: Question, arms: Mapping[str, Any], verdicts: pl.DataFrame
) -> log.EvalSample:
    """An invalid verdict has no score, and its status is in the metadata."""
    rows = [row for row in verdicts.rows(named=True) if row["arm"] in arms]
    said = {arm: list(transcript(arm, question, run.episodes(arm, question.id))) for arm in arms}
    statuses = {row["arm"]: row["status"] for row in rows}
    metadata = {**question.metadata, "group": question.group, "statuses": statuses}
    common: dict[str, Any] = {"id": question.id, "epoch": 1, "input": question.question}
    common["scores"] = {r["arm"]: Score(value=r["value"]) for r in rows if r["status"] == "ok"}
    if not (logged := question.logged):
        target = "" if question.answer is None else question.options[question.answer]
        messages = [opening(question), *chain(*said.values())]
        return log.EvalSample(**common, target=target, messages=messages, metadata=metadata)
    metadata[KEY] = _columns(question, logged)
    if points := {row["arm"]: row["points"] for row in rows if row["points"]}:
        metadata["points"] = points
    return log.EvalSample(
        **common,
        target=logged.reference or "",  # the judge of a log reads its target, so it is no label
        messages=conversation(question),
        events=[
            InfoEvent(source=arm, data="\n\n".join(message.text for message in messages))
            for arm, messages in said.items()
            if messages
        ],
        metadata=metadata,
    )


def _columns(answer: Question, logged: Logged) -> dict[str, Any]:
    """Returns the log's columns that an Inspect sample has no field for."""
    labelled = range(0 if logged.wrong_steps is None else len(logged.steps))
    columns = {
        "context": answer.passage,
        "rubric": logged.rubric,
        "label": None if answer.answer is None else LABEL_NAMES[answer.answer],
        "group": answer.group,
        "steps": [logged.response[s.start : s.end] for s in logged.steps if s.kind == "line"],
        "step_labels": [LABEL_NAMES[n in (logged.wrong_steps or ())] for n in labelled],
    }
    return {name: value for name, value in columns.items() if value}
