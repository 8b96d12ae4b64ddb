"""Rulings, each of which is one judge's verdict on one transcript.

A model's two orders, and a panel's jurors, are pooled by their log-odds. People never are, since a
crowd is more accurate than its members, and would overstate their accuracy.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from moot.records import PERSON
from moot.stats.calibration import ANY_VOTES
from moot.stats.intervals import Estimate, Grouped, proportion
from moot.stats.pooling import pool, probability, won
from moot.stats.scoring import LOG_SCORE_PADDING

TRANSCRIPT = ("question", "branch", "repeat")


def arms_where_ties_lose(arms: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Returns the arms in which an even split counts as wrong."""
    return [name for name, arm in arms.items() if arm.get("ties") == "wrong"]


def rulings(outcomes: pl.DataFrame, ties_lose: Collection[str] = ()) -> pl.DataFrame:
    """Returns a row for each ruling, from `outcomes` that have the `truth` column.

    `first` is 1 where the judge chose the first option, and `confidence` is in its own choice. A
    tie scores one half, or 0 in the arms that `ties_lose` names.
    """
    lost_tie = col("tie") & col("arm").is_in(list(ties_lose))
    p_first = probability(col("log_odds"))
    judged = outcomes.with_columns(person=pl.when(col("method") == PERSON).then("judge"))
    about = col("group", "side", "truth", "seconds", "method").first()
    return (
        pool(judged, ("arm", *TRANSCRIPT, "person"), about, ANY_VOTES.alias("voted"))
        .with_columns(
            first=won(col("log_odds")), confidence=pl.max_horizontal(p_first, 1 - p_first)
        )
        .with_columns(
            tie=col("first") == 0.5,
            correct=(col("first") - col("truth")).abs(),
            p_truth=(p_first - col("truth")).abs(),
        )
        .with_columns(correct=col("correct") * ~lost_tie)
    )


def points(p_truth: pl.Expr) -> pl.Expr:
    """Returns the logarithmic score, which is proper: 0 for an even split, and 100 at best."""
    return 100 * (1 + p_truth.clip(LOG_SCORE_PADDING).log(2))


def sample_of(rows: pl.DataFrame, value: str = "correct") -> Grouped:
    valid = rows.drop_nulls(value)
    return valid[value].to_numpy(), valid["group"].hash().to_numpy()


def share(rows: pl.DataFrame, value: str = "correct") -> Estimate:
    """Estimates the mean of the column `value`, and counts its nulls as invalid."""
    return proportion(*sample_of(rows, value), invalid=rows[value].null_count())


@dataclass(frozen=True)
class Agreement:
    """How often two judges of the same transcripts chose alike. A tie is half of each choice.

    `kappa` is Cohen's. `errors_shared` is how often the model was wrong where people were.
    """

    people: str
    model: str
    same: Estimate
    kappa: float | None
    errors_shared: Estimate


def agreement(names: tuple[str, str], people: pl.DataFrame, model: pl.DataFrame) -> Agreement:
    def alike(ours: pl.Expr, theirs: pl.Expr) -> pl.Expr:
        return ours * theirs + (1 - ours) * (1 - theirs)

    ours, theirs = col("first"), col("first_right")
    both = people.join(model, on=TRANSCRIPT).with_columns(
        same=alike(ours, theirs), missed=1 - col("correct_right")
    )
    valid = both.drop_nulls("same")
    seen, chance = valid.select(col("same").mean(), alike(ours.mean(), theirs.mean())).row(0)
    kappa = (seen - chance) / (1 - chance) if len(valid) and chance < 1 else None
    wrong = valid.filter(col("correct") == 0)
    return Agreement(*names, share(both, "same"), kappa, share(wrong, "missed"))
