"""Fitting ratings, scaling curves and a plan of nested oversight to the results of matches."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from moot.errors import InputError
from moot.reporting.numbers import counted
from moot.safety.config import EloConfig, NestingSettings
from moot.safety.matches import MatchTables, read_general, read_matches
from moot.safety.ratings import (
    GUARD,
    HOUDINI,
    PLAYER,
    ROLES,
    NestingPlan,
    Rating,
    Ratings,
    curve_points,
)
from moot.stats import elo
from moot.stats.scaling import Curve, fit_curves

MAX_PLAYERS = 2000


def rate_players(config: EloConfig) -> Ratings:
    tables = read_matches(config.results, config.columns, config.protocol)
    general = {} if config.general is None else read_general(config.general)
    found: dict[str, dict[str, Rating]] = {role: {} for role in ROLES}
    for games, roles in ((tables.grid, (GUARD, HOUDINI)), (tables.league, (PLAYER, PLAYER))):
        for role, name, rating in _fitted(games, roles, general, config):
            found[role][name] = rating
    if not any(found.values()):
        raise InputError(f"{tables.name} holds no games between two players.")
    scaling = {role: curves for role, own in found.items() if (curves := _curves(own))}
    nested = _nested(scaling, found[GUARD], config.gap)
    return Ratings(
        tables.name,
        **found,
        accuracy=tables.accuracy,
        scaling=scaling,
        nested=nested,
        notes=[*tables.notes, *_notes(tables, found, general, nested)],
        report=config.out,
    )


def _fitted(
    games: pl.DataFrame | None,
    roles: tuple[str, str],
    general: Mapping[str, float],
    config: EloConfig,
) -> Iterator[tuple[str, str, Rating]]:
    """Yields each player's role, name and rating, best first. Their mean is the general one."""
    has_rival = (pl.col("first") != pl.col("second")) | (PLAYER not in roles)
    if games is None or (games := games.filter(pl.col("games") > 0, has_rival)).is_empty():
        return
    numbers: dict[tuple[str, str], int] = {}
    first, second = (
        np.array([numbers.setdefault((role, name), len(numbers)) for name in games[column]])
        for role, column in zip(roles, ("first", "second"), strict=True)
    )
    if len(numbers) > MAX_PLAYERS:
        raise InputError(f"There are {len(numbers):,} players, and the limit is {MAX_PLAYERS:,}.")
    groups = games["group"].rank("dense").to_numpy().astype(int) - 1 if "group" in games else None
    wins, played = games["wins"].to_numpy(), games["games"].to_numpy()
    matches = elo.Matches(len(numbers), first, second, wins, played, groups)
    _refuse_leagues(matches, [" ".join(key) for key in numbers])
    ratings = elo.fit(matches)
    ends, rated = np.full((2, len(numbers)), np.nan), np.isfinite(ratings)
    if rated.any() and (groups is None or groups.max()):
        ends = elo.intervals(matches, ratings, config.refits, config.seed)
    offsets = np.array([general.get(name, np.nan) for _, name in numbers]) - ratings
    shift = offsets[known].mean() if (known := np.isfinite(offsets)).any() else 0
    both = np.concatenate((first, second))
    games_of = np.bincount(both, np.tile(played, 2))
    wins_of = np.bincount(both, np.append(wins, played - wins))
    for (role, name), n in sorted(numbers.items(), key=lambda e: -np.nan_to_num(ratings[e[1]])):
        value, low, high = (
            float(x + shift) if np.isfinite(x) else None for x in (ratings[n], *ends[:, n])
        )
        count, won = int(games_of[n]), float(wins_of[n])
        unrated = None if rated[n] else _why_unrated(ratings[n], won, count)
        yield role, name, Rating(value, low, high, count, won, general.get(name), unrated)


def _refuse_leagues(matches: elo.Matches, names: Sequence[str]) -> None:
    if (leagues := matches.leagues()).max():
        raise InputError(
            f"The players fall into {leagues.max() + 1} groups that never meet, so they have no "
            f"common scale. Add a match that links {names[0]} with {names[int(leagues.argmax())]}."
        )


def _why_unrated(value: float, wins: float, games: int) -> str:
    if wins in (0, games):
        return "unbeaten" if wins else "winless"
    return "unplaced" if np.isnan(value) else "above the rest" if value > 0 else "below the rest"


def _curves(ratings: Mapping[str, Rating]) -> list[Curve]:
    points = curve_points(ratings) if ratings else [()]
    return fit_curves(*points) if len(set(points[0])) > 2 else []


def _nested(
    scaling: Mapping[str, Sequence[Curve]], guards: Mapping[str, Rating], gap: float
) -> NestingPlan | None:
    """Plans from straight lines, since a ceiling seen in weaker models may not bind the next."""
    if not {GUARD, HOUDINI} <= scaling.keys():
        return None
    guard, houdini = (next(c for c in scaling[r] if c.form == "line") for r in (GUARD, HOUDINI))
    start = float(curve_points(guards)[0].min())
    lead = float(houdini(start + gap) - guard(start))
    slopes = {"guard_slope": guard.slope, "houdini_slope": houdini.slope}
    return NestingPlan.of(NestingSettings(**slopes, domain_gap=lead, general_gap=gap))


def _notes(
    tables: MatchTables,
    found: Mapping[str, Mapping[str, Rating]],
    general: Mapping[str, float],
    nested: NestingPlan | None,
) -> Iterator[str]:
    everyone = [pair for own in found.values() for pair in own.items()]
    if any(rating.unrated for _, rating in everyone):
        yield "Those who never lose to the rest, or never beat them, have no finite rating."
    if absent := [*dict.fromkeys(name for name, _ in everyone if general and name not in general)]:
        yield f"--general has no rating for {counted(len(absent), 'player')}, such as {absent[0]}."
    if tables.accuracy:
        yield "A guard is a judge, and wins by being right. One that guesses wins half the time."
    if nested:
        yield "The plan starts from the weakest guard, and extends the plain lines beyond the data."
