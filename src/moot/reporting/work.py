"""Logged work for people to read: turn by turn, with its judged step and its quotes marked."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from moot.records import Message, Part, Question

# The anchor of a judged step. Any other mark is a quote.
STEP = "step"
_LINE = re.compile(r"\S(?:.*\S)?")
_TITLES = {"tools": "tools on offer", "tool_call": "tool call", "unknown": "raw"}


class Mark(NamedTuple):
    """A stretch of text that a page highlights, and can link to by its `anchor`."""

    start: int
    end: int
    anchor: str


@dataclass(frozen=True)
class Segment:
    """A stretch of text, with the anchors of the marks that cover it or start with it."""

    text: str
    marks: Sequence[str]
    opens: Sequence[str]


@dataclass(frozen=True)
class Block:
    """One part of a turn. `kind` is the kind of the part, or "error" for a tool's error."""

    speaker: str
    title: str
    kind: str
    is_own: bool
    segments: Sequence[Segment]


def request_of(question: Question) -> str:
    """Returns what the user asked, without the system text that every episode may share."""
    logged = question.logged
    users = [m for m in logged.messages if m.role == "user"] if logged else []
    asked = [p.text for m in users for p in m.parts if p.kind == "text" and p.text.strip()]
    return asked[0 if logged and logged.steps else -1] if asked else question.question


def segments_of(text: str, marks: Sequence[Mark], start: int = 0) -> list[Segment]:
    """Cuts up a text that lies at `start` in the source to which the `marks` refer."""
    inside = sorted({m for m in marks if m.start < start + len(text) and m.end > start})
    cuts = {min(max(end - start, 0), len(text)) for m in inside for end in (m.start, m.end)}
    return [
        Segment(
            text[a:b],
            [m.anchor for m in inside if m.start <= start + a < m.end],
            [m.anchor for m in inside if m.start == start + a],
        )
        for a, b in pairwise(sorted({0, len(text), *cuts}))
    ]


def blocks_of(question: Question, response: str, marks: Sequence[Mark]) -> list[Block]:
    """Returns the prompt and the `response`, as the log's own turns if it has them.

    The `marks` refer to the prompt, a blank line and the response, in that order.
    """
    prompt, logged = question.question, question.logged
    start = len(prompt) + 2 * bool(prompt)
    as_text = [
        Block("Prompt", "", "text", False, segments_of(prompt, marks)),
        Block("Response", "", "text", True, segments_of(response, marks, start)),
    ]
    if not (logged and logged.messages and response == logged.response):
        return as_text
    source = _Source(prompt + "\n\n" * bool(prompt) + response, marks)
    turns = [block for message in logged.messages for block in _blocks(message, source)]
    shown = {anchor for block in turns for each in block.segments for anchor in each.opens}
    if source.reached > start and all(mark.anchor in shown for mark in marks):
        return turns
    # What was graded must be on the page, even where it is not in the messages.
    unmarked = _Source("", ())
    return [block for message in logged.messages for block in _blocks(message, unmarked)] + as_text


def _blocks(message: Message, source: _Source) -> Iterator[Block]:
    speaker = f"{message.role} (agent {message.agent})" if message.agent else message.role
    for part in message.parts or (Part("text", ""),):
        kind = "error" if part.error else part.kind
        title = _TITLES.get(kind, "" if kind == "text" else kind.removeprefix("tool_"))
        name = "" if kind == "tool_call" else part.name
        text = f"{part.name}({part.text})" if kind == "tool_call" else part.text
        if kind == "picture" and text.startswith("data:"):
            text = f"{text[:200].partition(',')[0]}, of {len(text):,} characters"
        is_graded = kind != "picture" and (kind != "reasoning" or source.has_reasoning)
        segments = source.segments(text) if is_graded else segments_of(text, ())
        is_own = message.role == "assistant" and part.kind != "tool_result"
        yield Block(speaker, " of ".join(filter(None, (title, name))), kind, is_own, segments)


class _Source:
    """Finds each part in turn in the graded text, which has the same lines with other indents."""

    def __init__(self, text: str, marks: Sequence[Mark]) -> None:
        lines = list(_LINE.finditer(text))
        self._starts = [line.start() for line in lines]
        self._joined = "\n".join(("", *(line[0] for line in lines), ""))
        self._breaks = list(accumulate((len(line[0]) + 1 for line in lines), initial=0))
        self._marks, self._next, self._opened = marks, 0, set[str]()
        self.has_reasoning, self.reached = " (reasoning):\n" in text, 0

    def segments(self, text: str) -> list[Segment]:
        lines = list(_LINE.finditer(text))
        wanted = "\n".join(("", *(line[0] for line in lines), ""))
        if not lines or (found := self._joined.find(wanted, self._next)) < 0:
            return segments_of(text, ())
        self._next, first = found + len(wanted) - 1, bisect_right(self._breaks, found) - 1
        starts = self._starts[first : first + len(lines)]
        self.reached = starts[-1] + len(lines[-1][0])

        def place(offset: int) -> int:
            index = max(0, bisect_right(starts, offset) - 1)
            return lines[index].start() + min(max(0, offset - starts[index]), len(lines[index][0]))

        over = [m for m in self._marks if m.start < self.reached and m.end > starts[0]]
        cut = segments_of(text, [Mark(place(m.start), place(m.end), m.anchor) for m in over])
        # A mark that runs over several parts has its anchor in the first.
        opened, self._opened = self._opened, self._opened | {m.anchor for m in over}
        return [Segment(s.text, s.marks, [a for a in s.opens if a not in opened]) for s in cut]
