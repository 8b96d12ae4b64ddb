"""X, the learner, which reads a context once and answers any number of questions about it.

It keeps a state for each pair of a fact, or a question, and a fact. A layer joins two pairs through
every third fact, so the chains of facts that it can follow double in length with each layer.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from moot.train.amplification.symbols import FINAL, PAD

WIDTH, QUESTION_LAYERS = 32, 2
MASKED = -1e4


@dataclass(frozen=True)
class EncodedFacts:
    """The `facts` of each context, with what each layer over the questions needs of them."""

    facts: Tensor
    meanings: Tensor
    links: list[Tensor]


class _Layer(nn.Module):
    """Updates each pair's state by joining it with the links between facts."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.own = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)
        self.link = nn.Linear(WIDTH, WIDTH)
        self.joined_norm = nn.LayerNorm(WIDTH)
        self.mix = nn.Sequential(
            nn.Linear(2 * WIDTH, 2 * WIDTH), nn.ReLU(inplace=True), nn.Linear(2 * WIDTH, WIDTH)
        )

    def links(self, normed: Tensor, real: Tensor) -> Tensor:
        links: Tensor = self.link(normed) * real[:, :, None, None]
        return links.permute(0, 3, 1, 2).contiguous()

    def forward(self, pairs: Tensor, normed: Tensor, links: Tensor) -> Tensor:
        joined = (relu(self.own(normed)).permute(0, 3, 1, 2) @ links).permute(0, 2, 3, 1)
        change: Tensor = self.mix(torch.cat((normed, self.joined_norm(joined)), dim=3))
        return pairs + change


class Learner(nn.Module):
    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        self.words = words
        self.embedding = nn.Embedding(width * (words + 1), 4 * WIDTH)
        nn.init.normal_(self.embedding.weight, std=width**-0.5)
        self.meaning = nn.Sequential(nn.ReLU(), nn.Linear(4 * WIDTH, 2 * WIDTH))
        self.likeness = nn.Linear(width * width, WIDTH, bias=False)
        nn.init.normal_(self.likeness.weight, std=0.5)
        self.fact_layers: Any = nn.ModuleList(_Layer() for _ in range(layers))
        self.question_layers: Any = nn.ModuleList(_Layer() for _ in range(QUESTION_LAYERS))
        self.fact_norm, self.norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.copy = nn.Linear(WIDTH, width)
        self.gate = nn.Linear(WIDTH, WIDTH)
        self.answer = nn.Sequential(
            nn.Linear(2 * WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, words)
        )

    def encode(self, facts: Tensor) -> EncodedFacts:
        real, meanings = facts[:, :, 0] != PAD, self._meanings(facts)
        pairs = self._pairs(facts, meanings, facts, meanings)
        for layer in self.fact_layers:
            normed = layer.norm(pairs)
            pairs = layer(pairs, normed, layer.links(normed, real))
        normed = self.fact_norm(pairs)
        return EncodedFacts(
            facts, meanings, [layer.links(normed, real) for layer in self.question_layers]
        )

    def forward(self, encoded: EncodedFacts, questions: Tensor, symbols: int) -> Tensor:
        """Returns the probability of each of the `symbols`. A name must be copied from a fact."""
        facts = encoded.facts
        pairs = self._pairs(questions, self._meanings(questions), facts, encoded.meanings)
        for layer, links in zip(self.question_layers, encoded.links, strict=True):
            pairs = layer(pairs, layer.norm(pairs), links)
        pairs = self.norm(pairs)
        each = relu(self.gate(pairs)) * (facts[:, None, :, :1] != PAD)
        words = self.answer(torch.cat((each.sum(dim=2), each.amax(dim=2)), dim=2))
        words[:, :, : FINAL + 1] = MASKED
        copies = self.copy(pairs).masked_fill(facts[:, None] < self.words, MASKED).flatten(2)
        return pointer_probabilities(words, copies, facts.flatten(1)[:, None], symbols)

    def _meanings(self, rows: Tensor) -> Tensor:
        places = torch.arange(rows.shape[2], device=rows.device) * (self.words + 1)
        meanings: Tensor = self.meaning(self.embedding(rows.clamp(max=self.words) + places).sum(2))
        return meanings

    def _pairs(self, rows: Tensor, own: Tensor, facts: Tensor, theirs: Tensor) -> Tensor:
        """Returns each pair's first state. A name matches at any place, a word only at its own."""
        own_place = torch.eye(rows.shape[2], dtype=torch.bool, device=rows.device)
        symbols = rows[:, :, None, :, None]
        same = (symbols == facts[:, None, :, None, :]) & (own_place | (symbols >= self.words))
        pairs: Tensor = self.likeness(same.flatten(3).float())
        return pairs + own[:, :, None, :WIDTH] + theirs[:, None, :, WIDTH:]


def pointer_probabilities(words: Tensor, copies: Tensor, sources: Tensor, symbols: int) -> Tensor:
    """Returns each symbol's probability, from the logits of words and of copying `sources`."""
    both, count = torch.cat((words, copies), dim=-1).softmax(dim=-1), words.shape[-1]
    generated = nn.functional.pad(both[..., :count], (0, symbols - count))
    return generated.scatter_add(-1, sources.expand_as(copies), both[..., count:])


def negative_log_likelihood(probs: Tensor, targets: Tensor) -> Tensor:
    """Returns each target's loss. One that cannot be produced is floored, and has no gradient."""
    return -probs.gather(-1, targets[..., None])[..., 0].clamp(min=1e-30).log()
