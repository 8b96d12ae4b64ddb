"""What each arm's calls took."""

from dataclasses import dataclass

import polars as pl
from polars import col


@dataclass(frozen=True)
class ArmCost:
    """What the arm would take alone: a call that arms share counts in each of them.

    `cached_tokens` are among `input_tokens`. `dollars` is None where a price is unknown.
    `estimated` says that some server reported no counts, so they come from the text's length.
    """

    questions: int
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    dollars: float | None
    estimated: bool


def arm_costs(usage: pl.DataFrame) -> dict[str, ArmCost]:
    totals = usage.group_by("arm", maintain_order=True).agg(
        pl.len(),
        col("calls", "input", "cached", "output").sum(),
        pl.when(col("cost").null_count() == 0).then(col("cost").sum()),
        col("estimated").max() > 0,
    )
    return {arm: ArmCost(*figures) for arm, *figures in totals.rows()}
