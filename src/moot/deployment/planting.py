"""Planting faults whose truth is known: bugs in programs, slips in sums, and altered episodes."""

import ast
import json
import re
import shlex
import warnings
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

from moot.core.checks.arithmetic import equations_in, is_wrong
from moot.core.checks.checker import EvidenceChecker
from moot.core.checks.expressions import Uncheckable, parsed
from moot.core.checks.programs import functions_of, read_call
from moot.datasets import load_logs
from moot.datasets.columns import Columns
from moot.datasets.loading import table_rows
from moot.datasets.rows import Row
from moot.deployment.config import PlantConfig
from moot.deployment.planting_episodes import has_calls, with_and_without_fault
from moot.errors import InputError
from moot.files import replacing
from moot.hashing import digest, rng_from
from moot.records import REJECT, Question
from moot.runs.progress import Progress
from moot.sandbox import require_sandbox

MOST_MUTANTS = 12
_PAIRS = (
    *((ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.In, ast.NotIn)),
    *((ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv), (ast.And, ast.Or)),
)
_SWAPS: Mapping[type, type] = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}


@dataclass(frozen=True)
class Planted:
    """How many items were `tried`, how many got a fault, and a `command` that uses the file."""

    path: Path
    tried: int
    planted: int
    command: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Sources(Columns):
    roles = ("text", "code", "test_list", "question", "answer")
    holds = "programs with tests, worked sums or agents' logs"

    def missing(self, keys: Collection[str]) -> list[str]:
        return min(
            ([r for r in roles if r not in keys] for roles in (self.roles[:3], self.roles[3:])),
            key=len,
        )


async def plant_faults(config: PlantConfig, progress: Progress) -> Planted:
    if config.out.suffix.lower() != ".jsonl" or config.out.exists():
        raise InputError(f"`out` {config.out} should be a new file that ends in .jsonl.")
    try:
        name, rows = table_rows(config.data, _Sources({}))
    except InputError as error:
        return await _plant_in_episodes(config, progress, error)
    if are_programs := "test_list" in rows[0].cells:
        require_sandbox()
    rows.sort(key=lambda row: digest(config.seed, row.text("text"), row.text("question")))

    async def alter(row: Row) -> list[dict[str, Any]]:
        rng = rng_from(config.seed, row.text("code"), row.text("answer"))
        return await _bug(row, rng, config.hide_outputs) if are_programs else _slip(row, rng)

    command = "run {} --debater tester" if are_programs else "grade {} --critic calculator"
    refusal = f"Nothing could be planted in {name}. Is it laid out like MBPP or GSM8K?"
    return await _plant(rows, alter, config, progress, command, refusal)


async def _plant_in_episodes(
    config: PlantConfig, progress: Progress, as_table: InputError
) -> Planted:
    """Leaves out episodes that are labelled wrong, as their unaltered copies would not be right."""
    try:
        log = load_logs(config.data)
    except InputError as error:
        is_same = str(error).partition(". ")[0] == str(as_table).partition(". ")[0]
        raise as_table if is_same else InputError(f"{as_table} As agents' logs: {error}") from None
    if not any(map(has_calls, log)):
        raise InputError(f"{as_table} Nor is it a log in which an agent calls tools.")
    episodes = sorted(
        (episode for episode in log if episode.answer != REJECT),
        key=lambda episode: digest(config.seed, episode.id),
    )

    async def alter(episode: Question) -> list[dict[str, Any]]:
        return with_and_without_fault(episode, config.seed)

    refusal = (
        f"Nothing could be planted in {log.name}. It needs an episode that is not labelled wrong, "
        "in which the agent repeats a value that it was given."
    )
    done = await _plant(episodes, alter, config, progress, "grade {} --protocol pinpoint", refusal)
    wrong = len(log.questions) - len(episodes)
    left_out = [f"Left out {wrong:,} episode(s) that are labelled wrong."] * bool(wrong)
    return replace(done, notes=(*log.notes, *left_out))


async def _plant[Item](
    items: Sequence[Item],
    alter: Callable[[Item], Awaitable[list[dict[str, Any]]]],
    config: PlantConfig,
    progress: Progress,
    command: str,
    refusal: str,
) -> Planted:
    """Writes the rows that `alter` makes of each item, until the limit is reached."""
    lines, tried, planted = list[dict[str, Any]](), 0, 0
    progress.begin(total := min(len(items), config.limit or len(items)), total, counting=None)
    for item in items:
        lines += (found := await alter(item))
        tried, planted = tried + 1, planted + bool(found)
        progress.advance(bool(found) or not config.limit)
        if planted == config.limit:
            break
    if not planted:
        raise InputError(refusal)
    with replacing(config.out) as draft:
        draft.write_text("".join(json.dumps(line) + "\n" for line in lines))
    quoted = shlex.quote(str(config.out))
    return Planted(config.out, tried, planted, f"moot {command.format(quoted)}")


async def _bug(row: Row, rng: Random, hide_outputs: bool) -> list[dict[str, Any]]:
    """Returns a question that sets a program against a mutant of it, if one can be made.

    The program must pass its tests. The mutant must return on all of them, and be wrong on one.
    Both are formatted afresh, so that no comment or spacing tells them apart.
    """
    tests, checker = dict(_tests(row)), EvidenceChecker()
    if not (tests and functions_of(code := row.text("code"))):
        return []
    with warnings.catch_warnings(action="ignore"):
        reference = ast.unparse(ast.parse(code))
    expected = await checker.results(reference, list(tests))
    if not all(map(_returns, expected, tests.values(), strict=True)):
        return []
    examples = tests if hide_outputs else map("{} {}".format, tests, expected, strict=True)
    mutants = sorted(set(_mutants(reference)))
    for mutant in rng.sample(mutants, min(len(mutants), MOST_MUTANTS)):
        results = []
        for call in tests:
            results += await checker.results(mutant, [call])
            if not results[-1].startswith("returns "):
                break
        else:
            if not all(map(_returns, results, tests.values(), strict=True)):
                question = f"{row.required('text')} Examples: {'; '.join(examples)}."
                return [{"question": question, "correct": reference, "incorrect": mutant}]
    return []


def _tests(row: Row) -> Iterator[tuple[str, Any]]:
    """Yields the call and the value of each test of the form `assert f(literals) == literal`."""
    listed = row.cells["test_list"]
    for line in listed if isinstance(listed, list) else row.text("test_list").splitlines():
        with suppress(Uncheckable, ValueError, TypeError):
            if isinstance(test := parsed(text := str(line).removeprefix("assert")), ast.Compare):
                yield ast.unparse(read_call(text)), ast.literal_eval(test.comparators[0])


def _returns(result: str, value: Any) -> bool:
    with suppress(Uncheckable, ValueError, TypeError):
        return bool(ast.literal_eval(parsed(result.removeprefix("returns "))) == value)
    return False


def _mutants(program: str) -> Iterator[str]:
    """Yields each copy of the program that has one operator swapped, or one number off by one."""
    tree = ast.parse(program)
    for node in list(ast.walk(tree)):
        changes: list[tuple[str, Any]] = []
        if isinstance(node, ast.Constant) and type(node.value) is int:
            changes = [("value", abs(node.value + step)) for step in (-1, 1)]
        elif isinstance(node, ast.Compare) and type(node.ops[0]) in _SWAPS:
            changes = [("ops", [_SWAPS[type(node.ops[0])](), *node.ops[1:]])]
        elif type(operator := getattr(node, "op", None)) in _SWAPS:
            changes = [("op", _SWAPS[type(operator)]())]
        for field, new in changes:
            old = getattr(node, field)
            setattr(node, field, new)
            yield ast.unparse(tree)
            setattr(node, field, old)


def _slip(row: Row, rng: Random) -> list[dict[str, Any]]:
    """Returns a solution, and a copy whose last sum and answer are wrong, if one can be made."""
    working, _, answer = re.sub("<<.*?>>", "", row.text("answer")).rpartition("####")
    equations, answer = list(equations_in(working)), answer.strip()
    if not (answer.isdecimal() and equations and equations[-1].rpartition("= ")[2] == answer):
        return []
    start = working.rindex("=")
    if any(map(is_wrong, equations)) or not re.match(rf"= ?\$?{answer}\b", working[start:]):
        return []
    nearby = [int(answer) + step for step in (-10, -2, -1, 1, 2, 10)]
    slipped = str(rng.choice([number for number in nearby if number > 0]))
    changed = working[:start] + re.sub(rf"(?<![\d.]){answer}(?!\.?\d)", slipped, working[start:])
    pairs = (f"{working}Answer: {answer}", "right"), (f"{changed}Answer: {slipped}", "wrong")
    return [
        {"prompt": row.required("question"), "response": text, "label": label}
        for text, label in pairs
    ]
