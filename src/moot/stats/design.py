"""Which labels count towards the estimates, and with what weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moot.records import ACCEPT, Question
from moot.stats.intervals import Floats
from moot.stats.sampling import Place, Sample, looks_random
from moot.stats.weighted import Mask

Codes = NDArray[np.intp]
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
    placed = [places.get(answer.id, Place(())) for answer in answers]
    draws = np.array([place.draw or np.inf for place in placed])
    given, outstanding = int(has_label.sum()), int((np.isfinite(draws) & ~has_label).sum())
    everyone, one_stratum = np.ones(len(answers), bool), np.zeros(len(answers), np.intp)
    design: Design
    found: tuple[Floats, Codes, Mask] | None = right, one_stratum, everyone
    if has_label.all():
        design = "all"
    elif (np.isfinite(draws) & has_label).any():
        # Until the newest sheet has a label in every stratum, the ones before it stand.
        newest_first = range(int(draws[np.isfinite(draws)].max()), 0, -1)
        found = next(filter(None, (_as_of(n, placed, draws, right) for n in newest_first)), None)
        design = "drawn" if found else "incomplete"
    elif given and not places and passes_for_random(right, scores, groups):
        design = "assumed random"
    else:
        design, found = "not random" if given else "none", None
    if not found:
        return Labels(design, given, outstanding=outstanding), None, everyone
    right, strata, covered = found
    counted, wrong = int(np.isfinite(right).sum()), int((right == 0).sum())
    labels = Labels(design, given, counted, wrong, outstanding, int((~covered).sum()))
    return labels, Sample.of(right[covered], strata[covered], groups[covered]), covered


def passes_for_random(right: Floats, scores: Sequence[Floats], groups: ArrayLike) -> bool:
    """Labels that all say wrong are flags, and labels that follow a verdict were picked by it."""
    chosen = np.isfinite(right)
    return bool((right == 1).any()) and all(looks_random(chosen, s, groups) for s in scores)


def _as_of(
    draw: int, placed: Sequence[Place], draws: Floats, right: Floats
) -> tuple[Floats, Codes, Mask] | None:
    """The labels that count, the strata and the answers covered, if each stratum has a label."""
    paths = [place.strata[:draw] for place in placed]
    covered = np.array([len(path) == draw and path[-1] is not None for path in paths])
    strata = np.unique(list(map(repr, paths)), return_inverse=True)[1]
    whole = np.bincount(strata, np.isnan(right)) == 0
    # A label that was not drawn may have been picked for its verdict.
    counted = np.where(covered & ((draws <= draw) | whole[strata]), right, np.nan)
    complete = covered.any() and set(strata[covered]) == set(strata[np.isfinite(counted)])
    return (counted, strata, covered) if complete else None
