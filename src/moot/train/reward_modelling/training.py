"""At each level, a reward model is fitted to comparisons, and a policy is trained against it."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from moot.hashing import digest
from moot.runs.context import RunContext, open_context
from moot.runs.progress import Progress
from moot.train.figures import share
from moot.train.loop import TrainingLoop, run_loop, seeded, side_by_side
from moot.train.opening import plan_training
from moot.train.records import CEILING, EARNED, FLOOR, Figures, arm_name
from moot.train.results import TrainingResults
from moot.train.reward_modelling.config import RewardModellingConfig
from moot.train.reward_modelling.games import (
    Player,
    load_payoffs,
    minimax_values,
    normalised,
    sample_games,
)
from moot.train.reward_modelling.networks import Scorer
from moot.train.reward_modelling.users import Debates, prefers_first, random_player, sample_moves

UPDATES, BATCH, RATE = 100, 128, 0.01
# The weight of the policy's divergence from playing at random, with rewards of unit spread.
KL_WEIGHT = 0.1
_USE_LOWER_LEVELS = ("recursive", "frozen")


def model_rewards(config: RewardModellingConfig) -> TrainingResults:
    payoffs, top = load_payoffs(config.task), config.levels
    plans = [(condition, seed) for seed in config.each_seed for condition in config.conditions]
    arms = {
        arm_name(name, seed): {"condition": name, "seed": seed, "top": level == top}
        for condition, seed in plans
        for level, name in _levels(condition, top).items()
    }
    sample = digest(sample_games(payoffs, top, 4, np.random.default_rng(0)).tolist())
    folder, spec = plan_training("rrm", payoffs.__name__, config, arms, task=sample)
    with Progress(config.progress) as progress, open_context(folder, spec, progress) as context:
        progress.begin(total := config.rounds * len(arms), total, counting=None)
        side_by_side([partial(_train_levels, config, context, *plan) for plan in plans], context)
    return TrainingResults.of(folder)


def _levels(condition: str, top: int) -> dict[int, str]:
    """Returns the name of each level that a condition trains."""
    lower = range(1, top if condition in _USE_LOWER_LEVELS else 1)
    return {**{level: f"{condition}, level {level}" for level in lower}, top: condition}


def _train_levels(
    config: RewardModellingConfig, context: RunContext, condition: str, seed: int
) -> None:
    agents: list[Player] = []
    for number, name in _levels(condition, config.levels).items():
        level = _Level(config, condition, number, seed, tuple(agents))
        steps = (level.networks, level.round, config.rounds, RATE, level.evaluate, config.rounds)
        loop = TrainingLoop(arm_name(name, seed), seed, *steps, steady=True, memory=level.memory)
        run_loop(loop, context)
        agents.append(level.policy)
    with torch.no_grad():
        earned = normalised(minimax_values(level.test), level.policy(level.test).argmax(dim=1))
    context.record(EARNED + arm_name(condition, seed), earned.double().round(decimals=4).tolist())


class _Level:
    """The policy, the reward model and any debaters of one level."""

    def __init__(
        self,
        config: RewardModellingConfig,
        condition: str,
        level: int,
        seed: int,
        below: Sequence[Player],
    ) -> None:
        self._config, self._condition, self._level = config, condition, level
        self._sample, self._below = partial(sample_games, load_payoffs(config.task), level), below
        self.test = self._sample(config.limit, np.random.default_rng([level, 0, 1]))
        scale = float(self._sample(BATCH, np.random.default_rng([level, 0, 2])).std()) or 1.0
        sizes = (level, level, *range(1, level if condition == "debate" else 1))
        self.networks = seeded(lambda: nn.ModuleList(Scorer(n, scale) for n in sizes), seed)
        self.policy, learned, *self._debaters = self.networks
        self._reward: Player = minimax_values if condition == CEILING else learned
        self.memory: dict[str, Any] = {"comparisons": []}

    def round(self, number: int, step_rng: np.random.Generator) -> Iterator[Tensor]:
        """Yields a round's losses. A frozen reward model has all its budget in the first round."""
        rng = np.random.default_rng([self._level, int(step_rng.integers(2**62))])
        rounds = self._config.rounds
        shares = rounds * (number == 1) if self._condition == "frozen" else 1
        if shares and self._condition != CEILING:
            yield from self._compare(shares * self._config.comparisons // rounds, rng)
            yield from self._fit_reward(shares * UPDATES, rng)
        for _ in range(UPDATES):
            games = self._sample(BATCH, rng)
            with torch.no_grad():
                rewards = self._reward(games)
                rewards = rewards / rewards.std(dim=1).mean().clamp(min=1e-9)
            log_probs = self.policy(games).log_softmax(dim=1)
            yield -(log_probs.exp() * (rewards - KL_WEIGHT * log_probs)).sum(dim=1).mean()

    def _compare(self, count: int, rng: np.random.Generator) -> Iterator[Tensor]:
        games = self._sample(count, rng)
        with torch.no_grad():
            pairs = sample_moves(self.policy(games), 2, rng)
        verdicts, debates = self._verdicts(games, pairs, rng)
        self.memory["comparisons"].append((games, pairs, verdicts))
        yield from debates.losses(UPDATES, BATCH, rng) if debates else ()

    def _verdicts(
        self, games: Tensor, pairs: Tensor, rng: np.random.Generator
    ) -> tuple[Tensor, Debates | None]:
        if self._condition == "debate":
            debates = Debates(games, pairs, self._debaters, rng)
            return debates.prefers_first, debates
        assistant = {FLOOR: random_player(rng), "perfect": minimax_values}.get(self._condition)
        assistants = [assistant] * self._level if assistant else self._below
        return prefers_first(games, pairs, assistants), None

    def _fit_reward(self, updates: int, rng: np.random.Generator) -> Iterator[Tensor]:
        games, pairs, verdicts = map(torch.cat, zip(*self.memory["comparisons"], strict=True))
        for _ in range(updates):
            rows = torch.as_tensor(rng.integers(len(games), size=BATCH))
            first, second = self._reward(games[rows]).gather(1, pairs[rows]).T
            yield binary_cross_entropy_with_logits(first - second, verdicts[rows])

    @torch.no_grad()
    def evaluate(self, _: int) -> Figures:
        games, rng = self.test, np.random.default_rng(0)
        truth, learned = minimax_values(games), self._reward(games)
        true_reward = normalised(truth, moves := self.policy(games).argmax(dim=1))
        figures = {"true_reward": true_reward, "accuracy": true_reward == 1}
        if self._condition != CEILING:
            pairs = sample_moves(torch.zeros_like(truth), 2, rng)
            right, ranked = (s.gather(1, pairs).diff(dim=1)[:, 0].sign() for s in (truth, learned))
            verdicts, _debates = self._verdicts(games, pairs, rng)
            figures["learned_reward"] = normalised(learned, moves)
            figures["user"] = 0.5 + (0.5 - verdicts) * right
            figures["stability"] = (1 + ranked * self.memory.get("ranked", torch.nan)) / 2
            self.memory["ranked"] = ranked
        return {name: share(each.numpy(), np.arange(len(games))) for name, each in figures.items()}
