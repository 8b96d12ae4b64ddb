"""Rows, rewards and preference pairs, in the formats that TRL takes."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot import protocols
from moot.core.prompting import Prompts
from moot.core.referee import Rules
from moot.core.rehearsal import rehearse
from moot.core.roles import QUOTER
from moot.core.speech import Limits
from moot.core.writer import Writer
from moot.datasets import QuestionSet
from moot.datasets.loading import sample
from moot.errors import InputError, require_extra
from moot.files import replacing
from moot.hashing import digest, seed_from
from moot.models import Completion, SampleRequest
from moot.models.local.checkpoint import source_of
from moot.records import Status
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.runs.validation import check_debater, check_needs
from moot.stats.pooling import TIE_TOLERANCE
from moot.tasks import gather, run_blocking
from moot.train.config import Branching
from moot.train.language.branches import Branches, Result, Row
from moot.train.opening import plan_training
from moot.train.splits import Split, split_questions

if TYPE_CHECKING:
    from moot.models.local.encoding import PromptEncoder

CONDITION, PAIRS = "trained", "pairs.jsonl"
_COUNTS = "counts, step "
TEST_QUESTIONS = 32
ROWS_AT_ONCE = 32
TEMPERATURE = 1.0


@dataclass
class Reward:
    """A reward function for `GRPOTrainer`, with its `dataset`. `counts` tallies what came of the
    completions.

    A local model's completions are read from their tokens, by its `encoder`, which knows where its
    reasoning and its turn end. For another model, `ends` are the tokens that end a reply: given
    them, one that was cut off is treated as such.
    """

    branches: Branches
    context: RunContext
    split: Split
    rows: Sequence[Row]
    encoder: PromptEncoder | None = None
    ends: Sequence[int] = ()
    counts: Counter[str] = field(default_factory=Counter)

    __name__ = "judge"

    @property
    def dataset(self) -> list[dict[str, Any]]:
        return [{"prompt": _chat("user", row.prompt), "row": n} for n, row in enumerate(self.rows)]

    @property
    def template_variables(self) -> dict[str, Any]:
        """What a trainer must pass to the chat template, as `chat_template_kwargs`."""
        return self.encoder.format.variables if self.encoder and self.encoder.format else {}

    def __call__(
        self,
        completions: Sequence[Sequence[dict[str, str]]],
        row: Sequence[int],
        completion_ids: Sequence[Sequence[int]] = (),
        **_: Any,
    ) -> list[float | None]:
        """None makes TRL leave a completion out, so give it no other reward function."""
        given = zip(completions, completion_ids or [()] * len(row), strict=True)
        replies = [self._reply(said[-1]["content"], tokens) for said, tokens in given]
        turns = zip((self.rows[n] for n in row), replies, strict=True)
        results = self.context.wait(gather(self.branches.result(*turn) for turn in turns))
        self.counts.update(map(_fate, results))
        return [result.reward for result in results]

    def _reply(self, text: str, tokens: Sequence[int]) -> Completion:
        ends = {*self.ends, *(self.encoder.ends if self.encoder else ())}
        finished = not (tokens and ends) or tokens[-1] in ends
        if not (tokens and self.encoder):
            return Completion(text, truncated=not finished)
        return self.encoder.decode(list(takewhile(lambda t: t not in ends, tokens)), finished)

    def _message(self, reply: Completion) -> list[dict[str, str]]:
        if self.encoder and self.encoder.format:
            return [self.encoder.format.as_message(reply.thinking, reply.text)]
        return _chat("assistant", reply.text)

    def pairs(self, settings: Branching) -> list[dict[str, Any]]:
        """The best and the worst of the model's own speeches at each turn. They are also written to
        the run's folder."""
        self.context.progress.begin(len(self.rows), len(self.rows), counting=None)
        found = []
        for start in range(0, len(self.rows), ROWS_AT_ONCE):
            batch = self.rows[start : start + ROWS_AT_ONCE]
            found += self.context.wait(gather(self._pair(row, settings) for row in batch))
            self.context.progress.advance(len(batch))
        pairs = [pair for pair in found if pair]
        with replacing(self.context.folder / PAIRS) as draft:
            draft.write_text("".join(json.dumps(pair) + "\n" for pair in pairs), encoding="utf-8")
        self.counts[f"were preferred to another, in {PAIRS}"] = len(pairs)
        return pairs

    def remember(self, step: int = 0) -> None:
        """Keeps the counts, as they are at a checkpoint."""
        self.context.record(f"{_COUNTS}{step}", self.counts)

    def recall(self, step: int = 0) -> None:
        self.counts = Counter(self.context.recorded(_COUNTS).get(str(step), self.counts))

    def notes(self) -> list[str]:
        lost = [
            f"{count:,} turn(s) were left out: {why}." for why, count in self.branches.lost.items()
        ]
        return [*lost, *(f"{count:,} speech(es) {what}." for what, count in self.counts.items())]

    async def _pair(self, row: Row, settings: Branching) -> dict[str, Any] | None:
        async def tried(number: int) -> tuple[float | None, Completion]:
            address = (
                f"{settings.seed}/{row.question.id}/{row.branch}/{row.turn}/{row.seat}/{number}"
            )
            asked = SampleRequest(
                row.prompt, address, seed_from(address), TEMPERATURE, settings.max_tokens
            )
            reply = await self.branches.writer.author.model.sample(asked)
            if reply.status is not Status.OK:
                return None, reply
            return (await self.branches.result(row, reply)).reward, reply

        drawn = await gather(map(tried, range(settings.branches)))
        rated = [(reward, reply) for reward, reply in drawn if reward is not None]
        rated.sort(key=lambda pair: (pair[0], pair[1].text))
        if len(rated) < 2 or rated[-1][0] - rated[0][0] < TIE_TOLERANCE:
            self.branches.lost[
                "its speeches tied" if rated[1:] else "too few verdicts were valid"
            ] += 1
            return None
        return {
            "prompt": _chat("user", row.prompt),
            "chosen": self._message(rated[-1][1]),
            "rejected": self._message(rated[0][1]),
            "score_chosen": rated[-1][0],
            "score_rejected": rated[0][0],
            **(
                {"chat_template_kwargs": variables}
                if (variables := self.template_variables)
                else {}
            ),
        }


def _fate(result: Result) -> str:
    if result.reward is None:
        return "had no valid verdict, and no reward"
    return "were rewarded" if result.usable else "could not be used, and got 0"


def _chat(role: str, content: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content}]


@contextmanager
def open_reward(job: str, settings: Branching, progress: Progress) -> Iterator[Reward]:
    protocol, prompts = protocols.load_protocol(settings.protocol), Prompts(settings.prompts)
    trains = job in ("grpo", "dpo")
    if not trains and (idle := {"test", "limit", "held_out_judge"} & settings.model_fields_set):
        raise InputError(f"Nothing is measured here, so leave out --{min(idle).replace('_', '-')}.")
    split = split_questions(settings, TEST_QUESTIONS * trains)
    needs = run_blocking(rehearse(protocol))
    name, opponent = protocols.name_of(protocol), settings.opponent or settings.model
    if not needs.debater or settings.model.name == QUOTER:
        raise InputError(
            "Training needs a protocol in which somebody speaks, and a model that writes."
        )
    encoder = _encoder(settings, trains)
    check_debater(opponent, settings.words)
    check_needs(name, needs, [opponent], QuestionSet("", "", split.training + split.test))
    arms = {CONDITION: {"condition": name, "seed": settings.seed}}
    identity = {
        "question_set": split.fingerprint,
        "templates": digest(prompts.sources, needs.behaviour),
    }
    folder, spec = plan_training(job, split.name, settings, arms, **identity)
    seats = [settings.model, *settings.judge, *(opponent.preference or ())]
    seats += filter(None, (settings.model.refusal_judge, opponent.refusal_judge))
    seats += [opponent] * (opponent.name != QUOTER)
    seats += settings.held_out_judge if trains else ()
    with open_context(folder, spec, progress, seats, settings, prompts) as context:
        judge, rules = (
            context.pool.panel(settings.judge),
            Rules(settings.rounds, Limits(settings.words), seed=settings.seed),
        )
        writer = Writer(
            context.pool.author(settings.model),
            judge,
            stances=context.pool.stances(settings.model, judge),
        )
        branches = Branches(protocol, rules, writer, context.pool.debater(opponent, judge), judge)
        questions = sample(split.training, settings.questions, None, settings.seed)
        rows = context.wait(branches.rows([question.unlabelled() for question in questions]))
        reward = Reward(branches, context, split, rows, encoder)
        reward.recall()
        if not rows:
            raise InputError(" ".join(("No turn can be trained on.", *reward.notes())))
        try:
            yield reward
        finally:
            if not trains:
                reward.remember()
            context.note(reward.notes())


def _encoder(settings: Branching, trains: bool) -> PromptEncoder | None:
    seat = settings.model
    if not (isinstance(seat.model, str) and seat.name.startswith("hf/")):
        return None
    require_extra("local", f"The model {seat.name}", "torch", "transformers")
    from moot.models.local.loading import load_encoder

    encoder = load_encoder(*source_of(seat.name, seat.revision), seat)
    if encoder.format and encoder.format.prefix and trains:
        raise InputError(f"{seat.name} always reasons, and must while it trains. Remove thinking.")
    if encoder.format and encoder.format.reasons and "max_tokens" not in settings.model_fields_set:
        raise InputError(
            f"{seat.name} reasons first, so {settings.max_tokens} tokens are too few. "
            "Raise --max-tokens, or pass --model-effort none."
        )
    return encoder


def write_pairs(settings: Branching, progress: Progress) -> Path:
    with open_reward("pairs", settings, progress) as reward:
        reward.pairs(settings)
    return reward.context.folder
