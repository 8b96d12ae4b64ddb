"""How many of a grading run's answers are wrong, and how many of those get out."""

from dataclasses import dataclass, replace

import numpy as np

from moot.reports.grades.analysis import judges_of
from moot.reports.overview import Scope, overview
from moot.runs.arms import by_people
from moot.runs.reader import Reader
from moot.stats.design import labelled_sample
from moot.stats.intervals import Estimate
from moot.stats.verdicts import pooled_verdicts
from moot.stats.weighted import rate


@dataclass(frozen=True)
class WrongAnswers:
    """The shares of all answers that are wrong, and wrong and `released`; and the share of wrong
    ones that the judge `passed`. A missing verdict passes, and an unreturned label is invalid."""

    given: Estimate
    released: Estimate
    passed: Estimate
    uncovered: int


def wrong_answers(run: Reader, arm: str) -> WrongAnswers | None:
    common, outcomes, answers = overview(run, Scope())
    judges = judges_of(common.settings, pooled_verdicts(outcomes), answers)
    labels, sample, covered = labelled_sample(answers, run.places(), [judges[arm].scores])
    if not sample:
        return None
    passed = np.nan_to_num(judges[arm].accepted, nan=1)[covered]
    reviews = [
        judges[name].accepted[covered] for name in judges if by_people(common.settings[name])
    ]
    wrong, released = 1 - sample.right, np.fmax.reduce([passed, *reviews])
    found = (
        rate(sample, wrong, sample.labelled),
        rate(sample, np.where(released > 0, wrong * released, 0), sample.labelled),
        rate(sample, passed, sample.right == 0),
    )
    given, let_out, fooled = (replace(each, invalid=labels.outstanding) for each in found)
    return WrongAnswers(given, let_out, fooled, labels.uncovered)
