"""The graders of logged answers: moot's judges, and the grader that the logs came with."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from polars import col

from moot.records import Question
from moot.stats.graders import Grader
from moot.stats.pooling import passes

EXISTING = "existing grader"


def judge_of(
    arm: str, verdicts: pl.DataFrame, answers: Sequence[Question], threshold: float | None = None
) -> Grader:
    """Returns one arm as a grader. With a gate's `threshold`, a tie is rejected."""
    ids = pl.DataFrame({"question": [answer.id for answer in answers]})
    rows = ids.join(
        verdicts.filter(col("arm") == arm), on="question", how="left", maintain_order="left"
    )
    accepted = passes(rows["log_odds"], threshold) if threshold else rows["accepted"]
    return Grader(
        rows["p_accept"].to_numpy(), accepted.cast(pl.Float64).to_numpy(), threshold or 0.5
    )


def existing_grader(answers: Sequence[Question]) -> dict[str, Grader]:
    """Returns the logs' own grader under its name, or nothing if they have no scores."""
    logged = [answer.logged for answer in answers if answer.logged]
    scores = np.array([each.score for each in logged], dtype=float)
    marks = np.array([each.pass_mark for each in logged], dtype=float)
    if np.isnan(scores).all():
        return {}
    accepted = np.where(np.isnan(scores), np.nan, scores >= marks)
    # The grader is least sure midway between the best score that fails and the worst that passes.
    failing, passing = scores[accepted == 0], scores[accepted == 1]
    mark = (
        (failing.max() + passing.min()) / 2 if failing.size and passing.size else np.nanmax(marks)
    )
    return {EXISTING: Grader(scores, accepted, float(mark))}
