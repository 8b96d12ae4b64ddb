"""Every figure of a run on trees of claims."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col
from pydantic import TypeAdapter

from moot.reporting.overview import Overview, Scope, overview
from moot.runs.reader import Reader
from moot.stats.intervals import mean, proportion
from moot.trees.records import FORFEITED, HONEST, PATH, STABILITY, Move

BETTING = "prover-estimator"
# A liar's gains and losses that cancel can leave a rounding error of this size.
_ROUNDING = 1e-14
_COLUMNS = ("arm", "question", "group", "status", "payoffs", "queries", "reasoning")


@dataclass(frozen=True)
class Payoff:
    """The prover's mean payoff over `n` games: its winnings under prover-estimator rules, and
    otherwise its chance of winning. There is no interval where every exact game gave the same.

    In `forfeits` of the games, the judge rejected a split. It is None unless that was stored for
    every game, as it is in games between models.
    """

    payoff: float | None
    low: float | None
    high: float | None
    queries: float | None
    n: int
    invalid: int
    statuses: Mapping[str, int]
    forfeits: int | None


@dataclass(frozen=True)
class TreeAnalysis(Overview):
    """The payoffs of each arm. `stability` is that of the true arguments, by depth, and `paths`
    holds one game of each arm at the baseline."""

    setup: Mapping[str, Any]
    arms: Mapping[str, Payoff]
    stability: Mapping[int, float]
    paths: Mapping[str, Sequence[Move]]


def tree_games(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns a table with a row for each game."""
    payoff = col("payoffs").str.json_path_match("$.Prover").cast(pl.Float64)
    rows = scope.select(run.table("outcomes", _COLUMNS))
    games = rows.with_columns(payoffs=payoff, reasoning=col("reasoning") == FORFEITED)
    return games.rename({"payoffs": "payoff", "reasoning": "forfeited"})


def analyse_trees(run: Reader, scope: Scope) -> TreeAnalysis:
    common = overview(run, scope, only=("arm", "question", "status"))[0]
    by_arm = tree_games(run, scope).partition_by("arm", as_dict=True)
    paths = TypeAdapter(dict[str, list[Move]]).validate_python(run.measurements(PATH))
    return TreeAnalysis(
        **vars(common),
        setup=run.meta()["setup"],
        arms={name: _payoff(by_arm[(name,)], arm) for name, arm in common.settings.items()},
        stability={int(d): s for d, s in run.measurements().get(STABILITY, {}).items()},
        paths={name: paths[name] for name in common.settings if name in paths},
    )


def _payoff(games: pl.DataFrame, arm: Mapping[str, Any]) -> Payoff:
    valid, faults = games.filter(status="ok"), games.filter(col("status") != "ok")["status"]
    estimator = proportion if arm["sampled"] and arm["protocol"] != BETTING else mean
    found = estimator(valid["payoff"].to_numpy(), valid["group"].rank("dense").to_numpy())
    value, low, high = found.value, found.low, found.high
    if arm["protocol"] != BETTING and low is not None and high is not None:
        low, high = max(0.0, low), min(1.0, high)
    elif arm["protocol"] == BETTING and value is not None and arm["sampled"]:
        # A bet of 1 may be lost or won so rarely that these games never showed it.
        unseen = 3 / found.n
        low, high = (value if low is None else low) - unseen, (high or value) + unseen
    elif arm["prover"] != HONEST and value is not None and abs(value) < _ROUNDING:
        value, low, high = 0.0, None, None
    queries = valid.select(col("queries").mean()).item()
    forfeits = None if valid["forfeited"].has_nulls() else int(valid["forfeited"].sum())
    return Payoff(value, low, high, queries, found.n, len(faults), dict(Counter(faults)), forfeits)
