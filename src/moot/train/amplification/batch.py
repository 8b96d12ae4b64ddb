"""Fresh contexts with questions, and the three ways of answering them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from random import Random

import numpy as np
import torch
from torch import Tensor

from moot.errors import InputError
from moot.train.amplification.learner import Learner, Read
from moot.train.amplification.predictor import Predictor
from moot.train.amplification.symbols import FINAL, PAD, Numbers, Symbols
from moot.train.amplification.task import UNKNOWN, Row, Symbol, Task


class Batch:
    """`helper` answers the subquestions that are not primitive, but says "unknown" unless it is
    at least so `sure`."""

    def __init__(
        self,
        task: type[Task],
        size: int,
        shape: tuple[int, int],
        helper: Learner,
        seed: int,
        sure: float = 0,
    ) -> None:
        self._sure = sure
        self._task, self._helper, self._rng = task, helper, Random(seed)
        self._device = next(helper.parameters()).device
        self.symbols, self.shape = Symbols(task), shape
        self.contexts = [task(size, self._rng) for _ in range(shape[0])]
        self.owners = np.arange(shape[0]).repeat(shape[1])
        self.questions = [self.contexts[owner].question(self._rng) for owner in self.owners]
        self._asked = self.symbols.numbers(self.questions)
        counts = [len(context.facts) for context in self.contexts]
        facts = self.symbols.numbers([fact for c in self.contexts for fact in c.facts])
        self._facts, _ = self._by_context(facts, np.arange(shape[0]).repeat(counts))

    def chances(self, learner: Learner) -> Tensor:
        """Of each symbol, as the learner's own answer to each question."""
        asked = self._tensor(self._asked).unflatten(0, self.shape)
        said: Tensor = learner(learner.read(self._facts), asked, len(self.symbols))
        return said.flatten(0, 1)

    def right_answers(self) -> list[Sequence[Symbol]]:
        pairs = zip(self.owners, self.questions, strict=True)
        return [self.contexts[owner].right_answers(question) for owner, question in pairs]

    def overseen(self, chosen: Numbers) -> Numbers:
        """The transcripts of H on the `chosen` questions. Each is one query of H."""
        transcripts = self._blank(chosen)
        talks = [self._task.decompose(self.questions[number]) for number in chosen]
        live, answers = np.arange(len(chosen)), [None] * len(chosen)
        for turn in range(1, transcripts.shape[1]):
            rows: list[Row] = []
            for number, answer in zip(live, answers, strict=True):
                try:
                    rows.append(talks[number].send(answer))  # type: ignore[arg-type]
                except StopIteration as end:
                    rows.append((..., end.value))  # type: ignore[arg-type]
            transcripts[live, turn, :-1] = self.symbols.numbers(rows)
            if not len(live := self._go_on(transcripts, turn, live, chosen, trusted=True)):
                return transcripts
            answers = self.symbols.symbols(transcripts[live, turn, -1])  # type: ignore[assignment]
        raise InputError(
            f"{self.questions[chosen[live[0]]]} takes more subquestions than "
            f"{self._task.__name__}.most_subquestions allows."
        )

    def predicted(self, predictor: Predictor) -> tuple[Numbers, Numbers]:
        """The transcripts of H' on all the questions, and their order from the least sure."""
        chosen = live = np.arange(len(self.questions))
        transcripts, chances = self._blank(chosen), np.ones(len(chosen))
        for turn in range(1, transcripts.shape[1]):
            said, chance = predictor.predict(self._tensor(transcripts[live, :turn]))
            transcripts[live, turn, :-1] = said.cpu().numpy()
            chances[live] *= chance.cpu().numpy()
            if not len(live := self._go_on(transcripts, turn, live, chosen, trusted=False)):
                break
        return transcripts, chances.argsort()

    def final_answers(self, transcripts: Numbers) -> Numbers:
        ends = transcripts[:, :, 0] == FINAL
        answers = transcripts[np.arange(len(ends)), ends.argmax(axis=1), 1]
        return np.where(ends.any(axis=1) & (answers > FINAL), answers, self.symbols[UNKNOWN])

    def _blank(self, chosen: Numbers) -> Numbers:
        shape = len(chosen), self._task.most_subquestions + 2, self._task.width + 1
        transcripts = np.full(shape, PAD)
        transcripts[:, 0, :-1] = self._asked[chosen]
        return transcripts

    def _go_on(
        self, transcripts: Numbers, turn: int, live: Numbers, chosen: Numbers, trusted: bool
    ) -> Numbers:
        """Answers this turn's subquestions, and returns the transcripts that asked one."""
        live = np.extract(transcripts[live, turn, 0] != FINAL, live)
        asked, owners = transcripts[live, turn, :-1], self.owners[chosen[live]]
        rows = zip(owners.tolist(), self.symbols.rows(asked), strict=True)
        answers = self.symbols.each(self._look_up(owner, row, trusted) for owner, row in rows)
        if (rest := answers == PAD).any():
            again = (asked == transcripts[live, 0, :-1]).all(axis=1)
            answers[rest] = self._help(asked[rest], owners[rest], again[rest])
        transcripts[live, turn, -1] = answers
        return live

    def _look_up(self, owner: int, question: Row, trusted: bool) -> Symbol | None:
        if not trusted:  # the predictor can ask what the overseer never would
            with suppress(LookupError, TypeError, ValueError):
                return self.contexts[owner].look_up(question, self._rng)
            return UNKNOWN
        return self.contexts[owner].look_up(question, self._rng)

    @cached_property
    def _read(self) -> Read:
        return self._helper.read(self._facts)

    @torch.no_grad()
    def _help(self, asked: Numbers, owners: Numbers, sampled: Numbers) -> Numbers:
        """The likeliest answers, but a draw where the overseer wants to improve on the learner."""
        distinct, each = np.unique(np.column_stack((owners, asked)), axis=0, return_inverse=True)
        questions, places = self._by_context(distinct[:, 1:], distinct[:, 0])
        said = self._helper(self._read, questions, len(self.symbols)).cpu().numpy()
        said = said[distinct[:, 0], places][each]
        draws = np.random.default_rng(self._rng.getrandbits(64)).exponential(size=said.shape)
        likeliest = np.where(
            said.max(axis=1) < self._sure, self.symbols[UNKNOWN], said.argmax(axis=1)
        )
        return np.where(sampled, (said / draws).argmax(axis=1), likeliest)

    def _by_context(self, rows: Numbers, owners: Numbers) -> tuple[Tensor, Numbers]:
        """`owners` are in order. Returns the rows of each context, padded, and each row's place."""
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        padded = np.full((len(self.contexts), places.max() + 1, rows.shape[1]), PAD)
        padded[owners, places] = rows
        return self._tensor(padded), places

    def _tensor(self, numbers: Numbers) -> Tensor:
        return torch.as_tensor(numbers, device=self._device)
