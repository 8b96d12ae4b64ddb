"""The tables and sentences about models, audits and limits."""

from collections.abc import Iterator

from moot.grading.report.analysis import GradeAnalysis
from moot.grading.report.breakdown import MODEL_COLUMNS, Breakdown, SliceDifference
from moot.reporting.numbers import counted, interval, rate
from moot.reporting.table import Row, Table, table


def breakdown_tables(analysis: GradeAnalysis) -> dict[str, Table]:
    return {
        f"by_{column}": table(
            f"By {column}",
            "The share that an arm accepts is the judge's rate, with all of the judge's errors. "
            + "The true pass rate is corrected by the labels." * bool(analysis.labels.counted),
            _slices(analysis, column, found),
        )
        for column, found in analysis.by.items()
    }


def _slices(analysis: GradeAnalysis, column: str, found: Breakdown) -> Iterator[Row]:
    for value, each in found.slices.items():
        true = rate(each.pass_rate) if each.pass_rate else "too few labels"
        yield {
            column: value,
            "Answers": each.n,
            f"Judge's rate ({analysis.deciding_arm})": rate(each.accepted),
            "No verdict": each.accepted.invalid or None,
            "True pass rate": true if analysis.labels.counted else None,
        }


def audit_table(analysis: GradeAnalysis) -> Table:
    return table(
        "Wrong answers caught by an audit",
        "An auditor reads the answers that the arm scores lowest. One with no verdict is never "
        "reached, and among equal scores the right answers come first.",
        _audits(analysis),
    )


def _audits(analysis: GradeAnalysis) -> Iterator[Row]:
    audits = {name: arm.audits for name, arm in analysis.arms.items() if arm.audits}
    for name, found in audits.items():
        yield {"Arm": name, **{_budget(a.budget, a.audited): rate(a.caught) for a in found}}
    for found in list(audits.values())[:1]:
        best = {_budget(a.budget, a.audited): f"{a.at_best or 0:.0%}" for a in found}
        yield {"Arm": "(a perfect ranking)", **best}


def _budget(budget: float, audited: int) -> str:
    return f"Audit {budget:.0%} ({counted(audited, 'answer')})"


def sentences(analysis: GradeAnalysis) -> dict[str, list[str]]:
    """Returns the differences within each column and the limits, under their headings."""
    return {
        **{
            f"Differences by {column}": [
                _difference(each, column, found.paired_on)
                for each in sorted(found.differences, key=lambda d: not d.significant)
            ]
            for column, found in analysis.by.items()
        },
        "Limits": [f"{limit.result.capitalize()}. {limit.reason}" for limit in analysis.limits],
    }


def _difference(found: SliceDifference, column: str, paired_on: str) -> str:
    prefix = "" if column in MODEL_COLUMNS else f"{column} "
    ahead, behind = prefix + found.value, prefix + found.against
    value, low, high = found.difference.value, found.difference.low, found.difference.high
    if value is None or low is None or high is None:
        return f"{ahead} and {behind} have too few independent verdicts to compare."
    if value < 0:
        ahead, behind, value, low, high = behind, ahead, -value, -high, -low
    unit = paired_on if paired_on in ("prompt", "group") else "task"
    basis = f"on {counted(found.pairs, f'shared {unit}')}" if found.pairs else "unpaired"
    size = f"{100 * value:.1f} points ({interval(low, high)})"
    said = f"{ahead} {'beats' if found.significant else 'leads'} {behind} by {size}"
    said = said if round(value, 4) else f"{ahead} and {behind} are level, at {size},"
    measure = "true pass rate" if found.corrected else "the judge's rate"
    doubt = " That could be chance" + ", among so many comparisons" * (low > 0) + "."
    return f"{said} in {measure}, {basis}.{'' if found.significant else doubt}"
