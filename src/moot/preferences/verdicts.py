"""Each arm's verdict on each pair, with the responses in the log's own order."""

from collections.abc import Sequence

import polars as pl
from polars import col

from moot.preferences.reading import LISTED_FIRST, MODELS, ROW, TIED
from moot.records import Question
from moot.reporting.overview import Scope, in_scope
from moot.runs.reader import Reader
from moot.stats.pooling import LOG_ODDS_OF_FIRST, pool, probability, won

_TEXTS = ("question", "group", "prompt", "response_a", "response_b", "model_a", "model_b")
_WINNERS = {1.0: "a", 0.0: "b", 0.5: "tie"}


def pairs_table(pairs: Sequence[Question]) -> pl.DataFrame:
    """Returns a row for each pair. `labelled` is the score of response a: 1, 0 or one half."""

    def row(pair: Question) -> tuple[object, ...]:
        a = int(pair.metadata[LISTED_FIRST])
        responses = pair.options[a], pair.options[1 - a]
        models = pair.metadata[MODELS[a]], pair.metadata[MODELS[1 - a]]
        unranked = 0.5 if TIED in pair.metadata else None
        label = unranked if pair.answer is None else float(pair.answer == a)
        return pair.id, pair.group, pair.question, *responses, *models, a, label

    schema = [*((name, pl.String) for name in _TEXTS), ("a", pl.Int64), ("labelled", pl.Float64)]
    return pl.DataFrame(list(map(row, pairs)), schema, orient="row")


def verdicts_on(outcomes: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """Returns a row for each arm and pair, whose figures are null unless every judgement is valid.

    `judged` is the score of response a. `shown_first` is the share of judgements that went to the
    response labelled A, and `reversed` says that the two orders had different winners.
    """
    by_order = [won(LOG_ODDS_OF_FIRST.filter(col("order") == order).mean()) for order in (0, 1)]
    rows = pool(
        outcomes,
        ("arm", "question"),
        won(LOG_ODDS_OF_FIRST * (1 - 2 * col("order"))).mean().alias("shown_first"),
        ((by_order[0] - by_order[1]).abs() == 1).alias("reversed"),
    ).join(pairs, on="question", maintain_order="left")
    odds = col("log_odds") * (1 - 2 * col("a"))
    return rows.with_columns(
        pl.when(col("status") == "ok").then(col("shown_first", "reversed")),
        judged=won(odds),
        p_a=probability(odds),
    )


def verdicts_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns each arm's verdict on each pair in the log's order, with the log's other columns."""
    outcomes, pairs = in_scope(run, scope)
    own = {ROW, LISTED_FIRST, TIED, *MODELS}
    names = dict.fromkeys(name for pair in pairs for name in pair.metadata if name not in own)
    others = (
        pl.Series(f"metadata_{n}", [p.metadata.get(n) for p in pairs], pl.String) for n in names
    )
    numbers = pl.Series([int(pair.metadata[ROW]) for pair in pairs])
    rows = verdicts_on(outcomes, pairs_table(pairs).with_columns(*others, row=numbers))
    verdict, label = (
        col(name).replace_strict(_WINNERS, return_dtype=pl.String)
        for name in ("judged", "labelled")
    )
    return rows.sort("row", "arm").select(
        *("row", col("question").alias("id")),
        *("arm", "status", verdict.alias("verdict"), "p_a", "reversed", label.alias("label")),
        *("model_a", "model_b", "prompt", "response_a", "response_b", "group", "^metadata_.*$"),
    )
