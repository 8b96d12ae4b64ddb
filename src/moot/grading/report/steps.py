"""How often an arm names the step that the log labels wrong."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from polars import col

from moot.grading.report.findings import Finding, findings_in
from moot.records import Logged, Question, Step
from moot.runs.reader import Reader
from moot.stats.graders import Grader
from moot.stats.intervals import Estimate, proportion


@dataclass(frozen=True)
class StepFigures:
    """One arm's figures on the answers that have step labels.

    An arm names a step only by rejecting it, and names none only by accepting the answer.

    Attributes:
        first_or_none: How often it names the first wrong step, or none if no step is wrong.
        first: The same among the answers that have a wrong step.
        none: The same among the answers that have no wrong step.
        any_wrong: The share of the steps that it names which are labelled wrong.
        undecided: The number of ties and missing verdicts, each of which counts as a miss.
    """

    first_or_none: Estimate
    first: Estimate
    none: Estimate
    any_wrong: Estimate
    undecided: int


def step_figures(
    run: Reader, outcomes: pl.DataFrame, answers: Sequence[Question], graders: Mapping[str, Grader]
) -> dict[str, StepFigures]:
    """Returns the figures of each arm that picks steps, or nothing if no step has a label."""
    has_labels = np.array([bool(a.logged and a.logged.wrong_steps is not None) for a in answers])
    labelled = [answer for answer, has in zip(answers, has_labels, strict=True) if has]
    found: dict[str, dict[str, Finding]] = {}
    for each in findings_in(run, outcomes.filter(col("question").is_in([a.id for a in labelled]))):
        found.setdefault(each.arm, {})[each.id] = each
    return {
        name: _figures(labelled, found[name], grader.only(has_labels))
        for name, grader in graders.items()
        if name in found
    }


def _figures(
    answers: Sequence[Question], findings: Mapping[str, Finding], grader: Grader
) -> StepFigures:
    rows = []
    for answer, accepted in zip(answers, grader.accepted, strict=True):
        assert answer.logged
        wrong = _wrong_steps(answer.logged)
        named = findings.get(answer.id) if accepted == 0 else None
        # A labelled step may have been split, so any piece of it names it.
        hits = [s.start <= named.start and named.end <= s.end for s in wrong] if named else []
        rows.append(
            (bool(wrong), any(hits[:1]) if wrong else accepted == 1, bool(named), any(hits))
        )
    has_wrong, exact, has_named, among_wrong = np.array(rows, bool).T
    groups = np.array([answer.group for answer in answers])
    return StepFigures(
        proportion(exact, groups),
        proportion(exact[has_wrong], groups[has_wrong]),
        proportion(exact[~has_wrong], groups[~has_wrong]),
        proportion(among_wrong[has_named], groups[has_named]),
        int((~np.isin(grader.accepted, (0, 1))).sum()),
    )


def _wrong_steps(logged: Logged) -> list[Step]:
    steps = logged.steps or (Step(0, len(logged.response)),)
    return [steps[index] for index in sorted(logged.wrong_steps or ())]
