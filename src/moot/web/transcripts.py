"""One stored transcript, with all that the researcher's pages say about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from moot.core.view import Filter, View
from moot.core.work import Work
from moot.records import JUDGE, Episode, Outcome, Question
from moot.reporting.work import STEP, Block, Mark, Segment, blocks_of, segments_of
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

    def segments(self) -> list[Segment]:
        return segments_of(self.question.passage or "", list(self._quotes()))

    def work(self) -> list[Block]:
        """Returns logged work that has turns or a judged step, whatever the judge was shown."""
        last = {event.kind: event.spans for event in self.episode.transcript}
        logged = self.question.logged
        if not (logged and "response" in last and (logged.messages or "step" in last)):
            return []
        # A quote's place is counted from the start of the context, which is shown apart.
        work = Work(self.question.passage or "", self.question.question, last["response"][0].text)
        context = len(Work(work.context, "", "").given)
        marks = [Mark(a - context, b - context, anchor) for a, b, anchor in self._quotes()]
        for step in last.get("step", ())[:1]:
            start = len(work.given) - context + (step.start or 0)
            marks.append(Mark(start, start + len(step.text), STEP))
        return blocks_of(self.question, work.response, [m for m in marks if m.start >= 0])

    def _quotes(self) -> Iterator[Mark]:
        for span in (span for event in self.episode.transcript for span in event.spans):
            if span.kind == "quote" and span.start is not None:
                end = span.start + len(span.text)
                yield Mark(span.start, end, f"quote-{span.start}-{end}")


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
