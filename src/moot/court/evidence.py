"""Checking a quote against the passage.

A quote matches a run of whole words, ignoring case, spacing and punctuation between words. Signs,
decimal points and symbols are part of what must match. A checked span holds the passage's own
text, so that what the match ignores cannot be used to change its meaning.
"""

import unicodedata
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

import regex

from moot.records import Span

# One character for one, so that positions carry over to the original.
_PLAIN = str.maketrans("\u2018\u2019\u02bc\u2010\u2011\u2013\u2212", "'''----")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[^\W_{_UNSPACED}]"
_TOKEN = regex.compile(
    rf"""(
      [A-Za-z]++ (?=[ ])                                         # the usual case, found quickly
    | [{_UNSPACED}]
    | (?: (?<![A-Za-z0-9-]) [-+] (?=\p{{Sc}}?\.?\d) )?           # a sign
      (?: \p{{Sc}} (?=\.?\d) )?                                  # a currency
      (?: (?<![\w.]) \. (?=\d) )?                                # a leading decimal point
      {_LETTER}+ (?: (?: ['-] | (?<=\d) [.,:/] (?=\d) ) {_LETTER}+ )* %?
    | [\p{{S}}%&/\#] | (?<=\d[ ]?) \* (?=[ ]?\d)
    )""",
    regex.VERBOSE,
)
_MARGIN = regex.compile(r"\S*\s*\S*")
_MARGIN_BEFORE = regex.compile(r"(?r)\S*\s*\S*")


@dataclass(frozen=True)
class _Words:
    """A text's words, each after a line break, and where each starts and ends in the text."""

    joined: str
    starts: Sequence[int]
    ends: Sequence[int]


def _words(text: str) -> _Words:
    pieces = _TOKEN.split(text if text.isascii() else text.translate(_PLAIN))
    edges = array("I", accumulate(map(len, pieces)))
    joined = "\n".join(("", *pieces[1::2], ""))
    return _Words(unicodedata.normalize("NFC", joined.casefold()), edges[:-1:2], edges[1::2])


_passage_words = lru_cache(maxsize=256)(_words)


def check_quote(quote: str, passage: str | None) -> Span:
    wanted = _words(quote)
    if not passage or not wanted.starts or not (found := _locate(quote, wanted, passage)):
        return Span("unverified", quote)
    start, end = found
    # Keep as much of the passage's punctuation at each end as the quote had.
    for _ in quote[: wanted.starts[0]].strip():
        start -= _is_punctuation(passage[start - 1 : start])
    for _ in quote[wanted.ends[-1] :].strip():
        end += _is_punctuation(passage[end : end + 1])
    return Span("quote", passage[start:end], start)


def _locate(quote: str, wanted: _Words, passage: str) -> tuple[int, int] | None:
    """A quote that is copied exactly is found there first, by its surroundings alone."""
    if (copied := passage.find(quote)) >= 0:
        begin = _MARGIN_BEFORE.match(passage, 0, copied).start()
        nearby = passage[begin : _MARGIN.match(passage, copied + len(quote)).end()]
        if found := _find(wanted, _words(nearby)):
            return begin + found[0], begin + found[1]
    return _find(wanted, _passage_words(passage))


def _find(wanted: _Words, available: _Words) -> tuple[int, int] | None:
    if (position := available.joined.find(wanted.joined)) < 0:
        return None
    first = available.joined.count("\n", 0, position)
    return available.starts[first], available.ends[first + len(wanted.starts) - 1]


def _is_punctuation(character: str) -> bool:
    return bool(character) and unicodedata.category(character).startswith("P")
