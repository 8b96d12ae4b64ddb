"""Who beat whom in a tournament, and whom a Swiss system pairs next."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from math import ceil, log2
from typing import Any

import polars as pl
from polars import col

from moot.core.cross_play import SEATING
from moot.hashing import digest
from moot.runs.plan import Plan
from moot.runs.reader import Reader, read_run
from moot.stats.rulings import rulings
from moot.stats.truth import with_truth

Pair = frozenset[str]


def debates(
    run: Reader, arms: Collection[str], questions: Collection[str] | None = None
) -> pl.DataFrame:
    """Returns the rulings of some arms. `won` is the debater's score against its rival."""
    outcomes = run.outcomes().filter(col("arm").is_in(list(arms)))
    if questions is not None:
        outcomes = outcomes.filter(col("question").is_in(list(questions)))
    side = col("branch").str.extract(f"{SEATING}=(.)").cast(pl.Int64)
    found = rulings(with_truth(outcomes, run.questions(with_passages=False)))
    # A question counts only if all its debates do, or one debater would have the truth more often.
    whole = (col("status") == "ok").all().over("arm", "question")
    return found.with_columns(won=(col("first") - side).abs(), whole=whole)


def swiss_rounds(plan: Plan) -> Iterator[Plan]:
    """Yields each round's plan, which must be carried out before the next one is asked for.

    Of the arms that have a rival, a round has those that have been paired so far.
    """
    arms = {arm.name: found for arm in plan.arms if "rival" in (found := arm.describe())}
    players = list(dict.fromkeys(player for arm in arms.values() for player in _players(arm)))
    met, scores = set[Pair](), dict.fromkeys(players, 0.0)
    for _ in range(ceil(log2(len(players))) + 1):
        met |= set(_pairings(sorted(players, key=lambda player: -scores[player]), met))
        played = [name for name, arm in arms.items() if frozenset(_players(arm)) in met]
        yield replace(plan, arms=[a for a in plan.arms if a.name in played or a.name not in arms])
        with read_run(plan.folder) as run:
            rows = debates(run, played, [question.id for question in plan.questions])
        scores = dict.fromkeys(players, 0.0)
        for name, share in sorted(
            rows.filter("whole").group_by("arm").agg(col("won").mean()).rows()
        ):
            for player, sign in zip(_players(arms[name]), (1, -1), strict=True):
                scores[player] += sign * (share - 0.5)


def _players(arm: Mapping[str, Any]) -> tuple[str, str]:
    return digest(arm["debater"]), digest(arm["rival"])


def _pairings(ranked: list[str], met: Collection[Pair]) -> Iterator[Pair]:
    """Each meets the nearest that it has not met. One who is left over plays a second match."""
    waiting = list(ranked)
    while waiting:
        player = waiting.pop(0)
        others = (other for other in (*waiting, *ranked[::-1]) if other != player)
        if other := next((o for o in others if frozenset((player, o)) not in met), None):
            waiting = [each for each in waiting if each != other]
            yield frozenset((player, other))
