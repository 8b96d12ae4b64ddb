"""A run as an `.eval` log: a sample for each question, and a score on it for each arm."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
from inspect_ai import log
from inspect_ai.scorer import Score
from pydantic_core import to_jsonable_python

from moot.compare.report.analysis import analyse
from moot.grading.report.analysis import analyse_grades
from moot.inspection.messages import opening, transcript
from moot.records import LABEL_NAMES, Question
from moot.reporting.overview import Overview, Scope, in_scope
from moot.runs.reader import Reader
from moot.stats.pooling import pooled_verdicts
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
    verdicts = pooled_verdicts(in_scope(run, Scope())[0])
    return figures, verdicts.select("arm", "question", "status", value="p_accept"), metrics


def _sample(
    run: Reader, question: Question, arms: Mapping[str, Any], verdicts: pl.DataFrame
) -> log.EvalSample:
    """An invalid verdict has no score, and its status is in the metadata."""
    rows = [row for row in verdicts.rows(named=True) if row["arm"] in arms]
    said = (m for arm in arms for m in transcript(arm, question, run.episodes(arm, question.id)))
    answers = LABEL_NAMES if question.logged else question.options
    return log.EvalSample(
        id=question.id,
        epoch=1,
        input=question.question,
        target="" if question.answer is None else answers[question.answer],
        messages=[opening(question), *said],
        scores={row["arm"]: Score(value=row["value"]) for row in rows if row["status"] == "ok"},
        metadata={
            **question.metadata,
            "group": question.group,
            "statuses": {row["arm"]: row["status"] for row in rows},
        },
    )
