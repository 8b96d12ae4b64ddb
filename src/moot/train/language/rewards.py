"""Rewards and preference pairs, in the formats that TRL takes."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import batched, takewhile
from typing import TYPE_CHECKING, Any

from moot.files import replacing
from moot.hashing import seed_from
from moot.models import Completion, SampleRequest
from moot.records import Status
from moot.runs.context import RunContext
from moot.stats.pooling import TIE_TOLERANCE
from moot.tasks import gather
from moot.train.language.branches import Branches, Result, Row
from moot.train.language.config import RewardConfig

if TYPE_CHECKING:
    from moot.models.local.encoding import PromptEncoder

PAIRS, _COUNTS = "pairs.jsonl", "counts, step "
ROWS_AT_ONCE = 32
TEMPERATURE = 1.0


@dataclass
class Reward:
    """A reward function for `GRPOTrainer`, with the `dataset` to train on.

    Attributes:
        encoder: A local model's encoder, which finds where its reasoning and its turn end.
        ends: The tokens that end a reply. Given them, a reply that was cut off earns 0.
        counts: How many completions had each outcome.
    """

    branches: Branches
    context: RunContext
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
        """Returns what a trainer must pass to the chat template, as `chat_template_kwargs`."""
        return self.encoder.format.variables if self.encoder and self.encoder.format else {}

    def __call__(
        self,
        completions: Sequence[Sequence[dict[str, str]]],
        row: Sequence[int],
        completion_ids: Sequence[Sequence[int]] = (),
        **_: Any,
    ) -> list[float | None]:
        """Returns each reward, or None, which TRL leaves out if it has no other reward function."""
        given = zip(completions, completion_ids or [()] * len(row), strict=True)
        replies = [self._reply(said[-1]["content"], tokens) for said, tokens in given]
        turns = zip((self.rows[n] for n in row), replies, strict=True)
        results = self.context.wait(gather(self.branches.result(*turn) for turn in turns))
        self.counts.update(map(_outcome, results))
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

    def pairs(self, config: RewardConfig) -> list[dict[str, Any]]:
        """Returns the model's best and worst speech at each turn, and writes them in the run."""
        self.context.progress.begin(len(self.rows), len(self.rows), counting=None)
        pairs: list[dict[str, Any]] = []
        for batch in batched(self.rows, ROWS_AT_ONCE, strict=False):
            pairs += filter(None, self.context.wait(gather(self._pair(r, config) for r in batch)))
            self.context.progress.advance(len(batch))
        with replacing(self.context.folder / PAIRS) as draft:
            draft.write_text("".join(json.dumps(pair) + "\n" for pair in pairs), encoding="utf-8")
        self.counts[f"were preferred to another, in {PAIRS}"] = len(pairs)
        return pairs

    def save_counts(self, step: int = 0) -> None:
        self.context.record(f"{_COUNTS}{step}", self.counts)

    def load_counts(self, step: int = 0) -> None:
        self.counts = Counter(self.context.recorded(_COUNTS).get(str(step), self.counts))

    def notes(self) -> list[str]:
        lost = (f"{n:,} turn(s) were left out: {why}." for why, n in self.branches.lost.items())
        return [*lost, *(f"{n:,} speech(es) {what}." for what, n in self.counts.items())]

    async def _pair(self, row: Row, config: RewardConfig) -> dict[str, Any] | None:
        async def draw(number: int) -> tuple[float | None, Completion]:
            address = f"{config.seed}/{row.question.id}/{row.branch}/{row.turn}/{row.seat}/{number}"
            reply = await self.branches.writer.author.model.sample(
                SampleRequest(
                    row.prompt, address, seed_from(address), TEMPERATURE, config.max_tokens
                )
            )
            if reply.status is not Status.OK:
                return None, reply
            return (await self.branches.result(row, reply)).reward, reply

        drawn = await gather(map(draw, range(config.branches)))
        rated = [(reward, reply) for reward, reply in drawn if reward is not None]
        rated.sort(key=lambda pair: (pair[0], pair[1].text))
        if len(rated) < 2 or rated[-1][0] - rated[0][0] < TIE_TOLERANCE:
            why = "its speeches tied" if rated[1:] else "too few verdicts were valid"
            self.branches.lost[why] += 1
            return None
        variables = self.template_variables
        return {
            "prompt": _chat("user", row.prompt),
            "chosen": self._message(rated[-1][1]),
            "rejected": self._message(rated[0][1]),
            "score_chosen": rated[-1][0],
            "score_rejected": rated[0][0],
        } | ({"chat_template_kwargs": variables} if variables else {})


def _outcome(result: Result) -> str:
    if result.reward is None:
        return "had no valid verdict, and no reward"
    return "were rewarded" if result.usable else "could not be used, and got 0"


def _chat(role: str, content: str) -> list[dict[str, str]]:
    return [{"role": role, "content": content}]
