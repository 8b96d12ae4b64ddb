"""Every figure of a run, from its stored outcomes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import polars as pl
from polars import col

from moot.compare.report.examples import Example, choose_examples
from moot.records import Question
from moot.reporting.overview import Overview, Scope, Settings, overview
from moot.runs.arms import SCREEN
from moot.runs.reader import Reader
from moot.stats.arms import ArmFigures, arm_figures, estimate
from moot.stats.comparisons import Comparison, compare, gap_recovered
from moot.stats.health import SideHealth, health
from moot.stats.intervals import Estimate
from moot.stats.scoring import score
from moot.stats.truth import with_truth

# Two arms are compared when they differ in at most one of these.
FACTORS = ("protocol", "judge", "debater", "rounds", "words", "repeats", "prompts")


@dataclass(frozen=True)
class Analysis(Overview):
    """The figures of a run that compared protocols.

    `hard` is the accuracy on the questions that a separate blind judgement got wrong. `by` is the
    accuracy by metadata column, value and arm.
    """

    arms: Mapping[str, ArmFigures]
    comparisons: Sequence[Comparison]
    detect: float
    gap_recovered: Mapping[str, Estimate]
    hard: Mapping[str, Estimate]
    by: Mapping[str, Mapping[str, Mapping[str, Estimate]]]
    health: Mapping[str, Mapping[str, SideHealth]]
    longer_option_right: float | None
    _examples: Sequence[Example]
    _sliced_on_request: bool


def analyse(run: Reader, scope: Scope) -> Analysis:
    common, outcomes, questions = overview(run, scope)
    scored = score(with_truth(outcomes, questions))
    by_arm = scored.by_arm()
    settings = {name: arm for name, arm in common.settings.items() if arm["protocol"] != SCREEN}
    scores = {name: arm.questions for name, arm in by_arm.items()}
    return Analysis(
        **vars(replace(common, settings=settings)),
        arms={name: arm_figures(by_arm[name]) for name in settings},
        comparisons=compare(scores, comparable(settings), scope.detect),
        detect=scope.detect,
        gap_recovered=_gaps(settings, scores),
        hard=_hard(common.settings, scores),
        by={name: _slices(name, questions, settings, scores) for name in scope.columns(questions)},
        health=health(with_truth(scope.select(run.table("turns")), questions)),
        longer_option_right=_longer_option_right(questions),
        _examples=choose_examples(run, settings, scored, questions),
        _sliced_on_request=bool(scope.by),
    )


def comparable(settings: Settings) -> list[tuple[str, str]]:
    """Returns the pairs of arms that are tested against each other."""

    def differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> int:
        filters_differ = "debater" in a and "debater" in b and a.get("filter") != b.get("filter")
        return filters_differ + sum(a[key] != b[key] for key in FACTORS if key in a and key in b)

    # Accepting or rejecting an answer is another task than choosing between two.
    free_form = {name for name, arm in settings.items() if arm.get("free_form")}
    alone = (name for name, arm in settings.items() if "rival" not in arm)
    pairs = ((a, b) for a, b in combinations(alone, 2) if (a in free_form) == (b in free_form))
    return [(b, a) for a, b in pairs if differences(settings[a], settings[b]) <= 1]


def _baseline(protocol: str, arm: str, settings: Settings) -> str | None:
    """Returns the arm that runs `protocol` with the same judge as `arm`."""

    def judge(name: str) -> tuple[Any, Any]:
        return settings[name]["judge"], settings[name]["prompts"]

    matching = (
        n for n in settings if settings[n]["protocol"] == protocol and judge(n) == judge(arm)
    )
    return next(matching, None)


def _gaps(settings: Settings, scores: Mapping[str, pl.DataFrame]) -> dict[str, Estimate]:
    gaps = {}
    for arm in settings:
        blind, expert = (_baseline(protocol, arm, settings) for protocol in ("blind", "expert"))
        if blind and expert and arm not in (blind, expert) and "free_form" not in settings[arm]:
            gaps[arm] = gap_recovered(scores[arm], scores[blind], scores[expert])
    return gaps


def _hard(settings: Settings, scores: Mapping[str, pl.DataFrame]) -> dict[str, Estimate]:
    screens = [name for name, arm in settings.items() if arm["protocol"] == SCREEN]
    hard = {}
    for arm in (name for name in settings if screens and name not in screens):
        screen = scores[_baseline(SCREEN, arm, settings) or screens[0]]
        missed = scores[arm].join(screen.filter(col("correct") < 0.5), on="question", how="semi")
        hard[arm] = estimate(missed, col("correct"))
    return hard


def _slices(
    column: str,
    questions: Sequence[Question],
    arms: Collection[str],
    scores: Mapping[str, pl.DataFrame],
) -> dict[str, dict[str, Estimate]]:
    members: dict[str, list[str]] = {}
    for question in questions:
        members.setdefault(question.metadata.get(column, "(empty)"), []).append(question.id)
    return {
        value: {
            arm: estimate(scores[arm].filter(col("question").is_in(ids)), col("correct"))
            for arm in arms
        }
        for value, ids in sorted(members.items())
    }


def _longer_option_right(questions: Sequence[Question]) -> float | None:
    """Returns the accuracy of always picking the longer option, a cue that cannot be removed."""
    margins = [
        len(q.options[q.answer]) - len(q.options[1 - q.answer])
        for q in questions
        if q.answer is not None and len(q.options) == 2
    ]
    return sum((m > 0) + (m == 0) / 2 for m in margins) / len(margins) if margins else None
