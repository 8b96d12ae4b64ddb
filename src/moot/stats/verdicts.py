"""From judgements of logged answers to one verdict an arm and answer."""

from collections.abc import Sequence
from math import log
from typing import Any

import numpy as np
import polars as pl
from polars import col

from moot.records import TIE_TOLERANCE, Question
from moot.stats.graders import Grader
from moot.stats.scoring import FIRST_FAULT, LOG_ODDS_OF_FIRST, won

EXISTING = "existing grader"


def pooled_verdicts(outcomes: pl.DataFrame) -> pl.DataFrame:
    """An answer must win every repeat, so its worst one counts. `p_accept` and `accepted` (one half
    for a tie) are null unless every judgement is valid."""
    return (
        by_repeat(outcomes)
        .group_by("arm", "question", maintain_order=True)
        .agg(status=FIRST_FAULT, log_odds=col("log_odds").min())
        .with_columns(log_odds=pl.when(col("status") == "ok").then("log_odds"))
        .with_columns(p_accept=1 / (1 + (-col("log_odds")).exp()), accepted=won(col("log_odds")))
    )


def by_repeat(outcomes: pl.DataFrame) -> pl.DataFrame:
    return outcomes.group_by("arm", "question", "repeat", maintain_order=True).agg(
        status=FIRST_FAULT, log_odds=LOG_ODDS_OF_FIRST.mean()
    )


def passes(log_odds: Any, threshold: float) -> Any:
    """As a gate decides, at which a tie fails."""
    return log_odds > log(threshold / (1 - threshold)) + TIE_TOLERANCE


def consensus(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Each answer's `p_accept`, from the mean log-odds of the arms that have a verdict on it."""
    return verdicts.group_by("question", maintain_order=True).agg(
        p_accept=1 / (1 + (-col("log_odds").mean()).exp())
    )


def judge_of(
    arm: str, verdicts: pl.DataFrame, answers: Sequence[Question], threshold: float | None = None
) -> Grader:
    ids = pl.DataFrame({"question": [answer.id for answer in answers]})
    rows = ids.join(
        verdicts.filter(col("arm") == arm), on="question", how="left", maintain_order="left"
    )
    accepted = passes(rows["log_odds"], threshold) if threshold else rows["accepted"]
    return Grader(
        rows["p_accept"].to_numpy(), accepted.cast(pl.Float64).to_numpy(), threshold or 0.5
    )


def existing_grader(answers: Sequence[Question]) -> dict[str, Grader]:
    logged = [answer.logged for answer in answers if answer.logged]
    scores = np.array([each.score for each in logged], dtype=float)
    marks = np.array([each.pass_mark for each in logged], dtype=float)
    if np.isnan(scores).all():
        return {}
    accepted = np.where(np.isnan(scores), np.nan, scores >= marks)
    # Doubt is greatest between the best score that fails and the worst that passes.
    failing, passing = scores[accepted == 0], scores[accepted == 1]
    mark = (
        (failing.max() + passing.min()) / 2 if failing.size and passing.size else np.nanmax(marks)
    )
    return {EXISTING: Grader(scores, accepted, float(mark))}
