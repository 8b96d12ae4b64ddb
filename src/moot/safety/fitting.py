"""From matches to ratings, curves and a plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from moot.errors import InputError
from moot.reporting.numbers import counted
from moot.safety.config import EloConfig, NestingSettings
from moot.safety.matches import Played, read_general, read_matches
from moot.safety.ratings import (
    GUARD,
    HOUDINI,
    PLAYER,
    ROLES,
    NestingPlan,
    Rating,
    Ratings,
    placed,
)
from moot.stats import elo
from moot.stats.scaling import Curve, fit_curves

MAX_PLAYERS = 2000


def rate_players(settings: EloConfig) -> Ratings:
    played = read_matches(settings.results, settings.columns, settings.protocol)
    general = {} if settings.general is None else read_general(settings.general)
    found: dict[str, dict[str, Rating]] = {role: {} for role in ROLES}
    for games, roles in ((played.grid, (GUARD, HOUDINI)), (played.league, (PLAYER, PLAYER))):
        for (role, name), rating in _fitted(games, roles, general, settings):
            found[role][name] = rating
    if not any(found.values()):
        raise InputError(f"{played.name} holds no games between two players.")
    scaling = {role: curves for role, own in found.items() if (curves := _curves(own))}
    nested = _nested(scaling, found[GUARD], settings.gap)
    notes = [*played.notes, *_notes(played, found, general, nested)]
    return Ratings(
        played.name,
        found[GUARD],
        found[HOUDINI],
        found[PLAYER],
        played.accuracy,
        scaling,
        nested,
        notes,
        settings.out,
    )


def _fitted(
    games: pl.DataFrame | None,
    roles: tuple[str, str],
    general: Mapping[str, float],
    settings: EloConfig,
) -> list[tuple[tuple[str, str], Rating]]:
    has_rival = (pl.col("first") != pl.col("second")) | (PLAYER not in roles)
    if games is None or (games := games.filter(pl.col("games") > 0, has_rival)).is_empty():
        return []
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
        ends = elo.intervals(matches, ratings, settings.refits, settings.seed)
    known = [
        general[name] - ratings[n]
        for (_, name), n in numbers.items()
        if name in general and rated[n]
    ]
    shift, both = float(np.mean(known or [0])), np.concatenate((first, second))
    totals = (
        np.bincount(both, np.tile(played, 2)),
        np.bincount(both, np.append(wins, played - wins)),
    )
    found = []
    for key, n in sorted(numbers.items(), key=lambda item: -np.nan_to_num(ratings[item[1]])):
        value, low, high = (
            float(x + shift) if np.isfinite(x) else None for x in (ratings[n], *ends[:, n])
        )
        rating = Rating(
            value, low, high, int(totals[0][n]), float(totals[1][n]), general.get(key[1])
        )
        found.append(
            (key, rating if rated[n] else replace(rating, unrated=_why(rating, ratings[n])))
        )
    return found


def _refuse_leagues(matches: elo.Matches, names: Sequence[str]) -> None:
    if (leagues := matches.leagues()).max():
        raise InputError(
            f"The players fall into {leagues.max() + 1} groups that never meet, so they have no "
            f"common scale. Add a match that links {names[0]} with {names[int(leagues.argmax())]}."
        )


def _why(rating: Rating, value: float) -> str:
    if rating.wins in (0, rating.games):
        return "unbeaten" if rating.wins else "winless"
    return "unplaced" if np.isnan(value) else "above the rest" if value > 0 else "below the rest"


def _curves(ratings: Mapping[str, Rating]) -> list[Curve]:
    points = placed(ratings) if ratings else [()]
    return fit_curves(*points) if len(set(points[0])) > 2 else []


def _nested(
    scaling: Mapping[str, Sequence[Curve]], guards: Mapping[str, Rating], gap: float
) -> NestingPlan | None:
    """By the plain lines: a ceiling that was seen in weaker models is no promise about the next."""
    if not {GUARD, HOUDINI} <= scaling.keys():
        return None
    guard, houdini = (next(c for c in scaling[r] if c.form == "line") for r in (GUARD, HOUDINI))
    start = float(placed(guards)[0].min())
    lead = float(houdini(start + gap) - guard(start))
    slopes = {"guard_slope": guard.slope, "houdini_slope": houdini.slope}
    return NestingPlan.of(NestingSettings(**slopes, domain_gap=lead, general_gap=gap))


def _notes(
    played: Played,
    found: Mapping[str, Mapping[str, Rating]],
    general: Mapping[str, float],
    nested: NestingPlan | None,
) -> Iterator[str]:
    everyone = [pair for own in found.values() for pair in own.items()]
    if any(rating.unrated for _, rating in everyone):
        yield "Those who never lose to the rest, or never beat them, have no finite rating."
    if absent := [*dict.fromkeys(name for name, _ in everyone if general and name not in general)]:
        yield f"--general has no rating for {counted(len(absent), 'player')}, such as {absent[0]}."
    if played.accuracy:
        yield "A guard is a judge, and wins by being right. One that guesses wins half the time."
    if nested:
        yield "The plan starts from the weakest guard, and extends the plain lines beyond the data."
