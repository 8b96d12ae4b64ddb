"""Where each student lies between its supervisor and its ceiling."""

from collections.abc import Callable

from matplotlib.figure import Figure

from moot.reporting.charts import INK, PALETTE, dot_with_bar, name_rows, rows_figure
from moot.train.weak_to_strong.report.analysis import TransferAnalysis
from moot.train.weak_to_strong.report.tables import names


def charts(analysis: TransferAnalysis) -> dict[str, Callable[[TransferAnalysis], Figure]]:
    return {"transfer": _transfer}


def _transfer(analysis: TransferAnalysis) -> Figure:
    figure = rows_figure(titles := names(analysis), margin=1.0)
    axes = figure.add_subplot(xlabel="Accuracy. A dot is a student, with its 95% interval.")
    for row, each in enumerate(analysis.conditions.values()):
        student = each.student
        dot_with_bar(axes, row, student.value or 0, student.low, student.high, PALETTE[1])
        for role, colour in (("weak", PALETTE[0]), ("ceiling", INK)):
            value, label = getattr(each, role).value, None if row else role
            axes.plot(
                value, row, "|", color=colour, markersize=18, markeredgewidth=2.5, label=label
            )
    name_rows(axes, titles)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure
