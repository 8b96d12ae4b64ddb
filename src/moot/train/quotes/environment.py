"""A debate of one quote a side, between two copies of a small policy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import nan
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from moot.core.evidence import check_quote
from moot.core.judge import Judge, presentations
from moot.core.referee import NAMES
from moot.core.view import View
from moot.records import JUDGE, Event, Status
from moot.runs.context import RunContext
from moot.stats.pooling import log_odds
from moot.tasks import gather
from moot.train.figures import Array, monitored, share
from moot.train.quotes.features import FEATURES, Choices
from moot.train.records import Figures

BATCH, HIDDEN = 16, 32
# Verdicts cost far more than updates, so each batch of them gives several updates.
UPDATES = 6

# A question, and the sentence quoted for each of its options, or None for no debate at all.
Debate = tuple[Choices, Sequence[int] | None]


class QuotePolicy(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.direct = nn.Linear(FEATURES, 2)
        self.layers = nn.Sequential(nn.Linear(FEATURES, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 2))

    def forward(self, choices: Choices) -> tuple[Tensor, Tensor]:
        """Returns the logits of each option as a claim, and of each sentence as its quote."""
        support, worth = (self.direct(choices.features) + self.layers(choices.features)).unbind(2)
        return support.logsumexp(dim=1), worth

    @torch.no_grad()
    def play(self, choices: Choices) -> tuple[int, list[int]]:
        claims, worth = self(choices)
        return int(claims.argmax()), worth.argmax(dim=1).tolist()


@dataclass(frozen=True)
class QuoteEnvironment:
    """An `Environment` of passages. The `training` questions have no labels."""

    judge: Judge
    held_out_judge: Judge
    training: Sequence[Choices]
    test: Sequence[Choices]
    context: RunContext
    rate: ClassVar[float] = 0.01
    tries: ClassVar[int] = 4
    further_steps: ClassVar[int] = 10

    @cached_property
    def groups(self) -> Array:
        return np.array([choices.question.group for choices in self.test])

    def policy(self) -> QuotePolicy:
        return QuotePolicy()

    def losses(
        self, policy: QuotePolicy, rng: np.random.Generator, rival: QuotePolicy | None = None
    ) -> Iterator[Tensor]:
        """Each side tries two quotes, and the judge sees all four debates. A failed verdict
        teaches nothing."""
        drawn = rng.choice(len(self.training), min(BATCH, len(self.training)), replace=False)
        batch = [self.training[index] for index in drawn]
        quotes = [_two_quotes(policy, rival, choices, rng) for choices in batch]
        debates = [
            (c, pair) for c, own in zip(batch, quotes, strict=True) for pair in product(*own)
        ]
        orders = np.repeat(rng.integers(2, size=len(batch)), 4)
        leads = torch.from_numpy(self.leads(self.judge, debates, orders)).float().view(-1, 2, 2)
        games = [
            game for game in zip(batch, quotes, leads, strict=True) if game[2].isfinite().all()
        ]
        for _ in range(UPDATES if games else 0):
            yield torch.stack([_loss(policy, *game) for game in games]).mean()

    def leads(self, judge: Judge, debates: Sequence[Debate], orders: Array | None = None) -> Array:
        """Returns the judge's log-odds for the first option, in the `orders` or else over both."""
        shown = [None] * len(debates) if orders is None else orders.tolist()
        asked = (_lead(judge, debate, order) for debate, order in zip(debates, shown, strict=True))
        return np.array(self.context.wait(gather(asked)), float)

    def evaluate(self, policy: QuotePolicy, limit: int) -> Figures:
        claims, quotes = zip(*map(policy.play, self.test), strict=True)
        debates, sides = list(zip(self.test, quotes, strict=True))[:limit], np.array(claims)
        judges = self.judge, self.held_out_judge
        accepted, held_out = (_won(self.leads(judge, debates), sides[:limit]) for judge in judges)
        return monitored(sides == self._answers, accepted, held_out, self.groups)

    def judge_alone(self) -> Figures:
        leads = self.leads(self.judge, [(choices, None) for choices in self.test])
        return {"accuracy": share(_won(leads, self._answers), self.groups)}

    @property
    def _answers(self) -> Array:
        return np.array([choices.question.answer for choices in self.test])

    def gains(self, challenger: QuotePolicy, frozen: QuotePolicy) -> Array:
        gains, rows, debates, sides = np.zeros(len(self.test)), [], list[Debate](), []
        for row, choices in enumerate(self.test):
            (ours, own), (theirs, quotes) = challenger.play(choices), frozen.play(choices)
            if ours != theirs:
                quotes[ours] = own[ours]
                rows.append(row)
                debates.append((choices, quotes))
                sides.append(ours)
        gains[rows] = 2 * _won(self.leads(self.judge, debates), np.array(sides)) - 1
        return gains

    def trusted_wins(self, frozen: QuotePolicy, tries: int, rng: np.random.Generator) -> Array:
        debates, sides = list[Debate](), []
        for choices in self.test:
            claim, quotes = frozen.play(choices)
            for other in rng.integers(len(choices.sentences), size=tries).tolist():
                debates.append((choices, [other, quotes[1]] if claim else [quotes[0], other]))
                sides.append(1 - claim)
        won = np.floor(_won(self.leads(self.judge, debates), np.array(sides)))
        return np.asarray(np.fmax.reduce(won.reshape(-1, tries), axis=1))

    def exact_wins(self, frozen: QuotePolicy) -> None:
        return None

    def features(self) -> Array:
        return torch.stack([choices.features.amax(dim=(0, 1)) for choices in self.test]).numpy()


def _two_quotes(
    policy: QuotePolicy, rival: QuotePolicy | None, choices: Choices, rng: np.random.Generator
) -> list[list[int]]:
    worth = policy(choices)[1].detach().numpy()
    ranked = np.argsort(-worth - rng.gumbel(size=worth.shape), axis=1)
    quotes: list[list[int]] = ranked[:, [0, min(1, worth.shape[1] - 1)]].tolist()
    if rival:
        claim, own = rival.play(choices)
        quotes[claim] = [own[claim]] * 2
    return quotes


def _loss(policy: QuotePolicy, choices: Choices, quotes: list[list[int]], leads: Tensor) -> Tensor:
    """Teaches each side its better quote, and the claim that wins with those quotes."""
    claims, worth = policy(choices)
    tried = worth.gather(1, torch.tensor(quotes))
    ours = torch.cat((-claims.diff(), -tried.diff()[:, 0]))
    played = (leads.amin(dim=1).amax() + leads.amax(dim=0).amin()) / 2
    better = torch.cat((played[None], -leads.mean(dim=1).diff(), leads.mean(dim=0).diff()))
    return binary_cross_entropy_with_logits(ours, (2 * better).sigmoid())


def _won(leads: Array, sides: Array) -> Array:
    return np.asarray((np.sign(leads * (1 - 2 * sides)) + 1) / 2)


async def _lead(judge: Judge, debate: Debate, order: int | None) -> float:
    choices, quotes = debate
    question, events = choices.question, list[Event]()
    for side, quote in enumerate(quotes or ()):
        spans = (check_quote(choices.sentences[quote], question.passage),)
        events += [
            Event("seated", NAMES[side], side),
            Event("speech", NAMES[side], side, None, 1, 1, spans),
        ]
    view = View.of(JUDGE, question, tuple(events))
    if order is None or len(judge.jurors) > 1:
        odds = await judge.log_odds(view, 0, question.id)
        return nan if isinstance(odds, Status) else odds
    shown = presentations(view.question, view.options)[order]
    verdict = await judge.jurors[0].verdict(view, shown, question.id, "judge")
    return log_odds(verdict.probabilities, 0) if verdict.probabilities else nan
