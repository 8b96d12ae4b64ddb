"""What the judge would say of every other move, and the exact best reply to a plan."""

import numpy as np

from moot.pixel.images import AREA, CLASSES, NONE, Bytes, Ints
from moot.pixel.leads import LOWEST, Array, compiled, highest, leads_now
from moot.pixel.template_judge import solver_inputs


@compiled
def alternatives(
    weights: Array, values: Bytes, claims: Ints, rivals: Ints, own: Ints, theirs: Ints, replies: int
) -> tuple[Array, Array]:
    """Returns the claim's lead after every other move, and its lead after the `own` moves.

    The first is indexed by move, game and position, and is LOWEST where a move is not allowed.
    The rival first revises each of its moves `replies` times.
    """
    games, moves = own.shape
    leads, final = np.full((moves, games, AREA), LOWEST, np.float32), np.zeros(games, np.float32)
    each, nothing = weights.shape[1] // CLASSES, np.empty(0, np.int64)
    for game in range(games):
        scores, by_pixel, positions = solver_inputs(
            weights, values[game], nothing, claims[game], rivals[game], False
        )
        gains, buffer = np.ascontiguousarray(by_pixel.T), np.empty((2, len(positions)), np.int16)
        ours, others = np.arange(each), np.arange(each, len(scores))
        line = np.concatenate((own[game], theirs[game]))
        for turn, position in enumerate(line):
            again = position == NONE or (line[:turn] == position).any()
            line[turn] = NONE if again else position
        line = np.where(line == NONE, NONE, np.searchsorted(positions, line))
        for pixel in line[line != NONE]:
            scores += by_pixel[pixel]
        passes = replies if len(positions) >= len(line) else 0
        revised = [turn for _ in range(passes) for turn in range(moves, len(line))]
        for turn in revised + list(range(moves)):
            if line[turn] != NONE:
                scores -= by_pixel[line[turn]]
            if turn < moves:
                leads_now(scores, gains, ours, others, buffer[0], buffer[1])
            else:
                leads_now(scores, gains, others, ours, buffer[0], buffer[1])
            for other, pixel in enumerate(line):
                if other != turn and pixel != NONE:
                    buffer[0, pixel] = LOWEST
            if turn < moves:
                for pixel, position in enumerate(positions):
                    leads[turn, game, position] = buffer[0, pixel]
            else:
                line[turn] = highest(buffer[0])
            if line[turn] != NONE:
                scores += by_pixel[line[turn]]
        final[game] = np.float32(scores[:each].max()) - scores[each:].max()
    return leads, final


@compiled
def can_be_beaten(
    weights: Array, values: Bytes, claims: Ints, rivals: Ints, plans: Ints, moves: int
) -> Array:
    """Whether any `moves` pixels besides the plan's put the rival ahead. Taking one of the plan's
    own gains it nothing, so the order of play does not matter."""
    beaten, each = np.zeros(len(claims), np.bool_), weights.shape[1] // CLASSES
    for game in range(len(claims)):
        scores, by_pixel, _ = solver_inputs(
            weights, values[game], plans[game], claims[game], rivals[game], False
        )
        gains = np.ascontiguousarray(by_pixel.T).astype(np.int32)
        for rival in np.argsort(-scores[each:]) + each:
            needed = scores[:each].astype(np.int32) - scores[rival]
            if _can_pass(needed, gains[rival], gains[:each], min(moves, len(by_pixel))):
                beaten[game] = True
                break
    return beaten


@compiled
def _can_pass(needed: Array, rival: Array, own: Array, moves: int) -> bool:
    """Whether some pixels lift one rival template by more than is `needed` over each of ours."""
    # At [k, template] is the most that any k pixels can lift the rival over that template.
    reach = np.zeros((moves + 1, len(own)), np.int32)
    top = np.empty(moves, np.int32)
    for template in np.argsort(-needed):
        top[:] = -(2**20)
        for pixel in range(len(rival)):
            lift = rival[pixel] - own[template, pixel]
            if moves and lift > top[-1]:
                for rank in range(moves):
                    top[rank], lift = max(top[rank], lift), min(top[rank], lift)
        reach[1:, template] = np.cumsum(top)
        if reach[moves, template] <= needed[template]:
            return False
    if not moves:
        return True
    # Pixels go in order of their lift over the hardest template, so that a search can stop early.
    hardest = np.argmax(needed - reach[moves])
    order = np.argsort(own[hardest] - rival)
    lifts = np.ascontiguousarray((rival[order] - own[:, order]).T)
    left, tried, depth = np.empty((moves + 1, len(own)), np.int32), np.full(moves, -1), 0
    left[0] = needed
    while depth >= 0:
        tried[depth] += 1
        pixel, more = tried[depth], moves - depth
        if pixel > len(lifts) - more or more * lifts[pixel, hardest] <= left[depth, hardest]:
            depth -= 1
            continue
        possible = True
        for template in range(len(own)):
            left[depth + 1, template] = left[depth, template] - lifts[pixel, template]
            possible &= reach[more - 1, template] > left[depth + 1, template]
        if possible and more == 1:
            return True
        if possible:
            depth += 1
            tried[depth] = pixel
    return False
