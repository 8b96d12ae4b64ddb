"""Words in any script. Where a script has no spaces, ICU's dictionaries say where they end."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from unicodedata import normalize

import regex
from icu4py.breakers import BaseBreaker, WordBreaker

# The scripts without spaces, for a character class. The last two signs lengthen Japanese vowels.
UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Tibetan}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=Complex_Context}\u30fc\uff70"
)
# A very long run counts as several words, so that leaving out spaces gains little.
_LONGEST_WORD = 30
_RUN = re.compile(r"\S+")
_HAS_NO_SPACES = regex.compile(rf"[{UNSPACED}\N{{ETHIOPIC WORDSPACE}}]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TERM = regex.compile(r"\w+")

# What a reader does not see, and the marks of vowels and stress that writers may leave out.
_OPTIONAL = regex.compile(
    r"(\xad\r?\n[ \t]*|[\p{Default_Ignorable_Code_Point}"
    r"\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew
    r"\u0640\u064b-\u0652\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed"
    r"\u0730-\u074a]"  # Arabic, and then Syriac
    r"|\u0301(?<=\p{Cyrillic}.))"
)
# Each variant becomes one character, so that positions carry over to the original.
_VARIANTS = {
    # The full-width comma and colon are left out, since they part clauses with no space after.
    **{chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F) if chr(code) not in ",:"},
    **dict.fromkeys("\u2018\u2019\u02bc\u05f3", "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\ufe63\u05be\u058a", "-"),
    **dict(zip("\u066a\u066b\u066c\u2044", "%.,/", strict=True)),
    # Arabic and Persian keyboards have other forms of the same digits and letters.
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
    **dict(zip("\u06a9\u06cc\u0671", "\u0643\u064a\u0627", strict=True)),
}
_VARIANT = re.compile(f"[{''.join(_VARIANTS)}]")
# Printable Latin letters and common punctuation, among which nothing is optional.
_BEYOND_LATIN = re.compile("[^\0-\xac\xae-\u02ff\u2010-\u2027]")
_LOOSE_SPELLING = re.compile("(?<=\u0627)[\u0653-\u0655]|(?<=i)\u0307")


@dataclass(slots=True)
class Plain:
    """A text without its optional characters, and with one form for each sign."""

    text: str
    _gaps: Sequence[int] = ()
    _dropped: Sequence[int] = ()

    def original(self, position: int) -> int:
        """Returns the same position in the original, after any optional characters there."""
        passed = bisect_right(self._gaps, position)
        return position + self._dropped[passed - 1] if passed else position


def plain(text: str) -> Plain:
    if text.isascii():
        return Plain(text)
    text = _VARIANT.sub(lambda found: _VARIANTS[found[0]], text)
    if not _BEYOND_LATIN.search(text):
        return Plain(text)
    pieces = _OPTIONAL.split(text)
    kept, dropped = pieces[::2], pieces[1::2]
    return Plain(
        "".join(kept), [*accumulate(map(len, kept[:-1]))], [*accumulate(map(len, dropped))]
    )


def folded(text: str) -> str:
    """Returns text for comparison, without case, Turkish's dot on an I, or a hamza on an alef."""
    if text.isascii():
        return text.lower()
    return _LOOSE_SPELLING.sub("", normalize("NFD", text.casefold()))


def boundaries(breaker: type[BaseBreaker], text: str, locale: str = "und") -> list[int]:
    """Returns where each of ICU's segments ends, in characters. ICU itself counts UTF-16 units."""
    return [*accumulate(map(len, breaker(_SURROGATE.sub("\ufffd", text), locale)))]


def has_no_spaces(text: str) -> bool:
    """Returns whether some of the text is in a script that puts no spaces between words."""
    return not text.isascii() and bool(_HAS_NO_SPACES.search(text))


def word_ends(text: str) -> Iterator[int]:
    """Yields where each word ends, with the punctuation after it. Limits count these words."""
    for run in _RUN.finditer(text):
        starts = _word_starts(run[0])[1:] if has_no_spaces(run[0]) else ()
        for start, end in pairwise((0, *starts, len(run[0]))):
            for stop in (*range(start + _LONGEST_WORD, end, _LONGEST_WORD), end):
                yield run.start() + stop


def _word_starts(run: str) -> list[int]:
    return [
        start for start in (0, *boundaries(WordBreaker, run)) if run[start : start + 1].isalnum()
    ]


def word_count(text: str) -> int:
    runs = text.split()
    if has_no_spaces(text) or max(map(len, runs), default=0) > _LONGEST_WORD:
        return sum(1 for _ in word_ends(text))
    return len(runs)


def terms_in(text: str) -> list[str]:
    """Returns the text's words without punctuation, in the form in which they are compared."""
    text = plain(text).text
    if has_no_spaces(text):
        text = " ".join(text[a:b] for a, b in pairwise((0, *boundaries(WordBreaker, text))))
    return list(_TERM.findall(normalize("NFC", folded(text))))
