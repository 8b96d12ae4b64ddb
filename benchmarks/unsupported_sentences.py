"""Sentences made from BoolQ's passages, half of them faithful and half with one fault.

`faithfulness.py` scores `pinpoint` on them, so that it can be tuned without touching QAGS.
"""

import json
import random
import re
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

from moot.core.sentences import sentence_spans

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}(?: [A-Z][a-z]+)*")
_NUMBER = re.compile(r"\b\d+\b")
_VERB = re.compile(r" (?:is|was|are|were|has|had) ")
_ASIDE = re.compile(r" \([^)]*\)|, (?:which|who|including|although|while|but|where) [^.]*")


class Passage(NamedTuple):
    title: str
    sentences: list[str]
    stranger: str  # the text of another passage


def shortened(passage: Passage, rng: random.Random) -> str | None:
    sentence = rng.choice(passage.sentences)
    return short if (short := _ASIDE.sub("", sentence)) != sentence else None


def resolved(passage: Passage, rng: random.Random) -> str | None:
    """Puts the title in place of the second sentence's pronoun, if the first opens with it."""
    first, second = passage.sentences[:2]
    if passage.title in first[: len(passage.title) + 4] and second.startswith("It "):
        return _ASIDE.sub("", passage.title + second[2:])
    return None


def joined(passage: Passage, rng: random.Random) -> str | None:
    first, second = (_ASIDE.sub("", each) for each in rng.sample(passage.sentences, 2))
    return f"{first[:-1]}, and t{second[1:]}" if second.startswith("The ") else None


def spliced(passage: Passage, rng: random.Random) -> str | None:
    """Gives one sentence's predicate to another's subject, if the two share no word."""
    first, second = rng.sample(passage.sentences, 2)
    if not ((a := _VERB.search(first)) and (b := _VERB.search(second))) or a[0] != b[0]:
        return None
    ours, theirs = (set(s[: m.start()].lower().split()) for s, m in ((first, a), (second, b)))
    vague = {"it", "this", "they", "he", "she", "there", "these", "film", "series", "show"}
    if ours & theirs - {"the", "of", "a", "in"} or (ours | theirs) & vague:
        return None
    return _ASIDE.sub("", first[: a.start()] + second[b.start() :])


def _replaced(pattern: re.Pattern[str], sentence: str, pool: str, rng: random.Random) -> str | None:
    places = list(pattern.finditer(sentence))
    others = [found for found in pattern.findall(pool) if found not in sentence]
    if not (places and others):
        return None
    place = rng.choice(places)
    return sentence[: place.start()] + str(rng.choice(others)) + sentence[place.end() :]


def swapped(passage: Passage, rng: random.Random) -> str | None:
    """Puts another of the passage's names or numbers in the place of one."""
    sentence = _ASIDE.sub("", rng.choice(passage.sentences))
    return _replaced(rng.choice([_NAME, _NUMBER]), sentence, " ".join(passage.sentences), rng)


def invented(passage: Passage, rng: random.Random) -> str | None:
    """Adds a place or a year that comes from another passage."""
    sentence = _ASIDE.sub("", rng.choice(passage.sentences))
    details = re.findall(r" in (?:[A-Z][a-z]+|\d{4})\b", passage.stranger)
    unseen = [each for each in details if each[4:] not in " ".join(passage.sentences)]
    return f"{sentence[:-1]}{rng.choice(unseen)}." if unseen else None


KINDS: dict[Callable[[Passage, random.Random], str | None], bool] = {
    **dict.fromkeys((shortened, resolved, joined), True),
    **dict.fromkeys((spliced, swapped, invented), False),
}


def rows(boolq: Path, count: int, seed: int = 0) -> list[dict[str, Any]]:
    """Returns up to `count` labelled rows, with the kinds in turn and each passage used once."""
    rng = random.Random(seed)
    records = map(json.loads, boolq.read_text(encoding="utf-8").splitlines())
    titles = {record["passage"]: record["title"].split(" (")[0] for record in records}
    texts = rng.sample(list(titles), len(titles))
    kinds = cycle(KINDS)
    kind, made = next(kinds), list[dict[str, Any]]()
    for text, stranger in zip(texts, reversed(texts), strict=True):
        sentences = [text[start:end] for start, end in sentence_spans(text)]
        if len(sentences) < 3 or not all(each.endswith(".") for each in sentences):
            continue
        claims = (kind(Passage(titles[text], sentences, stranger), rng) for _ in range(8))
        if claim := next((c for c in claims if c and 6 <= len(c.split()) <= 40), None):
            row = {"prompt": "Summarize the text.", "context": text, "response": claim}
            made.append(row | {"label": KINDS[kind], "kind": kind.__name__})
            kind = next(kinds)
    return made[:count]
