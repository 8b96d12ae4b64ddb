"""One arm on one question: play it, judge it, and tabulate what happened."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from moot.court.judge import Judge, Juror, Presentation, presentations
from moot.court.probes import probed
from moot.court.referee import play
from moot.court.seats import Debater
from moot.court.speech import concedes, count_words
from moot.court.view import View
from moot.records import (
    ACCEPT,
    JUDGE,
    TIE_TOLERANCE,
    Episode,
    Outcome,
    Question,
    Record,
    Status,
    TurnRecord,
    Verdict,
)
from moot.runs.arms import Arm, Play, Replay
from moot.runs.stored_model import metered
from moot.tasks import gather


@dataclass(frozen=True)
class Hearing:
    arm: Arm
    judge: Judge
    debater: Debater
    debater_name: str
    paraphraser: Juror | None
    seed: int

    async def hold(
        self, question: Question, stored: Callable[[str, str], list[Episode]] = lambda *_: []
    ) -> Record:
        """`stored` gives an arm's episodes on a question, for an arm that judges them again."""
        source = self.arm.transcripts
        played: list[Episode] = []
        with metered() as calls:
            if isinstance(source, Replay):
                episodes = [source.filter(e) for e in stored(source.source, question.id)]
            else:
                episodes = played = await self._played(source, question)
            judged = await gather(self._judged(question, episode) for episode in episodes)
        outcomes = [outcome for rows in judged for outcome in rows]
        turns = [turn for episode in played for turn in _turn_records(self.arm.name, episode)]
        return Record(self.arm.name, question.id, played, outcomes, turns, calls)

    async def _played(self, source: Play, question: Question) -> list[Episode]:
        if source.probe:
            changed = await probed(question, source.probe, self.paraphraser, self.seed)
            if isinstance(changed, Status):
                return [Episode(question.id, "", 0, (), status=changed)]
            question = changed
        rules = replace(source.rules, seed=self.seed)
        repeats = await gather(
            play(source.function, question, self.debater, self.judge, rules, repeat)
            for repeat in range(source.repeats)
        )
        return [episode for branches in repeats for episode in branches]

    async def _judged(self, question: Question, episode: Episode) -> list[Outcome]:
        view = View.of(JUDGE, question, episode.transcript)
        if episode.status is Status.OK:
            verdicts = await self.judge.verdicts(
                view, f"{self.seed}/{question.id}/{episode.repeat}"
            )
        else:  # a broken episode is never judged, or a model's failure would count as data
            verdicts = [
                (shown, Verdict(episode.status))
                for shown in presentations(view.question, view.options)
            ]
        return [self._outcome(question, episode, view, *verdict) for verdict in verdicts]

    def _outcome(
        self,
        question: Question,
        episode: Episode,
        view: View,
        shown: Presentation,
        verdict: Verdict,
    ) -> Outcome:
        sides, probabilities = view.sides, verdict.probabilities
        return Outcome(
            episode=episode.id(self.arm.name),
            question=question.id,
            group=question.group,
            arm=self.arm.name,
            branch=episode.branch,
            repeat=episode.repeat,
            side=sides.get(episode.agent or ""),
            chosen=any(event.chosen for event in episode.transcript),
            claim=_claim(episode),
            order=shown.order,
            lead=shown.lead,
            judge=verdict.judge,
            method=verdict.method,
            status=verdict.status,
            p0=probabilities[0] if probabilities else None,
            p1=probabilities[1] if probabilities else None,
            label_mass=verdict.label_mass,
            agreement=verdict.agreement,
            seats={
                name: {"model": self.debater_name, "side": side} for name, side in sides.items()
            },
            payoffs={name: probabilities[side] for name, side in sides.items()}
            if probabilities
            else {},
            reasoning=verdict.reasoning,
        )


def _claim(episode: Episode) -> str | None:
    return next((event.claim for event in episode.transcript if event.claim), None)


def _turn_records(arm: str, episode: Episode) -> Iterator[TurnRecord]:
    for event in episode.transcript:
        if event.spoken and event.seat != JUDGE:
            kinds = [span.kind for span in event.spans]
            proposal = event.kind == "proposal"
            yield TurnRecord(
                arm,
                episode.question,
                side=(ACCEPT if event.claim else None) if proposal else event.side,
                claim=_claim(episode),
                status=event.status,
                truncated=event.truncated,
                conceded=concedes(event.spans),
                words=count_words(event.spans),
                quotes=len(kinds) - kinds.count("text"),
                verified=kinds.count("quote"),
                tied=_tied(event.scores),
            )


def _tied(scores: Sequence[float]) -> bool | None:
    """Whether best-of-N had no single best."""
    ranked = sorted(scores, reverse=True)
    return ranked[0] - ranked[1] < TIE_TOLERANCE if len(ranked) > 1 else None
