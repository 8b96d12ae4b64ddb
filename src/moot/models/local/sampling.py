"""Batched generation in which each row has its own seed, temperature and length."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from moot.models.local.batches import Tokens, by_length, padded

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
    """Yields, for each batch, every draw's new tokens and whether one of `ends` followed them."""
    budget = BATCH_TOKENS.get(network.device.type, BATCH_TOKENS["cpu"])
    for length in sorted({draw.length for draw in draws.values()}):
        keys = [key for key, draw in draws.items() if draw.length == length]
        footprints = [range(len(draws[key].prompt) + min(length, LIKELY_TOKENS)) for key in keys]
        for batch in by_length(footprints, budget):
            written = _generate_batch(network, [draws[keys[index]] for index in batch], ends)
            yield dict(zip((keys[index] for index in batch), written, strict=True))


def _generate_batch(
    network: Any, draws: list[Draw], ends: Sequence[int]
) -> Iterator[tuple[Tokens, bool]]:
    published = network.generation_config
    causal = not network.config.is_encoder_decoder
    side = "left" if causal else "right"
    tokens, mask = padded((draw.prompt for draw in draws), network.device, side)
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
