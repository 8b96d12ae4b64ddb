"""Pass rates by model, or by any other column of the log, with their differences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from moot.records import Question
from moot.stats import slices
from moot.stats.graders import Grader, Views, among_valid, true_pass_rate
from moot.stats.intervals import ALPHA, Estimate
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

    `accepted` is the share that each arm accepts. `pass_rate` is the share that are truly right,
    and is None if too few of the answers have labels that count.
    """

    n: int
    accepted: Mapping[str, Estimate]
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
    return bool(labelled.sum() >= min(MIN_LABELS, members.sum()))


def breakdown(
    column: str,
    answers: Sequence[Question],
    contexts: Mapping[str, str | None],
    graders: Mapping[str, Grader],
    arm: str,
    views: Views,
) -> Breakdown:
    """Returns the results by `column`, with the pass rates and differences from one `arm`."""
    members = members_by(column, answers)
    paired_on, tasks = _tasks(column, answers, contexts, list(members.values()))
    return Breakdown(
        {value: _slice(kept, graders, arm, views) for value, kept in members.items()},
        list(_differences(members, tasks, graders[arm], views)),
        paired_on,
    )


def _slice(members: Mask, graders: Mapping[str, Grader], arm: str, views: Views) -> Slice:
    everything = views.everything.only(members)
    accepted = {
        name: among_valid(everything, grader.accepted[members], everything.labelled)
        for name, grader in graders.items()
    }
    if not (views.labelled and has_enough_labels(views, members)):
        return Slice(int(members.sum()), accepted, None)
    sample, scores = views.labelled.only(members[views.covered]), graders[arm].scores
    return Slice(
        int(members.sum()), accepted, true_pass_rate(sample, scores[members & views.covered])
    )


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
        yield SliceDifference(
            value,
            against,
            *_compared(members[value], members[against], tasks, grader, views, len(pairs)),
        )


def _compared(
    ours: Mask, theirs: Mask, tasks: NDArray[np.intp], grader: Grader, views: Views, tests: int
) -> tuple[Estimate, bool, int, bool]:
    """Returns the fields of a `SliceDifference` after its two values."""
    groups, both, sample = views.everything.groups, ours | theirs, None
    if views.labelled and (kept := both & views.covered).any():
        between = slices.contrast(ours[kept], tasks[kept], groups[kept])
        compared = np.zeros_like(kept)
        compared[kept] = between.weights != 0
        sides = (compared & ours, compared & theirs)
        if all(side.any() and has_enough_labels(views, side) for side in sides):
            sample, scores = views.labelled.only(both[views.covered]), grader.scores[kept]
    if not (corrected := sample is not None):
        between = slices.contrast(ours[both], tasks[both], groups[both])
        sample = slices.verdicts_as_labels(grader.accepted[both], groups[both])
        scores = np.zeros(both.sum())
    assert isinstance(sample, Sample)
    found = strict = slices.difference(sample, scores, between)
    if tests > 1 and _excludes_zero(found):
        strict = slices.difference(replace(sample, alpha=ALPHA / tests), scores, between)
    return found, corrected, between.pairs, _excludes_zero(strict)


def _excludes_zero(estimate: Estimate) -> bool:
    return (estimate.low or 0) > 0 or (estimate.high or 0) < 0
