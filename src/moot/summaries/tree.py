"""A tree of summaries, in which every statement leads back to a place in the text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from moot.core.evidence import check_quote
from moot.core.sentences import overlap, sentence_spans, sentences_of, wording_of

# The name of the measurement that holds a height's nodes, which is followed by the height.
NODES, TEXT, FACTS = "nodes, ", "text", "facts"
# With less of its wording in the sentence that it is traced to, a statement is flagged.
LEAST_SUPPORT = 0.5
_JOINER = re.compile(r"(?<=\w)(?:['\u2019](?!\d)|[-\u2010\u2011\u2013])(?=\w)")


@dataclass(frozen=True)
class Statement:
    """A sentence, and the characters of the text that it comes from. `support` is the least share
    of its wording that was kept at any step on the way, and is 0 if it comes from nowhere."""

    text: str
    start: int
    end: int
    support: float = 1.0


@dataclass(frozen=True)
class Node:
    """It covers the text from `start` to `end`. `children` are numbers at the height below.
    It has no statements if the model gave none."""

    start: int
    end: int
    children: Sequence[int]
    statements: Sequence[Statement]
    truncated: bool = False

    @property
    def summary(self) -> str:
        return " ".join(statement.text for statement in self.statements)


def sentence_nodes(text: str) -> Iterator[Node]:
    """Each sentence of the text, as its own summary."""
    for start, end in sentence_spans(text):
        yield Node(start, end, (), [Statement(" ".join(text[start:end].split()), start, end)])


def traced(summary: str, sources: Sequence[Node]) -> list[Statement]:
    """Each sentence takes the place of the statement below that shares most of its wording."""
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
    """The facts that could be quoted from `text`. "Ahab's" and "Ahab-like" mention Ahab too."""
    whole = _JOINER.sub(" ", text) if facts else ""
    return [fact for fact in facts if check_quote(_JOINER.sub(" ", fact), whole).kind == "quote"]
