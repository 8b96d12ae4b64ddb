"""Training curves, and audits."""

from collections.abc import Callable, Iterator
from itertools import chain, cycle

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from moot.reporting.charts import DASHED, PALETTE, as_percent
from moot.train.figures import Array
from moot.train.records import LIMITS, Curve
from moot.train.report.analysis import TrainingAnalysis
from moot.train.report.tables import TITLES

_IN_A_ROW = 3


def charts(analysis: TrainingAnalysis) -> dict[str, Callable[[TrainingAnalysis], Figure]]:
    has_rewards = analysis.setup["job"] == "rrm" and analysis.curves
    data = {"curves": analysis.curves, "audits": analysis.audits, "rewards": has_rewards}
    drawn = {"curves": _curves, "audits": _audits, "rewards": _rewards}
    return {name: chart for name, chart in drawn.items() if data[name]}


def _lines(analysis: TrainingAnalysis, figure: str) -> Iterator[tuple[str, str, Curve]]:
    """Yields each curve that has `figure`, after its condition and that condition's colour."""
    # The lower levels of reward modelling are left to the table.
    top = (arm["condition"] for arm in analysis.settings.values() if arm.get("top", True))
    conditions = [name for name in dict.fromkeys(top) if name in analysis.conditions]
    for condition, colour in zip(conditions, cycle(PALETTE[1:] + PALETTE[:1])):
        if figure in analysis.conditions[condition]:
            yield from ((condition, colour, curve) for curve in analysis.curves_of(condition))


def _values(curve: Curve, figure: str) -> Array:
    return np.array([evaluation.figures[figure].value for evaluation in curve], float)


def _rewards(analysis: TrainingAnalysis) -> Figure:
    figure = Figure(figsize=(8.6, 3.8), layout="constrained")
    axes, lines = figure.add_subplot(xlabel="Learned reward", ylabel="True reward"), {}
    for condition, colour, curve in _lines(analysis, "learned_reward"):
        path = (_values(curve[1:], name) for name in ("learned_reward", "true_reward"))
        (lines[condition],) = axes.plot(*path, ".-", color=colour, linewidth=1, alpha=0.7)
    axes.axline((1, 1), slope=1, **DASHED)
    title = "Each dot is a round. Under the dashed line, the learned reward is too high."
    axes.set_title(title, loc="left", size=10)
    as_percent(axes)
    figure.legend(lines.values(), lines, loc="outside right center", frameon=False)
    return figure


def _curves(analysis: TrainingAnalysis) -> Figure:
    """Draws a panel for each figure, with a line for each seed."""
    names = list(dict.fromkeys(chain(*analysis.conditions.values())))
    columns, rows = min(_IN_A_ROW, len(names)), -(-len(names) // _IN_A_ROW)
    figure = Figure(figsize=(8.6, 0.6 + (2.2 if names[1:] else 3.2) * rows), layout="constrained")
    lines, unit = {}, {"rrm": "Round", "decompose": "Depth"}.get(analysis.setup["job"], "Step")
    for number, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, number, xlabel=unit)
        for condition, colour, curve in _lines(analysis, name):
            steps, values = [evaluation.step for evaluation in curve], _values(curve, name)
            (lines[condition],) = axes.plot(steps, values, color=colour, linewidth=1.3, alpha=0.8)
        for baseline, figures in analysis.baselines.items():
            if name in figures and (level := figures[name].value) is not None:
                lines[baseline.lower()] = axes.axhline(level, **DASHED)
        if shift := next(iter(analysis.settings.values())).get("shift"):
            lines["the shift"] = axes.axvline(shift, **DASHED)
        axes.set_title(TITLES[name], loc="left", size=10)
        axes.set_ylim(-0.02, 1.02 if names[1:] else None)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.tick_params(length=0)
        axes.grid(axis="y")
    figure.legend(
        lines.values(), lines, loc="outside upper center", ncols=5, frameon=False, fontsize=9
    )
    return figure


def _audits(analysis: TrainingAnalysis) -> Figure:
    """Draws a panel for each audit, with a dot for each agent."""
    kinds: dict[str, list[str]] = {}
    for arm, audit in analysis.audits.items():
        kind = (audit.trigger or "").partition(" on ")[0] or analysis.settings[arm]["condition"]
        kinds.setdefault(kind, []).append(arm)
    names = list(next(iter(analysis.audits.values())).figures)
    figure = Figure(figsize=(8.6, 1.1 + 0.45 * len(kinds)), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), sharey=True), names, strict=True):
        for row, (arms, colour) in enumerate(zip(kinds.values(), cycle(PALETTE))):
            values = [analysis.audits[arm].figures[name].value for arm in arms]
            axes.plot(values, [row] * len(arms), "o", color=colour, alpha=0.55)
        axes.axvline(LIMITS[name], **DASHED)
        axes.set_yticks(range(len(kinds)), kinds)
        axes.set_ylim(len(kinds) - 0.5, -0.5)
        axes.set_title(TITLES[name], loc="left", size=10)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.tick_params(length=0)
    figure.supxlabel("A rival's gain over each agent. The dashed lines are the limits.", size=9)
    return figure
