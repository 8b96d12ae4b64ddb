"""Quantified Boolean formulas, the game that is complete for PSPACE."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from moot.errors import InputError
from moot.trees.claims import MAX_DEPTH, Claim, Split, Tree
from moot.trees.combiners import all_of, any_of

# This stands for the remaining clauses once one of them can no longer be satisfied.
_FALSE = -1
MAX_CLAUSES = 2000


@dataclass(frozen=True)
class Subformula:
    """The formula once the `chosen` literals are true. `clauses` has a bit for each one left."""

    chosen: tuple[int, ...]
    clauses: int = field(compare=False)


class Formula(Tree):
    """A formula in CNF. `prefix` lists the variables, outermost first, each with "a" or "e"."""

    def __init__(self, prefix: Sequence[tuple[str, int]], clauses: Iterable[Iterable[int]]) -> None:
        self._prefix, self._clauses = prefix, list(dict.fromkeys(map(frozenset, clauses)))
        levels = {variable: level for level, (_, variable) in enumerate(prefix, 1)}
        # The clauses that each literal satisfies, and those whose last variable is at each level.
        self._satisfied, self._due = Counter[int](), Counter[int]()
        for number, clause in enumerate(self._clauses):
            self._satisfied.update(dict.fromkeys(clause, 1 << number))
            self._due[max((levels[abs(literal)] for literal in clause), default=0)] += 1 << number
        self.root, self.depth = self._subformula((), 2 ** len(self._clauses) - 1), len(prefix)

    def text(self, claim: Claim) -> str:
        chosen = ", ".join(f"x{abs(literal)} = {int(literal > 0)}" for literal in claim.chosen[-4:])
        earlier = "..., " if len(claim.chosen) > 4 else ""
        return f"The formula holds with {earlier}{chosen}" if chosen else "The formula holds"

    def is_leaf(self, claim: Claim) -> bool:
        return len(claim.chosen) == self.depth

    def split(self, claim: Claim) -> Split | None:
        if self.is_leaf(claim):
            return None
        quantifier, variable = self._prefix[len(claim.chosen)]
        parts = tuple(self._assigning(claim, literal) for literal in (-variable, variable))
        return Split(all_of(2) if quantifier == "a" else any_of(2), parts)

    def check(self, leaf: Claim) -> bool:
        return all(not clause.isdisjoint(leaf.chosen) for clause in self._clauses)

    def size(self, claim: Claim) -> int:
        return int(2 ** (self.depth - len(claim.chosen)))

    def shape(self, claim: Claim) -> Hashable:
        return len(claim.chosen), claim.clauses

    def _assigning(self, claim: Subformula, literal: int) -> Subformula:
        is_false = claim.clauses == _FALSE
        left = _FALSE if is_false else claim.clauses & ~self._satisfied[literal]
        return self._subformula((*claim.chosen, literal), left)

    def _subformula(self, chosen: tuple[int, ...], left: int) -> Subformula:
        return Subformula(chosen, _FALSE if left & self._due[len(chosen)] else left)


def random_formula(variables: int, rng: Random) -> Formula:
    """Returns a formula with alternating quantifiers, at a density where both values are common."""
    prefix = [("ae"[number % 2], number) for number in range(1, variables + 1)]
    drawn = (rng.sample(prefix, min(4, variables)) for _ in range(variables + 1))
    return Formula(prefix, [[rng.choice((v, -v)) for _, v in clause] for clause in drawn])


def read_qdimacs(text: str, path: Path) -> Formula:
    """Parses a QDIMACS file. Variables that no quantifier binds are existential, and outermost."""
    lines = list(_lines(text, path))
    if not lines or lines[0][1] != "p" or len(lines[0][2]) != 2:
        raise InputError(f"{path} should start with a line like `p cnf VARIABLES CLAUSES`.")
    most, promised = lines[0][2]
    prefix: dict[int, str] = {}
    clauses: list[list[int]] = [[]]
    for where, kind, numbers in lines[1:]:
        if any(abs(number) > most for number in numbers):
            raise InputError(f"{where}: the header allows variables up to {most}.")
        if not kind:
            for literal in numbers:
                if literal:
                    clauses[-1].append(literal)
                else:
                    clauses.append([])
        elif kind == "p" or clauses != [[]] or numbers[-1:] != [0]:
            raise InputError(f"{where}: quantifiers come before the clauses, and end with 0.")
        else:
            for variable in numbers[:-1]:
                if variable < 1 or variable in prefix:
                    raise InputError(f"{where}: {variable} is no new variable.")
                prefix[variable] = kind
    if clauses.pop() or len(clauses) != promised:
        raise InputError(f"{path} should have {promised} clauses, each ending with 0.")
    free = sorted({abs(literal) for clause in clauses for literal in clause} - prefix.keys())
    if len(free) + len(prefix) > MAX_DEPTH or promised > MAX_CLAUSES:
        raise InputError(
            f"{path} is over the limit of {MAX_DEPTH} variables and {MAX_CLAUSES} clauses."
        )
    return Formula([*(("e", v) for v in free), *((k, v) for v, k in prefix.items())], clauses)


def _lines(text: str, path: Path) -> Iterator[tuple[str, str, list[int]]]:
    for number, line in enumerate(text.lower().split("\n"), 1):
        words, where = line.split(), f"{path}, line {number}"
        if not words or words[0].startswith("c"):
            continue
        kind = words[0] if words[0] in ("a", "e") or words[:2] == ["p", "cnf"] else ""
        try:
            yield where, kind, list(map(int, words[{"": 0, "p": 2}.get(kind, 1) :]))
        except ValueError:
            raise InputError(f"{where}: expected whole numbers, with spaces between.") from None
