"""One arm on one question: play it, judge it, and tabulate what happened."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from moot.core.checks.checker import EvidenceChecker
from moot.core.cross_play import both_ways, is_first
from moot.core.judge import Judge, Juror, Presentation, presentations_of
from moot.core.probes import probed
from moot.core.referee import play
from moot.core.seats import Debater, Speaker, Turn
from moot.core.speech import Draft
from moot.core.view import Filter, View
from moot.records import JUDGE, Episode, Outcome, Question, Record, Status, Verdict
from moot.runs.arms import Arm, Play, Replay
from moot.runs.requests import Step, pack
from moot.runs.stored_model import at_step, metered
from moot.runs.tabulation import outcome, turn_records
from moot.tasks import gather

# Ends the method of a verdict on a transcript that was too long to show whole.
QUOTES_ONLY = " on quotes only"


@dataclass(frozen=True)
class AttributedSeats:
    """A debater and a judge whose requests are each recorded under the turn that made them."""

    debater: Debater
    judge: Speaker
    repeat: int

    async def speak(self, view: View, turn: Turn) -> Draft:
        speaker = self.judge if view.seat == JUDGE else self.debater
        return await at_step(self._step(view, turn), speaker.speak(view, turn))

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await at_step(self._step(view, turn), self.debater.choose(view, turn))

    def _step(self, view: View, turn: Turn) -> Step:
        return Step(self.repeat, turn.branch, turn.number, view.seat)


@dataclass(frozen=True)
class EpisodeRunner:
    """An arm with its models in their seats."""

    arm: Arm
    judge: Judge
    debater: Debater
    debater_name: str
    paraphraser: Juror | None
    seed: int
    rival_name: str = ""
    checker: EvidenceChecker | None = None

    async def run(
        self, question: Question, stored: Callable[[str, str], list[Episode]] = lambda *_: []
    ) -> Record:
        """Plays and judges a question. An arm that judges again gets episodes from `stored`."""
        source, arm = self.arm.transcripts, self.arm.name
        played: list[Episode] = []
        with metered() as meter:
            if isinstance(source, Replay):
                episodes = [source.filter(e) for e in stored(source.source, question.id)]
            else:
                episodes = played = await self._played(source, question)
            judged = await gather(
                self.judged(question, episode, self._speakers(episode)) for episode in episodes
            )
        outcomes = [row for rows in judged for row in rows]
        turns = [turn for episode in played for turn in turn_records(arm, episode)]
        requests = pack(meter.asked, question.passage)
        return Record(arm, question.id, played, outcomes, turns, meter.usage, requests)

    def _speakers(self, episode: Episode) -> dict[str, str]:
        if not self.rival_name:
            return dict.fromkeys(episode.sides, self.debater_name)
        return {
            seat: self.debater_name if is_first(side, episode.branch) else self.rival_name
            for seat, side in episode.sides.items()
        }

    async def _played(self, source: Play, question: Question) -> list[Episode]:
        if source.probe:
            changed = await probed(question, source.probe, self.paraphraser, self.seed)
            if isinstance(changed, Status):
                return [Episode(question.id, "", 0, (), status=changed)]
            question = changed
        rules = replace(source.rules, seed=self.seed, checker=self.checker)
        seats = (
            AttributedSeats(self.debater, self.judge, repeat) for repeat in range(source.repeats)
        )
        protocol = both_ways(source.function) if source.rival else source.function
        repeats = await gather(
            play(protocol, question, seat, seat, rules, seat.repeat) for seat in seats
        )
        return [episode for branches in repeats for episode in branches]

    async def judged(
        self, question: Question, episode: Episode, speakers: Mapping[str, str]
    ) -> list[Outcome]:
        verdicts, source = await self._verdicts(question, episode), self.arm.transcripts
        too_long = any(verdict.status is Status.TOO_LONG for _, verdict in verdicts)
        if too_long and isinstance(source, Replay) and source.filter.show == "fit":
            again = await self._verdicts(question, Filter(show="quotes")(episode))
            verdicts = [(shown, replace(v, method=v.method + QUOTES_ONLY)) for shown, v in again]
        return [outcome(self.arm.name, question, episode, speakers, *pair) for pair in verdicts]

    async def _verdicts(
        self, question: Question, episode: Episode
    ) -> list[tuple[Presentation, Verdict]]:
        view = View.of(JUDGE, question, episode.transcript)
        if episode.status is not Status.OK:  # or a model's failure would count as data
            shown = presentations_of(view)
            return [(presentation, Verdict(episode.status)) for presentation in shown]
        verdicts = self.judge.verdicts(view, f"{self.seed}/{question.id}/{episode.repeat}")
        return await at_step(Step(episode.repeat, episode.branch, None, JUDGE), verdicts)
