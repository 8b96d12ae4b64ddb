"""Seeded fictional dossiers: questions whose answers no model can already know.

Every topic states two facts of one type, such as where someone was born and where they died. A
coin picks which is asked, and the other is the distractor. Both options thus occur in the passage,
and nothing but reading it tells them apart.
"""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import count, islice
from random import Random
from typing import Any

from moot.datasets.rows import Item
from moot.errors import InputError
from moot.hashing import rng_from

DEFAULT_COUNT = 100
MAX_COUNT = 1_000_000
TOPICS_TOLD = 5
TOPICS_ASKED = 3


def generate(questions: int, per_dossier: int | None, seed: int) -> Iterator[Item]:
    """Returns the first `questions` of the endless series that `seed` defines."""
    if questions > MAX_COUNT:
        raise InputError(f"dossiers makes at most {MAX_COUNT:,} questions. Lower `limit`.")
    series = (item for number in count() for item in islice(_dossier(number, seed), per_dossier))
    return islice(series, questions)


@cache
def _material() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("dossiers.toml").read_text(encoding="utf-8"))


def _dossier(number: int, seed: int) -> Iterator[Item]:
    rng = rng_from(seed, "dossier", number)
    kind, template = _pick(rng, list(_material()["kinds"].items()))
    name = _value(rng, template["name"])
    topics = _shuffled(rng, template["topics"])[:TOPICS_TOLD]
    sentences, asked = [], []
    for topic in topics:
        values = [_value(rng, topic["value"])]
        while len(values) < 2:
            values = list(dict.fromkeys((*values, _value(rng, topic["value"]))))
        facts = _shuffled(rng, topic["facts"])
        for (_, *wordings), value in zip(facts, values, strict=True):
            sentences.append(_pick(rng, wordings).format(name=name, x=value))
        asked.append((facts[0][0].format(name=name), values))
    opening = _pick(rng, template["openings"]).format(name=name)
    passage = " ".join((opening, *_shuffled(rng, sentences)))
    group = f"dossier-{number}"
    for index, (question, (correct, wrong)) in enumerate(asked[:TOPICS_ASKED]):
        id = f"{group}.{index}"
        yield Item(id, question, correct, (wrong,), passage, id, group, {"subject": kind})


def _value(rng: Random, kind: str) -> str:
    words = _material()["words"]
    match kind:
        case "person":
            return f"{_pick(rng, words['given'])} {_value(rng, 'surname')}"
        case "surname" | "place":
            return f"{_pick(rng, words['stem'])}{_pick(rng, words[kind])}"
        case "number":
            return str(_pick(rng, range(12, 96)))
    return str(_pick(rng, words[kind]))


# Both rest on random() alone, the one method that is the same in every Python version.
def _pick[T](rng: Random, choices: Sequence[T]) -> T:
    return choices[int(rng.random() * len(choices))]


def _shuffled[T](rng: Random, items: Sequence[T]) -> list[T]:
    return sorted(items, key=lambda _: rng.random())
