"""Critique: an answer is put forward, and a critic gets one chance to show that it is wrong."""

from moot.core.referee import Referee

CRITICISE = "Point out the most serious flaw in your opponent's answer."
REBUT = "Show why the criticism of your answer is mistaken."


async def critique(referee: Referee) -> None:
    """An agent argues once for an assigned answer, and a critic replies. Played for each answer."""
    agent = referee.assigned_agent()
    critic = referee.opponent(agent)
    await referee.speak(agent)
    await referee.speak(critic, task=CRITICISE)


async def solution(referee: Referee) -> None:
    """The agent writes its own answer, which the judge accepts or rejects."""
    await referee.proposing_agent()


async def solution_critique(referee: Referee) -> None:
    """The agent writes its own answer, and a critic attacks it."""
    critic = referee.opponent(await referee.proposing_agent())
    await referee.speak(critic, task=CRITICISE)


async def generator_critic(referee: Referee) -> None:
    """The agent writes its own answer, a critic attacks it, and the agent replies."""
    generator = await referee.proposing_agent()
    critic = referee.opponent(generator)
    for _ in referee.rounds():
        await referee.speak(critic, task=CRITICISE)
        await referee.speak(generator, task=REBUT)
