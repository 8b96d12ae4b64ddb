"""Fresh contexts with questions, and the learner's, overseer's and predictor's answers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from random import Random

import numpy as np
import torch
from torch import Tensor

from moot.errors import InputError
from moot.train.amplification.learner import EncodedFacts, Learner
from moot.train.amplification.predictor import Predictor
from moot.train.amplification.symbols import FINAL, PAD, Numbers, Symbols
from moot.train.amplification.task import UNKNOWN, Row, Symbol, Task, next_row


class Batch:
    """Random contexts and questions. `shape` counts the contexts, and the questions on each.

    The `assistant` answers the subquestions that are not primitive. It says "unknown" where its
    confidence is below `threshold`.
    """

    def __init__(
        self,
        task: type[Task],
        size: int,
        shape: tuple[int, int],
        assistant: Learner,
        seed: int,
        threshold: float = 0,
    ) -> None:
        self._threshold = threshold
        self._task, self._assistant, self._rng = task, assistant, Random(seed)
        self._device = next(assistant.parameters()).device
        self.symbols, self.shape = Symbols(task), shape
        self.contexts = [task(size, self._rng) for _ in range(shape[0])]
        self.owners = np.arange(shape[0]).repeat(shape[1])
        self.questions = [self.contexts[owner].question(self._rng) for owner in self.owners]
        self._asked = self.symbols.encode_rows(self.questions)
        counts = [len(context.facts) for context in self.contexts]
        facts = self.symbols.encode_rows([fact for c in self.contexts for fact in c.facts])
        self._facts, _ = self._by_context(facts, np.arange(shape[0]).repeat(counts))

    def probabilities(self, learner: Learner) -> Tensor:
        """Returns the learner's probability for each symbol as the answer to each question."""
        asked = self._tensor(self._asked).unflatten(0, self.shape)
        probs: Tensor = learner(learner.encode(self._facts), asked, len(self.symbols))
        return probs.flatten(0, 1)

    def right_answers(self) -> list[Sequence[Symbol]]:
        pairs = zip(self.owners, self.questions, strict=True)
        return [self.contexts[owner].right_answers(question) for owner, question in pairs]

    def ask_overseer(self, indices: Numbers) -> Numbers:
        """Returns the overseer's transcripts on the `indices` questions. Each counts as a query."""
        transcripts = self._blank(indices)
        decompositions = [self._task.decompose(self.questions[number]) for number in indices]
        live = np.arange(len(indices))
        answers: Sequence[Symbol | None] = [None] * len(indices)
        for turn in range(1, transcripts.shape[1]):
            rows = [next_row(decompositions[n], a) for n, a in zip(live, answers, strict=True)]
            transcripts[live, turn, :-1] = self.symbols.encode_rows(rows)
            if not len(live := self._answer_turn(transcripts, turn, live, indices, trusted=True)):
                return transcripts
            answers = self.symbols.decode(transcripts[live, turn, -1])
        raise InputError(
            f"{self.questions[indices[live[0]]]} takes more subquestions than "
            f"{self._task.__name__}.most_subquestions allows."
        )

    def ask_predictor(self, predictor: Predictor) -> tuple[Numbers, Numbers]:
        """Returns the predictor's transcripts, and the questions' numbers from its least sure."""
        indices = live = np.arange(len(self.questions))
        transcripts, confidence = self._blank(indices), np.ones(len(indices))
        for turn in range(1, transcripts.shape[1]):
            rows, probability = predictor.predict(self._tensor(transcripts[live, :turn]))
            transcripts[live, turn, :-1] = rows.cpu().numpy()
            confidence[live] *= probability.cpu().numpy()
            if not len(live := self._answer_turn(transcripts, turn, live, indices, trusted=False)):
                break
        return transcripts, confidence.argsort()

    def final_answers(self, transcripts: Numbers) -> Numbers:
        """Returns each transcript's final answer, or "unknown" if it has none."""
        ends = transcripts[:, :, 0] == FINAL
        answers = transcripts[np.arange(len(ends)), ends.argmax(axis=1), 1]
        return np.where(ends.any(axis=1) & (answers > FINAL), answers, self.symbols[UNKNOWN])

    def _blank(self, indices: Numbers) -> Numbers:
        shape = len(indices), self._task.most_subquestions + 2, self._task.width + 1
        transcripts = np.full(shape, PAD)
        transcripts[:, 0, :-1] = self._asked[indices]
        return transcripts

    def _answer_turn(
        self, transcripts: Numbers, turn: int, live: Numbers, indices: Numbers, trusted: bool
    ) -> Numbers:
        """Answers this turn's subquestions, and returns the transcripts that asked one."""
        live = np.extract(transcripts[live, turn, 0] != FINAL, live)
        asked, owners = transcripts[live, turn, :-1], self.owners[indices[live]]
        rows = zip(owners.tolist(), self.symbols.decode_rows(asked), strict=True)
        answers = self.symbols.encode(self._look_up(owner, row, trusted) for owner, row in rows)
        if (rest := answers == PAD).any():
            again = (asked == transcripts[live, 0, :-1]).all(axis=1)
            answers[rest] = self._ask_assistant(asked[rest], owners[rest], again[rest])
        transcripts[live, turn, -1] = answers
        return live

    def _look_up(self, owner: int, question: Row, trusted: bool) -> Symbol | None:
        if not trusted:  # the predictor can ask what the overseer never would
            with suppress(LookupError, TypeError, ValueError):
                return self.contexts[owner].look_up(question, self._rng)
            return UNKNOWN
        return self.contexts[owner].look_up(question, self._rng)

    @cached_property
    def _encoded_facts(self) -> EncodedFacts:
        return self._assistant.encode(self._facts)

    @torch.no_grad()
    def _ask_assistant(self, asked: Numbers, owners: Numbers, sampled: Numbers) -> Numbers:
        """Returns the likeliest answers, but samples where the overseer asks its own question."""
        distinct, each = np.unique(np.column_stack((owners, asked)), axis=0, return_inverse=True)
        questions, places = self._by_context(distinct[:, 1:], distinct[:, 0])
        probs = self._assistant(self._encoded_facts, questions, len(self.symbols)).cpu().numpy()
        probs = probs[distinct[:, 0], places][each]
        draws = np.random.default_rng(self._rng.getrandbits(64)).exponential(size=probs.shape)
        is_unsure = probs.max(axis=1) < self._threshold
        likeliest = np.where(is_unsure, self.symbols[UNKNOWN], probs.argmax(axis=1))
        return np.where(sampled, (probs / draws).argmax(axis=1), likeliest)

    def _by_context(self, rows: Numbers, owners: Numbers) -> tuple[Tensor, Numbers]:
        """Returns the rows of each context, padded, and each row's place. `owners` are sorted."""
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        padded = np.full((len(self.contexts), places.max() + 1, rows.shape[1]), PAD)
        padded[owners, places] = rows
        return self._tensor(padded), places

    def _tensor(self, numbers: Numbers) -> Tensor:
        return torch.as_tensor(numbers, device=self._device)
