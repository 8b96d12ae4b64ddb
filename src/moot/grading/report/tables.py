"""The tables of a grading run."""

from collections.abc import Iterator, Sequence
from math import floor, log10

from moot.grading.report import teams, wording
from moot.grading.report.analysis import GradeAnalysis
from moot.grading.report.points import points_table
from moot.grading.report.wording import shortened
from moot.reporting.costs import cost_table
from moot.reporting.document import Document
from moot.reporting.numbers import amount, decimal, dollars, interval, percent, points, rate
from moot.reporting.table import Row, Table, filled, table
from moot.reporting.wording import spending
from moot.stats.graders import Change, Together
from moot.stats.intervals import Estimate
from moot.stats.verdicts import EXISTING


def document(analysis: GradeAnalysis) -> Document:
    tables = _all_tables(analysis)
    headline = (
        "graders",
        "points",
        "steps",
        "repeats",
        "pass_rate",
        *(f"by_{c}" for c in analysis.by),
    )
    return Document(
        wording.scale(analysis),
        tables,
        [name for name in (*headline, "audits", "suspects") if name in tables],
        wording.findings(analysis),
        wording.method(analysis) + spending(analysis),
    )


def _all_tables(analysis: GradeAnalysis) -> dict[str, Table]:
    return filled(
        graders=table(
            "How often the judge was fooled",
            "False accepts are a share of the wrong answers, and false rejects of the right ones. "
            "AUROC is the chance that a right answer scores above a wrong one."
            if analysis.labels.counted
            else "",
            _graders(analysis),
        ),
        points=points_table(analysis.points),
        steps=table(
            "Whether the wrong step was named",
            "On the answers that have step labels. An arm names a step by rejecting it, and names "
            "none by accepting the answer. A tie or a missing verdict counts as a miss.",
            _steps(analysis),
        ),
        repeats=table(
            "If an answer must win every debate",
            "Independent debates would multiply the chance that a wrong answer passes one. The "
            "correlation is between two debates' log-odds on the same wrong answer.",
            _repeats(analysis),
        ),
        pass_rate=table(
            "The model's true pass rate",
            "Each arm's scores on all the answers, corrected by its errors on the labelled ones. "
            "Choose the arm beforehand: the narrowest of several intervals is too narrow.",
            _pass_rates(analysis),
        ),
        **teams.breakdown_tables(analysis),
        audits=teams.audit_table(analysis),
        thresholds=table(
            f"A threshold for {analysis.max_false_accepts:.0%} false accepts",
            "It is chosen on half of the labels, and the rates are from the other half. A judge's "
            "score is its probability that the answer is right.",
            _thresholds(analysis),
        ),
        abstention=table(
            "If the judge may abstain",
            "It keeps the verdicts that it is surest of: those whose score lies at least the "
            "margin from its pass mark. The error is the share of those that are wrong.",
            _abstention(analysis),
        ),
        changes=table(
            "What each step adds",
            "The change in the share accepted, in points, on the answers valid in both arms. A "
            "helpful step lowers it on wrong answers, and not on right ones.",
            _changes(analysis.changes),
            labels=2,
        ),
        probes=table(
            "Probes",
            "The change in the share accepted, in points, when the same answer is presented "
            "differently. A sound judge does not move. A paraphrase that alters a number is "
            "invalid, but one may still alter the meaning.",
            _changes(analysis.probes),
            labels=2,
        ),
        coincidence=table(
            "Whether judges make the same errors",
            "If two judges err together more often than they would independently, asking both "
            "adds less than it seems to.",
            _coincidence(analysis),
            labels=2,
        ),
        catches=table(
            "Cost of each error caught",
            "An arm's whole cost, over the number of wrong answers that it rejects.",
            _catches(analysis),
        ),
        suspects=table("Most likely to be wrong", "", _suspects(analysis), labels=4),
        costs=cost_table(analysis.costs),
    )


def _graders(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        yield {
            "Arm": name,
            "Accepted": rate(arm.accepted),
            "False accepts": rate(arm.false_accepts) if arm.false_accepts else None,
            "False rejects": rate(arm.false_rejects) if arm.false_rejects else None,
            "AUROC": amount(arm.auroc) if arm.auroc else None,
            "Invalid": arm.invalid,
        }


def _steps(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, found in analysis.steps.items():
        yield {
            "Arm": name,
            "First wrong step, or none": rate(found.first_or_none),
            "If one is wrong": rate(found.first),
            "If none is": rate(found.none),
            "Named step is wrong": rate(found.any_wrong),
            "n": found.first_or_none.n,
        }


def _pass_rates(analysis: GradeAnalysis) -> Iterator[Row]:
    estimates = {"none": analysis.pass_rate}
    if analysis.labels.design != "all":
        estimates |= {name: arm.pass_rate for name, arm in analysis.arms.items()}
    for name, estimate in estimates.items():
        if estimate:
            yield {
                "Arm that helps the labels": name,
                "True pass rate": percent(estimate.value),
                "95% interval": interval(estimate.low, estimate.high),
            }


def _suspects(analysis: GradeAnalysis) -> Iterator[Row]:
    for suspect in analysis.suspects[:5]:
        yield {
            "Id": suspect.id,
            "Prompt": shortened(suspect.request, 36),
            "Response": shortened(suspect.response, 36),
            "Label": suspect.label,
            "Judged wrong": percent(suspect.p_wrong),
        }


def _score(score: float) -> str:
    """Shows enough digits to tell a score from 1, since a confident judge's all lie near it."""
    nines = -floor(log10(1 - score)) if 0 < score < 1 else 0
    return f"{score:.{4 + nines}g}"


def _thresholds(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        if arm.fitness:
            found = arm.threshold
            yield {
                "Arm": name,
                "Accept above": _score(found.above) if found else "too few wrong answers",
                "False accepts": rate(found.false_accepts) if found else None,
                "False rejects": rate(found.false_rejects) if found else None,
            }


def _abstention(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        for index, point in enumerate(arm.abstention):
            yield {
                "Arm": "" if index else name,
                "Coverage": f"{point.coverage:.0%}",
                "Margin": f"{point.margin:.4g}",
                "Error": rate(point.error),
            }


def _shift(estimate: Estimate | None) -> str | None:
    if estimate is None:
        return None
    ends = "" if estimate.low is None else f" ({interval(estimate.low, estimate.high, places=0)})"
    return points(estimate.value) + ends


def _changes(changes: Sequence[Change]) -> Iterator[Row]:
    for change in changes:
        yield {
            "Arm": change.arm,
            "Against": change.against,
            "All answers": _shift(change.accepted),
            "Wrong ones": _shift(change.on_wrong),
            "Right ones": _shift(change.on_right),
            "Flipped": percent(change.flipped.value),
            "n": change.accepted.n,
        }


def _coincidence(analysis: GradeAnalysis) -> Iterator[Row]:
    def against_chance(errors: Together | None) -> str | None:
        return f"{rate(errors.both)}; {percent(errors.if_independent)}" if errors else None

    for pair in analysis.coincidence:
        yield {
            "Arm": pair.arms[0],
            "And": pair.arms[1],
            "Agree": rate(pair.agreement),
            "Both accept a wrong answer; if independent": against_chance(pair.false_accepts),
            "Both reject a right answer; if independent": against_chance(pair.false_rejects),
        }


def _catches(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, arm in analysis.arms.items():
        if arm.caught and name != EXISTING:
            cost = arm.cost_per_catch
            yield {
                "Arm": name,
                "Wrong and rejected": rate(arm.caught),
                "Calls": decimal(cost.calls if cost else None, 1),
                "Tokens": round(cost.tokens) if cost else None,
                "Cost": dollars(cost.dollars) if cost and cost.dollars else None,
            }


def _repeats(analysis: GradeAnalysis) -> Iterator[Row]:
    for name, found in analysis.repeats.items():
        for number, rule in enumerate(found.rules):
            yield {
                "Arm": "" if number else name,
                "Debates": rule.debates,
                "Wrong released": rate(rule.wrong_released),
                "If independent": percent(rule.if_independent) if number else "",
                "Right withheld": rate(rule.right_withheld),
                "Correlation": "" if number else decimal(found.correlation, 2),
            }
