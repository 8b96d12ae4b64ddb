"""Every figure of a run that graded logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Literal

import numpy as np
import polars as pl
from polars import col

from moot.grading.draws import places_of
from moot.grading.report.answers import Suspect, marked_work, ranked
from moot.grading.report.breakdown import Breakdown, breakdown, model_column
from moot.grading.report.findings import Finding, findings_in
from moot.grading.report.limits import Limit, check_limits, deciding_arm, error_result
from moot.grading.report.points import Point, point_figures
from moot.grading.report.steps import StepFigures, step_figures
from moot.hashing import seed_from
from moot.records import Question
from moot.reporting.costs import ArmCost
from moot.reporting.overview import Overview, Scope, Settings, overview
from moot.reporting.work import Block
from moot.runs.reader import Reader
from moot.stats import graders
from moot.stats.audits import BUDGETS, Audit, audit
from moot.stats.design import Labels, labelled_sample
from moot.stats.graders import Abstention, Change, Coincidence, Grader, Threshold
from moot.stats.intervals import Estimate, Floats
from moot.stats.pooling import by_debate, pooled_verdicts
from moot.stats.repeats import Repeats, repeats
from moot.stats.sampling import Sample
from moot.stats.verdicts import EXISTING, existing_grader, judge_of
from moot.stats.weighted import Mask

MAX_SUSPECTS = 20
MAX_REJECTED_STEPS = 3
DEFAULT_LIMIT = 0.2

Fitness = Literal["good enough", "not good enough", "undecided"]


@dataclass(frozen=True)
class CostPerCatch:
    """An arm's whole cost, divided by the number of wrong answers that it rejected."""

    calls: float
    tokens: float
    dollars: float | None


@dataclass(frozen=True)
class GraderFigures:
    """The figures of one arm, or of the grader that the logs came with.

    `n` answers have a verdict, and `invalid` have none, for the reasons in `statuses`. The fields
    after `accepted` need labels, and are None without them. `caught` is the share of all answers
    that are wrong and rejected. `pass_rate` is the share that are truly right.
    `audits` leaves out a budget that is too small for one answer.
    """

    n: int
    invalid: int
    statuses: Mapping[str, int]
    accepted: Estimate
    false_accepts: Estimate | None = None
    false_rejects: Estimate | None = None
    auroc: Estimate | None = None
    pass_rate: Estimate | None = None
    caught: Estimate | None = None
    threshold: Threshold | None = None
    abstention: Sequence[Abstention] = ()
    cost_per_catch: CostPerCatch | None = None
    fitness: Fitness | None = None
    audits: Sequence[Audit] = ()


@dataclass(frozen=True)
class GradeAnalysis(Overview):
    """The figures of a run that graded logs.

    `pass_rate` is from the labels alone. `changes` compares each protocol with the one before it,
    and `probes` compares each probe with the same arm on the unchanged answers. `steps` has
    the figures of each arm that picks steps, if the log labels them. `by` has the results by model,
    or by the columns that were asked for. The differences there, and the `limits` that the user
    gave, rest on the verdicts of the `deciding_arm`. `rejected_steps` has the first few findings.
    """

    max_false_accepts: float
    max_false_rejects: float
    labels: Labels
    pass_rate: Estimate | None
    arms: Mapping[str, GraderFigures]
    changes: Sequence[Change]
    probes: Sequence[Change]
    coincidence: Sequence[Coincidence]
    repeats: Mapping[str, Repeats]
    steps: Mapping[str, StepFigures]
    points: Sequence[Point]
    deciding_arm: str
    by: Mapping[str, Breakdown]
    limits: Sequence[Limit]
    rejected_steps: Sequence[Finding]
    suspects: Sequence[Suspect]
    _work: Mapping[str, Sequence[Block]]


def analyse_grades(run: Reader, scope: Scope) -> GradeAnalysis:
    common, outcomes, answers = overview(run, scope)
    verdicts, settings = pooled_verdicts(outcomes), common.settings
    judges = judges_of(settings, verdicts, answers)
    plain = _unprobed(settings, judges, answers)
    labels, sample, covered = sample_in(run, settings, judges, answers)
    groups = [answer.group for answer in answers]
    everything = Sample.of(np.ones(len(answers)), np.zeros(len(answers)), groups)
    held_out = np.array([seed_from(common.seed, "held out", group) % 2 for group in groups], bool)
    views = graders.Views(everything, sample, covered, labels.draws)
    kept = run.meta()
    limits = (
        scope.max_false_accepts or kept.get("max_false_accepts", DEFAULT_LIMIT),
        scope.max_false_rejects or kept.get("max_false_rejects", DEFAULT_LIMIT),
    )
    arm = deciding_arm(scope.decide_by, settings)
    columns = scope.columns(answers) if scope.by else list(filter(None, [model_column(answers)]))
    suspects = [s for s in ranked(run, answers, outcomes, MAX_SUSPECTS) if s.p_wrong is not None]
    first_findings = islice(findings_in(run, outcomes), MAX_REJECTED_STEPS)
    by_id = {answer.id: answer for answer in answers}

    def change(pair: tuple[str, str]) -> Change:
        return graders.change(pair, judges[pair[0]].accepted - judges[pair[1]].accepted, views)

    return GradeAnalysis(
        **vars(common),
        max_false_accepts=limits[0],
        max_false_rejects=limits[1],
        labels=labels,
        pass_rate=graders.share_right(sample) if sample else None,
        arms={
            name: _figures(
                grader, _statuses(verdicts, name), views, held_out, limits, common.costs.get(name)
            )
            for name, grader in plain.items()
        },
        changes=list(map(change, _steps(settings))),
        probes=list(map(change, _probed(settings))),
        coincidence=[
            graders.coincidence((a, b), plain[a].accepted, plain[b].accepted, views)
            for a, b in combinations(plain, 2)
            if b == EXISTING or _other_judges(settings, a, b)
        ],
        repeats=dict(_repeats(outcomes, settings, answers, views)),
        steps=step_figures(run, outcomes, answers, plain),
        points=point_figures(outcomes, settings, answers, views),
        deciding_arm=arm,
        by={c: breakdown(c, answers, run.passage_digests(), judges[arm], views) for c in columns},
        limits=check_limits(scope, answers, arm, judges[arm], views, kept.get("unanswered", 0)),
        rejected_steps=[f for f in first_findings if f.verdict == "wrong"],
        suspects=suspects,
        _work={s.id: marked_work(by_id[s.id], s) for s in suspects},
    )


def judges_of(
    settings: Settings, verdicts: pl.DataFrame, answers: Sequence[Question]
) -> dict[str, Grader]:
    return {n: judge_of(n, verdicts, answers, arm.get("threshold")) for n, arm in settings.items()}


def _unprobed(
    settings: Settings, judges: Mapping[str, Grader], answers: Sequence[Question]
) -> dict[str, Grader]:
    plain = {name: judges[name] for name in settings if "probe" not in settings[name]}
    return plain | existing_grader(answers)


def sample_in(
    run: Reader, settings: Settings, judges: Mapping[str, Grader], answers: Sequence[Question]
) -> tuple[Labels, Sample | None, Mask]:
    """Returns the labels that count, for the report and for any risk that is taken from the run."""
    scores = [grader.scores for grader in _unprobed(settings, judges, answers).values()]
    return labelled_sample(answers, places_of(run), scores)


def _repeats(
    outcomes: pl.DataFrame, settings: Settings, answers: Sequence[Question], views: graders.Views
) -> Iterator[tuple[str, Repeats]]:
    """Yields figures for each arm in which some answer has several valid debates."""
    for name, arm in settings.items():
        if views.labelled and arm.get("repeats", 1) > 1 and "probe" not in arm:
            log_odds = _each_debate(outcomes, name, arm["repeats"], answers)[views.covered]
            if np.isfinite(log_odds).all(axis=1).any():
                yield name, repeats(views.labelled, log_odds, arm.get("threshold", 0.5))


def _each_debate(
    outcomes: pl.DataFrame, arm: str, count: int, answers: Sequence[Question]
) -> Floats:
    rows = by_debate(outcomes.filter(arm=arm)).drop_nulls("repeat")
    places = {answer.id: number for number, answer in enumerate(answers)}
    found = np.full((len(answers), count), np.nan)
    found[[places[id] for id in rows["question"]], rows["repeat"].to_list()] = np.where(
        rows["status"] == "ok", rows["log_odds"], -np.inf
    )
    return found


def _statuses(verdicts: pl.DataFrame, arm: str) -> dict[str, int]:
    invalid = verdicts.filter(col("arm") == arm, col("status") != "ok")
    return dict(invalid["status"].value_counts().sort("status").rows())


def _figures(
    grader: Grader,
    statuses: dict[str, int],
    views: graders.Views,
    held_out: Mask,
    limits: Sequence[float],
    cost: ArmCost | None,
) -> GraderFigures:
    accepted = views.of_all(grader.accepted)
    if ungraded := accepted.invalid - sum(statuses.values()):
        statuses = statuses | {"ungraded": ungraded}
    if not (views.labelled and accepted.n):
        return GraderFigures(accepted.n, accepted.invalid, statuses, accepted)
    sample, grader = views.labelled, grader.only(views.covered)
    found = graders.errors(sample, grader, limits[0], held_out[views.covered])
    return GraderFigures(
        accepted.n,
        accepted.invalid,
        statuses,
        accepted,
        **vars(found),
        cost_per_catch=_cost_per_catch(cost, found.caught.value),
        fitness=_fitness(found, graders.errors_at_worst(sample.after(views.draws), grader), limits),
        audits=[
            a for b in BUDGETS if (a := audit(sample, grader.scores, b)).audited and a.caught.n
        ],
    )


def _cost_per_catch(cost: ArmCost | None, caught: float | None) -> CostPerCatch | None:
    if not (cost and caught):
        return None
    catches, tokens = caught * cost.questions, cost.input_tokens + cost.output_tokens
    return CostPerCatch(
        cost.calls / catches, tokens / catches, cost.dollars and cost.dollars / catches
    )


def _fitness(
    found: graders.Errors, at_worst: Sequence[Estimate], limits: Sequence[float]
) -> Fitness:
    results = set(
        map(error_result, (found.false_accepts, found.false_rejects), at_worst, limits, strict=True)
    )
    if "broken" in results:
        return "not good enough"
    return "undecided" if "undecided" in results else "good enough"


def _differing(settings: Settings, a: str, b: str) -> set[str]:
    keys = (settings[a].keys() | settings[b].keys()) - {"source", "paraphraser"}
    return {key for key in keys if settings[a].get(key) != settings[b].get(key)}


def _steps(settings: Settings) -> Iterator[tuple[str, str]]:
    earlier: list[str] = []
    for name in (name for name in settings if "probe" not in settings[name]):
        alike = (
            n for n in earlier[::-1] if not {"judge", "prompts"} & _differing(settings, n, name)
        )
        if before := next(alike, None):
            yield name, before
        earlier.append(name)


def _probed(settings: Settings) -> list[tuple[str, str]]:
    probed = [name for name in settings if "probe" in settings[name]]
    plain = [name for name in settings if name not in probed]
    return [(a, b) for b in plain for a in probed if _differing(settings, a, b) == {"probe"}]


def _other_judges(settings: Settings, a: str, b: str) -> bool:
    differing = _differing(settings, a, b)
    return "judge" in differing and not differing & {"protocol", "filter"}
