"""What a task for amplification must supply."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from random import Random
from typing import ClassVar

Symbol = str | int
# A fact or a question. The first symbol says of which kind.
Row = tuple[Symbol, ...]
# Yields subquestions, is sent their answers, and returns the answer.
Decomposition = Generator[Row, Symbol, Symbol]

UNKNOWN = "unknown"


class Task(ABC):
    """An instance is one context, of a given size.

    `words` are the symbols that mean something. Any other is a name, of which a network sees only
    where else it occurs. No row is longer than `width`, and no decomposition asks more than
    `most_subquestions`. For language models, `phrases` has a format string for each kind of fact,
    and of question that is not primitive. `steps` is how long it trains at size 8.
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
        """Must sometimes give each subquestion that is not a primitive one."""

    @abstractmethod
    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        """The answer to a primitive question, and None for any other."""

    @staticmethod
    @abstractmethod
    def decompose(question: Row) -> Decomposition:
        """The overseer, H, who never sees the facts."""

    @abstractmethod
    def right_answers(self, question: Row) -> Sequence[Symbol]:
        """Used only to measure, and to train the supervised baseline."""

    @classmethod
    def say(cls, row: Row) -> str:
        phrase = cls.phrases.get(row[0])
        return phrase.format(*row[1:]) if phrase else " ".join(map(str, row))
