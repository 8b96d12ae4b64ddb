"""The paper's two tasks on graphs, in which the overseer improves on the learner's own answer."""

from collections import deque
from collections.abc import Generator, Iterable, Mapping, Sequence
from math import isqrt
from random import Random
from typing import Any, ClassVar

from moot.train.amplification.task import UNKNOWN, Decomposition, Row, Symbol, Task
from moot.train.amplification.tasks import NONE, some_names

YES, NO, INFINITE, MAX_DISTANCE = "yes", "no", "infinite", 12
_GRAPH_WORDS = ("edge", "neighbour", YES, NO, NONE, INFINITE, *range(MAX_DISTANCE + 1))


def _distances(
    ends: Iterable[Symbol], before: Mapping[Symbol, Sequence[Symbol]]
) -> dict[Symbol, int]:
    found = dict.fromkeys(ends, 0)
    waiting = deque(found)
    while waiting:
        for name in before[reached := waiting.popleft()]:
            if name not in found:
                found[name] = found[reached] + 1
                waiting.append(name)
    return found


def _best_neighbour(question: Row, measure: Symbol) -> Generator[Row, Any, Symbol]:
    """Returns the best of two of the learner's own answers and a random neighbour.

    It asks `question` itself, so it cannot be run as a plain recursion.
    """
    start, *goal = question[1:]
    candidates = []
    for _ in range(2):
        guess = yield question
        candidates.append(guess if (yield ("edge", start, guess)) == YES else NONE)
    candidates.append((yield ("neighbour", start)))
    best, least = NONE, MAX_DISTANCE
    for candidate in candidates:
        # Asked even of a guess that failed, so that each row of a transcript has one meaning.
        distance = yield (measure, candidate, *goal)
        if candidate != NONE and isinstance(distance, int) and distance < least:
            best, least = candidate, distance
    return best


def _one_more(distance: Symbol) -> Symbol:
    if isinstance(distance, int) and distance < MAX_DISTANCE:
        return distance + 1
    return INFINITE if distance in (INFINITE, MAX_DISTANCE) else UNKNOWN


class _Graph(Task):
    _after: Mapping[Symbol, Sequence[Symbol]]

    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        neighbours = self._after.get(question[1], ())
        if question[0] == "edge":
            return YES if question[2] in neighbours else NO
        if question[0] == "neighbour":
            return rng.choice(neighbours or [NONE])
        return None if question[1] in self._after else UNKNOWN


class ShortestPath(_Graph):
    """How far is one vertex from another along directed edges, and which is the first step?"""

    words = ("distance", "step", *_GRAPH_WORDS)
    width, most_subquestions = 3, 9
    phrases: ClassVar = {
        "edge": "An edge leads from {0} to {1}.",
        "distance": "How many edges has the shortest path from {0} to {1}? If none, say infinite.",
        "step": "What comes after {0} on the shortest path to {1}? If there is none, say none.",
    }

    def __init__(self, size: int, rng: Random) -> None:
        self._names = some_names(size)
        edges = dict.fromkeys(tuple(rng.sample(self._names, 2)) for _ in range(2 * size))
        self.facts = [("edge", *edge) for edge in edges]
        self._after = {name: [b for a, b in edges if a == name] for name in self._names}
        self._before: dict[Symbol, list[str]] = {
            name: [a for a, b in edges if b == name] for name in self._names
        }

    def question(self, rng: Random) -> Row:
        return (rng.choice(("distance", "step")), *rng.sample(self._names, 2))

    @staticmethod
    def decompose(question: Row) -> Decomposition:
        kind, start, goal = question
        if (yield ("edge", start, goal)) == YES:
            return 1 if kind == "distance" else goal
        if kind == "step":
            return (yield from _best_neighbour(question, "distance"))
        if (step := (yield ("step", start, goal))) == NONE:
            return INFINITE
        return _one_more((yield ("distance", step, goal)))

    def right_answers(self, question: Row) -> Sequence[Symbol]:
        kind, start, goal = question
        distances = _distances([goal], self._before)
        if (own := distances.get(start, MAX_DISTANCE + 1)) > MAX_DISTANCE:
            return [INFINITE if kind == "distance" else NONE]
        steps = [name for name in self._after[start] if distances.get(name) == own - 1]
        return [own] if kind == "distance" else steps


class UnionFind(_Graph):
    """Which label does a variable equal, how far off is the one that has it, and which way?"""

    words = ("label", "value", "depth", "parent", *_GRAPH_WORDS)
    width, most_subquestions = 3, 9
    phrases: ClassVar = {
        "edge": "{0} equals {1}.",
        "label": "{0} has the label {1}.",
        "value": "Which label does {0} share?",
        "depth": "How many equalities lie between {0} and a name with a label?",
        "parent": "Which name comes after {0} on the way to a label? If it has one, say {0}.",
    }

    def __init__(self, size: int, rng: Random) -> None:
        self._names = rng.sample(some_names(size), size)
        labels = [f"v{number}" for number in rng.sample(range(8), isqrt(size))]
        self._value: dict[Symbol, Symbol] = {n: rng.choice(labels) for n in self._names}
        self._parent: dict[Symbol, Symbol] = {}
        self._depth: dict[Symbol, int] = {}
        after: dict[Symbol, list[Symbol]] = {name: [] for name in self._names}
        self._after, facts = after, list[Row]()
        for name, label in self._value.items():
            earlier = [
                n for n, d in self._depth.items() if self._value[n] == label and d < MAX_DISTANCE
            ]
            self._parent[name] = parent = rng.choice(earlier or [name])
            self._depth[name] = self._depth.get(parent, -1) + 1
            if earlier:
                after[name].append(parent)
                after[parent].append(name)
            facts.append(
                ("edge", *rng.sample((name, parent), 2)) if earlier else ("label", name, label)
            )
        self.facts = rng.sample(facts, size)

    def question(self, rng: Random) -> Row:
        return (rng.choice(("value", "depth", "parent")), rng.choice(self._names))

    def look_up(self, question: Row, rng: Random) -> Symbol | None:
        if question[0] != "label":
            return super().look_up(question, rng)
        return self._value[question[1]] if self._depth.get(question[1]) == 0 else NONE

    @staticmethod
    def decompose(question: Row) -> Decomposition:
        kind, name = question
        if (label := (yield ("label", name))) != NONE:
            return {"value": label, "depth": 0, "parent": name}[str(kind)]
        if kind == "parent":
            return (yield from _best_neighbour(question, "depth"))
        answer = yield (kind, (yield ("parent", name)))
        return answer if kind == "value" else _one_more(answer)

    def right_answers(self, question: Row) -> Sequence[Symbol]:
        known: dict[str, Mapping[Symbol, Symbol]] = {
            "value": self._value,
            "depth": self._depth,
            "parent": self._parent,
        }
        return [known[str(question[0])][question[1]]]
