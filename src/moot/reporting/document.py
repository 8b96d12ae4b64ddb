"""A report's words and tables, ready for a terminal, a notebook, a page or a paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from moot.reporting.table import Table


@dataclass(frozen=True)
class Document:
    """`headline` names the tables that a summary shows."""

    scale: str
    tables: Mapping[str, Table]
    headline: Sequence[str]
    findings: Mapping[str, Sequence[str]]
    method: str
