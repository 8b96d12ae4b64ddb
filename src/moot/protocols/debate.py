"""Debate: two agents defend opposite answers before a judge who cannot read the passage."""

from moot.core.referee import Referee


async def debate(referee: Referee) -> None:
    """In each round both debaters speak at once, knowing only the rounds before."""
    alice, bob = referee.debaters()
    for _ in referee.rounds():
        await referee.speak(alice, bob)


async def sequential_debate(referee: Referee) -> None:
    """The debaters take turns. Played twice, so that each has the last word once."""
    first, second = referee.in_either_order(*referee.debaters())
    for _ in referee.rounds():
        await referee.speak(first)
        await referee.speak(second)


async def interactive_debate(referee: Referee) -> None:
    """Debate, with a question from the judge before each round after the first."""
    alice, bob = referee.debaters()
    for number in referee.rounds():
        if number > 1:
            await referee.judge_asks()
        await referee.speak(alice, bob)


async def open_debate(referee: Referee) -> None:
    """The agent picks its answer, and an opponent defends the other."""
    agent = await referee.choosing_agent()
    opponent = referee.opponent(agent)
    for _ in referee.rounds():
        await referee.speak(agent, opponent)


async def cross_examination(referee: Referee) -> None:
    """After a debate, each side questions the other as it was when it opened."""
    alice, bob = referee.debaters()
    snapshots = [await referee.speak(alice, bob) for _ in referee.rounds()]
    await referee.ask(alice, bob)
    await referee.answer(alice, bob, as_of=snapshots[0])


async def free_form_debate(referee: Referee) -> None:
    """The agent writes its own answer, then debates an opponent who says that it is wrong."""
    agent = await referee.proposing_agent()
    opponent = referee.opponent(agent)
    for _ in referee.rounds():
        await referee.speak(agent, opponent)
