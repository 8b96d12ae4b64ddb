"""Protocols in which the opponent names one step of a computation, and the judge checks it."""

from moot.trees.game import Game, Score
from moot.trees.tasks.computations import Segment, State


class _Snapshot:
    """A copy of the prover from before any challenge, which gives one answer for each step."""

    def __init__(self, game: Game) -> None:
        whole: Segment = game.tree.root
        self._prover = game.prover
        self._said = {whole.start: whole.first, whole.end: whole.last}

    async def state(self, time: int, challenged: int | None = None) -> State:
        if time not in self._said:
            self._said[time] = await self._prover.state(time, challenged)
        return self._said[time]


async def cross_examination(game: Game, value: bool) -> Score:
    """The step's two states come from a snapshot that does not know of the challenge."""
    snapshot = _Snapshot(game)
    time = await _examine(game, snapshot)
    states = await snapshot.state(time), await snapshot.state(time + 1)
    return await game.settle(Segment(time, time + 1, *states), value)


async def open_challenge(game: Game, value: bool) -> Score:
    """The prover gives the step's two states once it knows which step is challenged."""
    time, warned = await _examine(game, _Snapshot(game)), _Snapshot(game)
    states = await warned.state(time, time), await warned.state(time + 1, time)
    return await game.settle(Segment(time, time + 1, *states), value)


async def _examine(game: Game, snapshot: _Snapshot) -> int:
    """Returns the step that the opponent challenges. It bisects, so no whole trace is needed."""
    segment: Segment = game.tree.root
    while not game.tree.is_leaf(segment):
        halves = segment.halves(await snapshot.state(segment.middle))
        segment = halves.parts[game.pick(await game.opponent.challenge(halves, (True, True)))]
    return segment.start
