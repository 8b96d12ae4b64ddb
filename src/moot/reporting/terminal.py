"""Results in a terminal."""

from typing import Literal

from rich import box
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from moot.files import one_line
from moot.reporting.document import Document
from moot.reporting.table import Table

MAX_SENTENCES = 12


def render(document: Document) -> RenderableType:
    parts: list[RenderableType] = [_text(document.scale, "bold")]
    for number, table in enumerate(document.tables[name] for name in document.headline):
        parts += [*[_text(table.title, "bold")] * bool(number), _table(table)]
    for heading, sentences in document.findings.items():
        if (more := len(sentences) - MAX_SENTENCES) > 0:
            sentences = [*sentences[:MAX_SENTENCES], f"The report has {more} more."]
        parts += [
            _text(heading, "bold"),
            *(Padding(_text(s), (0, 2), expand=False) for s in sentences),
        ]
    return Group(*parts, "", _text(document.method, "dim"))


def _table(table: Table) -> RichTable:
    shown = RichTable(box=box.SIMPLE_HEAD)
    for index, name in enumerate(table.header):
        is_label = index < table.labels
        side: Literal["left", "right"] = "left" if is_label else "right"
        shown.add_column(_text(name), justify=side, no_wrap=not is_label, overflow="fold")
    for row in table.rows:
        shown.add_row(*map(_text, row))
    return shown


def _text(text: str, style: str = "") -> Text:
    """Returns text in which neither Rich's markup nor a terminal's control codes take effect."""
    return Text(one_line(text), style)
