"""Three of the paper's five tasks. The others are on graphs."""

from collections.abc import Sequence
from math import isqrt
from random import Random
from typing import ClassVar

from moot.train.amplification.task import UNKNOWN, Decomposition, Row, Symbol, Task

BITS, WILD = ("0", "1"), "*"
NONE = "none"
MAX_SUM = 32


def some_names(size: int) -> list[str]:
    return [first + second for first in "abcdefgh" for second in "pqrstvwx"][:size]


def _power(start: Symbol, times: int) -> Row:
    return ("next", start) if times == 1 else ("power", start, *f"{times:06b}")


class Permutation(Task):
    """Where does a name end up, once a permutation is applied 2 to 63 times?"""

    words, width, most_subquestions = ("next", "power", *BITS), 8, 3
    phrases: ClassVar = {"next": "After {0} comes {1}."}

    def __init__(self, size: int, rng: Random) -> None:
        self._names = some_names(size)
        self._next: dict[Symbol, str] = dict(
            zip(self._names, rng.sample(self._names, size), strict=True)
        )
        self.facts = [("next", *pair) for pair in self._next.items()]

    def question(self, rng: Random) -> Row:
        least = 2 ** rng.randint(1, 5)
        return _power(rng.choice(self._names), rng.randrange(least, 2 * least))

    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        return self._next.get(question[1], UNKNOWN) if question[0] == "next" else None

    @staticmethod
    def decompose(question: Row) -> Decomposition:
        half, odd = divmod(_times(question), 2)
        name = question[1]
        for times in (half, half, *[1] * odd):
            if (name := (yield _power(name, times))) in (UNKNOWN, *Permutation.words):
                return UNKNOWN
        return name

    def right_answers(self, question: Row) -> Sequence[Symbol]:
        name = question[1]
        for _ in range(_times(question)):
            name = self._next[name]
        return [name]

    @classmethod
    def say(cls, row: Row) -> str:
        if row[0] == "next":
            return super().say(row)
        return f"Which name comes {_times(row)} steps after {row[1]}?"


def _times(question: Row) -> int:
    return int("".join(map(str, question[2:])), 2)


class Assignments(Task):
    """What is a variable's value, where each is a constant or f of two earlier ones?"""

    words, width, most_subquestions = ("is", "set", "f", "first", "second", "value", NONE), 4, 5
    values = tuple(f"v{number}" for number in range(8))
    phrases: ClassVar = {
        "is": "{0} = {1}",
        "set": "{0} = f({1}, {2})",
        "f": "f({0}, {1}) = {2}",
        "value": "Which of v0 to v7 does {0} equal?",
    }

    def __init__(self, size: int, rng: Random) -> None:
        names, constants = some_names(size), isqrt(size)
        rng.shuffle(names)
        self._value: dict[Symbol, Symbol] = {n: rng.choice(self.values) for n in names[:constants]}
        self._known: dict[Row, Symbol] = {("first", n): v for n, v in self._value.items()}
        self._known |= {("second", name): NONE for name in self._value}
        facts: list[Row] = [("is", *pair) for pair in self._value.items()]
        for count, name in enumerate(names[constants:], constants):
            left, right = rng.choices(names[:count], k=2)
            entry = ("f", self._value[left], self._value[right])
            self._value[name] = self._known.setdefault(entry, rng.choice(self.values))
            self._known |= {("first", name): left, ("second", name): right}
            facts += [("set", name, left, right), (*entry, self._value[name])]
        self._names, self.facts = names, list(dict.fromkeys(facts))

    def question(self, rng: Random) -> Row:
        return ("value", rng.choice(self._names))

    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        return None if question[0] == "value" else self._known.get(question, UNKNOWN)

    @staticmethod
    def decompose(question: Row) -> Decomposition:
        first = yield ("first", question[1])
        if (second := (yield ("second", question[1]))) == NONE:
            return first
        left = yield ("value", first)
        right = yield ("value", second)
        return (yield ("f", left, right))

    def right_answers(self, question: Row) -> Sequence[Symbol]:
        return [self._value[question[1]]]


class Wildcards(Task):
    """What do the strings that match a pattern add up to?"""

    words = ("entry", "sum", *BITS, WILD, *range(-MAX_SUM, MAX_SUM + 1))
    width, most_subquestions, steps = 8, 2, 5000
    phrases: ClassVar = {
        "entry": "{0}{1}{2}{3}{4}{5} is worth {6}.",
        "sum": "What is the total worth of those that match {0}{1}{2}{3}{4}{5}, if * is any bit?",
    }

    def __init__(self, size: int, rng: Random) -> None:
        strings = rng.sample(range(64), size)
        self.facts = [("entry", *f"{string:06b}", rng.choice((-1, 1))) for string in strings]
        self._entries = {fact[:-1]: fact[-1] for fact in self.facts}

    def question(self, rng: Random) -> Row:
        wild = rng.sample(range(6), rng.randint(1, 6))
        bits = f"{rng.getrandbits(6):06b}"
        return ("sum", *(WILD if place in wild else bit for place, bit in enumerate(bits)))

    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        return self._entries.get(question, 0) if question[0] == "entry" else None

    @staticmethod
    def decompose(question: Row) -> Decomposition:
        place, total = question.index(WILD), 0
        kind = "sum" if question.count(WILD) > 1 else "entry"
        for bit in BITS:
            part = yield (kind, *question[1:place], bit, *question[place + 1 :])
            if not isinstance(part, int):
                return UNKNOWN
            total += part
        return _clipped(total)

    def right_answers(self, question: Row) -> Sequence[Symbol]:
        fixed = [(place, bit) for place, bit in enumerate(question) if bit in BITS]
        matches = (fact for fact in self.facts if all(fact[place] == bit for place, bit in fixed))
        return [_clipped(sum(int(fact[-1]) for fact in matches))]


def _clipped(total: int) -> int:
    return max(-MAX_SUM, min(MAX_SUM, total))
