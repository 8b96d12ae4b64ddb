"""The charts of a grading run. All need labels."""

from collections.abc import Callable
from itertools import cycle

from matplotlib.figure import Figure

from moot.grading.report.analysis import GradeAnalysis
from moot.reporting.charts import (
    DASHED,
    INK,
    MUTED,
    PALETTE,
    as_percent,
    dot_with_bar,
    label,
    name_rows,
    rows_figure,
)


def _colours(analysis: GradeAnalysis) -> dict[str, str]:
    return dict(zip(analysis.arms, cycle(PALETTE)))


def _errors(analysis: GradeAnalysis) -> Figure:
    figure = rows_figure(analysis.arms, margin=1.0)
    panels = figure.subplots(1, 2, sharey=True, gridspec_kw={"wspace": 0.08})
    kinds = {
        "false_accepts": ("Wrong answers accepted", analysis.max_false_accepts),
        "false_rejects": ("Right answers rejected", analysis.max_false_rejects),
    }
    for axes, (kind, (title, limit)) in zip(panels, kinds.items(), strict=True):
        for row, (name, colour) in enumerate(_colours(analysis).items()):
            if (found := getattr(analysis.arms[name], kind)) and found.value is not None:
                dot_with_bar(axes, row, found.value, found.low, found.high, colour)
        axes.axvline(limit, **DASHED)
        axes.set(xlim=(-0.03, 1.03))
        axes.set_title(title, loc="left", size=10, color=INK)
        name_rows(axes, analysis.arms)
    figure.supxlabel("With 95% intervals. The dashed lines are the limits.", size=10, color=MUTED)
    return figure


def _abstention(analysis: GradeAnalysis) -> Figure:
    figure = Figure(figsize=(8.6, max(3.2, 0.3 * len(analysis.arms))), layout="constrained")
    axes = figure.add_subplot()
    for name, colour in _colours(analysis).items():
        if points := [p for p in analysis.arms[name].abstention if p.error.value is not None]:
            errors = [point.error.value or 0 for point in points]
            coverages = [point.coverage for point in points]
            axes.plot(coverages, errors, "o-", color=colour, markersize=5, label=label(name))
    axes.set(xlabel="Coverage: the share of answers on which the judge does not abstain")
    axes.set(ylabel="Verdicts that are wrong", xlim=(0.25, 1.02))
    axes.set_ylim(bottom=0)
    as_percent(axes)
    if axes.lines:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def _repeats(analysis: GradeAnalysis) -> Figure:
    figure = Figure(figsize=(8.6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Right answers withheld", ylabel="Wrong answers released")
    rules = [(name, rule) for name, found in analysis.repeats.items() for rule in found.rules]
    for (name, rule), colour in zip(rules, cycle(PALETTE)):
        title = f"{label(name)}, n = {rule.debates}"
        axes.plot(*zip(*rule.trade_off, strict=True), color=colour, label=title)
        at = rule.right_withheld.value or 0, rule.wrong_released.value or 0
        axes.plot(*at, "o", color=colour, markersize=8, clip_on=False)
    axes.plot([0, 1], [1, 0], label="chance", **DASHED)
    axes.set_title("Each line moves the threshold. A dot is the one in use.", loc="left", size=10)
    as_percent(axes)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def charts(analysis: GradeAnalysis) -> dict[str, Callable[[GradeAnalysis], Figure]]:
    if not analysis.labels.counted:
        return {}
    return {"errors": _errors, "abstention": _abstention} | (
        {"repeats": _repeats} if analysis.repeats else {}
    )
