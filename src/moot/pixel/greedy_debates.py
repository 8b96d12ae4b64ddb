"""Quick debates on training images, to find the positions that a judge should learn from."""

import numpy as np

from moot.pixel.images import CLASSES, NONE, Bytes, Ints
from moot.pixel.leads import HONEST, LOWEST, Array, add_pixel, compiled, highest, inlined, leads_now
from moot.pixel.template_judge import solver_inputs


@compiled
def hardest_debates(
    weights: Array, values: Bytes, labels: Ints, pixels: int, black: bool
) -> tuple[Ints, Ints]:
    """Returns the pixels that are revealed against each image's best lie, and those lies."""
    revealed, lies = np.full((len(labels), pixels), NONE), np.empty(len(labels), np.int64)
    each = weights.shape[1] // CLASSES
    templates = np.arange(CLASSES * each).astype(np.uint16).reshape(CLASSES, each)
    for row, truth in enumerate(labels):
        start, by_pixel, positions = solver_inputs(
            weights, values[row], revealed[row], truth, NONE, black
        )
        gains, buffer = np.ascontiguousarray(by_pixel.T), np.empty((2, len(positions)), np.int16)
        line, worst = np.empty(min(pixels, len(positions)), np.int64), np.inf
        for rank in range(1, CLASSES):
            scores, sides = start.copy(), (templates[0], templates[rank])
            _greedy_game(scores, gains, by_pixel, sides, row % 2, line, buffer)
            lead = scores[:each].max() - scores[rank * each : (rank + 1) * each].max()
            if lead < worst:
                worst, lies[row] = lead, rank - (rank <= truth)
                revealed[row, : len(line)] = positions[line]
    return revealed, lies


@inlined
def _greedy_game(
    scores: Array,
    gains: Array,
    by_pixel: Array,
    sides: tuple[Array, Array],
    first: int,
    line: Ints,
    buffer: Array,
) -> None:
    """Fills `line`, and leaves `scores` as they end. The liar then revises each of its moves,
    knowing the rest, since an exact liar is far stronger than a greedy one."""
    leads = buffer[0]
    for step in range(2 * len(line)):
        again, turn = divmod(step, len(line))
        side = (first + turn) % 2
        if again and side == HONEST:
            continue
        if again:
            for template in range(len(scores)):
                scores[template] -= by_pixel[line[turn], template]
        leads_now(scores, gains, sides[side], sides[1 - side], leads, buffer[1])
        for other in range(len(line) if again else turn):
            if other != turn:
                leads[line[other]] = LOWEST
        line[turn] = highest(leads)
        add_pixel(scores, by_pixel, line[turn], scores)
