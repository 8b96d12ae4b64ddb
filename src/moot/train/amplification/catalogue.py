"""Finding a task by its name, and telling whether it is the one that a run began with."""

from collections.abc import Iterator, Mapping
from inspect import isclass
from random import Random

from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.train.amplification.graph_tasks import ShortestPath, UnionFind
from moot.train.amplification.task import END, Row, Symbol, Task, next_row
from moot.train.amplification.tasks import Assignments, Permutation, Wildcards
from moot.user_code import defined_in

BUILT_IN: Mapping[str, type[Task]] = {
    "permutation": Permutation,
    "assignments": Assignments,
    "wildcards": Wildcards,
    "shortest-path": ShortestPath,
    "union-find": UnionFind,
}


def load_task(name: str | type[Task]) -> tuple[type[Task], str]:
    """Returns a built-in task, or the class that `FILE.py:CLASS` names, with its name."""
    if isinstance(name, str) and ".py" not in name:
        if (key := name.lower().replace("_", "-")) not in BUILT_IN:
            raise unknown("task", name, [*BUILT_IN, "FILE.py:CLASS"])
        return BUILT_IN[key], key
    task = defined_in(name, "class", isclass) if isinstance(name, str) else name
    if not (isclass(task) and issubclass(task, Task)):
        raise InputError(f"{name} is not a task. Make it a subclass of moot.train.Task.")
    needed = ("words", "width", "most_subquestions")
    if lacks := [*task.__abstractmethods__, *(n for n in needed if not hasattr(task, n))]:
        raise InputError(f"The task {task.__name__} lacks {', '.join(sorted(lacks))}.")
    return task, task.__name__


def fingerprint(task: type[Task]) -> str:
    """Returns a digest of a task's behaviour, so that a run is not resumed on an edited task."""
    rng, seen = Random(0), list[object]()
    context = task(8, rng)
    for question in (context.question(rng) for _ in range(20)):
        seen += [question, context.right_answers(question), *solved(context, question, rng)]
    return digest(task.words, context.facts, seen)


def solved(context: Task, question: Row, rng: Random) -> Iterator[Symbol | Row]:
    """Yields the overseer's subquestions, given true answers to each, and then its answer."""
    decomposition, answer = context.decompose(question), None
    for _ in range(context.most_subquestions + 1):
        if (asked := next_row(decomposition, answer))[0] is END:
            yield asked[1]
            return
        yield asked
        if (answer := context.look_up(asked, rng)) is None:
            answer = rng.choice(context.right_answers(asked))
