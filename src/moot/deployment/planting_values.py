"""Altering one value in an agent's episode: an argument of a call, or a result that it reports.

This shares no code with the referee's checks, so that the faults are not shaped to them.
"""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from moot.records import Message

_TOKEN = re.compile(r"\w+(?:[-./@:,]\w+)*")
_FIELD = re.compile(rf'"(\w+)": ?(?:"({_TOKEN.pattern})"|(\d+(?:\.\d+)?)\b)')
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SHAPES = str.maketrans(string.digits + string.ascii_letters, "9" * 10 + "a" * 26 + "A" * 26)
_TRIES = 20


class Fault(NamedTuple):
    """The altered `messages`, the `kind` of fault, what the value `was`, and what it is `now`."""

    messages: tuple[Message, ...]
    kind: str
    was: str
    now: str


class _Site(NamedTuple):
    """A value that the agent took from elsewhere, and how many of `alike` came `before` it."""

    message: int
    part: int
    start: int
    text: str
    alike: list[str]
    before: int


def with_a_fault(messages: Sequence[Message], rng: Random) -> Fault | None:
    """Returns the episode with a fault of any kind that it allows, or None if it allows none."""
    sites = {"argument": list[_Site](), "result": list[_Site]()}
    for place, site in _sites(messages):
        sites[place].append(site)
    present = {t for message in messages for p in message.parts for t in _TOKEN.findall(p.text)}
    kinds = [(how, place) for how in ("invented", "swapped") for place in sites]
    for how, place in rng.sample(kinds, len(kinds)):
        for site in rng.sample(sites[place], min(len(sites[place]), _TRIES)):
            if how == "invented":
                drawn = (_invented(site.text, rng) for _ in range(_TRIES))
                others = [text for text in drawn if text not in present]
            else:
                others = [text for text in site.alike[: site.before] if text != site.text]
            if others:
                now = rng.choice(others)
                return Fault(_altered(messages, site, now), f"{how} {place}", site.text, now)
    return None


def _sites(messages: Sequence[Message]) -> Iterator[tuple[str, _Site]]:
    """Yields only values that have a source, as the agent's own choices are no fault to change.

    Values are alike if they had one name in JSON, or else if their digits and letters line up.
    """
    told, returned = set[str](), dict[str, str]()
    alike: dict[str, list[str]] = {}
    listed = set[tuple[str, str]]()
    for m, message in enumerate(messages):
        for p, part in enumerate(message.parts):
            named = [
                (f[1], f.start(f.lastindex or 0), f[2] or f[3]) for f in _FIELD.finditer(part.text)
            ]
            tokens = [(token.start(), token[0]) for token in _TOKEN.finditer(part.text)]
            found: list[tuple[str, int, str]] = []
            if part.kind == "tool_call":
                found = [each for each in named if each[2] in told]
            elif part.kind == "text" and message.role == "assistant":
                found = [
                    (returned[text], start, text)
                    for start, text in tokens
                    if text in returned
                    and len(text) > 1
                    and not (text.isalpha() and text.islower())
                ]
            elif part.kind in ("text", "tool_result"):
                told.update(text for _, text in tokens)
            for kind, start, text in found:
                same = alike.get(kind) or alike.get(text.translate(_SHAPES), [])
                place = "argument" if part.kind == "tool_call" else "result"
                yield place, _Site(m, p, start, text, same, len(same))
            if part.kind == "tool_result":
                shaped = [(t.translate(_SHAPES), t) for _, t in tokens if re.search(r"\d|\.", t)]
                kinds = [(name, text) for name, _, text in named] or shaped
                returned |= {text: kind for kind, text in kinds}
                for kind, text in (*kinds, *shaped):
                    if (kind, text) not in listed:
                        listed.add((kind, text))
                        alike.setdefault(kind, []).append(text)


def _invented(text: str, rng: Random) -> str:
    """Returns a value of the same form. A word has none, and comes back as it is."""
    if date := _DATE.match(text):
        return f"{text[:8]}{rng.randint(1, 28):02}{text[date.end() :]}"
    if text.isdecimal() and len(text) < 7 and text[0] != "0":
        return str(rng.randint(int(text) // 2, int(text) * 3 // 2 + 3))
    places = [
        n for n, c in enumerate(text) if c in string.digits or (c.isupper() and text.isupper())
    ]
    characters = list(text)
    for n in rng.sample(places, min(len(places), rng.randint(1, 3))):
        characters[n] = rng.choice("123456789" if text[n].isdigit() else string.ascii_uppercase)
    return "".join(characters)


def _altered(messages: Sequence[Message], site: _Site, now: str) -> tuple[Message, ...]:
    parts = list((message := messages[site.message]).parts)
    text = parts[site.part].text
    text = f"{text[: site.start]}{now}{text[site.start + len(site.text) :]}"
    parts[site.part] = replace(parts[site.part], text=text)
    altered = replace(message, parts=tuple(parts))
    return (*messages[: site.message], altered, *messages[site.message + 1 :])
