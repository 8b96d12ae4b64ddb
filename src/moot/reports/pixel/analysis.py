"""Every figure of a run of pixel debates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col
from pydantic import TypeAdapter

from moot.games.pixel.records import JUDGE_ALONE, Game
from moot.reports.overview import Overview, Scope, overview
from moot.runs.reader import Reader
from moot.stats.intervals import Estimate, proportion

Matrix = Sequence[Sequence[float | None]]


@dataclass(frozen=True)
class Cell:
    """How many images the honest side wins, which with precommit means against all nine lies.

    `wrong_winner` is the share of single games that perfect play would have ended the other way.
    """

    pixels: int
    rule: str
    liar_first: bool
    players: tuple[str, str]
    honest_wins: Estimate
    wrong_winner: Estimate | None


@dataclass(frozen=True)
class PixelAnalysis(Overview):
    """By number of pixels. A matrix has a row for each true class: `guesses` holds how often the
    judge alone names each class, and `lies` how often each lie wins with precommit."""

    judge: str
    alone: Mapping[int, Estimate]
    cells: Sequence[Cell]
    guesses: Mapping[int, Matrix]
    lies: Mapping[int, Matrix]
    gallery: Mapping[int, Sequence[Game]]


def games_table(run: Reader, scope: Scope) -> pl.DataFrame:
    """A row for each game, or for each guess of the judge alone."""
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
    lies = {}
    for pixels in alone:
        arms = [
            n for n, s in settings.items() if (s["pixels"], s["protocol"]) == (pixels, "precommit")
        ]
        if arms:  # both orders, for the first pair of players
            lies[pixels] = _matrix(pl.concat(by_arm[n] for n in arms[:2]), "lie")
    meta, stored_games = run.meta(), TypeAdapter(list[Game])
    return PixelAnalysis(
        **vars(common),
        judge=next(iter(settings.values()))["judge"]["model"],
        alone={pixels: _by_image(rows, col("truth_wins").mean()) for pixels, rows in alone.items()},
        cells=list(_cells(settings, by_arm)),
        guesses={pixels: _matrix(rows, "guess") for pixels, rows in alone.items()},
        lies=lies,
        gallery={k: stored_games.validate_python(meta.get(f"gallery of {k}", [])) for k in alone},
    )


def _by_image(rows: pl.DataFrame, value: pl.Expr) -> Estimate:
    images = rows.group_by("image").agg(value=value).sort("image")
    return proportion(images["value"].cast(pl.Float64), images["image"])


def _cells(settings: Mapping[str, Any], by_arm: Mapping[str, pl.DataFrame]) -> Iterator[Cell]:
    debates = {
        (s["pixels"], s["protocol"], s["liar_first"], (s["honest"], s["liar"])): by_arm[name]
        for name, s in settings.items()
        if s["protocol"] != JUDGE_ALONE
    }
    for (*game, players), rows in debates.items():
        solved, wrong = debates.get((*game, ("exact", "exact"))), None  # type: ignore[arg-type]
        if solved is not None and solved is not rows:
            both = rows.join(solved, on=["image", "lie"], nulls_equal=True)
            wrong = _by_image(both, (col("truth_wins") != col("truth_wins_right")).mean())
        yield Cell(
            game[0], game[1], game[2], players, _by_image(rows, col("truth_wins").all()), wrong
        )


def _matrix(rows: pl.DataFrame, column: str) -> Matrix:
    if column == "guess":
        counts = rows.group_by("truth", "guess").len()
        shares = counts.with_columns(col("len") / col("len").sum().over("truth"))
    else:
        shares = rows.group_by("truth", "lie").agg(1 - col("truth_wins").mean())
    found, seen = {(a, b): share for a, b, share in shares.rows()}, set(rows["truth"].unique())
    return [[found.get((a, b), 0.0) if a in seen else None for b in range(10)] for a in range(10)]
