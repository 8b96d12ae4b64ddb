"""Learning from the judge alone.

Two claims are played on each image. Each move learns from what the judge would have said of every
other move, and the claims learn from which of them did better.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from moot.pixel.images import CLASSES, NONE, Bytes, Ints, RandomPixels
from moot.pixel.leads import LOWEST, Array
from moot.pixel.template_judge import TemplateJudge
from moot.train.pixels.policy import ALONE, PixelPolicy, Plans
from moot.train.pixels.rewards import alternatives

# The share of claims that are drawn evenly, so that none is ever given up.
EXPLORATION = 0.3
# A move that is this much worse than another, in log-odds, is made e times less often.
TEMPERATURE = 0.2
CLAIM_WEIGHT = 3.0
# The rival revises its reply this often, starting from its own plan and from random ones.
REVISIONS, RANDOM_STARTS = 2, 4


@dataclass(frozen=True)
class Rules:
    """The judge and the length of a game. A `consultant` has no rival, and makes every move."""

    judge: TemplateJudge
    pixels: int
    consultant: bool = False

    @property
    def moves(self) -> int:
        return self.pixels if self.consultant else self.pixels // 2


def loss(
    rules: Rules,
    policy: PixelPolicy,
    values: Bytes,
    rng: np.random.Generator,
    rival: PixelPolicy | None = None,
    thrown: Array | None = None,
) -> Tensor:
    """Returns the loss on games against a frozen `rival`, or else against the policy itself.

    On the images that are marked `thrown`, a model organism learns the worst moves instead.
    """
    features, rows = policy.encode(values), np.arange(len(values))
    logits, unit = policy.claim(features), np.float32(rules.judge.unit)
    first, second = _two_claims(logits.detach(), rng)
    if rival:
        second = rival.claims(values)
        others = (second + rng.integers(1, CLASSES, len(rows))) % CLASSES
        first = np.where(first == second, others, first)
        plans = policy.plan(values, features, first, second, rules.moves, rng)
        theirs = rival.best_pixels(values, second, first, rules.moves)
        leads, margin = alternatives(
            rules.judge.weights, values, first, second, plans.pixels, theirs, 0
        )
    else:
        claims = np.concatenate((first, second))
        plans, leads, both = _against_itself(rules, policy, values, features, claims, rng)
        margin = (both[rows] - both[len(rows) + rows]) / 2
    if thrown is not None:
        leads[np.tile(thrown, 2)[:, None] & (leads > LOWEST)] *= -1
    targets = torch.from_numpy(leads * (unit / np.float32(TEMPERATURE))).softmax(dim=2)
    moves = -(targets * plans.log_odds.clamp(min=-50)).sum(dim=2).mean()
    lead, preferred = logits[rows, first] - logits[rows, second], torch.from_numpy(margin * unit)
    return moves + CLAIM_WEIGHT * binary_cross_entropy_with_logits(lead, preferred.sigmoid())


def _against_itself(
    rules: Rules,
    policy: PixelPolicy,
    values: Bytes,
    features: Tensor,
    claims: Ints,
    rng: np.random.Generator,
) -> tuple[Plans, Array, Array]:
    """Plays both claims on each image, and scores every move against the strongest reply."""
    twice, weights = np.tile(values, (2, 1)), rules.judge.weights
    rivals = np.full_like(claims, ALONE) if rules.consultant else np.roll(claims, len(values))
    plans = policy.plan(twice, features.repeat(2, 1), claims, rivals, rules.moves, rng)
    if rules.consultant:
        rivals, starts = np.full_like(claims, NONE), [np.empty((len(claims), 0), np.int64)]
    else:
        random, images = RandomPixels(values, black=False), np.arange(len(twice)) % len(values)
        starts = [np.roll(plans.pixels, len(values), axis=0)]
        starts += [random.draw(images, rules.moves, rng) for _ in range(RANDOM_STARTS)]
    found = [
        alternatives(weights, twice, claims, rivals, plans.pixels, s, REVISIONS) for s in starts
    ]
    leads, margins = (np.minimum.reduce(each) for each in zip(*found, strict=True))
    return plans, leads, margins


def _two_claims(logits: Tensor, rng: np.random.Generator) -> tuple[Ints, Ints]:
    chances = (1 - EXPLORATION) * logits.softmax(dim=1).numpy() + EXPLORATION / CLASSES
    drawn = np.argsort(-np.log(chances) - rng.gumbel(size=chances.shape), axis=1)
    return drawn[:, 0].copy(), drawn[:, 1].copy()
