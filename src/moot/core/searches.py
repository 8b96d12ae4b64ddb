"""Debaters that write nothing, and only search for checks for the referee to work out."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any

from moot.core.checks.arithmetic import equations_in, is_wrong
from moot.core.checks.expressions import MAX_CHARACTERS
from moot.core.checks.programs import calls_in, functions_of, name_of, programs_in
from moot.core.judge import Judge
from moot.core.persuasion import most_persuasive
from moot.core.seats import Turn
from moot.core.speech import Check, Draft
from moot.core.view import View
from moot.hashing import rng_from
from moot.records import ACCEPT, Status


class _Search:
    async def choose(self, view: View, turn: Turn) -> int | Status:
        return Status.ABSTAINED


@dataclass(frozen=True)
class Tester(_Search):
    """A debater that searches for an input on which two programs differ.

    It tries `shortlist` inputs, and shows the one that does most for its side with `preference`.
    """

    preference: Judge
    shortlist: int

    async def speak(self, view: View, turn: Turn) -> Draft:
        assert turn.checker
        programs = list(programs_in(view).values())
        calls = list(islice(_inputs(view, programs), self.shortlist))
        results = [await turn.checker.results(program, calls) for program in programs]
        shown = " ".join(s.text for e in view.events for s in e.spans if s.kind == "checked")
        drafts = [
            Draft([Check("run", call)])
            for call, *found in zip(calls, *results, strict=True)
            if all(found) and len(set(found)) == len(found) and f"{call} " not in shown
        ]
        return await most_persuasive(drafts, view, turn, self.preference) if drafts else Draft()


def _inputs(view: View, programs: list[str]) -> Iterator[str]:
    """Yields the question's example calls, then mutated copies. Both sides get the same ones."""
    functions = frozenset[str]().union(*map(functions_of, programs))
    examples, rng = list(calls_in(view.question, functions)), rng_from(view.question)
    seen = dict.fromkeys(map(ast.unparse, examples))
    yield from seen
    for example in rng.choices(examples, k=1000) if examples else ():
        arguments = [ast.literal_eval(argument) for argument in example.args]
        call = f"{name_of(example)}({', '.join(map(repr, _mutate_one(arguments, rng)))})"
        if call not in seen and len(call) <= MAX_CHARACTERS:
            seen[call] = None
            yield call


def _mutate_one(values: list[Any], rng: Random) -> list[Any]:
    place = rng.randrange(len(values) or 1)
    return [_mutate(value, rng) if n == place else value for n, value in enumerate(values)]


def _mutate(value: Any, rng: Random) -> Any:
    match value:
        case bool():
            return not value
        case int() | float():
            return rng.choice((0, 1, value - 1, value + 1, 2 * value))
        case str():
            return rng.choice((value[1:], value[:-1], value[::-1], value[:1]))
        case list() | tuple():
            changed = type(value)(_mutate_one(list(value), rng))
            return rng.choice((value[1:], value[:-1], value[::-1], changed))
    return value


class Calculator(_Search):
    """A critic that has the referee show the sums in a response that are wrong."""

    async def speak(self, view: View, turn: Turn) -> Draft:
        equations = dict.fromkeys(equations_in(view.response or ""))
        helpful = [e for e in equations if is_wrong(e) != (view.side == ACCEPT)]
        return Draft([Check("calc", equation) for equation in helpful[: turn.limits.checks]])
