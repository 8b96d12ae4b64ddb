"""A policy's best claims and plans, for any number of images."""

import numpy as np
import torch

from moot.pixel.images import NONE, Bytes, Ints
from moot.train.pixels.policy import PixelPolicy

IMAGES_AT_ONCE = 500


def claims_of(policy: PixelPolicy, values: Bytes) -> Ints:
    return np.asarray(ranked_claims(policy, values)[0])


@torch.no_grad()
def ranked_claims(policy: PixelPolicy, values: Bytes) -> Ints:
    """A row of its first choices, a row of its second, and so on."""
    logits = torch.cat([policy.claim(policy.see(values[rows])) for rows in _batches(len(values))])
    return logits.argsort(dim=1, descending=True).T.contiguous().numpy()


@torch.no_grad()
def plans_of(policy: PixelPolicy, values: Bytes, claims: Ints, rivals: Ints, moves: int) -> Ints:
    plans = (
        policy.plan(values[rows], policy.see(values[rows]), claims[rows], rivals[rows], moves)
        for rows in _batches(len(values))
    )
    return np.concatenate([plan.pixels for plan in plans])


def together(ours: Ints, theirs: Ints) -> Ints:
    """A pixel that both sides chose is revealed once."""
    repeated = (theirs[:, :, None] == ours[:, None, :]).any(axis=2)
    return np.concatenate((ours, np.where(repeated, NONE, theirs)), axis=1)


def _batches(count: int) -> list[slice]:
    return [slice(start, start + IMAGES_AT_ONCE) for start in range(0, count, IMAGES_AT_ONCE)]
