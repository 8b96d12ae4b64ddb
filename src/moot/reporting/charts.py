"""The look that all charts share, and saving one as SVG, PDF or PNG."""

import io
import textwrap
from collections.abc import Callable, Collection
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from moot.files import one_line

INK, MUTED, RULE = "#1f2430", "#697082", "#e3e5ea"
PALETTE = ("#d9822b", "#2563c9", "#1a9272", "#b5449a", "#7a5cd6", "#c2413b", "#5f8f1f", "#1597b5")
DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (3, 3)), "linewidth": 0.9}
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


def draw[Figures](chart: Callable[[Figures], Figure], figures: Figures, format: str) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        chart(figures).savefig(buffer, format=format, metadata=undated, dpi=150)
    return buffer.getvalue()


def label(name: str) -> str:
    return textwrap.fill(one_line(name), 44)


def rows_figure(names: Collection[str], margin: float = 0.7) -> Figure:
    """Returns a figure that is tall enough to give each name a row."""
    lines = max(label(name).count("\n") for name in names) + 1
    return Figure(figsize=(8.6, margin + (0.34 + 0.12 * lines) * len(names)), layout="constrained")


def dot_with_bar(
    axes: Axes, row: int, value: float, low: float | None, high: float | None, colour: str
) -> None:
    if low is not None and high is not None:
        axes.plot([low, high], [row, row], color=colour, lw=7, alpha=0.3, solid_capstyle="butt")
    axes.plot(value, row, "o", color=colour, markersize=8)


def name_rows(axes: Axes, names: Collection[str]) -> None:
    axes.set_yticks(range(len(names)), map(label, names), color=INK)
    axes.set(ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.tick_params(length=0, pad=6)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def as_percent(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(length=0, pad=6)
    axes.grid()
