"""Which labels count towards the estimates, and with what weight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from moot.records import ACCEPT, Question
from moot.stats.intervals import Floats
from moot.stats.sampling import STATED, Place, Sample, looks_random
from moot.stats.weighted import Mask

Design = Literal["none", "all", "drawn", "stated random", "undrawn", "not random", "incomplete"]


@dataclass(frozen=True)
class Labels:
    """How a run's labels were chosen, and how many of each sort there are.

    `counted` labels enter the estimates, and `wrong` of them say wrong. `outstanding` answers were
    drawn and have no label. Of those, the `unreturned` widen the intervals, and the rest are on a
    sheet that has yet to count. `uncovered` answers joined the run after the last draw. `draws`
    counts the draws from which labels have come back.
    """

    design: Design
    given: int
    counted: int = 0
    wrong: int = 0
    outstanding: int = 0
    uncovered: int = 0
    unreturned: int = 0
    draws: int = 0


def labelled_sample(
    answers: Sequence[Question], places: Mapping[str, Place], scores: Sequence[Floats]
) -> tuple[Labels, Sample | None, Mask]:
    """Returns the counts, the sample if the labels make one, and the answers that it covers.

    The graders' `scores` serve to detect labels that were picked by verdict.
    """
    right = np.array([np.nan if a.answer is None else a.answer == ACCEPT for a in answers])
    has_label, groups = np.isfinite(right), np.array([a.group for a in answers])
    placed = [places.get(answer.id, Place(())) for answer in answers]
    draws = np.array([place.draw or np.inf for place in placed])
    drawn, aside = np.isfinite(draws), np.array([place.is_set_aside for place in placed])
    stated = (draws == 1) & np.array([place.strata[:1] == (STATED,) for place in placed])
    given, outstanding = int(has_label.sum()), int(((drawn | aside) & ~has_label).sum())
    everyone = np.ones(len(answers), bool)
    design: Design
    found: tuple[Sample, Mask] | None = None
    if has_label.all():
        design, found = "all", (Sample.of(right, np.zeros(len(answers)), groups), everyone)
    elif not (drawn & has_label).any():
        design = "undrawn" if given else "none"
    elif (stated == drawn).all() and not _passes_for_random(stated, right, scores, groups):
        design = "not random"
    else:
        # A draw counts only once every stratum has a label. Until then, the earlier draws do.
        newest_first = range(int(draws[drawn & has_label].max()), 0, -1)
        samples = (_as_of(n, placed, aside | (draws <= n), right, groups) for n in newest_first)
        found = next(filter(None, samples), None)
        design = "incomplete" if not found else "stated random" if stated.any() else "drawn"
    if not found:
        return Labels(design, given, outstanding=outstanding), None, everyone
    sample, covered = found
    counted, wrong = int(sample.labelled.sum()), int((sample.right == 0).sum())
    uncovered, unreturned = int((~covered).sum()), int(sample.unreturned.sum())
    returned = len(np.unique(draws[drawn & has_label]))
    labels = Labels(design, given, counted, wrong, outstanding, uncovered, unreturned, returned)
    return labels, sample, covered


def _passes_for_random(
    chosen: Mask, right: Floats, scores: Sequence[Floats], groups: ArrayLike
) -> bool:
    """Returns False if all the chosen labels say wrong, or if their choice follows a score."""
    return bool((right[chosen] == 1).any()) and all(looks_random(chosen, s, groups) for s in scores)


def _as_of(
    draw: int, placed: Sequence[Place], drawn: Mask, right: Floats, groups: NDArray[np.str_]
) -> tuple[Sample, Mask] | None:
    """Returns the sample after this draw and the answers covered, if each stratum has a label."""
    paths = [place.strata[:draw] for place in placed]
    covered = np.array([len(path) == draw and path[-1] is not None for path in paths])
    strata = np.unique(list(map(repr, paths)), return_inverse=True)[1]
    whole = np.bincount(strata, np.isnan(right)) == 0
    # A label that was not drawn may have been picked for its verdict.
    counted = np.where(covered & (drawn | whole[strata]), right, np.nan)
    if not covered.any() or set(strata[covered]) != set(strata[np.isfinite(counted)]):
        return None
    return Sample.of(counted[covered], strata[covered], groups[covered], drawn[covered]), covered
