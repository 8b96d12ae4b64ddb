"""The one place where judgements are pooled into a verdict.

Judgements of the same transcript, under both label orders and by every juror, are pooled by their
mean log-odds. If any is not valid there is no verdict, because one order alone would be biased. An
answer that is debated several times must win every debate, so its worst one counts. It must also
meet every point of a rubric that is a list, so in each debate its worst point counts.

Each rule comes as a function of numbers, with which a debater or a gate decides, and as an
expression over a table, with which they are measured. A property test holds the two equal.
"""

import re
from collections.abc import Iterable, Sequence
from math import log
from statistics import fmean
from typing import Any

import polars as pl
from polars import col

from moot.records import ACCEPT, POINT, Outcome, Status

# The floor under a probability before its logarithm is taken.
MIN_PROBABILITY = 1e-12
# Log-odds this close to a threshold are a tie.
TIE_TOLERANCE = 1e-9

LOG_ODDS_OF_FIRST = col("p0").clip(MIN_PROBABILITY).log() - col("p1").clip(MIN_PROBABILITY).log()
FIRST_FAULT = col("status").filter(col("status") != "ok").first().fill_null("ok")
_POINT = re.compile(rf"^{POINT}=(\d+)")
POINT_NUMBER = col("branch").cast(pl.String).str.extract(_POINT.pattern).cast(pl.Int64)


def log_odds(probabilities: Sequence[float], side: int) -> float:
    ours, theirs = (max(probabilities[s], MIN_PROBABILITY) for s in (side, 1 - side))
    return log(ours) - log(theirs)


def pooled(judgements: Iterable[Sequence[float] | Status], side: int) -> float | Status:
    """Returns the pooled log-odds of `side`, or the status of the first judgement that failed."""
    found = []
    for judgement in judgements:
        if isinstance(judgement, Status):
            return judgement
        found.append(log_odds(judgement, side))
    return fmean(found)


def pool(
    outcomes: pl.DataFrame, by: Sequence[str], *more: pl.Expr, odds: pl.Expr = LOG_ODDS_OF_FIRST
) -> pl.DataFrame:
    """Returns each group's `status` and pooled `log_odds`, with any `more` aggregates."""
    rows = outcomes.group_by(*by, maintain_order=True).agg(*more, FIRST_FAULT, log_odds=odds.mean())
    return only_valid(rows)


def only_valid(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(log_odds=pl.when(col("status") == "ok").then("log_odds"))


def each_debate(outcomes: Iterable[Outcome]) -> list[float | Status]:
    """Returns the pooled log-odds of accepting one answer in each of its debates."""
    debates: dict[int | None, dict[str | None, list[Any]]] = {}
    for row in outcomes:
        judgement = (row.p0, row.p1) if row.status is Status.OK else row.status
        point = _POINT.match(row.branch or "")
        debates.setdefault(row.repeat, {}).setdefault(point and point[1], []).append(judgement)
    return [_least([pooled(each, ACCEPT) for each in by.values()]) for by in debates.values()]


def _least(odds: Sequence[float | Status]) -> float | Status:
    faults = [each for each in odds if isinstance(each, Status)]
    return faults[0] if faults else min(odds)


def by_point(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Returns the pooled verdict of each debate on each `point` of the rubric."""
    return pool(outcomes.with_columns(point=POINT_NUMBER), ("arm", "question", "repeat", "point"))


def _worst(rows: pl.DataFrame, *by: str) -> pl.DataFrame:
    return only_valid(
        rows.group_by(by, maintain_order=True).agg(FIRST_FAULT, col("log_odds").min())
    )


def _decided(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(p_accept=probability(col("log_odds")), accepted=won(col("log_odds")))


def by_debate(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Returns what `each_debate` does, for every arm and answer."""
    return _worst(by_point(outcomes), "arm", "question", "repeat")


def pooled_verdicts(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Returns each arm's verdict on each answer, with `p_accept` and `accepted`."""
    return _decided(_worst(by_debate(outcomes), "arm", "question"))


def point_verdicts(outcomes: pl.DataFrame) -> pl.DataFrame:
    """Returns what `pooled_verdicts` does for each `point`, which is null if there is no list."""
    return _decided(_worst(by_point(outcomes), "arm", "question", "point"))


def consensus(verdicts: pl.DataFrame) -> pl.DataFrame:
    """Returns each answer's `p_accept`, from the arms that have a verdict on it."""
    answers = verdicts.group_by("question", maintain_order=True)
    return answers.agg(p_accept=probability(col("log_odds").mean()))


def probability(odds: pl.Expr) -> pl.Expr:
    return 1 / (1 + (-odds).exp())


def won(odds: pl.Expr) -> pl.Expr:
    """Returns 1 for a win, 0 for a loss, and one half for a tie."""
    return (odds.sign() * (odds.abs() > TIE_TOLERANCE) + 1) / 2


def passes(odds: Any, threshold: float = 0.5) -> Any:
    """Whether log-odds, as a number, an array or an expression, pass a gate. A tie fails."""
    return odds > log(threshold / (1 - threshold)) + TIE_TOLERANCE
