"""Importing NYU's published human debates as a run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from moot.core.evidence import check_quote
from moot.core.judge import Presentation
from moot.core.prompting import Prompts
from moot.datasets.loading import fingerprint
from moot.datasets.pairing import to_questions
from moot.datasets.published.nyu import (
    METADATA,
    Feedback,
    Piece,
    Room,
    nyu_folder,
    read_rooms,
    room_items,
)
from moot.errors import InputError
from moot.records import (
    JUDGE,
    PERSON,
    Episode,
    Event,
    Outcome,
    Question,
    Record,
    Span,
    Status,
    Verdict,
)
from moot.runs.changes import has_begun
from moot.runs.opening import open_run
from moot.runs.reader import Reader
from moot.runs.spec import RunSpec
from moot.runs.tabulation import outcome, turn_records

SEATS = ("Debater A", "Debater B")
NOTES = (
    "The debates and verdicts are from Michael et al. 2023, under CC BY 4.0.",
    "An even split counts as wrong here, as it does in the paper.",
)
_OFFLINE = ", judged afterwards"


def import_rooms(source: Path, out: Path) -> None:
    if not (folder := nyu_folder(source)):
        raise InputError(f"{source} has no {METADATA}. Give the folder that holds it.")
    rooms = read_rooms(folder)
    questions = {q.id: q for q in to_questions(str(folder), room_items(rooms), seed=0)[0]}
    arms, records = dict[str, Any](), list[Record]()
    for room in sorted(rooms, key=_place_in_the_report):
        name, settings = _arm(room)
        rounds = sum(bool(round.in_turn or round.at_once) for round in room.proceedings.rounds)
        most = max(rounds, arms.get(name, {}).get("most_rounds", 0))
        arms[name] = settings | {"most_rounds": most}
        records += _records(name, room, questions[room.question_id])
    for offline in dict.fromkeys(record.arm for record in records if record.arm not in arms):
        live = offline.removesuffix(_OFFLINE)
        arms[offline] = arms[live] | {"source": live, "aside": True}

    def refuse_other_rooms(run: Reader) -> None:
        if has_begun(run) and arms.keys() - run.arms().keys():
            raise InputError(f"{out} holds a different experiment. Change `out`.")

    spec = RunSpec(
        kind="people",
        data=folder.resolve().name,
        seed=0,
        arms=arms,
        questions=list(questions.values()),
        fingerprint=fingerprint(list(questions.values())),
        pending=False,
        prompts=Prompts(),
        notes=NOTES,
        check=refuse_other_rooms,
    )
    with open_run(out, spec) as (store, _):
        if not has_begun(store):
            store.add_records(records)


def _place_in_the_report(room: Room) -> tuple[bool, ...]:
    summary = room.summary
    return not summary.included_in_paper, not summary.is_human, not summary.is_debate


def _arm(room: Room) -> tuple[str, dict[str, Any]]:
    summary = room.summary
    protocol = "debate" if summary.is_debate else "consultancy"
    name = f"{'human' if summary.is_human else 'GPT-4'} {protocol}"
    settings = {
        "protocol": protocol,
        "debater": {"model": PERSON if summary.is_human else "GPT-4"},
        "judge": {"model": PERSON},
        "ties": "wrong",
    }
    if summary.included_in_paper:
        return name, settings
    return f"{name}, not in the paper", settings | {"aside": True}


def _records(arm: str, room: Room, question: Question) -> Iterator[Record]:
    proceedings = room.proceedings
    # This is the option that the room called A.
    first = int(proceedings.correct != question.answer)
    speakers = {str(seat): who for seat, who in proceedings.roles.items() if seat != JUDGE}
    episode = Episode(
        question.id,
        branch=room.summary.name,
        repeat=0,
        transcript=tuple(_events(room, question, first)),
        agent=next(iter(speakers)) if len(speakers) == 1 else None,
        status=Status.OK if "Complete" in room.summary.status else Status.ABSTAINED,
    )

    def judged(
        name: str, judge: str, said: Sequence[float] | None, why: Feedback | None
    ) -> Outcome:
        verdict = Verdict(
            Status.OK if said else Status.ABSTAINED,
            (said[first], said[1 - first]) if said else None,
            judge,
            PERSON,
            reasoning=(_text(why) if why else "") or None,
        )
        return outcome(name, question, episode, speakers, Presentation(first, first), verdict)

    closing = next((r.judge for r in proceedings.rounds if r.judge and r.judge.end_debate), None)
    live = judged(arm, proceedings.roles.get("Judge", ""), room.summary.verdict, closing)
    yield Record(arm, question.id, [episode], [live], list(turn_records(arm, episode)), {})
    for round in proceedings.rounds:
        for judge, offline in round.offline.items():
            last = next((step for step in offline.judgments if step.end_debate), None)
            row = judged(arm + _OFFLINE, judge, last.distribution if last else None, last)
            yield Record(row.arm, question.id, (), [row], (), {})


def _events(room: Room, question: Question, first: int) -> Iterator[Event]:
    """Yields a room's transcript, less the judge's closing remarks, which give the verdict away."""
    for side, seat in enumerate(SEATS):
        if seat in room.proceedings.roles:
            yield Event("passage", seat, audience=(seat,))
            yield Event("seated", seat, side ^ first)
    number, turn = 1, 0
    for round in room.proceedings.rounds:
        if round.judge and not round.judge.end_debate and (asked := _text(round.judge)):
            turn += 1
            yield Event("question", JUDGE, round=number, turn=turn, spans=(Span("text", asked),))
        turn += bool(round.at_once)
        for side, speech in sorted({**round.at_once, **round.in_turn}.items()):
            turn += bool(round.in_turn)
            spans = tuple(_span(piece, room, question) for piece in speech.content)
            yield Event("speech", SEATS[side], side ^ first, None, number, turn, spans)
        number += bool(round.at_once or round.in_turn)


def _span(piece: Piece, room: Room, question: Question) -> Span:
    if piece.tokens is None:
        return Span("text", piece.text)
    story, tokens = room.story, slice(*piece.tokens)
    if not story.starts[tokens]:
        return Span("unverified", "")
    start = story.starts[tokens][0]
    text = story.text[start : story.ends[tokens][-1]]
    in_place = (question.passage or "").startswith(text, start)
    return Span("quote", text, start) if in_place else check_quote(text, question.passage)


def _text(feedback: Feedback) -> str:
    return "".join(piece.text for piece in feedback.feedback.content).strip()
