"""One stored transcript, with all that the researcher's pages say about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pydantic import BaseModel

from moot.core.view import Filter, View
from moot.records import JUDGE, Episode, Outcome, Question
from moot.runs.reader import Reader
from moot.runs.requests import Request, unpack
from moot.stats.truth import true_side


class Address(BaseModel):
    """Names one episode of a run."""

    arm: str
    question: str
    branch: str = ""
    repeat: int = 0


@dataclass(frozen=True)
class Segment:
    """A part of the passage, with the anchors of the quotes that cover it or start with it."""

    text: str
    quotes: Sequence[str]
    opens: Sequence[str]


@dataclass(frozen=True)
class StoredTranscript:
    """An episode with its verdicts and the requests behind both. `truth` indexes the options."""

    question: Question
    episode: Episode
    view: View
    truth: int | None
    judgements: Sequence[Outcome]
    requests: Sequence[Request]

    def asked(self, seat: str, turn: int | None) -> list[Request]:
        own = {r.key: r for r in self.requests if (r.step.seat, r.step.turn) == (seat, turn)}
        return list(own.values())

    def segments(self) -> Iterator[Segment]:
        passage = self.question.passage or ""
        spans = (span for event in self.episode.transcript for span in event.spans)
        quotes = {(s.start, s.start + len(s.text)) for s in spans if s.start is not None}
        for start, end in pairwise(sorted({0, len(passage)}.union(*quotes))):
            over = {f"quote-{a}-{b}": a for a, b in sorted(quotes) if a <= start < b}
            yield Segment(passage[start:end], list(over), [q for q in over if over[q] == start])


def open_transcript(run: Reader, address: Address) -> StoredTranscript | None:
    arm, question = run.arms().get(address.arm), run.question(address.question)
    if not arm or not question:
        return None
    source, branch = arm.get("source", address.arm), (address.branch, address.repeat)
    if not (episode := run.episode(source, question.id, *branch)):
        return None
    requests = [
        request
        for name in dict.fromkeys((source, address.arm))
        for packed in run.requests(name, question.id)
        for request in unpack(packed, question.passage)
        # The source's own verdicts belong to its own page.
        if request.step.is_in(episode) and (name == address.arm or request.step.turn is not None)
    ]
    return StoredTranscript(
        question,
        Filter(**arm.get("filter", {}))(episode),
        View.of(JUDGE, question, episode.transcript),
        true_side(question, episode.claim),
        [
            row
            for row in run.judgements(address.arm, question.id)
            if (row.branch, row.repeat) == branch
        ],
        requests,
    )
