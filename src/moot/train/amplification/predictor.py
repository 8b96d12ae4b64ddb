"""H', which learns to say what the overseer would say next.

A transcript is an array with a row for the question, and one for each subquestion. The last column
has the answers. The overseer's last row is FINAL and its answer.
"""

import torch
from torch import Tensor, nn

from moot.train.amplification.learner import chances, surprise
from moot.train.amplification.symbols import PAD

WIDTH = 128


class Predictor(nn.Module):
    def __init__(self, words: int, width: int, most_subquestions: int) -> None:
        super().__init__()
        self.words, self.width = words, width
        self.places = (1 + most_subquestions) * (width + 1)
        self.choices = words + self.places
        self.embedding = nn.EmbeddingBag(self.places * self.choices, WIDTH, mode="sum")
        nn.init.normal_(self.embedding.weight, std=0.05)
        self.next_row = nn.Sequential(
            nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, width * self.choices)
        )

    def loss(self, transcripts: Tensor) -> Tensor:
        """Of a whole transcript, on average."""
        seen, wanted = transcripts[:, :-1], transcripts[:, 1:, :-1]
        said = self._chances(seen, self._states(seen).cumsum(dim=1), int(transcripts.max()) + 1)
        each = surprise(said, wanted).sum(dim=2)
        return (each * (wanted[:, :, 0] != PAD)).sum(dim=1).mean()

    @torch.no_grad()
    def predict(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """The likeliest next row, and its chance."""
        states = self._states(seen).sum(dim=1, keepdim=True)
        best = self._chances(seen, states, int(seen.max()) + 1)[:, 0].max(dim=2)
        return best.indices, best.values.prod(dim=1)

    def _states(self, seen: Tensor) -> Tensor:
        """A name stands for the place where it first occurs, so that all names are alike."""
        flat = seen.flatten(1)
        places = torch.arange(flat.shape[1], device=flat.device).expand_as(flat)
        first = flat.new_zeros(len(flat), int(flat.max()) + 1)
        first = first.scatter_reduce(1, flat, places, "amin", include_self=False).gather(1, flat)
        tokens = torch.where(flat < self.words, flat, self.words + first) + places * self.choices
        states: Tensor = self.embedding(tokens.view(-1, seen.shape[2]))
        return states.view(*seen.shape[:2], WIDTH)

    def _chances(self, seen: Tensor, states: Tensor, symbols: int) -> Tensor:
        """`states` are those after each of the last few rows."""
        flat, rows = seen.flatten(1), torch.arange(seen.shape[1], device=seen.device)
        later = rows.repeat_interleave(seen.shape[2]) > rows[-states.shape[1] :, None, None]
        logits = self.next_row(states).unflatten(2, (self.width, self.choices))
        copies = logits[..., self.words : self.words + flat.shape[1]].masked_fill(later, -1e4)
        return chances(
            logits[..., : self.words], copies, flat[:, None, None], max(symbols, self.words)
        )
