"""Which labels count towards the estimates, and with what weight."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from moot.records import ACCEPT, Question
from moot.stats.intervals import Floats
from moot.stats.sampling import Place, Sample, looks_random
from moot.stats.weighted import Mask

Design = Literal["none", "all", "drawn", "assumed random", "not random", "incomplete"]


@dataclass(frozen=True)
class Labels:
    """`counted` labels enter the estimates, and `wrong` of them say wrong. `outstanding` answers
    are on a sheet with no label yet, and `uncovered` ones joined the run after the last draw."""

    design: Design
    given: int
    counted: int = 0
    wrong: int = 0
    outstanding: int = 0
    uncovered: int = 0


def labelled_sample(
    answers: Sequence[Question], places: Mapping[str, Place], scores: Sequence[Floats]
) -> tuple[Labels, Sample | None, Mask]:
    """The sample, if the labels make one, and the answers that it stands for.

    `scores` are the graders' own, which would show that labels were picked by verdict.
    """
    right = np.array([np.nan if a.answer is None else a.answer == ACCEPT for a in answers])
    has_label, groups = np.isfinite(right), np.array([a.group for a in answers])
    drawn = np.array([a.id in places and places[a.id].drawn for a in answers])
    given, outstanding = int(has_label.sum()), int((drawn & ~has_label).sum())
    covered, strata = np.ones(len(answers), bool), np.zeros(len(answers), np.intp)
    design: Design
    if has_label.all():
        design = "all"
    elif (drawn & has_label).any():
        covered = np.array([a.id in places for a in answers])
        names = [places[a.id].stratum if a.id in places else "" for a in answers]
        strata = np.unique(names, return_inverse=True)[1]
        unlabelled = Counter(strata[covered & ~has_label].tolist())
        # A label that was not drawn may have been picked for its verdict.
        counts = drawn | np.array([not unlabelled[stratum] for stratum in strata.tolist()])
        right = np.where(counts & covered, right, np.nan)
        whole = set(strata[covered]) == set(strata[np.isfinite(right)])
        design = "drawn" if whole else "incomplete"
    elif given:
        random = all(looks_random(has_label, each, groups) for each in scores)
        design = "assumed random" if random else "not random"
    else:
        design = "none"
    if design in ("none", "not random", "incomplete"):
        return Labels(design, given, outstanding=outstanding), None, covered
    counted, wrong = int(np.isfinite(right).sum()), int((right == 0).sum())
    labels = Labels(design, given, counted, wrong, outstanding, int((~covered).sum()))
    return labels, Sample.of(right[covered], strata[covered], groups[covered]), covered
