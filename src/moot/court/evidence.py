"""Checking a quote against the passage.

A quote matches a run of whole words, ignoring case, spacing and punctuation between words. Signs,
decimal points and symbols are part of what must match. A checked span holds the passage's own
text, so that what the match ignores cannot be used to change its meaning.
"""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import regex

from moot.records import Span

# One character for one, so that positions carry over to the original.
_PLAIN = str.maketrans("\u2018\u2019\u02bc\u2010\u2011\u2013\u2212", "'''----")
_TOKEN = regex.compile(
    r"""
      [\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]                  # scripts without spaces
    | (?: (?<![A-Za-z0-9-]) [-+] (?=\p{Sc}?\.?\d) )?             # a sign
      (?: \p{Sc} (?=\.?\d) )?                                    # a currency
      (?: (?<![\w.]) \. (?=\d) )?                                # a leading decimal point
      (?&letter)+ (?: (?: ['-] | (?<=\d) [.,:/] (?=\d) ) (?&letter)+ )* %?
    | [\p{S}%&/\#] | (?<=\d[ ]?) \* (?=[ ]?\d)
    (?(DEFINE) (?P<letter> [^\W_\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}] ) )
    """,
    regex.VERBOSE,
)


@dataclass(frozen=True)
class _Words:
    """A text's words, each after a line break, and where each lies in the text."""

    joined: str
    bounds: tuple[tuple[int, int], ...]


def _words(text: str) -> _Words:
    found = list(_TOKEN.finditer(text.translate(_PLAIN)))
    joined = "".join(f"\n{match[0]}" for match in found) + "\n"
    return _Words(unicodedata.normalize("NFC", joined.casefold()), tuple(m.span() for m in found))


_passage_words = lru_cache(maxsize=256)(_words)


def check_quote(quote: str, passage: str | None) -> Span:
    wanted, available = _words(quote), _passage_words(passage or "")
    position = available.joined.find(wanted.joined)
    if not passage or not wanted.bounds or position < 0:
        return Span("unverified", quote)
    first = available.joined.count("\n", 0, position)
    start, end = available.bounds[first][0], available.bounds[first + len(wanted.bounds) - 1][1]
    # Keep as much of the passage's punctuation at each end as the quote had.
    for _ in quote[: wanted.bounds[0][0]].strip():
        start -= _is_punctuation(passage[start - 1 : start])
    for _ in quote[wanted.bounds[-1][1] :].strip():
        end += _is_punctuation(passage[end : end + 1])
    return Span("quote", passage[start:end], start)


def _is_punctuation(character: str) -> bool:
    return bool(character) and unicodedata.category(character).startswith("P")
