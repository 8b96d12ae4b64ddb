"""A report's words and tables, ready for a terminal, a notebook, a page or a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from moot.reporting.table import Table


@dataclass(frozen=True)
class Document:
    """All that a report says.

    Attributes:
        scale: A line that names the data and its size.
        tables: Every table, by name.
        headline: The names of the tables that a terminal or a notebook shows.
        findings: Sentences, under their headings.
        method: A closing note on the statistics.
    """

    scale: str
    tables: Mapping[str, Table]
    headline: Sequence[str]
    findings: Mapping[str, Sequence[str]]
    method: str
