"""Checking a quote against the passage.

A quote matches a run of whole words and whole numbers, ignoring case, spacing and punctuation
between words, invisible characters and optional vowel marks. Signs, decimal points and symbols are
part of what must match. A checked span holds the passage's own text, so that what the match
ignores cannot be used to change its meaning.
"""

import re
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import regex
from icu4py.breakers import WordBreaker

from moot.core.words import UNSPACED, Plain, boundaries, folded, plain
from moot.records import Span

_LETTER = rf"[[\w\p{{N}}]--[_{UNSPACED}]]"
# Where a script has no spaces, each letter is a token: a quote alone might be cut into other words
# than it is in the passage.
_TOKEN = regex.compile(
    rf"""(
      [A-Za-z]++ (?![^ .,!?;"\n])                                # the usual case, found quickly
    | [[{UNSPACED}]--\p{{P}}] \p{{M}}*
    | (?: (?<![A-Za-z0-9-]) [-+\u00b1] (?=\p{{Sc}}?\.?\d) )?     # a sign
      (?: \p{{Sc}} (?=\.?\d) )?                                  # a currency
      (?: (?<![\w.]) \. (?=\d) )?                                # a leading decimal point
      {_LETTER}+ (?: (?: ['-] | (?<=\d) [.,:/] (?=\d) ) {_LETTER}+ )* [%\u2030]?
    | [\p{{S}}%&/\#] | (?<=\d[ ]?) \* (?=[ ]?\d)
    )""",
    regex.VERBOSE | regex.V1,
)
_ONLY_LATIN, _LATIN_WORD = re.compile(r'[A-Za-z .,!?;"\n]*+'), re.compile("([A-Za-z]+)")
_NUMERAL = (
    r"(?:[\d\u3007零一二两兩三四五六七八九十廿卅百千万萬亿億兆壹贰貳叁肆伍陆柒捌玖拾佰仟]"
    r"|หนึ่ง|เอ็ด|สอง|ยี่|สาม|สี่|ห้า|หก|เจ็ด|แปด|เก้า|สิบ|ร้อย|พัน|หมื่น|แสน|ล้าน)"
)
# Several tokens that a quote must take together.
_UNBROKEN = regex.compile(
    rf"""
      (?<!\d) \d{{1,3}} (?: [\p{{Zs}}\uff0c_] \d{{3}} (?!\d) )+           # thousands, as in 12 500
    | \d \p{{Zs}} (?: \d+/\d | [\u00bc-\u00be\u2150-\u215e] )             # a mixed fraction
    | \d \p{{Zs}} [百千万萬亿億兆] | \d [\uff1a\xb7] \d
    | (?: [负負第-] | 零下 | マイナス | ลบ ) {_NUMERAL}
    | {_NUMERAL} (?: [点點・] | 分之 | 分の | จุด )? {_NUMERAL}
    | \p{{L}} - [ ]* \r?\n [ \t]* \p{{Ll}}                                # a word over two lines
    """,
    regex.VERBOSE,
)
# Next to anything else, the end of a token is the end of a word.
_UNUSUAL = re.compile("[^ -,./:-~\u201c\u201d]|  ")
_BETWEEN_LETTERS = regex.compile(r"(?<=[^\W_])[^\w\s]?[^\W_]|(?<=[^\W_][^\w\s])[^\W_]")
_OPENS = re.compile(r'(?:^|(?<=[A-Za-z.,!?"\u201d] )|(?<=[.!?"\u201d]\n)|(?<=\n\n))[A-Za-z]')
_CLOSES = re.compile(r"(?:(?<=[A-Za-z])|(?<=[A-Za-z][.,!?]))(?!\S)")
# How many characters to each side decide whether a word ends at a place.
_NEARBY = 30
_MARGIN = regex.compile(rf"\S{{0,{_NEARBY}}}\s*\S{{0,{_NEARBY}}}")
_MARGIN_BEFORE = regex.compile(_MARGIN.pattern, regex.REVERSE)


@dataclass(slots=True)
class _Tokens:
    """A text's tokens, each after a line break, and where each starts and ends in `plain`."""

    plain: Plain
    joined: str
    starts: Sequence[int]
    ends: Sequence[int]


def _tokens(text: str) -> _Tokens:
    pieces = _split((simple := plain(text)).text)
    edges = array("I", accumulate(map(len, pieces)))
    return _Tokens(simple, _joined(pieces), edges[:-1:2], edges[1::2])


def _split(text: str) -> list[str]:
    """Returns gaps and tokens in turn. Latin text goes to `re`, which is faster than `regex`."""
    return list((_LATIN_WORD if _ONLY_LATIN.fullmatch(text) else _TOKEN).split(text))


def _joined(pieces: list[str]) -> str:
    return folded("\n".join(("", *pieces[1::2], "")))


_passage_tokens = lru_cache(maxsize=256)(_tokens)


def check_quote(quote: str, passage: str | None) -> Span:
    """Returns the passage's own text for a true quote, and an unverified span for a false one."""
    if not passage:
        return Span("unverified", quote)
    copied = passage.find(quote)
    if copied >= 0 and _stands_apart(passage, copied, copied + len(quote)):
        return Span("quote", quote, copied)
    pieces = _split(plain(quote).text)
    near = slice(copied, copied + len(quote)) if copied >= 0 else None
    if not pieces[1:] or not (found := _locate(_joined(pieces), passage, near)):
        return Span("unverified", quote)
    start, end = found
    # Keep as much of the passage's punctuation at each end as the quote had.
    for _ in pieces[0].strip():
        start -= _is_punctuation(passage[start - 1 : start])
    for _ in pieces[-1].strip():
        end += _is_punctuation(passage[end : end + 1])
    return Span("quote", passage[start:end], start)


def whole_words(quote: str, most: int) -> str:
    """Returns a quote's first `most` characters, less any word or number that would be cut."""
    tokens = _tokens(quote)
    for start, end in zip(reversed(tokens.starts), reversed(tokens.ends), strict=True):
        if tokens.plain.original(end) <= most and _is_boundary(tokens.plain.text, end):
            break
        most = min(most, tokens.plain.original(start))
    return quote[:most].rstrip()


def _stands_apart(passage: str, start: int, end: int) -> bool:
    """Tests quickly for the usual case: Latin letters at each end, with a space outside them."""
    return start < end and bool(_OPENS.match(passage, start) and _CLOSES.match(passage, end))


def _locate(tokens: str, passage: str, copied: slice | None) -> tuple[int, int] | None:
    """Returns where `tokens` occur, looking first where the quote was `copied` exactly."""
    if copied:
        begin = _MARGIN_BEFORE.match(passage, 0, copied.start).start()
        nearby = _tokens(passage[begin : _MARGIN.match(passage, copied.stop).end()])
        for start, end in _matches(tokens, nearby):
            # A margin can end inside a word, so a match in the margin shows nothing.
            if copied.start <= begin + start and begin + end <= copied.stop:
                return begin + start, begin + end
    return next(_matches(tokens, _passage_tokens(passage)), None)


def _matches(tokens: str, available: _Tokens) -> Iterator[tuple[int, int]]:
    joined, simple = available.joined, available.plain
    first, counted, more = 0, 0, tokens.count("\n") - 2
    position = joined.find(tokens)
    while position >= 0:
        first, counted = first + joined.count("\n", counted, position), position
        start, end = available.starts[first], available.ends[first + more]
        if _is_boundary(simple.text, start) and _is_boundary(simple.text, end):
            yield simple.original(start), simple.original(end)
        position = joined.find(tokens, position + 1)


def _is_boundary(text: str, position: int) -> bool:
    """Returns whether a quote may start or end at this edge of a token."""
    if not _UNUSUAL.search(text, position - 2, position + 2):
        return True
    begin = max(0, position - _NEARBY)
    nearby, place = text[begin : position + _NEARBY], position - begin
    if any(m.start() < place < m.end() for m in _UNBROKEN.finditer(nearby, overlapped=True)):
        return False
    if nearby[max(0, place - 2) : place + 2].isascii() or not _BETWEEN_LETTERS.match(nearby, place):
        return True
    return place in boundaries(WordBreaker, nearby)


def _is_punctuation(character: str) -> bool:
    return bool(character) and unicodedata.category(character).startswith("P")
