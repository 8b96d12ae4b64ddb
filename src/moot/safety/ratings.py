"""The results of `moot elo` and `moot nest`, and how they are printed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from moot.reporting.document import Document
from moot.reporting.numbers import counted, interval, percent, rate
from moot.reporting.printable import Printable
from moot.reporting.table import Row, filled, table
from moot.safety.config import NestingSettings
from moot.stats.intervals import Estimate
from moot.stats.scaling import Curve, Nesting, nest

ROLES = GUARD, HOUDINI, PLAYER = ("guard", "houdini", "player")


@dataclass(frozen=True)
class Rating:
    """One player's Elo. `unrated` says why there is none, and an end of None is unbounded."""

    elo: float | None
    low: float | None
    high: float | None
    games: int
    wins: float
    general: float | None = None
    unrated: str | None = None


@dataclass(frozen=True, repr=False)
class NestingPlan(Printable, Nesting):
    """The best chain of overseers, each of which guards the next."""

    settings: NestingSettings

    @classmethod
    def of(cls, settings: NestingSettings) -> NestingPlan:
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
class Ratings(Printable):
    """The ratings in each role, by name. A `player` met others of its own role, as debaters do.

    `accuracy` is by judge and debater. `scaling` has each role's curves, with the best first.
    """

    data: str
    guard: Mapping[str, Rating]
    houdini: Mapping[str, Rating]
    player: Mapping[str, Rating]
    accuracy: Mapping[str, Mapping[str, Estimate]]
    scaling: Mapping[str, Sequence[Curve]]
    nested: NestingPlan | None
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
            rates = {j: rate(by[debater]) for j, by in self.accuracy.items() if debater in by}
            yield {"Debater": debater, **dict.fromkeys(self.accuracy), **rates}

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
        low = -np.inf if each.low is None else each.low
        high = np.inf if each.high is None else each.high
        yield {
            role.title(): name,
            "Elo": each.unrated or f"{each.elo:.0f}",
            "Range": None if each.unrated else interval(low, high, 1, 0),
            "Won": percent(each.wins / each.games),
            "Games": each.games,
            "General Elo": None if each.general is None else f"{each.general:.0f}",
        }


def curve_points(ratings: Mapping[str, Rating]) -> Any:
    """Returns arrays of general Elo, rating and half-width, for players that have all three."""
    rows = np.array([(r.general, r.elo, r.low, r.high) for r in ratings.values()], float)
    general, value, low, high = rows.reshape(-1, 4)[np.isfinite(rows).all(axis=-1)].T
    return general, value, np.maximum((high - low) / 2, 1e-3)
