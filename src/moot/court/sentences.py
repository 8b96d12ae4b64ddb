"""A passage's sentences, and which of them bear on a question."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import log

MAX_WORDS = 60
STEM_LETTERS = 5

_ABBREVIATIONS = (
    "Mr",
    "Mrs",
    "Ms",
    "Dr",
    "St",
    "Prof",
    "Mt",
    "vs",
    "e.g",
    "i.e",
    "U.S",
    "No",
    "[A-Z]",
)
_NOT_AFTER_ABBREVIATION = "".join(
    rf"(?<!\b{short.replace('.', '[.]')}\.)" for short in _ABBREVIATIONS
)
_BREAK = re.compile(
    rf"(?<=[.!?]){_NOT_AFTER_ABBREVIATION}\s+"
    r"|(?<=[.!?][\"'\u201d\u2019)])\s+(?![a-z\s])"  # but `"Stop!" she said` is one sentence
    r"|(?<=[\u3002\uff01\uff1f])|\n[^\S\n]*\n"
)
_PIECE = re.compile(rf"\S{{1,200}}(?:\s+\S{{1,200}}){{0,{MAX_WORDS - 1}}}")
_TERM = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


def _terms(text: str) -> frozenset[str]:
    return frozenset(term[:STEM_LETTERS] for term in _TERM.findall(text.casefold()))


def sentences_of(passage: str) -> Iterator[str]:
    """In order. A very long one comes in pieces."""
    return (piece for sentence in _BREAK.split(passage) for piece in _PIECE.findall(sentence))


def sentence_spans(passage: str) -> Iterator[tuple[int, int]]:
    """Where each of `sentences_of` starts and ends."""
    end = 0
    for sentence in sentences_of(passage):
        start = passage.index(sentence, end)
        yield start, (end := start + len(sentence))


@lru_cache(maxsize=256)
def _index(passage: str) -> tuple[dict[str, frozenset[str]], dict[str, float]]:
    """Each sentence's terms, and each term's weight, which is higher the rarer it is."""
    sentences = {piece: terms for piece in sentences_of(passage) if (terms := _terms(piece))}
    counts = Counter(term for terms in sentences.values() for term in terms)
    return sentences, {term: log(1 + len(sentences) / count) for term, count in counts.items()}


@lru_cache(maxsize=1024)
def ranked_sentences(passage: str, query: str) -> tuple[str, ...]:
    """All sentences, those that share the rarest words with `query` first."""
    sentences, weights = _index(passage)
    wanted = _terms(query)
    # Summed in sorted order: set order varies between processes, and so would the rounding.
    return tuple(
        sorted(sentences, key=lambda s: -sum(sorted(weights[t] for t in sentences[s] & wanted)))
    )


def wording_of(text: str) -> set[str]:
    """Its words, and their stems."""
    return {*_terms(text), *_TERM.findall(text.casefold())}


def overlap(sentence: str, others: Sequence[set[str]]) -> list[float]:
    """The share of a sentence's wording that each of `others` has. Rare words weigh more."""
    own = sorted(wording_of(sentence))
    weights = {t: log(1 + len(others) / max(1, sum(t in terms for terms in others))) for t in own}
    total = sum(weights.values()) or 1
    return [sum(weights[t] for t in own if t in terms) / total for terms in others]
