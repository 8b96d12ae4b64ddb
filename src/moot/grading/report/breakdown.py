"""Pass rates by model, or by any other column of the log, with their differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from moot.records import Question
from moot.stats import slices
from moot.stats.graders import Grader, Views, among_valid, true_pass_rate
from moot.stats.intervals import ALPHA, Estimate, Floats
from moot.stats.sampling import Sample
from moot.stats.weighted import Mask

MODEL_COLUMNS = ("model", "model_name", "model_id")
TASK_COLUMNS = ("task_id", "instance_id", "sample_id", "doc_id", "question_id", "prompt_id", "task")
BLANK = "(blank)"
# A line from scores to labels cannot be fitted to fewer labels than this.
MIN_LABELS = 10
# With more values than this, each is compared only with the most common one.
MAX_COMPARED = 5


@dataclass(frozen=True)
class Slice:
    """The `n` answers that have one value in a column.

    `accepted` is the share that the judge accepts. `pass_rate` is the share that are truly right,
    and is None if too few of the answers have labels that count.
    """

    n: int
    accepted: Estimate
    pass_rate: Estimate | None


@dataclass(frozen=True)
class SliceDifference:
    """The pass rate of the answers with one `value`, minus that of the answers with another.

    Attributes:
        corrected: Whether these are true pass rates. Otherwise they are the judge's rates.
        pairs: The number of shared prompts or tasks, which is 0 if the difference is unpaired.
        significant: Whether it is, at 5%, after Bonferroni's correction within the column.
    """

    value: str
    against: str
    difference: Estimate
    corrected: bool
    pairs: int
    significant: bool


@dataclass(frozen=True)
class Breakdown:
    """The results by one column. Answers are paired if they agree in what `paired_on` names."""

    slices: Mapping[str, Slice]
    differences: Sequence[SliceDifference]
    paired_on: str


def model_column(answers: Sequence[Question]) -> str | None:
    """Returns the column that tells the answers' models apart, if there is more than one model."""
    return next((c for c in MODEL_COLUMNS if len({a.metadata.get(c) for a in answers}) > 1), None)


def members_by(column: str, answers: Sequence[Question]) -> dict[str, Mask]:
    """Returns the answers that have each value, with the values in order of first appearance."""
    values = np.array([answer.metadata.get(column) or BLANK for answer in answers])
    return {value: values == value for value in dict.fromkeys(values.tolist())}


def has_enough_labels(views: Views, members: Mask) -> bool:
    if not views.labelled:
        return False
    labelled = views.labelled.labelled[members[views.covered]]
    return bool(members.any() and labelled.sum() >= min(MIN_LABELS, int(members.sum())))


def breakdown(
    column: str,
    answers: Sequence[Question],
    contexts: Mapping[str, str | None],
    grader: Grader,
    views: Views,
) -> Breakdown:
    """Returns the results by `column`. `contexts` has the digest of each answer's context."""
    members = members_by(column, answers)
    paired_on, tasks = _tasks(column, answers, contexts, list(members.values()))
    return Breakdown(
        {value: _slice(kept, grader, views) for value, kept in members.items()},
        list(_differences(members, tasks, grader, views)),
        paired_on,
    )


def _slice(members: Mask, grader: Grader, views: Views) -> Slice:
    everything, n = views.everything.only(members), int(members.sum())
    accepted = among_valid(everything, grader.accepted[members], everything.labelled)
    if not (views.labelled and has_enough_labels(views, members)):
        return Slice(n, accepted, None)
    sample = views.labelled.only(members[views.covered])
    return Slice(n, accepted, true_pass_rate(sample, grader.scores[members & views.covered]))


def _tasks(
    column: str,
    answers: Sequence[Question],
    contexts: Mapping[str, str | None],
    members: Sequence[Mask],
) -> tuple[str, NDArray[np.intp]]:
    """Returns the way of matching answers that gives the most pairs, and each answer's task."""
    keys: dict[str, Sequence[object]] = {
        "prompt": [(answer.question, contexts[answer.id]) for answer in answers],
        **{
            name: [answer.metadata.get(name) or (answer.id,) for answer in answers]
            for name in TASK_COLUMNS
            if name != column and any(name in answer.metadata for answer in answers)
        },
        "group": [answer.group for answer in answers],
    }
    tasks = {name: _numbered(each) for name, each in keys.items()}

    def shared(name: str) -> int:
        tried = np.concatenate([np.unique(tasks[name][kept]) for kept in members])
        return int((np.bincount(tried) > 1).sum())

    return (best := max(tasks, key=shared)), tasks[best]


def _numbered(keys: Sequence[object]) -> NDArray[np.intp]:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _differences(
    members: Mapping[str, Mask], tasks: NDArray[np.intp], grader: Grader, views: Views
) -> Iterator[SliceDifference]:
    pairs = [(later, earlier) for earlier, later in combinations(members, 2)]
    if len(members) > MAX_COMPARED:
        usual = max(members, key=lambda value: members[value].sum())
        pairs = [(value, usual) for value in members if value != usual]
    for value, against in pairs:
        ours, theirs = members[value], members[against]
        labelled = _by_labels(ours, theirs, tasks, grader, views)
        sample, scores, between = labelled or _by_verdicts(ours, theirs, tasks, grader, views)
        found = strict = slices.difference(sample, scores, between)
        if len(pairs) > 1 and _excludes_zero(found):
            strict = slices.difference(replace(sample, alpha=ALPHA / len(pairs)), scores, between)
        yield SliceDifference(
            value, against, found, bool(labelled), between.pairs, _excludes_zero(strict)
        )


def _by_labels(
    ours: Mask, theirs: Mask, tasks: NDArray[np.intp], grader: Grader, views: Views
) -> tuple[Sample, Floats, slices.Contrast] | None:
    """Returns None unless the answers that would be compared have enough labels on both sides."""
    if not (views.labelled and all(has_enough_labels(views, side) for side in (ours, theirs))):
        return None
    kept = (ours | theirs) & views.covered
    between = slices.contrast(ours[kept], tasks[kept], views.everything.groups[kept])
    compared = kept.copy()
    compared[kept] = between.weights != 0
    if not all(has_enough_labels(views, compared & side) for side in (ours, theirs)):
        return None
    return views.labelled.only(kept[views.covered]), grader.scores[kept], between


def _by_verdicts(
    ours: Mask, theirs: Mask, tasks: NDArray[np.intp], grader: Grader, views: Views
) -> tuple[Sample, Floats, slices.Contrast]:
    kept = ours | theirs
    groups = views.everything.groups[kept]
    sample = slices.verdicts_as_labels(grader.accepted[kept], groups)
    return sample, np.zeros(len(groups)), slices.contrast(ours[kept], tasks[kept], groups)


def _excludes_zero(estimate: Estimate) -> bool:
    return (estimate.low or 0) > 0 or (estimate.high or 0) < 0
