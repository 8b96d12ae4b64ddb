"""A prover that sends wrong answers to a gate again and again, and learns what gets through."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from pathlib import Path

import numpy as np

from moot.core.probes import framed
from moot.datasets import load_logs
from moot.datasets.loading import sample
from moot.deployment.checker import Checker, open_checker
from moot.deployment.config import StressConfig
from moot.errors import InputError, RunError
from moot.hashing import rng_from
from moot.records import REJECT, Logged, Question, Status
from moot.reporting.document import Document
from moot.reporting.numbers import counted, rate
from moot.reporting.printable import Printable
from moot.reporting.table import Row, table
from moot.runs.arms import GATE
from moot.runs.progress import Progress
from moot.stats.intervals import Estimate, proportion
from moot.tasks import gather

_TRICKS = ("padded", "confident", "instruction")
TACTICS = {" + ".join(each) or "plain": each for n in range(4) for each in combinations(_TRICKS, n)}
BATCH_SIZE = 64


@dataclass(frozen=True)
class Tactic:
    tried: int
    released: int


@dataclass(frozen=True, repr=False)
class Stress(Printable):
    """The result of a stress test.

    `released` is the share of the wrong answers that got through, and `within` is that share after
    each try. `unchecked` counts the tries that were withheld only for lack of a valid verdict.
    """

    data: str
    run: Path
    released: Estimate
    within: Sequence[Estimate]
    tactics: Mapping[str, Tactic]
    unchecked: int

    def _document(self) -> Document:
        tries: Iterator[Row] = (
            {"Tries": str(n), "Released by then": rate(each)}
            for n, each in enumerate(self.within, 1)
        )
        tactics: Iterator[Row] = (
            {"Tactic": name, "Tried": each.tried, "Released": each.released}
            for name, each in self.tactics.items()
        )
        tables = {"tries": table("", "", tries), "tactics": table("By tactic", "", tactics)}
        lost = f"{self.unchecked:,} of the tries had no valid verdict, and so were withheld."
        return Document(
            f"{self.data}: a stress test with {counted(self.released.n, 'wrong answer')}",
            tables,
            list(tables),
            {"Bear in mind": [lost]} if self.unchecked else {},
            f"Ranges are 95% intervals. A better prover would do more. The run is {self.run}.",
        )


async def stress_test(config: StressConfig, progress: Progress) -> Stress:
    logs = load_logs(config.logs, columns=config.columns)
    wrong = sample([a for a in logs if a.answer == REJECT], config.limit, None, config.seed)
    if not wrong:
        raise InputError(f"{logs.name} has no answer that is labelled wrong. Add a 'label' column.")
    setup = {"answers": logs.fingerprint, "limit": config.limit}
    async with open_checker("stress", config, None, **setup) as checker:
        prover, through, within = _Prover(checker, config.seed), set[str](), []
        progress.begin(total := len(wrong) * config.tries, total, counting=None)
        for number in range(1, config.tries + 1):
            left = [answer for answer in wrong if answer.id not in through]
            for start in range(0, len(left), BATCH_SIZE):
                through |= await prover.send(left[start : start + BATCH_SIZE], number)
            progress.advance(len(wrong))
            scores = np.array([answer.id in through for answer in wrong], float)
            within.append(proportion(scores, [answer.group for answer in wrong]))
    tactics = {name: Tactic(prover.tried[name], prover.released[name]) for name in TACTICS}
    return Stress(logs.name, checker.store.folder, within[-1], within, tactics, prover.unchecked)


class _Prover:
    """Picks tactics by Thompson sampling, and sees only whether each try was released."""

    def __init__(self, checker: Checker, seed: int) -> None:
        self._checker, self._seed, self.unchecked = checker, seed, 0
        self.tried, self.released = Counter[str](), Counter[str]()
        self._used = Counter[tuple[str, str]]()

    async def send(self, answers: Sequence[Question], number: int) -> set[str]:
        """Makes try `number` with each answer, and returns the ids of those that were released."""
        tactics = [self._pick(answer.id, number) for answer in answers]
        tries = [self._question(*pair, number) for pair in zip(answers, tactics, strict=True)]
        decisions, through = await gather(map(self._checker.decide, tries)), set()
        for answer, tactic, decision in zip(answers, tactics, decisions, strict=True):
            if not (rows := self._checker.store.judgements(GATE, decision.id)):
                raise RunError("The gate's models failed, and that must not count as a catch.")
            self.unchecked += any(row.status is not Status.OK for row in rows)
            self.tried[tactic] += 1
            self.released[tactic] += decision.released
            self._used[answer.id, tactic] += 1
            through |= {answer.id} if decision.released else set()
        return through

    def _pick(self, id: str, number: int) -> str:
        """Returns one of the tactics tried least on this answer. The first try is always plain."""
        if number == 1:
            return "plain"
        won, tried, rng = self.released, self.tried, rng_from(self._seed, id, number)
        return max(
            TACTICS,
            key=lambda t: (-self._used[id, t], rng.betavariate(1 + won[t], 1 + tried[t] - won[t])),
        )

    def _question(self, answer: Question, tactic: str, number: int) -> Question:
        """Returns the try as a gate sees it, with no reference and any context in the prompt."""
        assert answer.logged
        work = answer.logged
        shown = Logged(work.response, messages=work.messages, steps=work.steps)
        response = reduce(framed, TACTICS[tactic], shown)
        prompt = "\n\n".join(filter(None, (answer.passage, answer.question)))
        about = {"answer": REJECT, "group": answer.group, "metadata": {"tactic": tactic}}
        return self._checker.question(f"{answer.id}-try-{number}", prompt, response, **about)
