"""A grading run's figures in words."""

import shlex
from collections.abc import Iterator
from math import ceil

from moot.grading.report import teams
from moot.grading.report.analysis import GradeAnalysis, GraderFigures
from moot.grading.report.findings import Finding
from moot.reporting.numbers import counted, interval, rate, reasons
from moot.reporting.wording import ENOUGH_GROUPS, common_caveats
from moot.stats.graders import Change
from moot.stats.intervals import Estimate

# With no error among n answers, the interval ends near this number divided by n.
_BOUND_WITH_NO_ERRORS = 4


def scale(analysis: GradeAnalysis) -> str:
    labels = analysis.labels
    labelled = f", {labels.counted:,} labelled ({labels.wrong:,} wrong)" if labels.counted else ""
    return f"{analysis.data}: {counted(analysis.questions, 'answer')}{labelled}"


def method(analysis: GradeAnalysis) -> str:
    weighted = " Labels are weighted as they were sampled." * (
        analysis.labels.design in ("drawn", "stated random")
    )
    return f"Ranges are 95% intervals, clustered by group.{weighted}"


def findings(analysis: GradeAnalysis) -> dict[str, list[str]]:
    limits = (
        f"at most {analysis.max_false_accepts:.0%} false accepts and "
        f"{analysis.max_false_rejects:.0%} false rejects"
    )
    sections = {
        f"Is the judge good enough, with {limits}?": [
            _fitness(name, arm, analysis) for name, arm in analysis.arms.items() if arm.fitness
        ],
        **teams.sentences(analysis),
        "Steps most likely to be wrong": list(map(_finding, analysis.rejected_steps)),
        "Probes": list(_probes(analysis)),
        "Bear in mind": list(_caveats(analysis)),
        "Next": list(_next_steps(analysis)),
    }
    return {heading: sentences for heading, sentences in sections.items() if sentences}


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split(maxsplit=most)[:most])
    return line if len(line) <= most else f"{line[: most - 3]}..."


def _finding(found: Finding) -> str:
    evidence = shortened(" ".join(found.evidence), 140) or "none was found."
    point = f" Point: {shortened(found.point, 60)}" if found.point else ""
    reasons = f" Reasons: {shortened(found.reasons[0], 140)}" if found.reasons else ""
    return (
        f"{found.id}, step {found.step} ({found.arm}, {found.p_wrong:.0%} wrong): "
        f'"{shortened(found.text, 140)}"{point} Evidence: {evidence}{reasons}'
    )


def _fitness(name: str, arm: GraderFigures, analysis: GradeAnalysis) -> str:
    assert arm.false_accepts
    assert arm.false_rejects
    errors = {
        "accepts {} of wrong answers": (arm.false_accepts, analysis.max_false_accepts),
        "rejects {} of right answers": (arm.false_rejects, analysis.max_false_rejects),
    }

    def described(phrases: Iterator[str]) -> str:
        return " and ".join(phrase.format(rate(errors[phrase][0])) for phrase in phrases)

    if arm.fitness == "good enough":
        return f"{name}: yes. It {described(iter(errors))}."
    if arm.fitness == "not good enough":
        return f"{name}: no. It {described(p for p, (e, m) in errors.items() if (e.low or 0) > m)}."
    if unseen := [phrase for phrase, (estimate, _) in errors.items() if not estimate.n]:
        return f"{name}: undecided. It has judged no {unseen[0].split()[-2]} answer with a label."
    if doubtful := described(p for p, (e, m) in errors.items() if e.high is None or e.high > m):
        return f"{name}: undecided. It {doubtful}."
    draws = analysis.labels.draws
    allowances = [
        *["the answers with no verdict"] * bool(arm.invalid),
        *[f"the chance of a fluke in {draws} draws"] * (draws > 1),
    ]
    return f"{name}: undecided. It passes, but not after allowing for {' and '.join(allowances)}."


def _probes(analysis: GradeAnalysis) -> Iterator[str]:
    def moved(change: Change) -> Estimate | None:
        shifts = (change.accepted, change.on_wrong)
        return next((s for s in shifts if s and ((s.low or 0) > 0 or (s.high or 0) < 0)), None)

    for change in analysis.probes:
        if (shift := moved(change)) and shift.value is not None:
            which = "answers" if shift is change.accepted else "wrong answers"
            yield (
                f"{change.arm} moves the share of {which} accepted by {100 * shift.value:+.0f} "
                f"points ({interval(shift.low, shift.high, places=0)})."
            )
    if analysis.probes and not any(map(moved, analysis.probes)):
        yield "No probe moved the share accepted by more than chance might."


def _caveats(analysis: GradeAnalysis) -> Iterator[str]:
    labels = analysis.labels
    yield from {
        "none": ["With no labels, nobody knows how often these verdicts are wrong."],
        "stated random": ["The error rates rest on your word that the labels are a random sample."],
        "undrawn": [
            f"There are no error rates, because the {counted(labels.given, 'label')} came without "
            "a draw and may favour some answers. If the answers were chosen at random, say so "
            "with --random-labels."
        ],
        "not random": [
            "The labels were stated to be a random sample, but they all say wrong or follow a "
            "grader's scores, so there are no error rates."
        ],
        "incomplete": ["One stratum of the sample has no label yet, so there are no error rates."],
    }.get(labels.design, [])
    if labels.unreturned:
        yield (
            f"No label has come for {counted(labels.unreturned, 'sampled answer')}, so each "
            "interval spans their being right and their being wrong."
        )
    if labels.counted and (waiting := labels.outstanding - labels.unreturned):
        yield f"A later draw will count once it is labelled: {counted(waiting, 'answer')} to go."
    if labels.counted and (extra := labels.given - labels.counted):
        yield f"The estimates leave out {counted(extra, 'label')} from outside the sample."
    if labels.uncovered:
        yield f"Error rates leave out {counted(labels.uncovered, 'answer')} added since the draw."
    if analysis.groups < ENOUGH_GROUPS <= analysis.questions:
        yield "If answers in one group are independent after all, pass --column group="
    for name, arm in analysis.arms.items():
        if arm.invalid:
            missed = counted(arm.invalid, "answer")
            yield f"{name} has no verdict on {missed} ({reasons(arm.statuses)})."
    statuses = {status for arm in analysis.arms.values() for status in arm.statuses}
    yield from common_caveats(analysis, statuses)


def _next_steps(analysis: GradeAnalysis) -> Iterator[str]:
    labels, run = analysis.labels, shlex.quote(str(analysis.run))
    undecided = any(arm.fitness == "undecided" for arm in analysis.arms.values())
    if labels.outstanding and not labels.counted:
        yield f"Fill in the sheet, then run: moot label {run} --join SHEET"
    elif not labels.counted:
        yield f"Draw a sample for an expert to label: moot label {run}"
    elif labels.unreturned:
        yield f"Have an expert settle the answers that lack a label: moot label {run} --size 0"
    elif undecided and labels.design != "all":
        least = ceil(_BOUND_WITH_NO_ERRORS / analysis.max_false_accepts)
        need = f"Even a perfect judge needs {least} wrong answers or more to pass. " * (
            labels.wrong < least
        )
        yield f"{need}Label more: moot label {run}"
    yield f"List every answer, the most suspect first: moot export {run} answers.csv"
    if analysis.rejected_steps:
        yield f"List every step that was read: moot export {run} findings.csv --what findings"
