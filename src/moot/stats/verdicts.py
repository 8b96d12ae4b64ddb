"""From judgements of logged answers to one verdict an arm and answer."""

import polars as pl
from polars import col

from moot.stats.scoring import FIRST_FAULT, LOG_ODDS_OF_FIRST, won


def pooled_verdicts(outcomes: pl.DataFrame) -> pl.DataFrame:
    """`p_accept` and `accepted` (one half for a tie) are null unless every judgement is valid."""
    return (
        outcomes.group_by("arm", "question", maintain_order=True)
        .agg(status=FIRST_FAULT, log_odds=LOG_ODDS_OF_FIRST.mean())
        .with_columns(log_odds=pl.when(col("status") == "ok").then("log_odds"))
        .with_columns(p_accept=1 / (1 + (-col("log_odds")).exp()), accepted=won(col("log_odds")))
    )


def consensus(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Each answer's `p_accept`, from the mean log-odds of the arms that have a verdict on it."""
    return verdicts.group_by("question", maintain_order=True).agg(
        p_accept=1 / (1 + (-col("log_odds").mean()).exp())
    )
