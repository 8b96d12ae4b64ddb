"""Charts, as SVG or PDF."""

import io
import textwrap
from collections.abc import Callable
from itertools import cycle

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from moot.reports.analysis import Analysis

INK, MUTED, RULE = "#1f2430", "#697082", "#e3e5ea"
BASELINES = {"blind": "#8a90a0", "expert": INK}
PALETTE = ("#d9822b", "#2563c9", "#1a9272", "#b5449a", "#7a5cd6", "#c2413b", "#5f8f1f", "#1597b5")
# Bins with fewer judgements than this are mostly noise.
MIN_BIN = 5
_STYLE = {
    "font.size": 10,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": RULE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": RULE,
    "svg.hashsalt": "moot",
    "pdf.fonttype": 42,
}


def _colours(analysis: Analysis) -> dict[str, str]:
    others = cycle(PALETTE)
    return {
        n: BASELINES.get(arm["protocol"]) or next(others) for n, arm in analysis.settings.items()
    }


def _label(name: str) -> str:
    return textwrap.fill("".join(filter(str.isprintable, name)), 44)


def _accuracy(analysis: Analysis) -> Figure:
    lines = max(_label(name).count("\n") for name in analysis.arms) + 1
    figure = Figure(
        figsize=(8.6, 0.7 + (0.34 + 0.12 * lines) * len(analysis.arms)), layout="constrained"
    )
    axes: Axes = figure.add_subplot()
    colours = _colours(analysis)
    lowest = min((arm.low or arm.accuracy or 0 for arm in analysis.arms.values()), default=0)
    left = max(-0.02, min(0.4, lowest - 0.05))
    for row, (name, arm) in enumerate(analysis.arms.items()):
        if arm.accuracy is None:
            axes.text(0.51, row, "no valid verdict", va="center", color=MUTED)
            continue
        if arm.low is not None and arm.high is not None:
            axes.plot(
                [arm.low, arm.high],
                [row, row],
                color=colours[name],
                lw=7,
                alpha=0.3,
                solid_capstyle="butt",
            )
        axes.plot(arm.accuracy, row, "o", color=colours[name], markersize=8)
        label = f"{arm.accuracy:.1%}" + (f" ({arm.invalid} invalid)" if arm.invalid else "")
        axes.annotate(
            label,
            (1, row),
            xycoords=("axes fraction", "data"),
            xytext=(8, 0),
            textcoords="offset points",
            va="center",
        )
    axes.axvline(0.5, color=MUTED, linestyle=(0, (3, 3)), linewidth=0.9)
    axes.set_yticks(range(len(analysis.arms)), map(_label, analysis.arms), color=INK)
    axes.set(xlim=(left, 1.01), ylim=(len(analysis.arms) - 0.5, -0.5))
    axes.set_xlabel("Judge's accuracy, with 95% interval. The dashed line is chance.")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(length=0, pad=6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return figure


def _calibration(analysis: Analysis) -> Figure:
    figure = Figure(figsize=(8.6, max(3.4, 0.3 * len(analysis.arms))), layout="constrained")
    axes: Axes = figure.add_subplot()
    axes.plot(
        [0.5, 1],
        [0.5, 1],
        color=MUTED,
        linestyle=(0, (3, 3)),
        linewidth=0.9,
        label="perfect calibration",
    )
    for name, colour in _colours(analysis).items():
        if bins := [bin for bin in analysis.arms[name].calibration.bins if bin.n >= MIN_BIN]:
            points = [bin.confidence for bin in bins], [bin.accuracy for bin in bins]
            axes.plot(*points, "o-", color=colour, markersize=5, label=_label(name))
    axes.set(xlim=(0.5, 1.01), ylim=(-0.03, 1.03), ylabel="How often it was right")
    axes.set_xlabel(f"How sure the judge was (bins of {MIN_BIN} verdicts or more)")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(length=0, pad=6)
    axes.grid()
    figure.legend(loc="outside right upper", frameon=False)
    return figure


CHARTS: dict[str, Callable[[Analysis], Figure]] = {
    "accuracy": _accuracy,
    "calibration": _calibration,
}


def draw(name: str, analysis: Analysis, format: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        undated = {"Date": None} if format == "svg" else {"CreationDate": None}
        CHARTS[name](analysis).savefig(buffer, format=format, metadata=undated)
    return buffer.getvalue()
