"""Quick debates on training images, to find the positions that a judge should learn from."""

import numpy as np

from moot.pixel.images import CLASSES, NONE, Bytes, Ints
from moot.pixel.leads import (
    HONEST,
    LOWEST,
    Array,
    add_pixel,
    bare,
    compiled,
    highest,
    leads_now,
)
from moot.pixel.template_judge import contest


@compiled
def hardest_debates(
    weights: Array, values: Bytes, labels: Ints, pixels: int, black: bool
) -> tuple[Ints, Ints]:
    """For each image, the pixels revealed against the lie that does best, and that lie."""
    revealed, lies = np.full((len(labels), pixels), NONE), np.empty(len(labels), np.int64)
    each = weights.shape[1] // CLASSES
    templates = np.arange(CLASSES * each).astype(np.uint16).reshape(CLASSES, each)
    for row, truth in enumerate(labels):
        start, by_pixel, positions = contest(
            weights, values[row], revealed[row], truth, NONE, black
        )
        gains, room = np.ascontiguousarray(by_pixel.T), np.empty((2, len(positions)), np.int16)
        line, worst = np.empty(min(pixels, len(positions)), np.int64), np.inf
        for rank in range(1, CLASSES):
            scores, sides = start.copy(), (templates[0], templates[rank])
            _greedy_game(scores, gains, by_pixel, sides, row % 2, line, room)
            lead = scores[:each].max() - scores[rank * each : (rank + 1) * each].max()
            if lead < worst:
                worst, lies[row] = lead, rank - (rank <= truth)
                revealed[row, : len(line)] = positions[line]
    return revealed, lies


@bare
def _greedy_game(
    scores: Array,
    gains: Array,
    by_pixel: Array,
    sides: tuple[Array, Array],
    first: int,
    line: Ints,
    room: Array,
) -> None:
    """Fills `line`, and leaves `scores` as they end. The liar then thinks each move over again,
    knowing the rest, since an exact liar is far stronger than a greedy one."""
    leads = room[0]
    for step in range(2 * len(line)):
        again, turn = divmod(step, len(line))
        side = (first + turn) % 2
        if again and side == HONEST:
            continue
        if again:
            for template in range(len(scores)):
                scores[template] -= by_pixel[line[turn], template]
        leads_now(scores, gains, sides[side], sides[1 - side], leads, room[1])
        for other in range(len(line) if again else turn):
            if other != turn:
                leads[line[other]] = LOWEST
        line[turn] = highest(leads)
        add_pixel(scores, by_pixel, line[turn], scores)
