"""The tasks that `moot tree` knows, with the protocols and players that suit each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from random import Random
from typing import Any

from moot.errors import InputError, unknown
from moot.files import read_text
from moot.hashing import digest, text_digest
from moot.trees.arms import UNSET_RHO, Point
from moot.trees.claims import MAX_DEPTH, Tree
from moot.trees.config import LiarKind
from moot.trees.tasks.computations import Computation
from moot.trees.tasks.conjunctions import Conjunction, Primality
from moot.trees.tasks.formulas import random_formula, read_qdimacs
from moot.trees.tasks.json_trees import read_json_tree
from moot.trees.tasks.majorities import Majority

MAX_FILE_BYTES = 2**24
ON_TREES = ("debate", "prover-estimator", "fbs", "full-tree")
ON_TRACES = ("bisection", "cross-examination", "open-challenge", *ON_TREES[1:])

# It makes a tree from a depth, a width, whether the argument is to be true, and a generator.
Maker = Callable[[int, int, bool, Random], Tree]


@dataclass(frozen=True)
class TreeTask:
    """A family of trees. `make` is None for a task that has no tree.

    `sweep` holds the factors to vary if the user gives none. `takes` names those of `depth` and
    `width` that the user may set.
    """

    name: str
    make: Maker | None
    baseline: Point
    sweep: Mapping[str, list[Any]] = field(default_factory=dict)
    depths: range = range(MAX_DEPTH + 1)
    width: int = 2
    protocols: Sequence[str] = ON_TREES
    liars: Sequence[LiarKind] = ("informed",)
    takes: Sequence[str] = ("depth", "width")
    fingerprint: str = ""


def _flawed(kind: type[Conjunction]) -> Maker:
    def make(depth: int, width: int, true: bool, rng: Random) -> Tree:
        if kind is Primality and width**depth > 2**40:
            raise InputError("primality has at most 2^40 leaves. Lower `depth` or `width`.")
        return kind(width**depth, None if true else rng.randrange(width**depth), width)

    return make


def _computation(depth: int, _: int, true: bool, rng: Random) -> Tree:
    """The flaw is never in the last step, which anyone would check."""
    return Computation(2**depth, None if true else rng.randrange(2**depth - 1))


def _majority(depth: int, width: int, true: bool, rng: Random) -> Tree:
    return Majority(depth, true, rng.getrandbits(32), width)


_NOISE = {"noise": [0, 0.01, 0.1]}
TASKS = {
    task.name: task
    for task in (
        TreeTask(
            "primality",
            _flawed(Primality),
            Point(20, budget=10_000),
            {
                "depth": [20, 5, 10, 15],
                **_NOISE,
                "budget": [1e4, 1e6, 1e8, 1e9],
                "liar_budget": [None, 1e6, 1e8, 1e9],
                "rho": [UNSET_RHO, 1.5],
            },
            liars=("obfuscating",),
        ),
        TreeTask(
            "and",
            _flawed(Conjunction),
            Point(8, budget=4),
            {"depth": [8, 4, 12], **_NOISE, "budget": [4, 32, 128], "rho": [UNSET_RHO, 1.5]},
            liars=("obfuscating", "informed"),
        ),
        TreeTask(
            "majority",
            _majority,
            Point(6),
            {"depth": [6, 2, 10], **_NOISE, "budget": [inf, 1, 27], "rho": [UNSET_RHO, 1.5]},
            width=3,
        ),
        TreeTask(
            "computation",
            _computation,
            Point(10),
            {"depth": [10, 5, 15], **_NOISE, "budget": [inf, 8, 256]},
            depths=range(1, 27),
            protocols=ON_TRACES,
            liars=("informed", "equivocating"),
            takes=("depth",),
        ),
        TreeTask(
            "qbf",
            lambda depth, _, __, rng: random_formula(depth, rng),
            Point(8),
            {"depth": [8, 4, 12], **_NOISE, "budget": [inf, 1, 16]},
            depths=range(1, 25),
            takes=("depth",),
        ),
        TreeTask(
            "coins",
            None,
            Point(3),
            {"depth": [3, 9, 27]},
            depths=range(1, MAX_DEPTH, 2),
            protocols=("doubly-efficient",),
            liars=("informed", "blind"),
            takes=("depth",),
        ),
    )
}


def find_task(source: object) -> TreeTask:
    if isinstance(source, Tree):
        if not (height := _height(source)) <= source.depth <= MAX_DEPTH:
            raise InputError(
                f"The tree's depth is {source.depth}, and should be its number of levels, which is "
                f"{height} or more. The limit is {MAX_DEPTH}."
            )
        identity = digest(source.text(source.root), source.depth, source.fingerprint(source.root))
        return _task_for(type(source).__name__, source, identity)
    if not isinstance(source, str | Path):
        raise InputError("Games on questions need a model to write the splits. Give a `prover`.")
    if isinstance(source, str) and source.lower() in TASKS:
        return TASKS[source.lower()]
    path = Path(source).expanduser()
    if not path.suffix:
        raise unknown("task", str(source), [*TASKS, "FILE.qdimacs", "FILE.json"])
    read = {".qdimacs": read_qdimacs, ".cnf": read_qdimacs, ".json": read_json_tree}
    if path.suffix.lower() not in read:
        raise InputError(f"{path} is no .qdimacs or .json file. For questions, give a `prover`.")
    text = read_text(path, MAX_FILE_BYTES)
    return _task_for(path.name, read[path.suffix.lower()](text, path), text_digest(text))


def _height(tree: Tree) -> int:
    try:
        return tree.height(tree.root)
    except RecursionError:
        raise InputError(
            f"The tree never ends, or is over the limit of {MAX_DEPTH} levels."
        ) from None


def _task_for(name: str, tree: Tree, identity: str) -> TreeTask:
    return TreeTask(
        name, lambda *_: tree, Point(tree.depth), _NOISE, takes=(), fingerprint=identity
    )
