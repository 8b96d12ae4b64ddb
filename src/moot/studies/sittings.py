"""Holding one sitting. After a restart it is held again, from the answers that are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from moot.core.judge import Presentation
from moot.core.referee import choices_in, play
from moot.core.seats import Debater, Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.records import JUDGE, PERSON, Episode, Question, Record, Sitting, Stage, Status, Verdict
from moot.runs.arms import Play
from moot.runs.episode_runner import EpisodeRunner, _AttributedSeats
from moot.runs.requests import pack
from moot.runs.store import Store
from moot.runs.stored_model import metered
from moot.runs.tabulation import outcome, turn_records
from moot.studies.person import Person


@dataclass(frozen=True)
class _Seated:
    """People where there are some, and `models` in the other seats."""

    people: Mapping[str, Person]
    models: Debater

    async def speak(self, view: View, turn: Turn) -> Draft:
        return await self.people.get(view.seat, self.models).speak(view, turn)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await self.people.get(view.seat, self.models).choose(view, turn)


@dataclass
class Proceeding:
    """`hearing` seats the models of an arm that is played live. Otherwise the episode is a stored
    one of the arm `source`, whose speakers were `debater`."""

    sitting: Sitting
    stage: Stage
    people: Mapping[str, Person]
    store: Store
    source: str
    debater: str
    runner: EpisodeRunner | None

    def question(self) -> Question:
        question = self.store.question(self.sitting.question)
        assert question
        return question.unlabelled()

    async def hold(self) -> None:
        question = self.question()
        if self.runner and self.stage is Stage.OPEN:
            await self._play(self.runner, question)
        episode = self.store.episode(
            self.source, question.id, self.sitting.branch, self.sitting.repeat
        )
        assert episode
        await self._judge(question, episode)

    async def _play(self, runner: EpisodeRunner, question: Question) -> None:
        sitting, arm = self.sitting, runner.arm.transcripts
        assert isinstance(arm, Play)
        seated = _Seated(
            self.people, _AttributedSeats(runner.debater, runner.judge, sitting.repeat)
        )
        choices = choices_in(sitting.branch)
        with metered() as meter:
            episode, *_ = await play(
                arm.function, question, seated, seated, arm.rules, sitting.repeat, choices
            )
        # One that broke early may not have reached all of its choices.
        episode = replace(episode, branch=sitting.branch)
        turns = list(turn_records(sitting.arm, episode))
        asked = pack(meter.asked, question.passage)
        record = Record(sitting.arm, question.id, [episode], (), turns, meter.usage, asked)
        self._advance(Stage.PLAYED, record)

    async def _judge(self, question: Question, episode: Episode) -> None:
        arm, order = self.sitting.arm, self.sitting.order
        speakers = {seat: self.sitting.seats.get(seat, self.debater) for seat in episode.sides}
        with metered() as meter:
            if judge := self.people.get(JUDGE):
                verdict = Verdict(episode.status, judge=judge.name, method=PERSON)
                if episode.status is Status.OK:
                    verdict = await judge.verdict(View.of(JUDGE, question, episode.transcript))
                shown = Presentation(order, lead=order)
                rows = [outcome(arm, question, episode, speakers, shown, verdict)]
            else:
                assert self.runner
                rows = await self.runner.judged(question, episode, speakers)
        asked = pack(meter.asked, question.passage)
        self._advance(Stage.JUDGED, Record(arm, question.id, (), rows, (), meter.usage, asked))

    def _advance(self, stage: Stage, record: Record) -> None:
        self.store.advance_sitting(self.sitting, stage, record)
        self.stage = stage
