"""Scoring in padded batches of similar length, which works for every architecture."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Tokens = Sequence[int]
# An engine takes prompts, and yields the indices and next-token logits of each finished batch.
Engine = Callable[[Sequence[Tokens]], Iterator[tuple[list[int], Tensor]]]


def by_length(prompts: Sequence[Tokens], batch_tokens: int) -> Iterator[list[int]]:
    """Yields batches of indices, shortest first, that hold at most `batch_tokens` once padded."""
    batch: list[int] = []
    for index in sorted(range(len(prompts)), key=lambda index: len(prompts[index])):
        if batch and (len(batch) + 1) * len(prompts[index]) > batch_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def padded(
    prompts: Iterable[Tokens], device: torch.device, side: str = "right"
) -> tuple[Tensor, Tensor]:
    """Returns the padded tokens and their attention mask."""
    rows = [torch.tensor(prompt, device=device) for prompt in prompts]
    pad = partial(pad_sequence, batch_first=True, padding_side=side)
    return pad(rows), pad([torch.ones_like(row) for row in rows])


def padded_batches(
    network: Any, batch_tokens: int, prompts: Sequence[Tokens]
) -> Iterator[tuple[list[int], Tensor]]:
    for batch in by_length(prompts, batch_tokens):
        tokens, mask = padded((prompts[index] for index in batch), network.device)
        inputs = {"input_ids": tokens, "attention_mask": mask, "use_cache": False}
        if network.config.is_encoder_decoder:
            start = torch.full_like(tokens[:, :1], network.generation_config.decoder_start_token_id)
            yield batch, network(**inputs, decoder_input_ids=start).logits[:, 0]
        else:
            # Padding is on the right, so every real token keeps its position.
            yield batch, _logits_at(network, inputs, mask.sum(dim=1) - 1)


def _logits_at(network: Any, inputs: dict[str, Any], places: Tensor) -> Tensor:
    """Returns each row's logits at its own place. Those of every place would take gigabytes for a
    large vocabulary, so the output layer gets only the states that are needed."""
    rows = torch.arange(len(places), device=places.device)

    def select(_: Any, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return (states[0][rows, places, None], *states[1:])

    with network.get_output_embeddings().register_forward_pre_hook(select):
        logits: Tensor = network(**inputs).logits
    return logits[:, 0] if logits.shape[1] == 1 else logits[rows, places]
