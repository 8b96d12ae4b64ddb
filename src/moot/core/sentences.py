"""Splitting a passage into sentences, and ranking them by their relevance to a question."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import log

import regex
from icu4py.breakers import SentenceBreaker

from moot.core.words import UNSPACED, boundaries, has_no_spaces, terms_in, word_ends

MAX_WORDS = 60
STEM_LETTERS = 5

_PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n|\u2029")
_LINE_BREAK = re.compile("[\r\n\x85\u2028]")
# Unicode sees an abbreviation before any small letter. In English that is more often a typo.
_ENGLISH = re.compile(r"\b(?:the|and|that|with|this|they|she|it|you)\b", re.IGNORECASE)
_ENGLISH_BREAK = re.compile(r"[.!?](?:\s+|[\"'\u201d\u2019)]\s+(?![a-z\s]))")
_FRENCH_CLOSE = re.compile(r"(?<=[.!?])\s\xbb(?=\s|$)")
_GREEK_QUESTION = regex.compile(r"[;\u037e](?<=\p{Greek}{2}.)\s+")
# Unicode's own lists are not used: they lack "bzw." and "ca.", and take in "Uhr." and "Berlin.".
_ABBREVIATIONS = (
    "Mr Mrs Ms Dr St Prof Mt vs e.g i.e U.S No "
    "Abb Abs Bd bzw ca evtl ggf Hr Hrn inkl Mio Mrd Nr sog vgl z.B d.h u.a zzgl "
    "Mme Mlle MM Sr Sra Srta Dra Dott Sig Avv Ing Av Avda pág núm "
    "\u0443\u043b \u0438\u043c \u043f\u0440\u043e\u0444 \u0441\u0442\u0440 \u0921\u0949"
)
_MONTHS = "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
# Each of these matches where a sentence might start, and does not. German's "3." means "3rd".
_NO_BREAK = regex.compile(
    rf"""
      (?<= \b (?: \L<abbreviations> | \p{{Lu}} ) \. \s* )                   # a title, or an initial
    | (?<= (?:^|[\s(]) [\p{{Cyrillic}}\p{{Arabic}}] \. \s* )
    | (?<= (?:^|[\s(]) \p{{Ll}} \. \s* ) \p{{L}} \.                         # z. B.
    | (?<= (?:^|[\s(]) \p{{Ll}} \. \s? \p{{Ll}} \. \s* ) (?<! [ap]\.\s?m\.\s* )
    | (?<= \b (?<!I\s) (?i: [ai]m | vom | zu[mr] | de[mnrs] | das | die ) \s \d{{1,3}} \. \s* )
    | (?<= \b \d\d? \. \s* ) (?: {_MONTHS} ) \b (?! \s \p{{Ll}} )
    | (?<= (?: \b etc | \p{{L}}\.\p{{L}} ) \. \s* ) \p{{Ll}}
    | (?<= [\p{{Pe}}\p{{Pf}}"'\u201c] \s* ) \p{{Ll}}                        # "Go!" he said
    | (?<= [\u300d\u300f] ) (?: \u3068 | \u3063\u3066 )                     # the same in Japanese
    | (?<= [!-~\u201d\u2019] ) (?<! [{UNSPACED}\u3002] \p{{P}}+ ) [^{UNSPACED}]  # no space follows
    """,
    regex.VERBOSE,
    abbreviations=_ABBREVIATIONS.split(),
)
_PIECE = re.compile(rf"\S{{1,200}}(?:\s+\S{{1,200}}){{0,{MAX_WORDS - 1}}}")
_LAST_PAUSE = regex.compile(r"(?r)[\s\u3001\uff0c\uff1b]")


def sentences_of(passage: str) -> Iterator[str]:
    """Yields the sentences in order. A very long sentence comes in pieces."""
    english = bool(_ENGLISH.search(passage))
    for paragraph in _PARAGRAPH_BREAK.split(passage):
        for start, end in pairwise((0, *_sentence_starts(paragraph, english), None)):
            sentence = paragraph[start:end].strip()
            yield from _pieces(sentence) if has_no_spaces(sentence) else _PIECE.findall(sentence)


def _sentence_starts(paragraph: str, english: bool) -> list[int]:
    line = _LINE_BREAK.sub(" ", paragraph)  # to ICU, a line break ends a sentence
    line = _FRENCH_CLOSE.sub("\xbb ", line)  # and a closing mark has no space before it
    starts = set(boundaries(SentenceBreaker, line))
    starts.update(found.end() for found in _GREEK_QUESTION.finditer(line))
    if english:
        starts.update(found.end() for found in _ENGLISH_BREAK.finditer(line))
    return [start for start in sorted(starts) if not _NO_BREAK.match(line, start)]


def _pieces(sentence: str) -> Iterator[str]:
    """Cuts a long sentence, at a comma or space if it can. In Thai, a space may end a sentence."""
    ends, start = list(word_ends(sentence)), 0
    while (last := bisect_right(ends, start) + MAX_WORDS) < len(ends):
        pause = _LAST_PAUSE.search(sentence, ends[last - MAX_WORDS], ends[last - 1] + 1)
        end = pause.end() if pause else ends[last - 1]
        yield sentence[start:end].strip()
        start = end
    yield sentence[start:].strip()


def stems_in(text: str) -> frozenset[str]:
    return frozenset(term[:STEM_LETTERS] for term in terms_in(text))


def sentence_spans(passage: str) -> Iterator[tuple[int, int]]:
    """Yields where each of `sentences_of` starts and ends."""
    end = 0
    for sentence in sentences_of(passage):
        start = passage.index(sentence, end)
        yield start, (end := start + len(sentence))


@lru_cache(maxsize=256)
def _index(passage: str) -> tuple[dict[str, frozenset[str]], dict[str, float]]:
    """Returns each sentence's terms, and each term's weight, which is higher for rarer terms."""
    sentences = {piece: terms for piece in sentences_of(passage) if (terms := stems_in(piece))}
    counts = Counter(term for terms in sentences.values() for term in terms)
    return sentences, {term: log(1 + len(sentences) / count) for term, count in counts.items()}


@lru_cache(maxsize=1024)
def ranked_sentences(passage: str, query: str) -> tuple[str, ...]:
    """Returns all sentences, with those that share the rarest words with `query` first."""
    sentences, weights = _index(passage)
    asked = stems_in(query)
    # Summed in sorted order: set order varies between processes, and so would the rounding.
    return tuple(
        sorted(sentences, key=lambda s: -sum(sorted(weights[t] for t in sentences[s] & asked)))
    )


def wording_of(text: str) -> set[str]:
    """Returns the text's words and their stems."""
    return {form for term in terms_in(text) for form in (term, term[:STEM_LETTERS])}


def overlap(sentence: str, others: Sequence[set[str]]) -> list[float]:
    """Returns the share of a sentence's words in each of `others`. Rare words weigh more."""
    own = sorted(wording_of(sentence))
    weights = {t: log(1 + len(others) / max(1, sum(t in terms for terms in others))) for t in own}
    total = sum(weights.values()) or 1
    return [sum(weights[t] for t in own if t in terms) / total for terms in others]
