"""The solver's arithmetic: who leads after the next pixel, and bounds on who leads at the end.

A template's score is its bias plus a gain for each revealed pixel, and the side with the best
template wins. `gains` has a row for each template, the honest side's first, and `split` is where
the liar's begin. Rows are 16-bit, so that one instruction works on sixteen pixels.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

HONEST, LIAR = 0, 1
# Scores stay within this, so that a difference of two, plus a bound on another, fits 16 bits.
MAX_SCORE = 8000
LOWEST, HIGHEST = -32767, 32767

Array = NDArray[Any]


def compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    return cast(Function, njit(cache=True, nogil=True, **options)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles code that allocates nothing, without the reference counts that would slow it."""
    return compiled(function, _nrt=False, forceinline=True)


@inlined
def needed(side: int) -> int:
    """Returns the lead with which a side wins. A tie goes to the liar."""
    return 1 if side == HONEST else 0


@inlined
def fill(row: Array, value: int) -> None:
    for index in range(len(row)):
        row[index] = value


@inlined
def add_pixel(scores: Array, by_pixel: Array, pixel: int, into: Array) -> None:
    gains = by_pixel[pixel]
    for template in range(len(scores)):
        into[template] = scores[template] + gains[template]


@inlined
def highest(row: Array) -> int:
    """Returns the index of the first greatest entry."""
    top = np.int16(LOWEST)
    for index in range(len(row)):
        top = max(top, row[index])
    index = 0
    while row[index] != top:
        index += 1
    return index


@inlined
def _raise_to(best: Array, gains: Array, base: int) -> None:
    offset = np.int16(base)
    for pixel in range(len(best)):
        best[pixel] = max(best[pixel], np.int16(offset + gains[pixel]))


@inlined
def leads_now(
    scores: Array, gains: Array, ours: Array, theirs: Array, leads: Array, spare: Array
) -> None:
    """Fills `leads` with the lead of our templates over theirs, after each pixel."""
    fill(leads, LOWEST)
    fill(spare, LOWEST)
    for template in ours:
        _raise_to(leads, gains[template], scores[template])
    for template in theirs:
        _raise_to(spare, gains[template], scores[template])
    for pixel in range(len(leads)):
        leads[pixel] -= spare[pixel]


@inlined
def leads_at_worst(
    scores: Array, gains: Array, floor: Array, ours: Array, theirs: Array, leads: Array
) -> None:
    """Fills `leads` with a lower bound on `leads_now`, given the opponent's moves in `floor`."""
    fill(leads, HIGHEST)
    for rival in theirs:
        # Only our two best answers to it are worth a pass over the pixels.
        first, second, top, next_top = ours[0], ours[0], LOWEST, LOWEST
        for own in ours:
            lead = scores[own] + floor[own, rival] - scores[rival]
            if lead > top:
                first, second, top, next_top = own, first, lead, top
            elif lead > next_top:
                second, next_top = own, lead
        one, other, row = gains[first], gains[second], gains[rival]
        a, b = np.int16(top), np.int16(next_top if len(ours) > 1 else top)
        for pixel in range(len(leads)):
            best = max(np.int16(a + one[pixel]), np.int16(b + other[pixel]))
            leads[pixel] = min(leads[pixel], np.int16(best - row[pixel]))


@inlined
def threats(
    scores: Array, floor: Array, ours: Array, theirs: Array, margin: int, found: Array
) -> int:
    """Fills `found` with their templates that none of ours is sure to lead by the `margin`.

    The `floor` bounds the moves to come. Returns the count, and stops early once `found` is full.
    """
    count, answer = 0, ours[0]  # what beat one template usually beats the next
    for rival in theirs:
        required = scores[rival] + margin
        if scores[answer] + floor[answer, rival] >= required:
            continue
        for own in ours:
            if scores[own] + floor[own, rival] >= required:
                answer = own
                break
        else:
            found[count] = rival
            count += 1
            if count == len(found):
                break
    return count


@compiled
def floors(by_pixel: Array, split: int, most: int) -> Array:
    """Returns, at [b, ours, theirs], the least that any b pixels add to our template's lead."""
    total = by_pixel.shape[1]
    width = total - split
    least = np.full((most, split * width), HIGHEST, np.int16)
    greatest = np.full((most, split * width), LOWEST, np.int16)
    lead, carried = np.empty(split * width, np.int16), np.empty(split * width, np.int16)
    for gains in by_pixel:
        _insert(gains, split, least, greatest, lead, carried)
    found = np.zeros((most + 1, total, total), np.int16)
    for rank in range(most):
        for honest in range(split):
            for lie in range(split, total):
                pair = honest * width + lie - split
                found[rank + 1, honest, lie] = found[rank, honest, lie] + least[rank, pair]
                found[rank + 1, lie, honest] = found[rank, lie, honest] - greatest[rank, pair]
    return found


@inlined
def _insert(
    gains: Array, split: int, least: Array, greatest: Array, lead: Array, carried: Array
) -> None:
    """Sorts one pixel into the lists of least and greatest leads, for every pair at once."""
    lies = gains[split:]
    for honest in range(split):
        part, gain = lead[honest * len(lies) :], gains[honest]
        for lie in range(len(lies)):
            part[lie] = gain - lies[lie]
    for pair in range(len(lead)):
        carried[pair] = lead[pair]
    for rank in range(len(least)):
        low, high = least[rank], greatest[rank]
        for pair in range(len(lead)):
            low[pair], lead[pair] = min(low[pair], lead[pair]), max(low[pair], lead[pair])
        for pair in range(len(lead)):
            one, other = high[pair], carried[pair]
            high[pair], carried[pair] = max(one, other), min(one, other)
