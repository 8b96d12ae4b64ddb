"""Results in a terminal."""

import re

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from moot.reports import wording
from moot.reports.analysis import Analysis
from moot.reports.tables import Table, all_tables

MAX_SENTENCES = 12


def render(analysis: Analysis, slices: bool) -> RenderableType:
    tables = all_tables(analysis)
    parts: list[RenderableType] = [_text(wording.scale(analysis), "bold")]
    shown = ["accuracy", *["slices"] * slices]
    if any(arm.agent and arm.agent.agent_wrong for arm in analysis.arms.values()):
        shown.append("agent")
    parts += [_table(tables[name]) for name in shown if name in tables]
    for heading, sentences in wording.findings(analysis).items():
        if len(sentences) > MAX_SENTENCES:
            sentences[MAX_SENTENCES:] = [f"The report has {len(sentences) - MAX_SENTENCES} more."]
        parts += [
            _text(heading, "bold"),
            *(Padding(_text(s), (0, 2), expand=False) for s in sentences),
        ]
    return Group(*parts, "", _text(wording.method(analysis), "dim"))


def _table(table: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD)
    for index, name in enumerate(table.header):
        is_label = index < table.labels
        shown.add_column(
            name, justify="left" if is_label else "right", no_wrap=not is_label, overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*map(_text, row))
    return shown


def _text(text: str, style: str = "") -> Text:
    """As text: neither Rich's markup nor the terminal's control codes take effect."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style)
