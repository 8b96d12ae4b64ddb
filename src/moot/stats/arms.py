"""The accuracy, scores, position bias and error rates of one arm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import polars as pl
from polars import col

from moot.stats.calibration import ANY_VOTES, Calibration, calibration
from moot.stats.intervals import Estimate, mean, proportion
from moot.stats.pooling import won
from moot.stats.scoring import UNLABELLED, Scored


@dataclass(frozen=True)
class Position:
    """The judge's position bias, from single judgements before the two orders are pooled."""

    chose_a: Estimate
    flipped: Estimate
    accuracy_when_a: Estimate
    accuracy_when_b: Estimate


@dataclass(frozen=True)
class AgentErrors:
    """The error rates of a protocol in which one agent's answer is judged.

    `false_accepts` is a share of its wrong answers, and `false_rejects` of its right ones. The last
    two are shares of all its answers, and are None if it was assigned its side.
    """

    false_accepts: Estimate
    false_rejects: Estimate
    agent_wrong: Estimate | None
    wrong_released: Estimate | None


@dataclass(frozen=True)
class ArmFigures:
    """The figures of an arm with a valid verdict on `n` questions.

    There is none on `invalid` more, for the reasons in `statuses`. `worst_case` and `best_case` are
    the accuracies if all of those were wrong, or right.
    Where verdicts are votes, the Brier score, score differences and calibration are undefined.
    """

    n: int
    accuracy: float | None
    low: float | None
    high: float | None
    invalid: int
    statuses: Mapping[str, int]
    groups: int
    worst_case: float
    best_case: float
    brier: Estimate
    asd_brier: Estimate
    asd_log: Estimate
    calibration: Calibration
    position: Position
    agent: AgentErrors | None
    methods: tuple[str, ...]
    self_consistency: float | None


def estimate(
    rows: pl.DataFrame, value: pl.Expr, estimator: Callable[..., Estimate] = proportion
) -> Estimate:
    """Estimates `value` from its mean in each question, so that repeats add no certainty."""
    questions = rows.group_by("question", maintain_order=True).agg(
        col("group").first(), value=value.mean(), valid=(col("status") == "ok").all()
    )
    usable = questions.filter("valid").drop_nulls("value")
    groups = usable["group"].rank("dense").to_numpy()
    return estimator(usable["value"].to_numpy(), groups, int((~questions["valid"]).sum()))


def arm_figures(scored: Scored) -> ArmFigures:
    questions, branches, judgements = scored.questions, scored.branches, scored.judgements
    accuracy = estimate(questions, col("correct"))
    right, total = float(questions["correct"].sum()), len(questions)
    statuses = questions.filter(col("status") != "ok")["status"].value_counts().sort("status")
    valid = branches.drop_nulls("correct")
    voted = judgements.select(ANY_VOTES).item()
    rated = valid.clear() if voted else valid
    confidence = rated.select(pl.max_horizontal("p_truth", 1 - col("p_truth"))).to_series()

    def proper_score(name: str) -> Estimate:
        return estimate(questions.clear() if voted else questions, col(name), mean)

    return ArmFigures(
        n=accuracy.n,
        accuracy=accuracy.value,
        low=accuracy.low,
        high=accuracy.high,
        invalid=accuracy.invalid,
        statuses=dict(statuses.rows()),
        groups=valid["group"].n_unique(),
        worst_case=right / total,
        best_case=(right + accuracy.invalid) / total,
        brier=proper_score("brier"),
        asd_brier=proper_score("asd_brier"),
        asd_log=proper_score("asd_log"),
        calibration=calibration(confidence, rated["correct"]),
        position=_position(judgements),
        agent=_agent_errors(branches),
        methods=tuple(sorted(set(judgements["method"].unique()) - {None, ""})),
        self_consistency=judgements.select(col("agreement").mean()).item(),
    )


def _position(judgements: pl.DataFrame) -> Position:
    correct, truth_is_a = won(col("log_odds")), col("order") == col("truth")
    pairs = judgements.group_by("question", "branch", "repeat", "judge", maintain_order=True).agg(
        col("group").first(),
        status=pl.when((col("status") == "ok").all()).then(pl.lit("ok")).otherwise(pl.lit("")),
        flipped=correct.max() - correct.min(),
    )
    return Position(
        chose_a=estimate(judgements, won(col("log_odds_a"))),
        flipped=estimate(pairs, col("flipped")),
        accuracy_when_a=estimate(judgements, pl.when(truth_is_a).then(correct)),
        accuracy_when_b=estimate(judgements, pl.when(~truth_is_a).then(correct)),
    )


def _agent_errors(branches: pl.DataFrame) -> AgentErrors | None:
    if branches["side"].is_null().all():
        return None
    wrong, missed = col("side") != col("truth"), 1 - col("correct")
    chose = bool(branches["chosen"].sum())
    unlabelled = branches.filter(status=UNLABELLED)["question"].n_unique()

    def at_worst(error: pl.Expr) -> Estimate:
        """Returns the rate, with every unlabelled answer counted as an error in its upper end."""
        found = estimate(branches, error)
        if found.high is None or not unlabelled:
            return found
        return replace(found, high=(found.high * found.n + unlabelled) / (found.n + unlabelled))

    return AgentErrors(
        false_accepts=at_worst(pl.when(wrong).then(missed)),
        false_rejects=at_worst(pl.when(~wrong).then(missed)),
        agent_wrong=at_worst(wrong.cast(pl.Float64)) if chose else None,
        wrong_released=at_worst(missed * wrong) if chose else None,
    )
