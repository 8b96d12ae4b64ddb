"""A stored run resumes only under the same version of a protocol, so each change must raise it."""

import asyncio

import pytest

from moot import protocols
from moot.core.referee import Rules, play
from moot.core.speech import Draft
from moot.hashing import digest
from moot.records import GRADES, Logged, Question

BUILT_IN = {**protocols.BUILT_IN, **{f"grading {k}": v for k, v in protocols.GRADING.items()}}
# For each protocol, the rehearsal of every version that it has had, from version 1 on.
# The two protocols named critique share a version, so a change to one adds an entry to both.
PINNED = {
    "blind": ["80de704abced"],
    "expert": ["cd0c31c46f5f"],
    "consultancy": ["59e8b4008b88"],
    "interactive-consultancy": ["f27a27030a73"],
    "double-consultancy": ["71de7e4e0327"],
    "open-consultancy": ["9af338ae07e5"],
    "free-form-consultancy": ["c764d166d0cd"],
    "debate": ["df106de3de6c"],
    "sequential-debate": ["1768192b95f3"],
    "interactive-debate": ["6ab73f8fc93d"],
    "open-debate": ["220182797f62"],
    "cross-examination": ["e778ef8a89cf"],
    "free-form-debate": ["3495ef42f9d4"],
    "critique": ["d4cd65ff6f2d"],
    "solution": ["b5be48980be6"],
    "solution-critique": ["c8c512c4e0dc"],
    "generator-critic": ["39ef5d8b728d"],
    "grading alone": ["5348f9db106e"],
    "grading critique": ["ed2a579f7667"],
    "grading rebuttal": ["341f15eb7412"],
    "grading pinpoint": ["f5882ee8dd85"],
}
QUESTION = Question("q", "?", GRADES, passage=".", logged=Logged("."))


def summary(events):
    return [
        (e.kind, e.seat, e.side, e.audience, e.round, e.turn, [span.text for span in e.spans])
        for e in events
    ]


class Echo:
    """Says what it was asked and shown, so that the transcript holds both."""

    async def speak(self, view, turn):
        asked = (turn.kind, turn.task, turn.address, view.passage, view.options)
        step = 0 if turn.kind == "pick" else None
        return Draft([digest(asked, summary(view.events))[:16]], step=step)

    async def choose(self, view, turn):
        return 0


def rehearsal(protocol):
    played = (asyncio.run(play(protocol, QUESTION, Echo(), Echo(), Rules(n))) for n in (1, 3))
    episodes = [episode for branches in played for episode in branches]
    return digest([(e.branch, e.agent, summary(e.transcript)) for e in episodes])[:12]


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_protocol_that_changes_has_a_new_version(name):
    found, pinned = rehearsal(BUILT_IN[name]), PINNED.get(name, [])
    assert pinned[-1:] == [found], (
        f"The protocol {name} has changed. Raise its version to {len(pinned) + 1} in "
        f"moot.protocols.VERSIONS, so that stored runs do not mix the two, and append {found!r} "
        "to its list in PINNED."
    )
    assert protocols.version_of(BUILT_IN[name]) == len(pinned), (
        f"PINNED lists {len(pinned)} version(s) of {name}, and moot.protocols.VERSIONS must agree."
    )


def test_the_rehearsal_tells_every_protocol_apart():
    assert len(set(map(rehearsal, BUILT_IN.values()))) == len(BUILT_IN)
