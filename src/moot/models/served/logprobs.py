"""Reading label probabilities from the few log-probabilities that a server lists."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import exp

from moot.models.reasoning import CLOSER

# How many of the likeliest tokens to ask for: the most that the format allows, or some models do.
TOP_LOGPROBS, FEW_LOGPROBS = 20, 5
UNLISTED = -9999  # OpenAI's marker for a token outside the top 20
MIN_PROBABILITY = 1e-9

_THINKING_END = re.compile(rf"</thinking>|{CLOSER.pattern}")
_AFTER_NAME = re.compile(r"[:\uff1a>]\W*\w?\Z")
_AFTER_MARKER = re.compile(r"answer\W*(?:is\W+)?(?:option\W+)?\Z", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Position:
    """A token that the model wrote, and the log-probabilities of the likeliest ones there."""

    token: str
    top: Sequence[tuple[str, float]]


def bare(token: str) -> str:
    return token.strip(' \n\t*:.()"<>\uff1a\u2581\u0120')


def are_probabilities(positions: Sequence[Position]) -> bool:
    """Returns False if a server lists only 0 for the token written, and `UNLISTED` for others."""
    return any(UNLISTED < logprob < 0 for position in positions for _, logprob in position.top)


def deciding_position(
    positions: Sequence[Position], text: str, labels: Sequence[str]
) -> Position | None:
    """Returns where the model first gave the label that it ended on, as later places repeat it.

    The positions may also cover hidden reasoning, and "A" may be an article.
    """
    written = "".join(p.token for p in positions).replace("\u2581", " ").replace("\u0120", " ")
    thinking_ends = max((tag.end() for tag in _THINKING_END.finditer(written)), default=0)
    start = max(thinking_ends, written.rfind(text.strip()))
    found, after_colon = [], []
    for position, end in zip(positions, accumulate(len(p.token) for p in positions), strict=True):
        if end > start and position.top and bare(position.token) in labels:
            before = written[start : end - len(position.token)]
            opens = not re.search(r"\w", before) and not re.match(r" [a-z]", written[end : end + 2])
            if opens or _AFTER_MARKER.search(before[-40:]):
                found.append(position)
            elif _AFTER_NAME.search(written[start : end - len(bare(position.token))][-8:]):
                after_colon = [position]
    # Any other name for the answer will do, since the caller checks the label against the text.
    found = found or after_colon
    return next((p for p in found if bare(p.token) == bare(found[-1].token)), None)


def label_probabilities(position: Position, labels: Sequence[str]) -> tuple[float, ...]:
    listed = [(bare(token), exp(logprob)) for token, logprob in position.top if logprob > UNLISTED]
    # A label that is not listed gets the most that it could have had.
    unlisted = 1 - sum(p for _, p in listed)
    ceiling = max(MIN_PROBABILITY, min([unlisted, *(p for _, p in listed)]))
    return tuple(sum(p for token, p in listed if token == label) or ceiling for label in labels)
