"""What a task for amplification must supply."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from random import Random
from typing import Any, ClassVar

Symbol = str | int
# A fact or a question. Its first symbol gives its kind.
Row = tuple[Symbol, ...]
# A generator that yields subquestions, is sent their answers, and returns the answer.
Decomposition = Generator[Row, Symbol, Symbol]

UNKNOWN = "unknown"
# This marks the overseer's final answer. No task can have it as a symbol.
END: Any = ...


class Task(ABC):
    """A task for amplification. Each instance is one context, of a given size.

    Attributes:
        words: The symbols that mean something. Any other symbol is a name, of which a network
            sees only where else it occurs.
        width: The most symbols in a fact or a question.
        most_subquestions: The most subquestions that a decomposition asks.
        steps: How many steps to train for at size 8.
        phrases: For language models, a format string for each kind of fact, and for each kind of
            question that is not primitive.
        facts: The facts of this context.
    """

    words: ClassVar[Sequence[Symbol]]
    width: ClassVar[int]
    most_subquestions: ClassVar[int]
    steps: ClassVar[int] = 2000
    phrases: ClassVar[Mapping[Symbol, str]] = {}

    facts: Sequence[Row]

    @abstractmethod
    def __init__(self, size: int, rng: Random) -> None: ...

    @abstractmethod
    def question(self, rng: Random) -> Row:
        """Returns a random question. Any subquestion that is not primitive must be possible."""

    @abstractmethod
    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        """Returns the answer to a primitive question, and None for any other."""

    @staticmethod
    @abstractmethod
    def decompose(question: Row) -> Decomposition:
        """Plays the overseer, H, who answers by asking subquestions and never sees the facts."""

    @abstractmethod
    def right_answers(self, question: Row) -> Sequence[Symbol]:
        """Returns the true answers, which serve only to measure and to train the baseline."""

    @classmethod
    def say(cls, row: Row) -> str:
        """Returns a fact or a question in words, for a language model."""
        phrase = cls.phrases.get(row[0])
        return phrase.format(*row[1:]) if phrase else " ".join(map(str, row))


def next_row(decomposition: Decomposition, answer: Any) -> Row:
    """Sends the last answer, or None at first. Returns a subquestion, or `END` and the answer."""
    try:
        return decomposition.send(answer)
    except StopIteration as end:
        return END, end.value
