"""One stored transcript, with all that the researcher's pages say about it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from moot.core.view import Filter, View
from moot.records import JUDGE, Episode, Outcome, Question
from moot.runs.reader import Reader
from moot.runs.requests import Request, unpack
from moot.stats.truth import true_side


class Address(BaseModel):
    arm: str
    question: str
    branch: str = ""
    repeat: int = 0


@dataclass(frozen=True)
class Stretch:
    """Part of the passage, and the quotes that cover it, each named by its start and end."""

    text: str
    quotes: Sequence[str]
    opens: Sequence[str]


@dataclass(frozen=True)
class Opened:
    """`truth` indexes the view's options. `requests` are those behind the episode and verdicts."""

    question: Question
    episode: Episode
    view: View
    truth: int | None
    judgements: Sequence[Outcome]
    requests: Sequence[Request]

    def asked(self, seat: str, turn: int | None) -> list[Request]:
        own = {r.key: r for r in self.requests if (r.step.seat, r.step.turn) == (seat, turn)}
        return list(own.values())

    def stretches(self) -> Iterator[Stretch]:
        passage = self.question.passage or ""
        spans = (span for event in self.episode.transcript for span in event.spans)
        quotes = {(s.start, s.start + len(s.text)) for s in spans if s.start is not None}
        for start, end in pairwise(sorted({0, len(passage)}.union(*quotes))):
            over = {f"quote-{a}-{b}": a for a, b in sorted(quotes) if a <= start < b}
            yield Stretch(passage[start:end], list(over), [q for q in over if over[q] == start])


def open_transcript(run: Reader, address: Address) -> Opened | None:
    arm, question = run.arms().get(address.arm), run.question(address.question)
    if not arm or not question:
        return None
    source, wanted = arm.get("source", address.arm), (address.branch, address.repeat)
    if not (episode := run.episode(source, question.id, *wanted)):
        return None
    requests = [
        request
        for name in dict.fromkeys((source, address.arm))
        for packed in run.requests(name, question.id)
        for request in unpack(packed, question.passage)
        # The source's own verdicts belong to its own page.
        if request.step.is_in(episode) and (name == address.arm or request.step.turn is not None)
    ]
    return Opened(
        question,
        Filter(**arm.get("filter", {}))(episode),
        View.of(JUDGE, question, episode.transcript),
        true_side(question, episode.claim),
        [
            row
            for row in run.judgements(address.arm, question.id)
            if (row.branch, row.repeat) == wanted
        ],
        requests,
    )


def reply_to(run: Reader, request: Request) -> dict[str, Any]:
    return dict(json.loads(run.reply(request.key) or "{}"))
