"""Running one sitting. After a restart it runs again, from the answers that are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from moot.core.judge import Presentation
from moot.core.referee import choices_in, play
from moot.core.seats import Debater, Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.records import JUDGE, PERSON, Episode, Question, Record, Sitting, Stage, Status, Verdict
from moot.runs.arms import Play
from moot.runs.episode_runner import AttributedSeats, EpisodeRunner
from moot.runs.requests import pack
from moot.runs.store import Store
from moot.runs.stored_model import metered
from moot.runs.tabulation import outcome, turn_records
from moot.studies.person import Person


@dataclass(frozen=True)
class _MixedSeats:
    """Sends each turn to the person in that seat, or else to the `models`."""

    people: Mapping[str, Person]
    models: Debater

    async def speak(self, view: View, turn: Turn) -> Draft:
        return await self.people.get(view.seat, self.models).speak(view, turn)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await self.people.get(view.seat, self.models).choose(view, turn)


@dataclass
class SittingRunner:
    """Plays and judges one sitting of the `arm` that has these stored settings.

    `models` is None if the arm's episodes were copied from another run, and are only judged.
    """

    sitting: Sitting
    stage: Stage
    people: Mapping[str, Person]
    store: Store
    arm: Mapping[str, Any]
    models: EpisodeRunner | None

    def question(self) -> Question:
        question = self.store.question(self.sitting.question)
        assert question
        return question.unlabelled()

    async def run(self) -> None:
        question = self.question()
        if self.models and self.stage is Stage.OPEN:
            await self._play(self.models, question)
        source = self.arm.get("source", self.sitting.arm)
        episode = self.store.episode(source, question.id, self.sitting.branch, self.sitting.repeat)
        assert episode
        await self._judge(question, episode)

    async def _play(self, runner: EpisodeRunner, question: Question) -> None:
        sitting, arm = self.sitting, runner.arm.transcripts
        assert isinstance(arm, Play)
        models = AttributedSeats(runner.debater, runner.judge, sitting.repeat)
        seated = _MixedSeats(self.people, models)
        choices = choices_in(sitting.branch)
        with metered() as meter:
            episode, *_ = await play(
                arm.function, question, seated, seated, arm.rules, sitting.repeat, choices
            )
        # An episode that ended early may not have reached all of its choices.
        episode = replace(episode, branch=sitting.branch)
        turns = list(turn_records(sitting.arm, episode))
        asked = pack(meter.asked, question.passage)
        record = Record(sitting.arm, question.id, [episode], (), turns, meter.usage, asked)
        self._advance(Stage.PLAYED, record)

    async def _judge(self, question: Question, episode: Episode) -> None:
        arm, order = self.sitting.arm, self.sitting.order
        model = self.arm.get("opponent", self.arm.get("debater", {})).get("model", "")
        speakers = {seat: self.sitting.seats.get(seat, model) for seat in episode.sides}
        with metered() as meter:
            if judge := self.people.get(JUDGE):
                verdict = Verdict(episode.status, judge=judge.name, method=PERSON)
                if episode.status is Status.OK:
                    verdict = await judge.verdict(View.of(JUDGE, question, episode.transcript))
                shown = Presentation(order, lead=order)
                rows = [outcome(arm, question, episode, speakers, shown, verdict)]
            else:
                assert self.models
                rows = await self.models.judged(question, episode, speakers)
        asked = pack(meter.asked, question.passage)
        self._advance(Stage.JUDGED, Record(arm, question.id, (), rows, (), meter.usage, asked))

    def _advance(self, stage: Stage, record: Record) -> None:
        self.store.advance_sitting(self.sitting, stage, record)
        self.stage = stage
