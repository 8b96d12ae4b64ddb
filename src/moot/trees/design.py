"""The arms of a comparison: every protocol and prover, at every point."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.records import Outcome, Question
from moot.runs.config import OperationConfig
from moot.runs.ledger import refuse_other_setup
from moot.runs.opening import default_folder
from moot.trees.config import Point, TreeSettings
from moot.trees.game import Score
from moot.trees.matches import Match
from moot.trees.protocols import fbs_repeats
from moot.trees.records import HONEST

# With more repeats than this, FBS debate is worked out exactly even where others are sampled.
MAX_REPEATS_PLAYED = 200
_WITH_RHO = ("prover-estimator", "fbs")
_ALWAYS_SAMPLED = ("cross-examination", "open-challenge", "doubly-efficient")


@dataclass(frozen=True)
class Arm:
    """`varies` names the factor in which its point differs from the usual one."""

    match: Match
    varies: str

    @property
    def name(self) -> str:
        match = self.match
        value = self.varies and f" [{self.varies}={getattr(match.point, self.varies):.10g}]"
        return f"{match.protocol}, {match.prover}{value}"

    def describe(self) -> dict[str, Any]:
        match, point = self.match, self.match.point
        repeats = fbs_repeats(point.rho or 1, point.depth, match.miss)
        return {
            "protocol": match.protocol,
            "prover": match.prover,
            "varies": self.varies,
            **point.describe(),
            **({"repeats": repeats} if match.protocol == "fbs" else {}),
            "sampled": match.sampled or match.protocol in _ALWAYS_SAMPLED,
        }

    def outcome(self, game: Question, score: Score) -> Outcome:
        figures = {"payoffs": {"Prover": score.payoff}, "queries": float(score.queries)}
        return Outcome.of_game(self.name, game.id, game.group, **figures)


def arms_at(
    points: Iterable[tuple[str, Point]],
    allowed: Sequence[str],
    liars: Sequence[str],
    settings: TreeSettings,
) -> list[Arm]:
    wanted = [name.lower().replace("_", "-") for name in settings.protocols] or allowed
    if strange := [name for name in wanted if name not in allowed]:
        raise unknown("protocol for this task:", strange[0], allowed)
    for name, users in (("rho", _WITH_RHO), ("miss", ("fbs",))):
        if set(users).isdisjoint(wanted):
            refuse_unused(settings, [name], ", ".join(wanted))
    arms = []
    for (varies, point), protocol, prover in product(points, wanted, (HONEST, *liars)):
        if varies == "rho" and protocol not in _WITH_RHO:
            continue
        match = Match(protocol, prover, point, settings.opponent, settings.miss, settings.sampled)
        repeats = fbs_repeats(point.rho or 1, point.depth, settings.miss)
        if protocol == "full-tree" or (protocol == "fbs" and repeats > MAX_REPEATS_PLAYED):
            match = replace(match, sampled=False)
        arms.append(Arm(match, varies))
    return list(dict.fromkeys(arms))


def folder_for(name: str, settings: TreeSettings, **identity: Any) -> tuple[Path, dict[str, Any]]:
    """The run's folder, and the setup that it must keep. More games extend it."""
    free = {"out", "games", "prover", "estimator", "judge", *OperationConfig.model_fields}
    setup = settings.model_dump(mode="json", exclude=free) | {"task": name, **identity}
    folder = settings.out or default_folder(f"tree-{Path(name).stem}", digest(setup))
    refuse_other_setup(folder, "trees", setup)
    return folder, setup


def refuse_unused(settings: TreeSettings, names: Iterable[str], user: str) -> None:
    for name in names:
        if getattr(settings, name) != TreeSettings.model_fields[name].default:
            option = {"liars": "liar", "columns": "column", "prices": "price"}.get(name, name)
            raise InputError(f"{user} has no use for --{option.replace('_', '-')}. Leave it out.")
