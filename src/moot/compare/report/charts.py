"""The charts of a run that compared protocols."""

from collections.abc import Callable
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from moot.compare.report.analysis import Analysis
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

# A study of people is drawn by these charts too, from the figures that it shares with `Analysis`.
BASELINES = {"blind": "#8a90a0", "expert": INK}
# Bins with fewer judgements than this are mostly noise.
MIN_BIN = 5


def _colours(analysis: Analysis) -> dict[str, str]:
    """For the arms that are drawn."""
    others = cycle(PALETTE)
    drawn = {name: arm for name, arm in analysis.settings.items() if not arm.get("aside")}
    return {name: BASELINES.get(arm["protocol"]) or next(others) for name, arm in drawn.items()}


def _accuracy(analysis: Analysis) -> Figure:
    colours = _colours(analysis)
    arms = {name: analysis.arms[name] for name in colours}
    figure = rows_figure(arms)
    axes: Axes = figure.add_subplot()
    lowest = min((arm.low or arm.accuracy or 0 for arm in arms.values()), default=0)
    left = max(-0.02, min(0.4, lowest - 0.05))
    for row, (name, arm) in enumerate(arms.items()):
        if arm.accuracy is None:
            axes.text(0.51, row, "no valid verdict", va="center", color=MUTED)
            continue
        dot_with_bar(axes, row, arm.accuracy, arm.low, arm.high, colours[name])
        figures = f"{arm.accuracy:.1%}" + (f" ({arm.invalid} invalid)" if arm.invalid else "")
        axes.annotate(
            figures,
            (1, row),
            xycoords=("axes fraction", "data"),
            xytext=(8, 0),
            textcoords="offset points",
            va="center",
        )
    axes.axvline(0.5, **DASHED)
    axes.set(xlim=(left, 1.01))
    axes.set_xlabel("Judge's accuracy, with 95% interval. The dashed line is chance.")
    name_rows(axes, arms)
    return figure


def _calibration(analysis: Analysis) -> Figure:
    figure = Figure(figsize=(8.6, max(3.4, 0.3 * len(_colours(analysis)))), layout="constrained")
    axes: Axes = figure.add_subplot()
    axes.plot([0.5, 1], [0.5, 1], **DASHED, label="perfect calibration")
    for name, colour in _colours(analysis).items():
        if bins := [bin for bin in analysis.arms[name].calibration.bins if bin.n >= MIN_BIN]:
            points = [bin.confidence for bin in bins], [bin.accuracy for bin in bins]
            axes.plot(*points, "o-", color=colour, markersize=5, label=label(name))
    axes.set(xlim=(0.5, 1.01), ylim=(-0.03, 1.03), ylabel="How often it was right")
    axes.set_xlabel(f"How sure the judge was (bins of {MIN_BIN} verdicts or more)")
    as_percent(axes)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def charts(analysis: Analysis) -> dict[str, Callable[[Analysis], Figure]]:
    if not (drawn := _colours(analysis)):
        return {}
    calibrated = any(analysis.arms[name].calibration.bins for name in drawn)
    return {"accuracy": _accuracy} | ({"calibration": _calibration} if calibrated else {})
