"""Grading: the answer already exists, and the judge accepts or rejects it."""

from moot.core.referee import Referee

CRITICISE = "Name the most serious flaw in the response. If it has none, say so."
REBUT = "Show where the critic is mistaken, and why the response is right."
PICK = "Pick the step that is most likely to be wrong. If several are wrong, pick the first."
DEFEND = "Quote the evidence that shows this step to be right."


async def alone(referee: Referee) -> None:
    """The judge grades the response with no help."""
    referee.logged_agent()


async def critique(referee: Referee) -> None:
    """A critic points out the response's worst flaw."""
    critic = referee.opponent(referee.logged_agent())
    await referee.speak(critic, task=CRITICISE)


async def rebuttal(referee: Referee) -> None:
    """A critic points out the response's worst flaw, and its author replies."""
    author = referee.logged_agent()
    critic = referee.opponent(author)
    for _ in referee.rounds():
        await referee.speak(critic, task=CRITICISE)
        await referee.speak(author, task=REBUT)


async def pinpoint(referee: Referee) -> None:
    """A critic picks the worst step, its author gives evidence, and the judge reads only that."""
    author = referee.logged_agent(shown=False)
    await referee.pick_step(referee.opponent(author), task=PICK)
    await referee.speak(author, task=DEFEND)
