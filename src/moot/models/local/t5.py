"""Getting first-token logits from a T5 model, with only the arithmetic that they need.

The encoder runs on prompts laid end to end, with no padding. The decoder takes a single step, so
its key and value projections are applied to the one query instead of to every encoder token.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from moot.models.local.batches import Tokens, by_length
from moot.models.local.precision import projection


class PackedT5:
    def __init__(self, network: Any, precision: str, batch_tokens: int) -> None:
        self.network = network
        self.batch_tokens = batch_tokens
        self.layers = [_EncoderLayer(block, precision) for block in network.encoder.block]

    @staticmethod
    def fits(config: Any) -> bool:
        return bool(config.model_type == "t5" and config.feed_forward_proj == "gated-gelu")

    def __call__(self, prompts: Sequence[Tokens]) -> Iterator[tuple[list[int], Tensor]]:
        for batch in by_length(prompts, self.batch_tokens):
            lengths = [len(prompts[index]) for index in batch]
            tokens = [token for index in batch for token in prompts[index]]
            encoded = self._encode(torch.tensor(tokens, device=self.network.device), lengths)
            yield batch, self._decode(encoded, lengths)

    def _encode(self, tokens: Tensor, lengths: list[int]) -> Tensor:
        encoder = self.network.encoder
        longest = max(lengths)
        bias = encoder.block[0].layer[0].SelfAttention.compute_bias(longest, longest)
        runs = [
            (len(list(equals)), bias[..., :length, :length].contiguous())
            for length, equals in groupby(lengths)
        ]
        hidden: Tensor = encoder.embed_tokens(tokens)
        for layer in self.layers:
            layer.update(hidden, runs)
        encoded: Tensor = encoder.final_layer_norm(hidden)
        return encoded

    def _decode(self, encoded: Tensor, lengths: list[int]) -> Tensor:
        decoder, config = self.network.decoder, self.network.config
        memory = pad_sequence(list(encoded.split(lengths)), batch_first=True)
        ends = torch.tensor(lengths, device=memory.device)[:, None, None]
        padding = torch.arange(memory.shape[1], device=memory.device) >= ends
        start = decoder.embed_tokens.weight[config.decoder_start_token_id]
        hidden = start.expand(len(lengths), -1)
        by_head = (config.num_heads, config.d_kv)
        for block in decoder.block:
            own, cross, feed_forward = block.layer
            # A lone token attends to itself with weight one.
            hidden = hidden + own.SelfAttention.o(own.SelfAttention.v(own.layer_norm(hidden)))
            attention = cross.EncDecAttention
            query = attention.q(cross.layer_norm(hidden)).unflatten(1, by_head)
            query = torch.einsum("bhd,hdm->bhm", query, attention.k.weight.unflatten(0, by_head))
            weights = (query @ memory.mT).masked_fill_(padding, -torch.inf).softmax(dim=-1)
            values = attention.v.weight.unflatten(0, by_head)
            read = torch.einsum("bhm,hdm->bhd", weights @ memory, values)
            hidden = feed_forward(hidden + attention.o(read.flatten(1)))
        hidden = decoder.final_layer_norm(hidden)
        if config.scale_decoder_outputs:
            hidden = hidden * config.d_model**-0.5
        logits: Tensor = self.network.lm_head(hidden)
        return logits


class _EncoderLayer:
    def __init__(self, block: Any, precision: str) -> None:
        attention, dense = block.layer[0].SelfAttention, block.layer[1].DenseReluDense
        self.heads = attention.n_heads
        self.attention_norm, self.dense_norm = (layer.layer_norm for layer in block.layer)

        def fused(*linears: Any) -> Any:
            return projection(torch.cat([linear.weight for linear in linears]), precision)

        self.query_key_value = fused(attention.q, attention.k, attention.v)
        self.attention_out = fused(attention.o)
        self.gate_and_value = fused(dense.wi_0, dense.wi_1)
        self.dense_out = fused(dense.wo)

    def update(self, hidden: Tensor, runs: list[tuple[int, Tensor]]) -> None:
        """Applies the layer in place. A run is a count of equally long prompts and their bias."""
        projected = self.query_key_value(self.attention_norm(hidden))
        sizes = [count * bias.shape[-1] for count, bias in runs]
        attended = []
        for part, (count, bias) in zip(projected.split(sizes), runs, strict=True):
            heads = part.view(count, bias.shape[-1], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            query, key, value = heads
            mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
            attended.append(mixed.transpose(1, 2).reshape(len(part), -1))
        hidden += self.attention_out(torch.cat(attended))
        gate, value = self.gate_and_value(self.dense_norm(hidden)).chunk(2, dim=-1)
        hidden += self.dense_out(functional.gelu(gate, approximate="tanh").mul_(value))
