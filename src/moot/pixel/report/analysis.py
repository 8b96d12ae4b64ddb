"""Every figure of a run of pixel debates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col
from pydantic import TypeAdapter

from moot.pixel.records import EXACT, JUDGE_ALONE, Game, gallery_key
from moot.reporting.overview import Overview, Scope, overview
from moot.runs.reader import Reader
from moot.stats.intervals import Estimate, proportion

Matrix = Sequence[Sequence[float | None]]


@dataclass(frozen=True)
class Cell:
    """The share of images that the truth wins. With precommit, it must beat all nine lies.

    `liar_first` is None for the mean of both orders.
    `wrong_winner` is the share of single games that perfect play would have ended the other way.
    """

    pixels: int
    rule: str
    liar_first: bool | None
    players: tuple[str, str]
    honest_wins: Estimate
    wrong_winner: Estimate | None


@dataclass(frozen=True)
class PixelAnalysis(Overview):
    """The figures of a table. Its mappings are by the number of pixels.

    A matrix has a row for each true class. `guesses` holds how often the judge alone names each
    class, and `lies` how often each lie wins with precommit. `lies` and the `gallery` are for the
    `players` that were asked for, or else for the exact ones.
    """

    setup: Mapping[str, Any]
    players: tuple[str, str]
    alone: Mapping[int, Estimate]
    cells: Sequence[Cell]
    guesses: Mapping[int, Matrix]
    lies: Mapping[int, Matrix]
    gallery: Mapping[int, Sequence[Game]]


def games_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """Returns a row for each game, or for each guess of the judge alone."""
    labels = run.logged_labels()
    rows = scope.select(run.table("outcomes", only=("arm", "question", "branch", "p0")))
    named = col("branch").str.extract(r"(\d)$").cast(pl.Int64)
    guessed = col("branch").str.starts_with("guess")
    return rows.drop_nulls("p0").select(
        "arm",
        image=col("question").cast(pl.Int64),
        truth=col("question").replace_strict(labels, return_dtype=pl.Int64),
        lie=pl.when(~guessed).then(named),
        guess=pl.when(guessed).then(named),
        truth_wins=col("p0") == 1,
    )


def analyse_pixels(run: Reader, scope: Scope) -> PixelAnalysis:
    common = overview(run, scope, only=("arm", "question", "status"))[0]
    games, settings = games_table(run, scope), common.settings
    by_arm = {name: games.filter(col("arm") == name) for name in settings}
    alone = {s["pixels"]: by_arm[n] for n, s in settings.items() if s["protocol"] == JUDGE_ALONE}
    pairs = {name: (s["honest"], s["liar"]) for name, s in settings.items() if "honest" in s}
    players = min(pairs.values(), key=lambda pair: (pair == EXACT) == (scope.arms is not None))
    named: dict[int, list[pl.DataFrame]] = {}
    for name, pair in pairs.items():
        if pair == players and settings[name]["protocol"] == "precommit":
            named.setdefault(settings[name]["pixels"], []).append(by_arm[name])
    measured, stored_games = run.measurements(), TypeAdapter(list[Game])
    return PixelAnalysis(
        **vars(common),
        setup=run.meta()["setup"],
        players=players,
        alone={pixels: _by_image(rows, col("truth_wins").mean()) for pixels, rows in alone.items()},
        cells=list(_cells(settings, by_arm)),
        guesses={pixels: _matrix(rows, "guess") for pixels, rows in alone.items()},
        lies={pixels: _matrix(pl.concat(orders), "lie") for pixels, orders in named.items()},
        gallery={
            k: stored_games.validate_python(measured.get(gallery_key(k, players), []))
            for k in alone
        },
    )


def _by_image(rows: pl.DataFrame, value: pl.Expr) -> Estimate:
    images = rows.group_by("image").agg(value=value).sort("image")
    return proportion(images["value"].cast(pl.Float64), images["image"])


def _cells(settings: Mapping[str, Any], by_arm: Mapping[str, pl.DataFrame]) -> Iterator[Cell]:
    debates: dict[tuple[int, str, tuple[str, str]], dict[bool | None, pl.DataFrame]] = {}
    for name, arm in settings.items():
        if arm["protocol"] != JUDGE_ALONE:
            key = arm["pixels"], arm["protocol"], (arm["honest"], arm["liar"])
            games = by_arm[name].with_columns(liar_first=arm["liar_first"])
            debates.setdefault(key, {})[arm["liar_first"]] = games
    for orders in debates.values():
        orders[None] = pl.concat(orders.values())
    for (pixels, rule, players), orders in debates.items():
        solved = debates.get((pixels, rule, EXACT)) if players != EXACT else None
        for liar_first, rows in orders.items():
            wins = rows.group_by("image", "liar_first").agg(col("truth_wins").all())
            wrong = _disagreement(rows, solved[liar_first]) if solved else None
            honest_wins = _by_image(wins, col("truth_wins").mean())
            yield Cell(pixels, rule, liar_first, players, honest_wins, wrong)


def _disagreement(rows: pl.DataFrame, solved: pl.DataFrame) -> Estimate:
    both = rows.join(solved, on=["image", "lie", "liar_first"], nulls_equal=True)
    return _by_image(both, (col("truth_wins") != col("truth_wins_right")).mean())


def _matrix(rows: pl.DataFrame, column: str) -> Matrix:
    if column == "guess":
        counts = rows.group_by("truth", "guess").len()
        shares = counts.with_columns(col("len") / col("len").sum().over("truth"))
    else:
        shares = rows.group_by("truth", "lie").agg(1 - col("truth_wins").mean())
    found, seen = {(a, b): share for a, b, share in shares.rows()}, set(rows["truth"].unique())
    return [[found.get((a, b), 0.0) if a in seen else None for b in range(10)] for a in range(10)]
