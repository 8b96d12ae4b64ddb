"""The report on a tree of summaries."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from moot.core.words import word_count
from moot.errors import InputError
from moot.reporting import wording
from moot.reporting.document import Document
from moot.reporting.numbers import counted
from moot.reporting.overview import Overview, Scope, overview_of
from moot.reporting.table import Row, table
from moot.runs.reader import Reader
from moot.summaries.tree import FACTS, LEAST_SUPPORT, NODES, TEXT, Node, mentioned
from moot.summaries.writing import FOR_GRADING


@dataclass(frozen=True)
class Height:
    """One level of the tree, with its count of `untraced` statements and its surviving `facts`."""

    nodes: Sequence[Node]
    words: int
    statements: int
    untraced: int
    facts: Sequence[str]


@dataclass(frozen=True)
class SummaryAnalysis(Overview):
    """The levels of a tree of summaries. `summary` is None until one node is left at the top."""

    setup: Mapping[str, Any]
    summary: str | None
    heights: Sequence[Height]
    facts: Sequence[str]
    _text: str
    least_support = LEAST_SUPPORT

    def source(self, start: int, end: int) -> str:
        return self._text[start:end]


def analyse_summaries(run: Reader, scope: Scope) -> SummaryAnalysis:
    stored = TypeAdapter(dict[int, list[Node]]).validate_python(run.measurements(NODES))
    if not stored:
        raise InputError(f"{run.folder} holds no results yet.")
    facts, top = run.measurements(FACTS)[""], stored[max(stored)]
    return SummaryAnalysis(
        **vars(overview_of(run, scope, run.arms())),
        setup=run.meta()["setup"],
        summary=None if top[1:] else top[0].summary,
        heights=[_height(stored[height], facts) for height in sorted(stored)],
        facts=facts,
        _text=run.measurements(TEXT)[""],
    )


def _height(nodes: Sequence[Node], facts: Sequence[str]) -> Height:
    said = [statement for node in nodes for statement in node.statements]
    whole = " ".join(statement.text for statement in said)
    untraced = sum(statement.support < LEAST_SUPPORT for statement in said)
    return Height(nodes, word_count(whole), len(said), untraced, mentioned(whole, facts))


def statements_table(run: Reader, scope: Scope) -> pl.DataFrame:
    analysis = analyse_summaries(run, scope)
    return pl.DataFrame(
        {"node": f"h{height}-{number}", **vars(statement)}
        for height, level in enumerate(analysis.heights)
        for number, node in enumerate(level.nodes)
        for statement in node.statements
    )


def document(analysis: SummaryAnalysis) -> Document:
    def rows() -> Iterator[Row]:
        for number, height in enumerate(analysis.heights):
            kept = f"{len(height.facts)}/{len(analysis.facts)}"
            yield {
                "Height": str(number),
                "Nodes": len(height.nodes),
                "Words": height.words,
                "Statements": height.statements,
                "Poorly traced": height.untraced,
                "Facts kept": kept if analysis.facts else None,
            }

    cut = sum(node.truncated for height in analysis.heights for node in height.nodes)
    caveats = [f"The model was cut off in {counted(cut, 'node')}."] * bool(cut)
    if lost := sum(not node.statements for height in analysis.heights for node in height.nodes):
        caveats.append(f"It gave nothing for {counted(lost, 'node')}, whose text is left out.")
    if analysis.summary:
        caveats.append(f"To have each node criticised: moot grade {analysis.run / FOR_GRADING}")
    return Document(
        f"{analysis.data}: {counted(word_count(analysis._text), 'word')}",
        {"heights": table("Each height", "", rows())},
        ["heights"],
        {"Summary": [analysis.summary or "The run is unfinished."]}
        | ({"Bear in mind": caveats} if caveats else {}),
        "A statement is traced to the one below that shares most of its wording, which does not "
        "show that it is true." + wording.spending(analysis),
    )
