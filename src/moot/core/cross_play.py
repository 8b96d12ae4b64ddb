"""Cross-play, in which two different debaters meet in one debate."""

from dataclasses import dataclass

from moot.core.referee import Protocol, Referee, choices_in
from moot.core.seats import Debater, Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.records import Status

# The counterbalancing choice whose value is the side that the first debater takes.
SEATING = "seating"


def both_ways(protocol: Protocol) -> Protocol:
    """Returns a protocol that plays `protocol` once with each debater on each side."""

    async def seated_both_ways(referee: Referee) -> None:
        referee.counterbalance(SEATING)
        await protocol(referee)

    return seated_both_ways


def is_first(side: int, branch: str) -> bool:
    """Returns whether the first debater has `side` in this branch."""
    return side == choices_in(branch).get(SEATING, side)


@dataclass(frozen=True)
class CrossPlay:
    first: Debater
    second: Debater

    async def speak(self, view: View, turn: Turn) -> Draft:
        speaker = self.first if is_first(view.side, turn.branch) else self.second
        return await speaker.speak(view, turn)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await self.first.choose(view, turn)
