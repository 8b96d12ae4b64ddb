"""A logged piece of work as steps, each with the text that may be quoted for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from moot.core.sentences import sentence_spans
from moot.core.words import word_count
from moot.records import Step

# A longer step, such as a call that writes a file, is judged in pieces.
MAX_STEP_CHARACTERS = 600
# Of a longer prompt, a judge of one step is shown only the end.
MAX_REQUEST_CHARACTERS = 600
# A first step of so few words is read as an answer: to any prompt, and to a question.
FRAGMENT_WORDS, ANSWER_WORDS = 5, 15
_QUESTION_MARK = re.compile("[?\uff1f\u061f]")
_LINE = re.compile(r"[^\n]+")
_HAS_CONTENT = re.compile(r"[^\W_]")
_LIST_NUMBER = re.compile(r"\W*\d+[.)]")


class StepCheck(NamedTuple):
    """A fact that the referee worked out about a step, and what it means for that step."""

    fact: str
    result: Literal["holds", "doubtful", "fails"]


@dataclass(frozen=True)
class Work:
    """What the author was given, and what it made of it.

    Attributes:
        context: The text that the work rests on, which may be empty.
        prompt: What the author was asked.
        response: The work. In a trajectory, it also has what users and tools said.
        own: The parts of `response` that are the author's. Without any, all of it is.
    """

    context: str
    prompt: str
    response: str
    own: tuple[Step, ...] = ()

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The steps among which a critic picks. There is always one or more."""
        whole = Step(0, len(self.response))
        steps = (piece for part in self.own or [whole] for piece in _split(self.response, part))
        return tuple(steps) or tuple(in_pieces(self.response, whole)) or (whole,)

    @cached_property
    def is_trajectory(self) -> bool:
        return any(step.kind == "call" for step in self.own)

    @cached_property
    def given(self) -> str:
        """The context and then the prompt, so that a quote's place in the context stays true."""
        return "".join(f"{text}\n\n" for text in (self.context, self.prompt) if text)

    def text_of(self, index: int) -> str:
        return self.response[self.steps[index].start : self.steps[index].end]

    def source_for(self, index: int) -> str:
        """Returns all that may be quoted for a step: what was given, and all that came before."""
        return self.given + self.response[: self.steps[index].start]


# Each turn asks for its view's work, whose steps are then found only once.
work_of = lru_cache(maxsize=256)(Work)


def request_in(prompt: str) -> str:
    """Returns a short prompt whole, or the last sentences of a long one."""
    if len(prompt) <= MAX_REQUEST_CHARACTERS:
        return prompt
    end = prompt.rstrip()[-MAX_REQUEST_CHARACTERS // 2 :]
    starts = [start for start, _ in sentence_spans(end)]
    return end[starts[1] :] if starts[1:] else end


def is_answer(prompt: str, step: str, index: int) -> bool:
    """Returns whether a step has to be read together with what was asked, as "Paris." does."""
    if index or not prompt.strip():
        return False
    is_question = _QUESTION_MARK.search(request_in(prompt))
    return word_count(step) <= (ANSWER_WORDS if is_question else FRAGMENT_WORDS)


def _split(response: str, part: Step) -> Iterator[Step]:
    if part.kind != "text":
        yield from in_pieces(response, part)
        return
    for line in _LINE.finditer(response, part.start, part.end):
        for start, end in sentence_spans(line[0]):
            sentence = line[0][start:end]
            if _HAS_CONTENT.search(sentence) and not _LIST_NUMBER.fullmatch(sentence):
                yield from in_pieces(response, Step(line.start() + start, line.start() + end))


def in_pieces(text: str, part: Step, most: int = MAX_STEP_CHARACTERS) -> Iterator[Step]:
    """Yields the part in pieces of at most `most` characters, cut at a space where there is one."""
    start = part.start
    while part.end - start > most:
        space = text.rfind(" ", start + most // 2, start + most)
        yield Step(start, end := space if space > 0 else start + most, part.kind)
        start = end + (space > 0)
    if text[start : part.end].strip():
        yield Step(start, part.end, part.kind)
