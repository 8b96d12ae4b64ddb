"""Reading the results of matches, from a table or from a run."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Any

import polars as pl
from polars import col

from moot.compare.tournament import debates
from moot.datasets.columns import Columns
from moot.datasets.loading import Data, table_rows
from moot.datasets.rows import Row, keys_of
from moot.errors import InputError, unknown
from moot.runs.arms import flattened, marks, with_usual_numbers
from moot.runs.reader import read_run
from moot.stats.intervals import Estimate
from moot.stats.rulings import share

MAX_GAMES = 10**9
GRID, LEAGUE = ("guard", "houdini", "guard_wins"), ("player", "opponent", "wins")


@dataclass(frozen=True)
class MatchTables:
    """The matches of guards against houdinis (`grid`), and of players in one role (`league`).

    Each table has `first`, `second`, `wins` and `games`, and from a run also `group`. `accuracy`
    is each judge's, where a debater plays itself.
    """

    name: str
    grid: pl.DataFrame | None
    league: pl.DataFrame | None
    accuracy: Mapping[str, Mapping[str, Estimate]]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class _MatchColumns(Columns):
    roles = (*GRID, *LEAGUE, "games")
    holds = "match results"

    def layout(self, keys: Collection[str]) -> Sequence[str]:
        return LEAGUE if self.column("player") in keys else GRID

    def missing(self, keys: Collection[str]) -> list[str]:
        return [
            role for role in (*self.layout(keys), *self.columns) if self.column(role) not in keys
        ]


@dataclass(frozen=True)
class _GeneralColumns(Columns):
    roles = ("name", "elo")
    holds = "general ratings"

    def name_in(self, keys: Collection[str]) -> str | None:
        return next((key for key in ("name", "model", "llm_name", "player") if key in keys), None)

    def missing(self, keys: Collection[str]) -> list[str]:
        return ["name"] * (not self.name_in(keys)) + ["elo"] * ("elo" not in keys)


def read_matches(source: Data, columns: Mapping[str, str], protocol: str | None) -> MatchTables:
    if isinstance(source, str | Path) and Path(source).expanduser().is_dir():
        return _from_run(Path(source).expanduser(), protocol)
    layout = _MatchColumns(columns)
    name, rows = table_rows(source, layout)
    keys = keys_of(rows)
    first, second, wins = map(layout.column, roles := layout.layout(keys))
    games = layout.column("games")

    def matches() -> Iterator[tuple[str, str, float, float]]:
        for row in rows:
            if not row.text(wins) and row.text(games) in ("", "0"):  # a pair that never met
                continue
            pair = row.required(first), row.required(second)
            won, played = _number(row, wins), _number(row, games) if games in keys else 1.0
            if not (0 <= won <= played <= MAX_GAMES and played.is_integer()):
                raise InputError(
                    f"{row.where}: {won:g} wins in {played:g} games. Give whole games, up to a "
                    f"billion, in a {games!r} column, and no more wins than that."
                )
            if played > 1 and not (2 * won).is_integer():
                raise InputError(
                    f"{row.where}: {won:g} looks like a rate. Give the number of wins."
                )
            yield *pair, won, played

    table = pl.DataFrame(list(matches()), ["first", "second", "wins", "games"], orient="row")
    return (
        MatchTables(name, table, None, {}) if roles == GRID else MatchTables(name, None, table, {})
    )


def read_general(source: Data) -> dict[str, float]:
    """Returns each name's general Elo."""
    layout, found = _GeneralColumns({}), dict[str, float]()
    _, rows = table_rows(source, layout)
    column = layout.name_in(keys_of(rows)) or ""
    for row in rows:
        if found.setdefault(name := row.required(column), elo := _number(row, "elo")) != elo:
            raise InputError(f"{row.where}: {name} already has another rating. Remove one.")
    return found


def _number(row: Row, column: str) -> float:
    text = row.required(column)
    if re.fullmatch(r"[1-9]\.\d{3}|[1-9]\d{1,2}\.000", text):
        raise InputError(
            f"{row.where}: is {text} in thousands? Write it with no point, or fewer places."
        )
    try:
        if isfinite(value := float({"true": "1", "false": "0"}.get(text.casefold(), text))):
            return value
    except ValueError:
        pass
    raise InputError(
        f"{row.where}: {column!r} is {text[:40]!r}. Write a number, such as 12 or 12.5."
    )


def _from_run(folder: Path, protocol: str | None) -> MatchTables:
    """Each judge is a guard, and each debater that plays itself is a houdini."""
    with read_run(folder) as run:
        stored = run.arms() if run.kind() == "protocols" else {}
        arms = {n: a for n, a in stored.items() if "debater" in a and "filter" not in a}
        if not (known := list(dict.fromkeys(arm["protocol"] for arm in arms.values()))):
            raise InputError(f"{folder} has no judges and debaters to rate. Use `moot run`.")
        protocol = protocol or ("debate" if "debate" in known else known[0])
        if protocol not in known:
            raise unknown("protocol", protocol, known)
        arms = {name: arm for name, arm in arms.items() if arm["protocol"] == protocol}
        name, rows = run.meta()["data"], debates(run, arms)
    judges, debaters = _names(arms, "judge"), _names(arms, "debater", "rival")
    rows = rows.with_columns(
        col("arm").replace_strict(names, default=None, return_dtype=pl.String).alias(seat)
        for seat, names in (judges | debaters).items()
    )
    self_play, valid = rows.filter(col("rival").is_null()), rows.filter("whole")
    accuracy: dict[str, dict[str, Estimate]] = {}
    for (judge, debater), own in self_play.group_by("judge", "debater", maintain_order=True):
        accuracy.setdefault(judge, {})[debater] = share(own)

    def table(first: str, second: str, wins: str, crossed: bool) -> pl.DataFrame | None:
        own = valid.filter(col("rival").is_not_null() == crossed).drop_nulls(wins)
        found = own.select("group", first=first, second=second, wins=wins, games=1.0)
        return found if len(found) else None

    notes = [f"These are the results under {protocol}."] * bool(known[1:])
    if lost := len(rows) - len(valid):
        notes.append(f"Left out {lost:,} rulings, on questions that lack a valid one.")
    tables = table("judge", "debater", "correct", False), table("debater", "rival", "won", True)
    return MatchTables(name, *tables, accuracy, notes)


def _names(arms: Mapping[str, Any], *seats: str) -> dict[str, dict[str, str]]:
    """Returns each model's name by seat and arm, with any settings in which namesakes differ."""
    described = {
        (seat, name): flattened(with_usual_numbers(arm[seat]))
        for seat in seats
        for name, arm in arms.items()
        if seat in arm
    }
    found: dict[str, dict[str, str]] = {seat: {} for seat in seats}
    for (seat, name), own in described.items():
        alike = [other for other in described.values() if other.get("model") == own.get("model")]
        varied = {key: v for key, v in own.items() if any(other.get(key) != v for other in alike)}
        model = own.get("model") or "+".join(juror["model"] for juror in own["panel"])
        found[seat][name] = f"{model} {marks(varied)}" if varied else model
    return found
