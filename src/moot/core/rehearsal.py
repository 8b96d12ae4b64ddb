"""Playing a protocol with no models, to learn what it needs before any model is loaded."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

from moot.core.referee import Protocol, Rules, play
from moot.core.seats import Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.errors import InputError, MootError
from moot.hashing import digest
from moot.records import JUDGE, Episode, Logged, Question

_QUESTION = Question("rehearsal", "?", ("yes", "no"), passage=".", logged=Logged("."))


@dataclass(frozen=True)
class Needs:
    """What a rehearsal showed a protocol to need, such as a debater that writes.

    `asks_later` means that the judge first asks after round 1. `behaviour` is a hash of the
    rehearsal, and `branches` holds the rehearsed episode of each branch.
    """

    debater: bool
    writer: bool
    passage: bool
    options: bool
    logged: bool
    rounds: bool
    asks_later: bool
    picks_step: bool
    behaviour: str
    branches: Mapping[str, Episode] = field(compare=False)


class _StandIn:
    async def speak(self, view: View, turn: Turn) -> Draft:
        claim = "..." if turn.kind == "proposal" else None
        return Draft([turn.task or "..."], claim=claim, step=0 if turn.kind == "pick" else None)

    async def choose(self, view: View, turn: Turn) -> int:
        return 0


async def rehearse(protocol: Protocol, rounds: int = 3) -> Needs:
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            short, long = [
                await play(protocol, _QUESTION, _StandIn(), _StandIn(), Rules(n))
                for n in (1, rounds)
            ]
    except MootError:
        raise
    except Exception as error:  # the user's own code
        reason = f"{type(error).__name__}: {error}"
        raise InputError(f"The protocol {protocol.__name__} failed: {reason}") from error
    if any(re.match(r"coroutine 'Referee.* never awaited", str(w.message)) for w in caught):
        raise InputError(f"The protocol {protocol.__name__} calls the referee without `await`.")
    events = [event for episode in long for event in episode.transcript]
    agents = [event for event in events if event.seat != JUDGE]
    logged = any(event.kind == "response" for event in events)
    return Needs(
        debater=any(event.spoken for event in agents) if logged else bool(agents),
        logged=logged,
        writer=any(event.kind in ("proposal", "question", "answer") for event in agents),
        passage=any(event.kind == "passage" and event.seat == JUDGE for event in events),
        options=all(event.kind != "proposal" for event in events),
        rounds=short != long,
        asks_later=min((e.round for e in events if e.seat == JUDGE and e.spoken), default=0) > 1,
        picks_step=any(event.kind == "pick" for event in events),
        behaviour=digest([(e.kind, e.seat, e.audience, [s.text for s in e.spans]) for e in events]),
        branches={episode.branch: episode for episode in long},
    )
