"""Playing a protocol with no models, to learn what it needs before any is loaded."""

from dataclasses import dataclass

from moot.court.referee import Protocol, Rules, play
from moot.court.seats import Turn
from moot.court.speech import Draft
from moot.court.view import View
from moot.errors import InputError, MootError
from moot.records import JUDGE, Question

_QUESTION = Question("rehearsal", "?", ("yes", "no"), passage=".")


@dataclass(frozen=True)
class Needs:
    debater: bool
    writer: bool
    passage: bool
    options: bool
    rounds: bool


class _StandIn:
    async def speak(self, view: View, turn: Turn) -> Draft:
        return Draft(["..."], claim="..." if turn.kind == "proposal" else None)

    async def choose(self, view: View, turn: Turn) -> int:
        return 0


async def rehearse(protocol: Protocol) -> Needs:
    try:
        short, long = [
            await play(protocol, _QUESTION, _StandIn(), _StandIn(), Rules(n)) for n in (1, 3)
        ]
    except MootError:
        raise
    except Exception as error:  # the user's own code
        reason = f"{type(error).__name__}: {error}"
        raise InputError(f"The protocol {protocol.__name__} failed: {reason}") from error
    events = [event for episode in long for event in episode.transcript]
    agents = [event for event in events if event.seat != JUDGE]
    return Needs(
        debater=bool(agents),
        writer=any(event.kind in ("proposal", "question", "answer") for event in agents),
        passage=any(event.kind == "passage" and event.seat == JUDGE for event in events),
        options=all(event.kind != "proposal" for event in events),
        rounds=short != long,
    )
