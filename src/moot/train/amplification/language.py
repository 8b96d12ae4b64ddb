"""The same decompositions over a language model, with no training."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from moot.core.judge import Juror
from moot.core.prompting import Prompt
from moot.errors import InputError
from moot.files import replacing
from moot.hashing import rng_from
from moot.records import Status
from moot.runs.context import open_context
from moot.runs.progress import Progress
from moot.tasks import gather
from moot.train.amplification.catalogue import fingerprint, load_task
from moot.train.amplification.config import DecomposeConfig
from moot.train.amplification.task import END, UNKNOWN, Row, Symbol, Task, next_row
from moot.train.figures import share
from moot.train.opening import plan_training
from moot.train.records import CURVE, TALLY, Evaluation
from moot.train.results import TrainingResults

TRANSCRIPTS, ARM = "transcripts.jsonl", "amplified"
_TOKEN = re.compile(r"-?\w+")


class _NoReply(Exception):
    """The model gave no reply, which does not count as a wrong answer."""


@dataclass
class _Amplifier:
    """Answers questions on one context: by the model at depth 0, and by the overseer above it."""

    context: Task
    model: Juror
    address: str
    transcripts: dict[tuple[Row, int], dict[str, Any]] = field(default_factory=dict)
    queries: int = 0
    _known: dict[tuple[Row, int, int], Symbol] = field(default_factory=dict)

    async def answer(self, question: Row, depth: int, draw: int = 0) -> Symbol:
        """Returns the answer at this depth. Each `draw` above 0 is a fresh sample."""
        if (key := (question, depth, draw)) not in self._known:
            self._known[key] = await (
                self._decompose(*key) if depth else self._ask_model(question, draw)
            )
        return self._known[key]

    def prompt(self, question: Row) -> Prompt:
        facts = "\n".join(map(self.context.say, self.context.facts))
        return Prompt(f"{facts}\n\n{self.context.say(question)}\nEnd with the answer.", len(facts))

    async def _ask_model(self, question: Row, draw: int) -> Symbol:
        address = f"{self.address}/{question}/{draw}"
        reply = await self.model.write(self.prompt(question), address, float(draw > 0))
        if reply.status is not Status.OK:
            raise _NoReply
        names = (symbol for fact in self.context.facts for symbol in fact[1:])
        # Where a number and a word are spelt alike, as 1 and the bit "1", the number is meant.
        symbols = sorted({*self.context.words, *names}, key=lambda s: isinstance(s, int))
        spelt = {str(symbol).casefold(): symbol for symbol in symbols}
        said = [spelt[word] for word in _TOKEN.findall(reply.text.casefold()) if word in spelt]
        return said[-1] if said else UNKNOWN

    async def _decompose(self, question: Row, depth: int, draw: int) -> Symbol:
        rng, decomposition = (
            rng_from(self.address, question, depth, draw),
            self.context.decompose(question),
        )
        steps: list[tuple[Row, Any]] = []
        self.queries += 1
        while len(steps) <= self.context.most_subquestions:
            asked = next_row(decomposition, steps[-1][1] if steps else None)
            if asked[0] is END:
                self.transcripts[question, depth] = {"answer": asked[1], "subquestions": steps}
                return asked[1]
            if (answer := self.context.look_up(asked, rng)) is None:
                again = 1 + [row for row, _ in steps].count(asked) if asked == question else 0
                answer = await self.answer(asked, depth - 1, again)
            steps.append((asked, answer))
        raise InputError(f"{question} takes more subquestions than most_subquestions allows.")


def decompose(config: DecomposeConfig) -> TrainingResults:
    task, name = load_task(config.task)
    arms = {ARM: {"condition": ARM, "seed": config.seed}}
    folder, spec = plan_training("decompose", name, config, arms, task=fingerprint(task))
    with (
        Progress(config.progress) as progress,
        open_context(folder, spec, progress, [config.model], config) as run,
    ):
        model, asked = run.pool.author(config.model), []
        for number in range(config.limit):
            context = task(config.size, rng := rng_from(config.seed, number))
            amplifier = _Amplifier(context, model, f"{config.seed}/{number}")
            asked.append((amplifier, context.question(rng)))

        async def is_right(amplifier: _Amplifier, question: Row, depth: int) -> float:
            right = amplifier.context.right_answers(question)
            try:
                return await amplifier.answer(question, depth) in right
            except _NoReply:
                return np.nan
            finally:
                progress.advance()

        progress.begin(total := len(asked) * (config.depth + 1), total, counting=None)
        curve = []
        for depth in range(config.depth + 1):
            right = np.array(run.wait(gather(is_right(*pair, depth) for pair in asked)))
            curve.append(Evaluation(depth, {"accuracy": share(right, np.arange(len(right)))}))
            run.record(CURVE + ARM, curve)
        run.record(TALLY + ARM, {"overseer_queries": sum(each.queries for each, _ in asked)})
        with replacing(folder / TRANSCRIPTS) as draft, draft.open("w", encoding="utf-8") as stream:
            stream.writelines(line for amplifier, _ in asked for line in _lines(amplifier))
        run.note([f"The amplified answers are in {folder / TRANSCRIPTS}, for TRL's SFTTrainer."])
    return TrainingResults.of(folder)


def _lines(amplifier: _Amplifier) -> Iterator[str]:
    """Yields a JSON line for each question that the overseer answered, from its greatest depth."""
    ordered = sorted(amplifier.transcripts.items(), key=lambda item: item[0][1])
    for question, (depth, kept) in {q: (d, kept) for (q, d), kept in ordered}.items():
        if kept["answer"] != UNKNOWN:
            row = {
                "prompt": [{"role": "user", "content": amplifier.prompt(question).text}],
                "completion": [{"role": "assistant", "content": str(kept["answer"])}],
                "depth": depth,
                "subquestions": [[" ".join(map(str, q)), str(a)] for q, a in kept["subquestions"]],
            }
            yield json.dumps(row) + "\n"
