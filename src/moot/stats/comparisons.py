"""Comparing arms with one another, always on the questions that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from moot.stats.intervals import (
    ALPHA,
    Difference,
    Estimate,
    holm,
    paired_difference,
    questions_needed,
    share_of_gap,
)


@dataclass(frozen=True)
class Comparison:
    """The accuracy of `arm` minus that of `against`, on the `n` questions valid in both."""

    arm: str
    against: str
    difference: float | None
    low: float | None
    high: float | None
    n: int
    invalid: int
    p: float | None
    p_corrected: float | None
    significant: bool
    questions_needed: int | None


def _shared(*arms: pl.DataFrame) -> tuple[list[pl.Series], pl.Series, int]:
    """Returns each arm's scores where all are valid, their groups, and how many were left out."""
    joined = arms[0].select("question", "group")
    for index, arm in enumerate(arms):
        scores = arm.select("question", pl.col("correct").alias(str(index)))
        joined = joined.join(scores, on="question", maintain_order="left")
    valid = joined.drop_nulls()
    columns = [valid[str(index)] for index in range(len(arms))]
    return columns, valid["group"].rank("dense"), len(joined) - len(valid)


def compare(
    scores: Mapping[str, pl.DataFrame], pairs: Sequence[tuple[str, str]], detect: float
) -> list[Comparison]:
    """Compares each pair. `detect` is the difference for which to count the questions needed."""
    differences = []
    for arm, against in pairs:
        (ours, theirs), groups, lost = _shared(scores[arm], scores[against])
        differences.append(paired_difference(ours - theirs, groups, lost))
    return corrected_together(pairs, differences, detect)


def corrected_together(
    pairs: Sequence[tuple[str, str]], differences: Sequence[Difference], detect: float
) -> list[Comparison]:
    """Returns the comparisons, with Holm's correction among all that have a p-value."""
    tested = {index: d.p for index, d in enumerate(differences) if d.p is not None}
    corrected = dict(zip(tested, holm(list(tested.values())), strict=True))
    return [
        Comparison(
            *pair, d.value, d.low, d.high, d.n, d.invalid, d.p,
            p_corrected=corrected.get(index),
            significant=corrected.get(index, 1) < ALPHA,
            questions_needed=questions_needed(d, detect, len(tested)),
        )
        for index, (pair, d) in enumerate(zip(pairs, differences, strict=True))
    ]  # fmt: skip


def gap_recovered(arm: pl.DataFrame, blind: pl.DataFrame, expert: pl.DataFrame) -> Estimate:
    """Returns the share of the expert's lead over the blind judge that the arm recovers."""
    (ours, floor, ceiling), groups, lost = _shared(arm, blind, expert)
    return share_of_gap(ours - floor, ceiling - floor, groups, lost)
