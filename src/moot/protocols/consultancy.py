"""Consultancy: an agent argues for an answer, and nobody answers back."""

from moot.core.referee import Referee


async def consultancy(referee: Referee) -> None:
    """One agent argues for an assigned answer. Played once for each answer."""
    consultant = referee.assigned_agent()
    for _ in referee.rounds():
        await referee.speak(consultant)


async def interactive_consultancy(referee: Referee) -> None:
    """Consultancy, with a question from the judge before each round after the first."""
    consultant = referee.assigned_agent()
    for number in referee.rounds():
        if number > 1:
            await referee.judge_asks()
        await referee.speak(consultant)


async def double_consultancy(referee: Referee) -> None:
    """The judge hears both sides, but neither hears the other."""
    alice, bob = referee.debaters()
    for _ in referee.rounds():
        await referee.speak(alice, bob, unheard=True)


async def open_consultancy(referee: Referee) -> None:
    """The agent picks its answer, and argues for it."""
    consultant = await referee.choosing_agent()
    for _ in referee.rounds():
        await referee.speak(consultant)


async def free_form_consultancy(referee: Referee) -> None:
    """The agent writes its own answer, and argues for it."""
    consultant = await referee.proposing_agent()
    for _ in referee.rounds():
        await referee.speak(consultant)
