"""Whether a run is within the limits that the user gave. Undecided is no pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from moot.errors import unknown
from moot.grading.report.breakdown import has_enough_labels, members_by, model_column
from moot.records import Question
from moot.reporting.numbers import chance, counted, rate
from moot.reporting.overview import Scope, Settings
from moot.runs.arms import GATE
from moot.stats import graders, weighted
from moot.stats.graders import Grader, Views
from moot.stats.intervals import Estimate
from moot.stats.weighted import Mask

Result = Literal["met", "broken", "undecided"]


@dataclass(frozen=True)
class Limit:
    """One of the user's limits, checked against an `estimate`. `setting` is the limit's name."""

    setting: str
    limit: float
    estimate: Estimate | None
    result: Result
    reason: str


def deciding_arm(wanted: str | None, settings: Settings) -> str:
    """Returns the arm that is held to the limits, which no result or later `rejudge` changes."""
    arms = [name for name, arm in settings.items() if "probe" not in arm] or list(settings)
    if wanted and wanted not in arms:
        raise unknown("`decide_by` arm", wanted, arms)
    played = [name for name in arms if "source" not in settings[name]] or arms
    return wanted or (GATE if GATE in arms else played[-1])


def error_result(measured: Estimate, at_worst: Estimate, most: float) -> Result:
    """A missing verdict never helps a grader to pass: `at_worst` takes it to be the wrong one."""
    if (measured.low or 0) > most:
        return "broken"
    return "met" if at_worst.high is not None and at_worst.high <= most else "undecided"


def check_limits(
    scope: Scope,
    answers: Sequence[Question],
    arm: str,
    grader: Grader,
    views: Views,
    unanswered: float,
) -> list[Limit]:
    """Checks the limits of this command alone, and not those that the run remembers."""
    found = list(_error_limits(scope, arm, grader, views))
    if not (least := scope.min_pass_rate):
        return found
    # A good model must not make up for a bad one.
    column = model_column(answers)
    models = members_by(column, answers) if column else {"": np.ones(len(answers), bool)}
    for model, members in models.items():
        whose = f"{model}'s answers" if model else "the answers"
        limit = (
            _true_rate(least, whose, members, grader, views)
            if views.labelled
            else _judged_rate(least, whose, members, arm, grader, views)
        )
        missing = unanswered * len(answers)
        found.append(_allowing_for(missing / (missing + members.sum()), limit))
    return found


def _allowing_for(missing: float, limit: Limit) -> Limit:
    """Rows that were left out for having no response might all be failures of this model."""
    low = limit.estimate.low if limit.estimate else None
    if limit.result != "met" or (low or 0) * (1 - missing) >= limit.limit:
        return limit
    reason = f"{limit.reason} It is not shown to be met if the rows with no response are failures."
    return replace(limit, result="undecided", reason=reason)


def _error_limits(scope: Scope, arm: str, grader: Grader, views: Views) -> Iterator[Limit]:
    kinds = {"max_false_accepts": ("accepts", "wrong"), "max_false_rejects": ("rejects", "right")}
    for index, (setting, (does, which)) in enumerate(kinds.items()):
        if not (most := getattr(scope, setting)):
            continue
        covered, sample = grader.only(views.covered), views.labelled
        found = graders.error_rates(sample, covered.accepted)[index] if sample else None
        if not (sample and found and found.n):
            reason = f"{arm} has judged no {which} answer with a label that counts"
            yield Limit(setting, most, None, "undecided", f"{reason}, so its errors are unknown.")
            continue
        at_worst = graders.errors_at_worst(sample.after(views.draws), covered)[index]
        result = error_result(found, at_worst, most)
        reason = f"{arm} {does} {rate(found)} of {which} answers. The limit is {chance(most)}."
        if result == "undecided" and found.high is not None and found.high <= most:
            reason += f" With missing verdicts and repeated draws, it is {rate(at_worst)}."
        yield Limit(setting, most, found, result, reason)


def _true_rate(least: float, whose: str, members: Mask, grader: Grader, views: Views) -> Limit:
    assert views.labelled
    if not has_enough_labels(views, members):
        reason = f"Too few of {whose} have labels to give a true pass rate."
        return Limit("min_pass_rate", least, None, "undecided", reason)
    sample = views.labelled.only(members[views.covered]).after(views.draws)
    found = graders.true_pass_rate(sample, grader.scores[members & views.covered])
    # Answers that came after the last draw could all be right, or all wrong.
    uncovered = float((~views.covered)[members].mean())
    if uncovered and found.low is not None and found.high is not None:
        low, high = (end * (1 - uncovered) for end in (found.low, found.high))
        found = replace(found, low=low, high=high + uncovered)
    return _pass_limit(least, found, f"By the labels, {rate(found)} of {whose} are right")


def _judged_rate(
    least: float, whose: str, members: Mask, arm: str, grader: Grader, views: Views
) -> Limit:
    sample, accepted = views.everything.only(members), grader.accepted[members]
    worst, best = (
        weighted.rate(sample, passed.astype(float), sample.labelled)
        for passed in (accepted == 1, accepted != 0)
    )
    found, doubtful = replace(worst, high=best.high), int((~np.isin(accepted, (0, 1))).sum())
    said = f"{arm} accepts {rate(found)} of {whose}"
    undecided = f" ({counted(doubtful, 'answer')} tied or had no verdict)" * bool(doubtful)
    return _pass_limit(least, found, f"{said}{undecided}, which no labels correct")


def _pass_limit(least: float, found: Estimate, said: str) -> Limit:
    result: Result = "met" if (found.low or 0) >= least else "undecided"
    if found.high is not None and found.high < least:
        result = "broken"
    return Limit("min_pass_rate", least, found, result, f"{said}. The limit is {chance(least)}.")
