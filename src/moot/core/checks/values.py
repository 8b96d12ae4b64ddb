"""Reading the identifiers, paths, dates, times and numbers in a text, however they are written."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
_TOKEN = re.compile(
    rf"""
      (?P<open> \{{ ) | (?P<close> \}} )
    | ["'] (?P<field> [A-Za-z_][A-Za-z_\ ]{{0,40}} ) \\? ["'] \ ? :
    | (?: (?<![A-Za-z0-9\\]) | (?<=\\[nrt]) ) (?=[A-Za-z0-9]) (?:
        (?P<date> \d{{4}}[-/.]\d\d?[-/.]\d\d?(?:T|\b) | \d\d?[-/.]\d\d?[-/.]\d{{4}}\b
                | \d\d?/\d\d?/\d\d\b
                | (?i: (?: {_MONTH}\.?\ (?:the\ )?{_DAY} | {_DAY}\ (?:of\ )?{_MONTH} ) )
                  (?: ,?\ (?:19|20)\d\d\b )? )
      | (?P<time> \d\d?:\d\d(?::\d\d)?(?:\ ?[AaPp]\.?[Mm]\b)? | \d\d?\ ?[AaPp]\.?[Mm]\b )
      | (?P<number> (?> \d{{1,3}}(?:,\d{{3}})++(?:\.\d+)? | \d{{1,3}}(?:\.\d{{3}})*,\d\d(?![\d,])
                      | \d+(?:\.\d+)? )
                    (?: \ (?:thousand|million|billion) | [a-z]{{1,3}} | [KMG]B? | % )?
                    (?![A-Za-z0-9_] | [.-][A-Za-z0-9]*\d[A-Za-z.-]) )
      | (?! [A-Za-z][a-z]*+ (?![A-Za-z0-9]|[-_./@]\w) )
        (?P<word> [A-Za-z0-9]++ (?: [-_./@]++[A-Za-z0-9]++ )*+ )
    )
    """,
    re.VERBOSE | re.ASCII,
)
_DIGITS = re.compile(r"[0-9]+")
_LETTERS = re.compile("[a-z]+")
_SEPARATORS = re.compile(r"[-_./@]+")
_FILE = re.compile(r"\w\w\.[a-z][a-z0-9]{0,4}$")
_AMOUNT = re.compile(r"([\d.,]+) ?(.*)")

type Key = str | float
type Kind = Literal["identifier", "code", "path", "date", "time", "number"]


class Value(NamedTuple):
    """A value in a text, which is the same as any other with which it shares one of its `keys`.

    A `code` is a word in capitals. In JSON, `field` names the value, and `objects` has the starts
    of the objects that hold it, from the outermost.
    """

    kind: Kind
    text: str
    start: int
    keys: tuple[Key, ...]
    field: str
    objects: tuple[int, ...]


def values_in(text: str, offset: int = 0) -> Iterator[Value]:
    """Yields the values in order, with `offset` added to each place."""
    field, parents, objects = "", [""], tuple[int, ...]()
    for token in _TOKEN.finditer(text):
        group, start = token.lastgroup or "", offset + token.start()
        if group == "open":
            parents.append(field)
            field, objects = "", (*objects[-3:], start)
        elif group == "close":
            field, objects = parents.pop() if len(parents) > 1 else "", objects[:-1]
        elif group == "field":
            field = token[group]
        elif read := _read(group, token[0]):
            name = f"{parents[-1]} {field}".strip() if objects else ""
            yield Value(read[0], token[0], start, read[1], name, objects)


def parts_of(value: Value) -> Iterator[Key]:
    """Yields the keys of what may be repeated of a value, such as a file's name or a year."""
    if value.kind == "number":
        number = float(value.keys[0])
        if number >= 10_000:
            yield from (float(f"{number:.{figures}g}") for figures in (2, 3))
        if not number.is_integer():
            yield from (round(number, places) for places in (0, 1, 2, 3))
            yield from (round(number * 100, places) for places in (0, 1, 2))
    elif value.kind == "date":
        yield from (str(key)[-5:] for key in value.keys)
        yield from (float(str(key)[:4]) for key in value.keys if len(str(key)) > 5)
    elif value.kind != "time":
        pieces = _SEPARATORS.split(value.text.lower())[-12:]
        yield from pieces
        yield from ("".join(pieces[start:]) for start in range(1, len(pieces)))
        yield from ("".join(pieces[:end]) for end in range(2, len(pieces)))
        for digits in _DIGITS.findall(value.text):
            yield from (float(digits), float(digits[-4:]))


@lru_cache(maxsize=4096)
def _read(group: str, text: str) -> tuple[Kind, tuple[Key, ...]] | None:
    if group == "date":
        return "date", _dates(text.lower())
    if group == "time":
        return "time", _times(text.lower())
    if group == "number":
        return "number", _numbers(text.lower())
    key = _SEPARATORS.sub("", text.lower())
    if _FILE.search(text) and "@" not in text:
        return "path", (key,)
    if "@" in text or _DIGITS.search(text):
        return "identifier", (key,)
    return ("code", (key,)) if text.isupper() and len(key) > 2 else None


def _dates(text: str) -> tuple[str, ...]:
    """A date such as 05/06/2024 has two readings."""
    numbers = _DIGITS.findall(text)
    if named := [word[:3] for word in _LETTERS.findall(text) if word[:3] in _MONTHS]:
        day, *year = numbers
        return ("-".join((*year, f"{_MONTHS.index(named[0]) + 1:02}", day.zfill(2))),)
    a, b, c = (number.zfill(2) for number in numbers)
    if len(a) == 4:
        return (f"{a}-{b}-{c}",)
    years = [c] if len(c) == 4 else [f"20{c}", f"19{c}"]
    return tuple(f"{year}-{rest}" for year in years for rest in (f"{a}-{b}", f"{b}-{a}"))


def _times(text: str) -> tuple[str, ...]:
    """A time such as 7:30 may be in the morning or the evening."""
    hour, minute, *_ = (*_DIGITS.findall(text), "00")
    if "m" in text:
        hours = [int(hour) % 12 + 12 * ("p" in text)]
    else:
        hours = [int(hour), int(hour) + 12] if len(hour) == 1 else [int(hour)]
    return tuple(f"{each:02}:{minute}" for each in hours)


def _numbers(text: str) -> tuple[float, ...]:
    """A point or a comma may mark the decimals, and "2m" may be two or two million."""
    digits, unit = next(_AMOUNT.finditer(text)).groups()
    if digits[-3:-2] == ",":
        whole, _, cents = digits.replace(".", "").partition(",")
        return float(f"{whole}.{cents}"), float(whole), float(cents)
    readings = [float(digits.replace(",", ""))]
    if digits[-4:-3] == "." and "," not in digits and digits[0] != "0":
        readings.append(float(digits.replace(".", "")))
    return (round(readings[0] * _SCALES[unit], 6), *readings) if unit in _SCALES else (*readings,)
