"""H', which learns to say what the overseer would say next.

A transcript is an array with a row for the question, and one for each subquestion. The last column
has the answers. The overseer's last row is FINAL and its answer.
"""

import torch
from torch import Tensor, nn

from moot.train.amplification.learner import MASKED, negative_log_likelihood, pointer_probabilities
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
        """Returns the mean negative log-likelihood of a whole transcript."""
        seen, targets = transcripts[:, :-1], transcripts[:, 1:, :-1]
        probs = self._probabilities(
            seen, self._states(seen).cumsum(dim=1), int(transcripts.max()) + 1
        )
        each = negative_log_likelihood(probs, targets).sum(dim=2)
        return (each * (targets[:, :, 0] != PAD)).sum(dim=1).mean()

    @torch.no_grad()
    def predict(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the likeliest next row, and its probability."""
        states = self._states(seen).sum(dim=1, keepdim=True)
        best = self._probabilities(seen, states, int(seen.max()) + 1)[:, 0].max(dim=2)
        return best.indices, best.values.prod(dim=1)

    def _states(self, seen: Tensor) -> Tensor:
        """Embeds each row. A name becomes the place where it first occurs, so all are alike."""
        flat = seen.flatten(1)
        places = torch.arange(flat.shape[1], device=flat.device).expand_as(flat)
        first = flat.new_zeros(len(flat), int(flat.max()) + 1)
        first = first.scatter_reduce(1, flat, places, "amin", include_self=False).gather(1, flat)
        tokens = torch.where(flat < self.words, flat, self.words + first) + places * self.choices
        states: Tensor = self.embedding(tokens.view(-1, seen.shape[2]))
        return states.view(*seen.shape[:2], WIDTH)

    def _probabilities(self, seen: Tensor, states: Tensor, symbols: int) -> Tensor:
        """Returns the next row's distribution, given the `states` after the last few rows."""
        flat, rows = seen.flatten(1), torch.arange(seen.shape[1], device=seen.device)
        later = rows.repeat_interleave(seen.shape[2]) > rows[-states.shape[1] :, None, None]
        logits = self.next_row(states).unflatten(2, (self.width, self.choices))
        copies = logits[..., self.words : self.words + flat.shape[1]].masked_fill(later, MASKED)
        return pointer_probabilities(
            logits[..., : self.words], copies, flat[:, None, None], max(symbols, self.words)
        )
