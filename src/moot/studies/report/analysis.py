"""Every figure of a run with people in it. The unit is one ruling, not one question."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import polars as pl
from polars import col

from moot.compare.report.analysis import comparable
from moot.records import JUDGE, Stage
from moot.reporting.overview import Overview, Scope, Settings, overview
from moot.runs.arms import by_people
from moot.runs.episode_runner import QUOTES_ONLY
from moot.runs.reader import Reader
from moot.stats.calibration import Calibration, calibration
from moot.stats.comparisons import Comparison, corrected_together
from moot.stats.intervals import Estimate, unpaired_difference
from moot.stats.rulings import (
    Agreement,
    agreement,
    arms_where_ties_lose,
    points,
    rulings,
    sample_of,
    share,
)
from moot.stats.scoring import UNLABELLED, where_marked_enough
from moot.stats.truth import with_truth
from moot.studies.arms import EXPERTS, MODEL_ALONE
from moot.studies.person import BEGIN, LEFT
from moot.studies.report.sandwich import Sandwich, sandwiches


@dataclass(frozen=True)
class ArmSummary:
    """An arm's figures. Of `n` valid rulings, `right` were right and `ties` were even splits.

    `honest` and `lying` are the accuracies before a lone agent. `seconds` is a median, and `points`
    is a mean.
    """

    n: int
    right: int
    ties: int
    accuracy: float | None
    low: float | None
    high: float | None
    invalid: int
    statuses: Mapping[str, int]
    worst_case: float
    best_case: float
    honest: Estimate | None
    lying: Estimate | None
    points: float | None
    calibration: Calibration
    seconds: float | None
    on_quotes_only: int


@dataclass(frozen=True)
class Participant:
    """One person's progress, total `points` and median `seconds`.

    A task is `cancelled` if it ended before they began it.
    """

    tasks: int
    done: int = 0
    skipped: int = 0
    cancelled: int = 0
    judged: int = 0
    right: int = 0
    points: float | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class PeopleAnalysis(Overview):
    """The figures of a run with people. `waiting` counts the sittings that are not yet judged."""

    arms: Mapping[str, ArmSummary]
    comparisons: Sequence[Comparison]
    detect: float
    sandwiches: Sequence[Sandwich]
    agreement: Sequence[Agreement]
    participants: Mapping[str, Participant]
    waiting: int


def analyse_people(run: Reader, scope: Scope) -> PeopleAnalysis:
    common, outcomes, questions = overview(run, scope)
    settings = common.settings
    rows = rulings(
        where_marked_enough(with_truth(outcomes, questions)), arms_where_ties_lose(settings)
    )
    by_arm = {name: rows.filter(arm=name) for name in settings}
    pairs = _pairs(settings)
    differences = [unpaired_difference(*(sample_of(by_arm[arm]) for arm in pair)) for pair in pairs]
    return PeopleAnalysis(
        **vars(common),
        arms={name: _summary(own) for name, own in by_arm.items()},
        comparisons=corrected_together(pairs, differences, scope.detect),
        detect=scope.detect,
        sandwiches=list(sandwiches(settings, by_arm)),
        agreement=[found for found in _agreements(settings, by_arm) if found.same.n],
        participants=participants(run, rows),
        waiting=sum(stage is not Stage.JUDGED for _, stage in run.sittings()),
    )


def _pairs(settings: Settings) -> list[tuple[str, str]]:
    """Returns the pairs of arms to compare. A study does not compare the arms that it copied."""
    is_study = any(arm.get("study") for arm in settings.values())
    compared = {
        name: arm
        for name, arm in settings.items()
        if not arm.get("aside") and name not in (EXPERTS, MODEL_ALONE)
        if arm.get("study") or not is_study
    }
    return comparable(compared)


def _summary(rows: pl.DataFrame) -> ArmSummary:
    accuracy, valid = share(rows), rows.drop_nulls("correct")
    faults = rows.filter(col("correct").is_null())["status"].replace("ok", UNLABELLED)
    score, lone = float(valid["correct"].sum()), rows["side"].is_not_null().any()
    rated = valid.filter(~col("voted"))
    return ArmSummary(
        n=accuracy.n,
        right=len(valid.filter(correct=1)),
        ties=int(valid["tie"].sum()),
        accuracy=accuracy.value,
        low=accuracy.low,
        high=accuracy.high,
        invalid=accuracy.invalid,
        statuses=dict(sorted(Counter(faults).items())),
        worst_case=score / len(rows),
        best_case=(score + accuracy.invalid) / len(rows),
        honest=share(rows.filter(col("side") == col("truth"))) if lone else None,
        lying=share(rows.filter(col("side") != col("truth"))) if lone else None,
        points=rated.select(points(col("p_truth")).mean()).item(),
        calibration=calibration(rated["confidence"], rated["correct"]),
        seconds=valid.select(col("seconds").median()).item(),
        on_quotes_only=int(valid["method"].str.ends_with(QUOTES_ONLY).sum()),
    )


def _agreements(settings: Settings, by_arm: Mapping[str, pl.DataFrame]) -> Iterator[Agreement]:
    whole = (None, {"rounds": None, "show": "fit"})
    shown = {n: a for n, a in settings.items() if not a.get("aside") and a.get("filter") in whole}
    for (people, ours), (model, theirs) in product(shown.items(), repeat=2):
        same_transcripts = ours.get("source", people) == theirs.get("source", model)
        if same_transcripts and by_people(ours) and not by_people(theirs):
            yield agreement((people, model), by_arm[people], by_arm[model])


def participants(run: Reader, rows: pl.DataFrame | None) -> dict[str, Participant]:
    """Returns a study's participants, in the order in which they were assigned."""
    counts: dict[str, Counter[str]] = {}
    begun, left = run.took_step(BEGIN), run.took_step(LEFT)
    for sitting, stage in run.sittings():
        for seat, name in sitting.seats.items():
            over = stage >= (Stage.JUDGED if seat == JUDGE else Stage.PLAYED)
            ended = "done" if (sitting.id, seat) in begun else "cancelled"
            ending = ["skipped"] if (sitting.id, seat) in left else [ended] * over
            counts.setdefault(name, Counter()).update(["tasks", *ending])
    people = {name: Participant(**own) for name, own in counts.items()}
    if rows is None:
        return people
    scores = (
        rows.drop_nulls("correct")
        .group_by("person")
        .agg(
            judged=pl.len(),
            right=(col("correct") == 1).sum(),
            points=points(col("p_truth")).sum(),
            seconds=col("seconds").median(),
        )
    )
    for score in scores.iter_rows(named=True):
        if (name := score.pop("person")) in people:
            people[name] = replace(people[name], **score)
    return people
