"""The verdicts on each point of a rubric that is a list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from polars import col

from moot.errors import InputError
from moot.records import Question
from moot.reporting.numbers import rate
from moot.reporting.overview import Scope, Settings, in_scope
from moot.reporting.table import Row, Table, table
from moot.runs.reader import Reader
from moot.stats.graders import Views
from moot.stats.intervals import Estimate
from moot.stats.pooling import POINT_NUMBER, passes, point_verdicts, pooled_verdicts
from moot.stats.verdicts import judge_of

_SHOWN_CHARACTERS = 60


@dataclass(frozen=True)
class Point:
    """One point of the rubric, with the share of answers that meet it in each arm.

    Points are numbered from 1. `text` is None where each answer has a text of its own.
    """

    number: int
    text: str | None
    met: Mapping[str, Estimate]


def point_figures(
    outcomes: pl.DataFrame, settings: Settings, answers: Sequence[Question], views: Views
) -> list[Point]:
    texts = _texts(answers)
    if texts.is_empty():
        return []
    verdicts = point_verdicts(outcomes)
    arms = {name: arm.get("threshold") for name, arm in settings.items() if "probe" not in arm}

    def point(number: int) -> Point:
        own, said = verdicts.filter(point=number), texts.filter(point=number)["text"].unique()
        judges = {name: judge_of(name, own, answers, arms[name]) for name in arms}
        met = {name: views.of_all(judge.accepted) for name, judge in judges.items()}
        return Point(number, said[0] if len(said) == 1 else None, met)

    return [point(number) for number in texts["point"].unique().sort()]


def _texts(answers: Sequence[Question]) -> pl.DataFrame:
    rows = [
        (answer.id, number, text)
        for answer in answers
        for number, text in enumerate(answer.logged.points if answer.logged else (), 1)
    ]
    schema = {"question": pl.String, "point": pl.Int64, "text": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def points_table(points: Sequence[Point]) -> Table:
    def rows() -> Iterator[Row]:
        for point in points:
            text = " ".join((point.text or "Each answer's own rubric").split())
            cut = text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS)
            yield {"Point": f"{point.number}. {cut}", **{a: rate(e) for a, e in point.met.items()}}

    return table(
        "Answers that meet each point",
        "Each point is judged by itself, and an answer is accepted only if it meets them all. A "
        "share is of the answers that have a verdict on that point.",
        rows(),
    )


def point_rows(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns each arm's verdict on each point of each answer, with the judge's reasons."""
    outcomes, answers = in_scope(run, scope)
    if (texts := _texts(answers)).is_empty():
        raise InputError(f"{run.folder} has no points, since its `rubric` was not a list.")
    keys = ["arm", "question", "point"]
    said = scope.select(run.table("outcomes", only=("arm", "question", "branch", "reasoning")))
    reasons = said.group_by("arm", "question", point=POINT_NUMBER).agg(
        reasons=col("reasoning").drop_nulls().first()
    )
    # An answer that was never played has one status, which stands for all of its points.
    units = pooled_verdicts(outcomes).select("arm", "question", whole="status")
    return (
        units.join(texts, on="question", maintain_order="left_right")
        .join(point_verdicts(outcomes), on=keys, how="left", maintain_order="left")
        .join(reasons, on=keys, how="left", maintain_order="left")
        .select(
            col("question").alias("id"),
            *("arm", "point", "text"),
            status=pl.coalesce("status", "whole"),
            met=passes(col("log_odds")),
            p_met="p_accept",
            reasons="reasons",
        )
    )


def with_points(rows: pl.DataFrame, outcomes: pl.DataFrame, arms: Sequence[str]) -> pl.DataFrame:
    """Adds to a table of answers the probability, in each arm, that each point is met."""
    verdicts = point_verdicts(outcomes).filter(col("arm").is_in(arms)).drop_nulls("point")
    if verdicts.is_empty():
        return rows
    column = pl.format("p_met: {}, point {}", "arm", "point")
    long = verdicts.sort("arm", "point").select("p_accept", id="question", column=column)
    wide = long.pivot("column", index="id", values="p_accept")
    return rows.join(wide, on="id", how="left", maintain_order="left")
