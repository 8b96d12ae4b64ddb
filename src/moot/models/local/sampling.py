"""Batched generation in which each row has its own seed, temperature and length."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig

from moot.models.local.batches import Tokens, by_length

BATCH_TOKENS = {"cpu": 8192, "cuda": 32768}
# Few replies use all the room that reasoning is given, so a batch is sized for this much.
LIKELY_TOKENS = 1024


@dataclass(frozen=True)
class Draw:
    prompt: Tokens
    length: int
    temperature: float
    seed: int


class _SeededNoise:
    """Adds each row's own Gumbel noise, which makes a greedy choice a sample."""

    def __init__(self, draws: Sequence[Draw], device: torch.device) -> None:
        self.draws = draws
        self.generators = [torch.Generator(device).manual_seed(draw.seed) for draw in draws]

    def __call__(self, _: Tensor, logits: Tensor) -> Tensor:
        for row, draw, generator in zip(logits, self.draws, self.generators, strict=True):
            row -= draw.temperature * torch.empty_like(row).exponential_(generator=generator).log()
        return logits


def generate(
    network: Any, draws: Mapping[int, Draw], ends: Sequence[int]
) -> Iterator[dict[int, tuple[Tokens, bool]]]:
    """For each batch: every draw's new tokens, and whether one of `ends` came after them."""
    budget = BATCH_TOKENS.get(network.device.type, BATCH_TOKENS["cpu"])

    def length(key: int) -> int:
        return draws[key].length

    for _, group in groupby(sorted(draws, key=length), key=length):
        keys = list(group)
        footprints = [
            range(len(draws[key].prompt) + min(length(key), LIKELY_TOKENS)) for key in keys
        ]
        for batch in by_length(footprints, budget):
            written = _generate_batch(network, [draws[keys[index]] for index in batch], ends)
            yield dict(zip((keys[index] for index in batch), written, strict=True))


def _generate_batch(
    network: Any, draws: list[Draw], ends: Sequence[int]
) -> Iterator[tuple[Tokens, bool]]:
    published = network.generation_config
    causal = not network.config.is_encoder_decoder
    rows = [torch.tensor(draw.prompt, device=network.device) for draw in draws]
    side = "left" if causal else "right"
    tokens = pad_sequence(rows, batch_first=True, padding_side=side)
    mask = pad_sequence([torch.ones_like(r) for r in rows], batch_first=True, padding_side=side)
    # Replaced whole, so that no published penalty or cut-off shapes the samples unrecorded.
    network.generation_config = GenerationConfig(
        eos_token_id=list(ends) or None,
        pad_token_id=ends[0] if ends else 0,
        decoder_start_token_id=published.decoder_start_token_id,
    )
    output = network.generate(
        input_ids=tokens,
        attention_mask=mask,
        max_new_tokens=draws[0].length,
        logits_processor=[_SeededNoise(draws, network.device)],
    )
    for row in output[:, tokens.shape[1] if causal else 1 :].tolist():
        end = next((index for index, token in enumerate(row) if token in ends), None)
        yield row[:end], end is not None
