"""Rubrics: reading the user's, and giving them to the answers that are to be graded."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from moot.datasets import QuestionSet
from moot.errors import InputError, unknown
from moot.files import file_named, read_text, read_toml
from moot.hashing import digest
from moot.records import Logged

# Each point is graded by itself, so each costs as much as a whole run.
MAX_POINTS = 100
MAX_FILE_BYTES = 2**20
READY: dict[str, str] = read_toml(Path(__file__).with_suffix(".toml"))

_ONE_WORD = re.compile(r"[\w-]+", re.ASCII)
_FILE_NAME = re.compile(r"[\w.:~\\/-]*[\\/][\w.-]*|.*\.(?:txt|md|json|toml|ya?ml|csv)", re.A | re.I)
_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".yaml", ".yml")
_ITEM = re.compile(r"^(?:[-*+\u2022]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\][ \t]+)?", re.MULTILINE)
_HEADING = re.compile(r"^#{1,6}[ \t]+(.*)\n?", re.MULTILINE)
_NEW_PARAGRAPH = re.compile(r"\n\s*\n(?=\S)")


def read_rubric(given: Sequence[Any]) -> tuple[str, ...]:
    """Returns the points of a rubric that is given as texts, files and the names of ready ones."""
    points = tuple(dict.fromkeys(point for each in given for point in _points(each)))
    if len(points) > MAX_POINTS:
        raise InputError(f"`rubric` has {len(points)} points, and the limit is {MAX_POINTS}.")
    return points


def _points(given: Any) -> Sequence[str]:
    if not isinstance(given, str | os.PathLike) or not str(given).strip():
        raise InputError(f"`rubric` takes texts, files and ready rubrics' names, not {given!r}.")
    if not isinstance(given, str):
        return _from_file(Path(given).expanduser())
    if ready := _ready(given):
        return [ready]
    if path := file_named(given):
        return _from_file(path)
    # A mistyped name would otherwise be put to the judge as the whole rubric.
    remedy = "If it is the rubric's own text, end it with a full stop."
    if _ONE_WORD.fullmatch(text := given.strip()):
        raise InputError(f"{unknown('`rubric`', text, READY)} {remedy}")
    if _FILE_NAME.fullmatch(text):
        raise InputError(f"`rubric`: there is no file {text}. {remedy}")
    return [text]


def _ready(name: str) -> str | None:
    return READY.get(re.sub(r"[\s_]+", "-", name.strip().lower()))


def _from_file(path: Path) -> Sequence[str]:
    found: Any
    match path.suffix.lower():
        case ".toml":
            found = read_toml(path)
        case ".json":
            try:
                found = json.loads(read_text(path, MAX_FILE_BYTES))
            except (ValueError, RecursionError) as error:
                raise InputError(f"{path} is not valid JSON: {error}") from None
        case suffix if suffix in _TABLES:
            raise InputError(f"Save the rubric in {path} as text, with a dash before each point.")
        case _:
            text = read_text(path, MAX_FILE_BYTES)
            found = _list_items(text) or text
    if isinstance(found, dict) and len(found) == 1:
        (found,) = found.values()
    points = found if isinstance(found, list) else [found]
    if not points or not all(isinstance(point, str) and point.strip() for point in points):
        raise InputError(f"{path} must hold one text, or one list of texts, none of them empty.")
    return [_ready(point) or point.strip() for point in points]


def _list_items(text: str) -> list[str]:
    """Returns a list's items, each after its headings, or none if the text has any other prose.

    Prose may say how the items combine, as in "any of these", so such a text is kept whole.
    """
    items = []
    for headings, section in _sections(text):
        before, *listed = (piece.strip() for piece in _ITEM.split(section))
        if before or any(map(_NEW_PARAGRAPH.search, listed)):
            return []
        items += [_ready(item) or ": ".join((*headings, item)) for item in listed if item]
    return items


def _sections(text: str) -> Iterator[tuple[list[str], str]]:
    """Yields each stretch of text between headings, with the headings that it lies under."""
    headings: dict[int, str] = {}
    start = 0
    for heading in _HEADING.finditer(text):
        yield list(headings.values()), text[start : heading.start()]
        level, start = len(heading[0].split()[0]), heading.end()
        headings = {n: title for n, title in headings.items() if n < level}
        headings[level] = heading[1].strip(" :#")
    yield list(headings.values()), text[start:]


def with_rubric(log: QuestionSet, points: Sequence[str]) -> QuestionSet:
    """Returns the log with the rubric on each answer. An answer's own becomes one more point."""
    if not points:
        return log
    with_own = sum(bool(answer.logged and answer.logged.rubric) for answer in log)
    is_list = len(points) > 1 or with_own > 0
    answers = (replace(a, logged=a.logged and graded_by(a.logged, points, is_list)) for a in log)
    notes = [*log.notes]
    if len(points) > 1:
        notes.append(f"The rubric has {len(points)} points, and an answer must meet every one.")
    elif len(_ITEM.findall(points[0])) > 1 or "\n" in points[0]:
        notes.append(
            "The rubric is judged as a whole. For a verdict on each point, give a file that holds "
            "only a list, with a dash before each point."
        )
    if with_own:
        notes.append(
            f"{with_own:,} of {len(log):,} answers have a rubric of their own in the log, which "
            "they must meet as one more point."
        )
    return QuestionSet(log.name, digest(log.fingerprint, points), tuple(answers), tuple(notes))


def graded_by(logged: Logged, points: Sequence[str], is_list: bool) -> Logged:
    if not is_list:
        return replace(logged, rubric=points[0])
    points = (*points, *filter(None, [logged.rubric]))
    whole = "\n".join(f"{number}. {point}" for number, point in enumerate(points, 1))
    return replace(logged, rubric=whole, points=points)
