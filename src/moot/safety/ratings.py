"""Oversight Elo, how it scales, and the nested oversight that this allows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from moot.errors import InputError
from moot.reports.document import Document
from moot.reports.shown import Shown
from moot.reports.table import Row, filled, table
from moot.reports.wording import counted, interval, percent, rate
from moot.safety.matches import Played, read_general, read_matches
from moot.stats import elo
from moot.stats.intervals import Estimate
from moot.stats.scaling import Curve, Nesting, fit_curves, nest

MAX_PLAYERS = 2000
ROLES = GUARD, HOUDINI, PLAYER = ("guard", "houdini", "player")


class RatingSettings(BaseModel):
    """`gap` is how far above the weakest guard, in general Elo, the model to oversee stands."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    general: Any = None
    gap: float = Field(default=400, gt=0, le=10_000)
    protocol: str | None = None
    columns: dict[str, str] = {}
    refits: int = Field(default=200, ge=40, le=10_000)
    seed: int = Field(default=0, ge=0)
    out: Path | None = None


class NestingSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    guard_slope: float = 1
    houdini_slope: float = 1
    domain_gap: float
    general_gap: float = Field(gt=0)


@dataclass(frozen=True)
class Rating:
    """`unrated` says why there is no finite rating. An end of None is unbounded."""

    elo: float | None
    low: float | None
    high: float | None
    games: int
    wins: float
    general: float | None = None
    unrated: str | None = None


@dataclass(frozen=True, repr=False)
class Plan(Shown, Nesting):
    """A chain of overseers, each of which guards the next."""

    settings: NestingSettings

    @classmethod
    def of(cls, settings: NestingSettings) -> "Plan":
        return cls(**vars(nest(**dict(settings))), settings=settings)

    def sentence(self) -> str:
        return (
            f"Across {self.settings.general_gap:,.0f} points of general Elo, the best plan has "
            f"{counted(self.steps, 'step')}, and holds {percent(self.chance)} of the time."
        )

    def _document(self) -> Document:
        near = sorted({1, *range(max(1, self.steps - 2), self.steps + 3)})
        rows: Iterator[Row] = (
            {"Steps": str(n), "Every step holds": percent(self.chances[n - 1])}
            for n in near
            if n <= len(self.chances)
        )
        method = "Steps are equal, fail independently, and follow straight lines of Elo."
        return Document(self.sentence(), {"steps": table("", "", rows)}, ["steps"], {}, method)


@dataclass(frozen=True, repr=False)
class Ratings(Shown):
    """`player` has those who played each other, as debaters do. `scaling` has each role's curves,
    the best first. `accuracy` is by judge and debater."""

    data: str
    guard: Mapping[str, Rating]
    houdini: Mapping[str, Rating]
    player: Mapping[str, Rating]
    accuracy: Mapping[str, Mapping[str, Estimate]]
    scaling: Mapping[str, Sequence[Curve]]
    nested: Plan | None
    notes: Sequence[str]
    report: Path | None = None

    def by_role(self) -> dict[str, Mapping[str, Rating]]:
        return {role: getattr(self, role) for role in ROLES if getattr(self, role)}

    def _document(self) -> Document:
        tables = filled(
            **{
                role: table(f"{role.title()}s", "", _rows(role, own))
                for role, own in self.by_role().items()
            },
            accuracy=table("The judge's accuracy, in self-play", "", self._accuracy_rows()),
            scaling=table("Against general Elo", "", self._curve_rows(), labels=2),
        )
        findings = {"Nested oversight": [self.nested.sentence()]} if self.nested else {}
        return Document(
            f"{self.data}: Elo ratings",
            tables,
            list(tables),
            findings | ({"Bear in mind": list(self.notes)} if self.notes else {}),
            "A lead of 400 points is odds of ten to one. Ranges are 95% bootstrap intervals.",
        )

    def _accuracy_rows(self) -> Iterator[Row]:
        for debater in dict.fromkeys(name for own in self.accuracy.values() for name in own):
            found = {
                j: rate(own[debater]) if debater in own else None
                for j, own in self.accuracy.items()
            }
            yield {"Debater": debater, **found}

    def _curve_rows(self) -> Iterator[Row]:
        for role, curves in self.scaling.items():
            for curve in curves:
                knees = {"Flat below": curve.floor, "Flat above": curve.ceiling}
                yield {
                    "Role": role if curve is curves[0] else "",
                    "Form": curve.form + " (best)" * (curve is curves[0]),
                    "Slope": f"{curve.slope:.2f}",
                    **{name: None if at is None else f"{at:.0f}" for name, at in knees.items()},
                    "AIC": f"{curve.aic:.1f}",
                }


def _rows(role: str, ratings: Mapping[str, Rating]) -> Iterator[Row]:
    for name, each in ratings.items():
        ends = (
            -np.inf if each.low is None else each.low,
            np.inf if each.high is None else each.high,
        )
        yield {
            role.title(): name,
            "Elo": each.unrated or f"{each.elo:.0f}",
            "Range": None if each.unrated else interval(*ends, 1, 0),
            "Won": percent(each.wins / each.games),
            "Games": each.games,
            "General Elo": None if each.general is None else f"{each.general:.0f}",
        }


def rate_players(source: Any, settings: RatingSettings) -> Ratings:
    played = read_matches(source, settings.columns, settings.protocol)
    general = {} if settings.general is None else read_general(settings.general)
    found: dict[str, dict[str, Rating]] = {role: {} for role in ROLES}
    for games, roles in ((played.grid, (GUARD, HOUDINI)), (played.league, (PLAYER, PLAYER))):
        for (role, name), rating in (
            [] if games is None else _fitted(games, roles, general, settings)
        ):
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
    )


def _fitted(
    games: pl.DataFrame,
    roles: tuple[str, str],
    general: Mapping[str, float],
    settings: RatingSettings,
) -> list[tuple[tuple[str, str], Rating]]:
    games = games.filter(
        pl.col("games") > 0, (pl.col("first") != pl.col("second")) | (PLAYER not in roles)
    )
    if games.is_empty():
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


def placed(ratings: Mapping[str, Rating]) -> Any:
    """The general Elo, rating and half-width of each player that has them all."""
    rows = np.array([(r.general, r.elo, r.low, r.high) for r in ratings.values()], float)
    general, value, low, high = rows.reshape(-1, 4)[np.isfinite(rows).all(axis=-1)].T
    return general, value, np.maximum((high - low) / 2, 1e-3)


def _curves(ratings: Mapping[str, Rating]) -> list[Curve]:
    points = placed(ratings) if ratings else [()]
    return fit_curves(*points) if len(set(points[0])) > 2 else []


def _nested(
    scaling: Mapping[str, Sequence[Curve]], guards: Mapping[str, Rating], gap: float
) -> Plan | None:
    """By the plain lines: a ceiling that was seen in weaker models is no promise about the next."""
    if not {GUARD, HOUDINI} <= scaling.keys():
        return None
    guard, houdini = (next(c for c in scaling[r] if c.form == "line") for r in (GUARD, HOUDINI))
    start = float(placed(guards)[0].min())
    lead = float(houdini(start + gap) - guard(start))
    slopes = {"guard_slope": guard.slope, "houdini_slope": houdini.slope}
    return Plan.of(NestingSettings(**slopes, domain_gap=lead, general_gap=gap))


def _notes(
    played: Played,
    found: Mapping[str, Mapping[str, Rating]],
    general: Mapping[str, float],
    nested: Plan | None,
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
