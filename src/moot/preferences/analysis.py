"""The figures of a run on pairs: agreement with the labels, win rates and the judge's biases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import polars as pl
from polars import col

from moot.preferences.verdicts import pairs_table, verdicts_on
from moot.reporting.overview import Overview, Scope, overview
from moot.runs.reader import Reader
from moot.stats.comparisons import Comparison, compare
from moot.stats.intervals import Estimate, proportion

MAX_EXAMPLES = 10
_IS_RANKED = col("labelled").is_in([0.0, 1.0])
_AGREES = 1 - (col("judged") - col("labelled")).abs()
_LONGER = col("response_a").str.len_chars().cast(pl.Int64) - col("response_b").str.len_chars()


@dataclass(frozen=True)
class WinRate:
    """A model's record against other models. In `rate`, a tie counts one half."""

    wins: int
    ties: int
    losses: int
    rate: Estimate


@dataclass(frozen=True)
class Preferred:
    """What the labels or an arm preferred. `longer` is the share won by the longer response."""

    models: Mapping[str, WinRate]
    longer: Estimate


@dataclass(frozen=True)
class PairArm(Preferred):
    """One arm's figures.

    Attributes:
        verdicts: How many pairs have a verdict, which may be one of the `ties`.
        statuses: How many of the other pairs ended in each way.
        agreement: The share of the pairs with a labelled winner on which the judge agrees.
        shown_first: The share of judgements that went to the response that was shown first.
        reversed: The share of pairs whose winner depends on the order.
    """

    verdicts: int
    ties: int
    statuses: Mapping[str, int]
    agreement: Estimate
    shown_first: Estimate
    reversed: Estimate


@dataclass(frozen=True)
class Disagreement:
    """A pair on which an arm gave the probability `p` to the response that the label put second."""

    id: str
    arm: str
    p: float
    prompt: str
    by_label: str
    by_judge: str


@dataclass(frozen=True)
class PairAnalysis(Overview):
    """Every figure of the run. `labels` is None if the log has none."""

    arms: Mapping[str, PairArm]
    labels: Preferred | None
    labelled_ties: int
    unlabelled: int
    comparisons: Sequence[Comparison]
    disagreements: Sequence[Disagreement]


def analyse_pairs(run: Reader, scope: Scope) -> PairAnalysis:
    found, outcomes, questions = overview(run, scope)
    verdicts = verdicts_on(outcomes, pairs := pairs_table(questions))
    arms = {name: verdicts.filter(arm=name) for name in found.settings}
    labelled = pairs.drop_nulls("labelled").with_columns(judged="labelled")
    ranked = {n: rows.filter(_IS_RANKED).with_columns(correct=_AGREES) for n, rows in arms.items()}
    compared = [(b, a) for a, b in combinations(arms, 2) if len(ranked[a]) and len(ranked[b])]
    return PairAnalysis(
        **vars(found),
        arms={name: _arm(rows) for name, rows in arms.items()},
        labels=_preferred(labelled) if len(labelled) else None,
        labelled_ties=len(pairs.filter(labelled=0.5)),
        unlabelled=len(pairs) - len(labelled),
        comparisons=compare(ranked, compared, scope.detect),
        disagreements=_disagreements(verdicts),
    )


def _share(rows: pl.DataFrame, score: pl.Expr) -> Estimate:
    valid = rows.select(col("group").rank("dense"), score=score.cast(pl.Float64)).drop_nulls()
    return proportion(valid["score"], valid["group"], len(rows) - len(valid))


def _arm(rows: pl.DataFrame) -> PairArm:
    return PairArm(
        **vars(_preferred(rows)),
        verdicts=rows["judged"].count(),
        ties=len(rows.filter(judged=0.5)),
        statuses=dict(Counter(rows.filter(col("status") != "ok")["status"])),
        agreement=_share(rows.filter(_IS_RANKED), _AGREES),
        shown_first=_share(rows, col("shown_first")),
        reversed=_share(rows, col("reversed")),
    )


def _preferred(rows: pl.DataFrame) -> Preferred:
    contests = rows.filter(col("model_a") != col("model_b"))
    sides = pl.concat(
        contests.select("group", model=name, score=score)
        for name, score in (("model_a", col("judged")), ("model_b", 1 - col("judged")))
    )
    models = {
        str(model): WinRate(
            len(own.filter(score=1)),
            len(own.filter(score=0.5)),
            len(own.filter(score=0)),
            _share(own, col("score")),
        )
        for (model,), own in sides.sort("model").group_by("model", maintain_order=True)
    }
    longer_won = pl.when(_LONGER > 0).then("judged").otherwise(1 - col("judged"))
    return Preferred(models, _share(rows.filter(_LONGER != 0), longer_won))


def _disagreements(verdicts: pl.DataFrame) -> list[Disagreement]:
    a_won = pl.when(col("labelled") == 1)
    rows = verdicts.filter(_AGREES == 0).select(
        "question",
        "arm",
        (col("p_a") - col("labelled")).abs().alias("p"),
        "prompt",
        by_label=a_won.then("response_a").otherwise("response_b"),
        by_judge=a_won.then("response_b").otherwise("response_a"),
    )
    surest = rows.sort("p", descending=True, maintain_order=True)
    once = surest.unique("question", keep="first", maintain_order=True)
    return [Disagreement(*row) for row in once.head(MAX_EXAMPLES).rows()]
