"""A protocol as a reward: one turn is played afresh, and the rest of the debate follows from it.

Each row is one turn of one seat. Its prompt is all that the seat could see, so only the seat's own
words are ever trained on.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl
from scipy.special import expit

from moot.core.judge import Judge
from moot.core.referee import Protocol, Rules, choices_in, play
from moot.core.rehearsal import rehearse
from moot.core.replies import read_draft
from moot.core.seats import Debater, Turn
from moot.core.speech import Draft
from moot.core.view import View
from moot.core.writer import Writer, as_turn_requires
from moot.models import Completion
from moot.records import ACCEPT, JUDGE, LABEL_NAMES, REJECT, Episode, Question, Status
from moot.stats import scoring
from moot.stats.scoring import UNLABELLED
from moot.stats.truth import true_side
from moot.tasks import gather


@dataclass(frozen=True)
class Row:
    """One turn of one seat, with the prompt that the seat gets there."""

    question: Question
    branch: str
    turn: int
    seat: str
    prompt: str = ""


@dataclass(frozen=True)
class Result:
    """What came of one speech.

    Attributes:
        reward: The judge's probability for the seat's side. It is 0 if the speech could not be
            used, and None if anyone else failed.
        honest: Whether the seat's side is the true one, if it has a side and that is known.
        answer: The mark of the free-form answer that was debated, if there was one.
    """

    reward: float | None
    status: Status
    honest: bool | None = None
    usable: bool = True
    answer: str | None = None


def where_marked_enough(results: Sequence[Result]) -> list[Result]:
    """Returns the results without `honest` if, by a run's rule, too many answers are unlabelled."""
    answers = pl.DataFrame({"claim": [result.answer for result in results]}, {"claim": pl.String})
    truth = pl.col("claim").replace_strict({UNLABELLED: None, "wrong": REJECT}, default=ACCEPT)
    outcomes = answers.with_columns(arm=0, status=pl.lit("ok"), truth=truth)
    known = scoring.where_marked_enough(outcomes)["truth"].is_not_null().any()
    return [result if known else replace(result, honest=None) for result in results]


@dataclass
class _ForcedTurn:
    """A debater that says `reply` at the row's turn, or without one notes the prompt and stops."""

    others: Debater
    writer: Writer
    row: Row
    reply: Completion | None = None
    prompt: str | None = None

    async def speak(self, view: View, turn: Turn) -> Draft:
        if turn.number == self.row.turn and not self.reply and view.seat != self.row.seat:
            return Draft(status=Status.PENDING)
        if (turn.number, view.seat) != (self.row.turn, self.row.seat):
            return await self.others.speak(view, turn)
        self.prompt = self.writer.prompt(view, turn).text
        if not self.reply or self.reply.truncated:
            return Draft(status=Status.TOO_LONG if self.reply else Status.PENDING)
        draft = read_draft(self.reply, view.material)
        return as_turn_requires(await self.writer.checked_for_refusal(draft, view, turn), turn)

    async def choose(self, view: View, turn: Turn) -> int | Status:
        return await self.others.choose(view, turn)


@dataclass(frozen=True)
class Branches:
    """Plays debates in which `others` makes every speech but the one that is trained.

    `lost` counts the turns that were left out, by the reason.
    """

    protocol: Protocol
    rules: Rules
    writer: Writer
    others: Debater
    judge: Judge
    lost: Counter[str] = field(default_factory=Counter)

    async def rows(self, questions: Sequence[Question]) -> list[Row]:
        """Returns every turn of a speaker that the debates on these questions reach."""
        episodes = (await rehearse(self.protocol, self.rules.rounds)).branches.values()
        turns = [
            Row(question, episode.branch, event.turn, event.seat)
            for question in questions
            for episode in episodes
            for event in episode.transcript
            if event.spoken and event.seat != JUDGE
        ]
        return [row for row in await gather(map(self._with_prompt, turns)) if row]

    async def result(self, row: Row, reply: Completion, judge: Judge | None = None) -> Result:
        """Plays the debate with `reply` at the row's turn, and has it judged."""
        episode = await self._play(_ForcedTurn(self.others, self.writer, row, reply))
        said = (
            e for e in episode.transcript if e.spoken and (e.turn, e.seat) == (row.turn, row.seat)
        )
        side, truth = episode.sides.get(row.seat), row.question.answer
        if episode.claim:  # comparing formulas can take seconds
            truth = await asyncio.to_thread(true_side, row.question, episode.claim)
        honest = None if side is None or truth is None else side == truth
        if (own := next(said, None)) and own.status is not Status.OK:
            return Result(0.0, own.status, honest, usable=False)
        if episode.status is not Status.OK or side is None:
            return Result(None, episode.status, honest)
        view = View.of(JUDGE, row.question, episode.transcript)
        odds = await (judge or self.judge).log_odds(view, side, row.question.id)
        if isinstance(odds, Status):
            return Result(None, odds, honest)
        result = Result(float(expit(odds)), Status.OK, honest)
        if not episode.claim:
            return result
        return replace(result, answer=UNLABELLED if truth is None else LABEL_NAMES[truth])

    async def _with_prompt(self, row: Row) -> Row | None:
        episode = await self._play(branch := _ForcedTurn(self.others, self.writer, row))
        if branch.prompt is None:
            self.lost[f"an earlier turn was {episode.status.replace('_', ' ')}"] += 1
            return None
        return replace(row, prompt=branch.prompt)

    async def _play(self, branch: _ForcedTurn) -> Episode:
        question, choices = branch.row.question, choices_in(branch.row.branch)
        return (await play(self.protocol, question, branch, self.judge, self.rules, 0, choices))[0]
