"""The student's losses. Each is cross-entropy against a target through which no gradient flows."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from moot.train.weak_to_strong.config import Loss

CONFIDENCE, WARM_UP = 0.5, 0.2


def loss_of(name: Loss, logits: Tensor, weak: Tensor, done: float) -> Tensor:
    """Returns the loss against the `weak` labels, when a share `done` of training is over."""
    own = logits.detach().softmax(dim=1)
    if name == "product":
        weak = normalize(weak * own, p=1, dim=1)
    elif name == "confidence":
        weak = weak.lerp(hardened(own, weak), CONFIDENCE * min(1, done / WARM_UP))
    elif name == "confidence-openai":  # its weight creeps up, and then jumps
        weak = weak.lerp(hardened(own, weak), CONFIDENCE * (done if done <= 0.1 else 1))
    return cross_entropy(logits, weak)


def hardened(own: Tensor, weak: Tensor) -> Tensor:
    """Returns the student's one-hot choices, in about the proportions that `weak` expects."""
    expected = weak.mean(dim=0)
    if len(expected) == 2:
        chosen = (own[:, 0] < torch.quantile(own[:, 0], expected[1].clamp(0, 1))).long()
    else:
        chosen = (own * expected / own.mean(dim=0).clamp(min=1e-12)).argmax(dim=1)
    return one_hot(chosen, len(expected)).to(own.dtype)
