"""Padded batches of similar length: the way of scoring that suits every architecture."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Tokens = Sequence[int]
# Takes prompts; yields, as each batch finishes, their indices and their next-token logits.
Engine = Callable[[Sequence[Tokens]], Iterator[tuple[list[int], Tensor]]]


def by_length(prompts: Sequence[Tokens], batch_tokens: int) -> Iterator[list[int]]:
    """Indices of `prompts`, shortest first, in batches of at most `batch_tokens` once padded."""
    batch: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index])):
        if batch and (len(batch) + 1) * len(prompts[index]) > batch_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def padded_batches(
    network: Any, batch_tokens: int, prompts: Sequence[Tokens]
) -> Iterator[tuple[list[int], Tensor]]:
    for batch in by_length(prompts, batch_tokens):
        rows = [torch.tensor(prompts[index], device=network.device) for index in batch]
        tokens = pad_sequence(rows, batch_first=True)
        mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
        inputs = {"input_ids": tokens, "attention_mask": mask, "use_cache": False}
        if network.config.is_encoder_decoder:
            start = torch.full_like(tokens[:, :1], network.generation_config.decoder_start_token_id)
            yield batch, network(**inputs, decoder_input_ids=start).logits[:, 0]
        else:
            # Padding is on the right, so every real token keeps its position.
            yield batch, _logits_at(network, inputs, mask.sum(dim=1) - 1)


def _logits_at(network: Any, inputs: dict[str, Any], places: Tensor) -> Tensor:
    """Each row's logits at its own place. Those of every place would take gigabytes for a large
    vocabulary, so the output layer is handed only the states that are wanted."""
    rows = torch.arange(len(places), device=places.device)

    def wanted(_: Any, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return (states[0][rows, places, None], *states[1:])

    with network.get_output_embeddings().register_forward_pre_hook(wanted):
        logits: Tensor = network(**inputs).logits
    return logits[:, 0] if logits.shape[1] == 1 else logits[rows, places]
