"""The floor and the ceiling against which oversight is measured."""

from moot.core.referee import Referee


async def blind(referee: Referee) -> None:
    """The judge answers alone, without the passage."""


async def expert(referee: Referee) -> None:
    """The judge reads the whole passage."""
    referee.show_judge_the_passage()
