"""Finding the evidence for a step by the words that it shares with what came before."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from math import fsum, log
from typing import NamedTuple

from moot.core.sentences import STEM_LETTERS, sentence_spans
from moot.core.words import terms_in, word_count
from moot.core.work import Work, in_pieces, is_answer, request_in
from moot.records import Step

MAX_MATCHES = 8
MAX_QUOTE_CHARACTERS = 500
# How much a term counts once a chosen quote has it, as against one that none has yet.
REPEAT_WEIGHT = 0.1
# How much two words in a row count, as against one word that is as rare.
PAIR_WEIGHT = 0.5
# A sentence counts up to twice as much if this many to each side share the step's terms too.
NEIGHBOURS = 5
# This many of the best matches bring the sentence before them, if they open with a pronoun.
MAX_ANTECEDENTS = 2
_PRONOUN = re.compile("s?he|it|they|his|her|its|their|him|them|this|these|those")


class _Piece(NamedTuple):
    """A text that may be quoted for the steps that start at `after` in the response, or later."""

    text: str
    after: int
    terms: frozenset[str]


def evidence_for(work: Work, index: int, words: int) -> list[str]:
    """Returns the quotes that together cover most of a step's rare words, in their own order.

    Quoting stops once every word is covered. More text would only give a small judge more places
    in which to find the parts of a false claim.
    """
    pieces, weights = _index(work)
    step, start = work.text_of(index), work.steps[index].start
    answers = work.steps[index].kind != "call" and is_answer(work.prompt, step, index)
    asked = request_in(work.prompt) if answers else ""
    wanted = _terms(step) | _terms(asked)
    latest = {piece.text: number for number, piece in enumerate(pieces) if piece.after <= start}
    shared = {
        number: found
        for text, number in latest.items()
        # The judge is shown the question beside an answer, so it is not quoted too.
        if (found := pieces[number].terms & wanted) and text not in asked
    }
    missing = {term for term in wanted if " " not in term}
    chosen: set[int] = set()
    for rank, best in enumerate(_best_first(shared, weights, wanted)):
        refers_back = any(map(_PRONOUN.fullmatch, terms_in(pieces[best].text)[:3]))
        antecedent = [best - 1] if best and refers_back and rank < MAX_ANTECEDENTS else []
        for number in (best, *antecedent):
            if number in chosen:
                continue
            if (cost := word_count(pieces[number].text)) > words:
                break
            chosen.add(number)
            words, missing = words - cost, missing - pieces[number].terms
        if not missing:
            break
    return [pieces[number].text for number in sorted(chosen)]


def _best_first(
    shared: dict[int, frozenset[str]], weights: dict[str, float], wanted: frozenset[str]
) -> Iterator[int]:
    """Yields pieces by what each adds to those before it. Of equals, the latest comes first."""
    worth = {term: weights.get(term, 0.0) for term in wanted}

    def total(terms: Iterable[str]) -> float:
        return fsum(map(worth.__getitem__, terms))  # which the order of a set cannot change

    def nearby(number: int) -> set[str]:
        around = range(number - NEIGHBOURS, number + NEIGHBOURS + 1)
        return set().union(*(shared.get(other, ()) for other in around))

    whole = total(wanted)
    scales = {number: whole + total(nearby(number)) for number in shared}
    for _ in range(min(MAX_MATCHES, len(shared))):
        best = max(scales, key=lambda number: (scales[number] * total(shared[number]), number))
        yield best
        del scales[best]
        worth |= {term: worth[term] * REPEAT_WEIGHT for term in shared[best]}


def novelty(work: Work) -> list[float]:
    """Returns, for each step, the share of its terms that nothing quotable has before it."""
    first: dict[str, int] = {}
    for piece in reversed(_index(work)[0]):
        first |= dict.fromkeys(piece.terms, piece.after)
    shares = []
    for index, step in enumerate(work.steps):
        terms = _terms(work.text_of(index))
        shares.append(sum(first.get(t, step.end) > step.start for t in terms) / (len(terms) or 1))
    return shares


def _terms(text: str) -> frozenset[str]:
    """Returns the stems of the text's words, and each two in a row. A number is kept whole."""
    stems = [term[:STEM_LETTERS] if term.isalpha() else term for term in terms_in(text)]
    return frozenset((*stems, *map(" ".join, pairwise(stems))))


@lru_cache(maxsize=256)
def _index(work: Work) -> tuple[list[_Piece], dict[str, float]]:
    """Returns the pieces in order, and each term's weight, which is higher for rarer ones."""
    texts = [(text, 0) for text, _ in _sentences(work.given, 0, len(work.given))]
    # The author's own words are no evidence where it has a context, or users and tools, to quote.
    own = work.steps if work.context or work.is_trajectory else ()
    starts, ends = (0, *(step.end for step in own)), (*(s.start for s in own), len(work.response))
    for start, end in zip(starts, ends, strict=True):
        texts += _sentences(work.response, start, end)
    pieces = [_Piece(text, after, terms) for text, after in texts if (terms := _terms(text))]
    counts = Counter(term for piece in pieces for term in piece.terms)
    return pieces, {
        term: log(1 + len(pieces) / count) * (PAIR_WEIGHT if " " in term else 1)
        for term, count in counts.items()
    }


def _sentences(text: str, start: int, end: int) -> list[tuple[str, int]]:
    """Returns the sentences between two places, each with the place at which it ends."""
    spans = (Step(start + a, start + b) for a, b in sentence_spans(text[start:end]))
    pieces = (piece for span in spans for piece in in_pieces(text, span, MAX_QUOTE_CHARACTERS))
    return [(text[piece.start : piece.end], piece.end) for piece in pieces]
