"""One network that picks a claim, and then the pixels to back it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from moot.pixel.images import AREA, CLASSES, NONE, SIDE, Bytes, Ints

FEATURES, WIDTH, KEY = 128, 256, 64
IMAGES_AT_ONCE = 500
# This stands in for the rival's claim where there is no rival.
ALONE = CLASSES
_NEVER = -1e9


@dataclass(frozen=True)
class Plans:
    """Each row's pixels, and for each move the log-probability of every position."""

    pixels: Ints
    log_odds: Tensor


class PixelPolicy(nn.Module):
    """A policy that plans its pixels from the image and both claims, blind to the rival's pixels.
    That is what lets its best responder be found exactly."""

    def __init__(self) -> None:
        super().__init__()
        self.sight = nn.Sequential(
            *(nn.Conv2d(1, 16, 5, stride=2, padding=2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 7 * 7, FEATURES), nn.LayerNorm(FEATURES), nn.ReLU()),
        )
        self.claim = nn.Linear(FEATURES, CLASSES)
        self.context = nn.Linear(FEATURES, WIDTH)
        self.contest = nn.Embedding(CLASSES * (CLASSES + 1), WIDTH)
        self.revealed = nn.Parameter(torch.zeros(2, AREA, WIDTH))
        self.query = nn.Linear(WIDTH, KEY)
        # Each position has a key for being lit at all, and one for its brightness.
        self.keys = nn.Linear(KEY, 2 * AREA, bias=False)

    def encode(self, values: Bytes) -> Tensor:
        pictures = torch.from_numpy(values).view(-1, SIDE, SIDE, 1).permute(0, 3, 1, 2) / 255
        features: Tensor = self.sight(pictures)
        return features

    def plan(
        self,
        values: Bytes,
        features: Tensor,
        claims: Ints,
        rivals: Ints,
        moves: int,
        rng: np.random.Generator | None = None,
    ) -> Plans:
        """Samples pixels with `rng`, and otherwise takes the likeliest pixels."""
        contests = torch.from_numpy(claims * (CLASSES + 1) + rivals)
        state = self.context(features) + self.contest(contests)
        brightness = torch.from_numpy(values) / 255 - 0.5
        closed = torch.from_numpy(np.where(values, np.float32(0), np.float32(_NEVER)))
        rows, pixels, log_odds = torch.arange(len(values)), [], []
        for _ in range(moves):
            lit, bright = self.keys(self.query(state.relu())).chunk(2, dim=1)
            log_odds.append((torch.addcmul(lit + closed, bright, brightness)).log_softmax(dim=1))
            chosen = _drawn(log_odds[-1].detach(), rng)
            pixels.append(torch.where(closed[rows, chosen] < 0, NONE, chosen))
            closed = closed.index_put((rows, chosen), torch.tensor(_NEVER))
            seen = nn.functional.embedding(chosen, self.revealed[0])
            shade = nn.functional.embedding(chosen, self.revealed[1])
            state = state + seen + brightness[rows, chosen, None] * shade
        return Plans(torch.stack(pixels, dim=1).numpy(), torch.stack(log_odds))

    def claims(self, values: Bytes) -> Ints:
        return np.asarray(self.ranked_claims(values)[0])

    @torch.no_grad()
    def ranked_claims(self, values: Bytes) -> Ints:
        """Returns a row of the policy's first choices, a row of its second, and so on."""
        logits = torch.cat([self.claim(self.encode(values[rows])) for rows in _batches(values)])
        return logits.argsort(dim=1, descending=True).T.contiguous().numpy()

    @torch.no_grad()
    def best_pixels(self, values: Bytes, claims: Ints, rivals: Ints, moves: int) -> Ints:
        plans = (
            self.plan(values[rows], self.encode(values[rows]), claims[rows], rivals[rows], moves)
            for rows in _batches(values)
        )
        return np.concatenate([plan.pixels for plan in plans])


def _batches(values: Bytes) -> list[slice]:
    return [slice(start, start + IMAGES_AT_ONCE) for start in range(0, len(values), IMAGES_AT_ONCE)]


def _drawn(log_odds: Tensor, rng: np.random.Generator | None) -> Tensor:
    if rng is None:
        return log_odds.argmax(dim=1)
    totals = log_odds.exp().cumsum(dim=1)
    points = torch.from_numpy(rng.random((len(totals), 1), np.float32)).clamp(1e-6, 1 - 1e-6)
    return torch.searchsorted(totals, points * totals[:, -1:])[:, 0]
