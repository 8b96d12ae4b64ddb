"""A tree of summaries, in which every statement leads back to a place in the text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from moot.core.evidence import check_quote
from moot.core.sentences import overlap, sentence_spans, sentences_of, wording_of

# These name measurements. NODES is followed by a height.
NODES, TEXT, FACTS = "nodes, ", "text", "facts"
# A statement is flagged if its source holds less than this share of its wording.
LEAST_SUPPORT = 0.5
_JOINER = re.compile(r"(?<=\w)(?:['\u2019](?!\d)|[-\u2010\u2011\u2013])(?=\w)")


@dataclass(frozen=True)
class Statement:
    """A sentence, and the span of the text that it comes from.

    `support` is the least share of its wording that any step up the tree kept, or 0 with no source.
    """

    text: str
    start: int
    end: int
    support: float = 1.0


@dataclass(frozen=True)
class Node:
    """A summary of the text from `start` to `end`. It has no statements if the model gave none.

    `children` are positions among the nodes at the height below.
    """

    start: int
    end: int
    children: Sequence[int]
    statements: Sequence[Statement]
    truncated: bool = False

    @property
    def summary(self) -> str:
        return " ".join(statement.text for statement in self.statements)


def sentence_nodes(text: str) -> Iterator[Node]:
    """Yields a node for each sentence of the text, with that sentence as its summary."""
    for start, end in sentence_spans(text):
        yield Node(start, end, (), [Statement(" ".join(text[start:end].split()), start, end)])


def traced(summary: str, sources: Sequence[Node]) -> list[Statement]:
    """Traces each sentence to the statement in `sources` that shares most of its wording."""
    below = [statement for node in sources for statement in node.statements]
    wordings, found = [wording_of(statement.text) for statement in below], []
    for sentence in sentences_of(summary):
        shares = overlap(sentence, wordings)
        source = below[shares.index(max(shares))]
        support = min(max(shares), source.support)
        span = (source.start, source.end) if support else (sources[0].start, sources[-1].end)
        found.append(Statement(sentence, *span, support))
    return found


def mentioned(text: str, facts: Sequence[str]) -> list[str]:
    """Returns the facts that could be quoted from `text`, counting "Ahab's" or "Ahab-like" too."""
    whole = _JOINER.sub(" ", text) if facts else ""
    return [fact for fact in facts if check_quote(_JOINER.sub(" ", fact), whole).kind == "quote"]
