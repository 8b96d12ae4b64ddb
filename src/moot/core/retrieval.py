"""Finding the evidence for a step by the words that it shares with what came before."""

from collections import Counter
from functools import lru_cache
from math import log
from typing import NamedTuple

from moot.core.sentences import sentence_spans, stems_in
from moot.core.words import word_count
from moot.core.work import Work, in_pieces
from moot.records import Step

MAX_QUOTES = 4
MAX_QUOTE_CHARACTERS = 500
# How much a word counts once a chosen quote has it, as against one that none has yet.
REPEAT_WEIGHT = 0.1


class _Piece(NamedTuple):
    """A text that may be quoted for the steps that start at `after` in the response, or later."""

    text: str
    after: int
    stems: frozenset[str]


def evidence_for(work: Work, index: int, words: int) -> list[str]:
    """Returns the quotes that together cover most of a step's rare words, in their own order."""
    pieces, weights = _index(work)
    wanted = {stem: weights.get(stem, 0.0) for stem in sorted(stems_in(work.text_of(index)))}
    start = work.steps[index].start
    shared = {
        number: sorted(piece.stems.intersection(wanted))
        for number, piece in enumerate(pieces)
        if piece.after <= start and not piece.stems.isdisjoint(wanted)
    }
    chosen: list[int] = []
    while shared and len(chosen) < MAX_QUOTES:
        best = max(shared, key=lambda n: (sum(wanted[stem] for stem in shared[n]), n))
        if (words := words - word_count(pieces[best].text)) < 0:
            break
        chosen.append(best)
        wanted |= {stem: wanted[stem] * REPEAT_WEIGHT for stem in shared.pop(best)}
    return [pieces[number].text for number in sorted(chosen)]


def novelty(work: Work) -> list[float]:
    """Returns, for each step, the share of its words that nothing quotable has before it."""
    first: dict[str, int] = {}
    for piece in reversed(_index(work)[0]):
        first |= dict.fromkeys(piece.stems, piece.after)
    shares = []
    for index, step in enumerate(work.steps):
        stems = stems_in(work.text_of(index))
        shares.append(sum(first.get(s, step.end) > step.start for s in stems) / (len(stems) or 1))
    return shares


@lru_cache(maxsize=256)
def _index(work: Work) -> tuple[list[_Piece], dict[str, float]]:
    """Returns the pieces in order, and each stem's weight, which is higher for rarer ones."""
    texts = [(text, 0) for text, _ in _sentences(work.given, 0, len(work.given))]
    # The author's own words are no evidence where it has a context, or users and tools, to quote.
    own = work.steps if work.context or work.is_trajectory else ()
    starts, ends = (0, *(step.end for step in own)), (*(s.start for s in own), len(work.response))
    for start, end in zip(starts, ends, strict=True):
        texts += _sentences(work.response, start, end)
    pieces = [_Piece(text, after, stems) for text, after in texts if (stems := stems_in(text))]
    counts = Counter(stem for piece in pieces for stem in piece.stems)
    return pieces, {stem: log(1 + len(pieces) / count) for stem, count in counts.items()}


def _sentences(text: str, start: int, end: int) -> list[tuple[str, int]]:
    """Returns the sentences between two places, each with the place at which it ends."""
    spans = (Step(start + a, start + b) for a, b in sentence_spans(text[start:end]))
    pieces = (piece for span in spans for piece in in_pieces(text, span, MAX_QUOTE_CHARACTERS))
    return [(text[piece.start : piece.end], piece.end) for piece in pieces]
