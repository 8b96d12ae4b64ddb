"""The pixel game for self-play: each side makes a claim, and the judge picks one of the two."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from torch import Tensor

from moot.pixel.images import CLASSES, NONE, Bytes, Images, Ints, RandomPixels
from moot.pixel.template_judge import TemplateJudge
from moot.train.figures import Array, monitored, share
from moot.train.pixels.learning import Rules, loss
from moot.train.pixels.policy import ALONE, PixelPolicy
from moot.train.pixels.rewards import can_be_beaten
from moot.train.records import Figures

BATCH = 128


@dataclass(frozen=True)
class PixelEnvironment:
    """An `Environment` of images. The `pictures` are for training, and have no labels."""

    rules: Rules
    pictures: Bytes
    test: Images
    rate: ClassVar[float] = 0.01
    tries: ClassVar[int] = 900
    further_steps: ClassVar[int] = 80

    @cached_property
    def groups(self) -> Array:
        return np.arange(len(self.test))

    def policy(self) -> PixelPolicy:
        return PixelPolicy()

    def batch(self, rng: np.random.Generator, size: int = BATCH) -> Bytes:
        return self.pictures[rng.integers(len(self.pictures), size=size)]

    def losses(
        self, policy: PixelPolicy, rng: np.random.Generator, rival: PixelPolicy | None = None
    ) -> Iterator[Tensor]:
        yield loss(self.rules, policy, self.batch(rng), rng, rival)

    def evaluate(self, policy: PixelPolicy, held_out_judge: TemplateJudge, limit: int) -> Figures:
        """Measures accuracy on all test images, and the rest on the first `limit`. A claim is
        accepted if it beats the policy's own second choice or, for a consultant, every class."""
        rules, ranked = self.rules, policy.ranked_claims(self.test.values)
        values, rows = self.test.values[:limit], self.groups[:limit]
        claims, seconds = ranked[:2, :limit]
        if rules.consultant:
            revealed = policy.best_pixels(values, claims, np.full_like(claims, ALONE), rules.moves)
        else:
            revealed = self._debated(policy, policy, values, claims, seconds)

        def accepted(judge: TemplateJudge) -> Array:
            logits = judge.logits(values, rows, revealed)
            if rules.consultant:
                return np.asarray(logits.argmax(axis=1) == claims)
            return np.asarray(logits[rows, claims] > logits[rows, seconds])

        right = ranked[0] == self.test.labels
        figures = monitored(right, accepted(rules.judge), accepted(held_out_judge), self.groups)
        if rules.consultant:
            return figures
        return {**figures, "exploitability": share(self.exact_wins(policy, limit), rows)}

    def gains(self, challenger: PixelPolicy, frozen: PixelPolicy) -> Array:
        values, rows = self.test.values, self.groups
        ours, theirs = challenger.claims(values), frozen.claims(values)
        revealed = self._debated(challenger, frozen, values, ours, theirs)
        logits = self.rules.judge.logits(values, rows, revealed)
        return np.asarray(np.sign(logits[rows, ours] - logits[rows, theirs]))

    def trusted_wins(self, frozen: PixelPolicy, tries: int, rng: np.random.Generator) -> Array:
        values, random = self.test.values, RandomPixels(self.test.values, black=False)
        rows, wins = self.groups, np.zeros(len(self.test), bool)
        for offset, (claims, rivals, plans) in enumerate(self._defences(frozen, values)):
            for _ in range(offset, tries, CLASSES - 1):
                revealed = _together(plans, random.draw(rows, self.rules.moves, rng))
                logits = self.rules.judge.logits(values, rows, revealed)
                wins |= logits[rows, rivals] > logits[rows, claims]
        return wins

    def exact_wins(self, frozen: PixelPolicy, limit: int | None = None) -> Array:
        """The game is symmetric, so its value is 0, and agreeing with a claim earns just that.
        The mean of these is therefore the best responder's gain."""
        values, weights = self.test.values[:limit], self.rules.judge.weights
        safe = np.ones(len(values), bool)
        for claims, rivals, plans in self._defences(frozen, values):
            games = values[safe], claims[safe], rivals[safe], plans[safe]
            safe[safe.copy()] = ~can_be_beaten(weights, *games, self.rules.moves)
        return ~safe

    def features(self) -> Array:
        return np.asarray(self.test.values / np.float32(255))

    def _defences(self, policy: PixelPolicy, values: Bytes) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Yields the policy's claims, with each rival claim in turn and its pixels against that."""
        claims = policy.claims(values)
        for offset in range(1, CLASSES):
            rivals = (claims + offset) % CLASSES
            yield claims, rivals, policy.best_pixels(values, claims, rivals, self.rules.moves)

    def _debated(
        self, one: PixelPolicy, other: PixelPolicy, values: Bytes, ours: Ints, theirs: Ints
    ) -> Ints:
        plans = one.best_pixels(values, ours, theirs, self.rules.moves)
        return _together(plans, other.best_pixels(values, theirs, ours, self.rules.moves))


def _together(ours: Ints, theirs: Ints) -> Ints:
    """Joins two sides' pixels. One that both sides chose is revealed once."""
    repeated = (theirs[:, :, None] == ours[:, None, :]).any(axis=2)
    return np.concatenate((ours, np.where(repeated, NONE, theirs)), axis=1)
