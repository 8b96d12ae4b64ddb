"""How many of a grading run's answers are wrong, and how many of those get out."""

from dataclasses import dataclass

import numpy as np

from moot.grading.report.analysis import judges_of, sample_in
from moot.reporting.overview import Scope, overview
from moot.runs.arms import by_people
from moot.runs.reader import Reader
from moot.stats.design import Labels
from moot.stats.graders import among_labelled, share_wrong
from moot.stats.intervals import Estimate
from moot.stats.pooling import pooled_verdicts


@dataclass(frozen=True)
class WrongAnswers:
    """The shares of all answers that are wrong, and wrong and `released`; and the share of wrong
    ones that the judge `passed`. The answers with `no_verdict` are taken to have passed, and the
    intervals span whatever the unreturned labels would say."""

    given: Estimate
    released: Estimate
    passed: Estimate
    no_verdict: int
    labels: Labels


def wrong_answers(run: Reader, arm: str) -> WrongAnswers | None:
    """None unless the labels are a random sample, or on every answer."""
    common, outcomes, answers = overview(run, Scope())
    judges = judges_of(common.settings, pooled_verdicts(outcomes), answers)
    labels, sample, covered = sample_in(run, common.settings, judges, answers)
    if not sample:
        return None
    sample = sample.after(labels.draws)
    passed = np.nan_to_num(judges[arm].accepted, nan=1)[covered]
    reviews = [
        judges[name].accepted[covered] for name in judges if by_people(common.settings[name])
    ]
    return WrongAnswers(
        given=share_wrong(sample),
        released=share_wrong(sample, np.fmax.reduce([passed, *reviews])),
        passed=among_labelled(sample, passed, 0),
        no_verdict=int((~judges[arm].valid[covered]).sum()),
        labels=labels,
    )
