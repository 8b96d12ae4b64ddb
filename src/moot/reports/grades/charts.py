"""The charts of a grading run. Both need labels."""

from collections.abc import Callable
from itertools import cycle

from matplotlib.figure import Figure

from moot.reports.drawing import (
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
from moot.reports.grades.analysis import GradeAnalysis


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


def charts(analysis: GradeAnalysis) -> dict[str, Callable[[GradeAnalysis], Figure]]:
    return {"errors": _errors, "abstention": _abstention} if analysis.labels.counted else {}
