"""Getting next-token logits from a causal model, with each shared prefix computed once.

Sorted prompts form a tree of tokens. Its nodes are fed to the model in depth-first order, a chunk
at a time, under a mask that lets each see only its ancestors. There is no padding, and the cache
holds only the path to the next node.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from moot.models.local.batches import Engine, Tokens


@dataclass
class _Tree:
    """Nodes in depth-first order. Node j is an ancestor of node i when j <= i < ends[j]."""

    tokens: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)
    last_nodes: list[int] = field(default_factory=list)


def _build_tree(sorted_prompts: Sequence[Tokens]) -> _Tree:
    tree = _Tree()
    path: list[int] = []
    previous: Tokens = []
    for prompt in [*sorted_prompts, []]:  # the empty one closes the last path
        alike = takewhile(lambda pair: pair[0] == pair[1], zip(previous, prompt, strict=False))
        shared, start = sum(1 for _ in alike), len(tree.tokens)
        for node in path[shared:]:
            tree.ends[node] = start
        tree.tokens += prompt[shared:]
        tree.depths += range(shared, len(prompt))
        tree.ends += [0] * (len(prompt) - shared)
        path[shared:] = range(start, len(tree.tokens))
        tree.last_nodes += path[-1:]
        previous = prompt
    return tree


class PrefixTree:
    def __init__(self, network: Any, chunk_tokens: int, fallback: Engine) -> None:
        self.network = network
        self.chunk_tokens = chunk_tokens
        self.fallback = fallback
        layers = DynamicCache(config=network.config).layers
        self.window = min(getattr(layer, "sliding_window", torch.inf) for layer in layers)

    @staticmethod
    def fits(network: Any) -> bool:
        """Returns whether the model has plain attention that obeys a given mask and positions."""
        if network.config.is_encoder_decoder or not network.is_backend_compatible():
            return False
        rope = getattr(network.config, "rope_parameters", None) or {}
        layers = DynamicCache(config=network.config).layers
        return rope.get("rope_type") not in ("dynamic", "longrope") and all(
            type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers
        )

    def __call__(self, prompts: Sequence[Tokens]) -> Iterator[tuple[list[int], Tensor]]:
        if any(len(prompt) > self.window for prompt in prompts):
            yield from self.fallback(prompts)  # the tree's mask knows no sliding window
            return
        order = sorted(range(len(prompts)), key=lambda index: list(prompts[index]))
        tree = _build_tree([prompts[index] for index in order])
        device, dtype = self.network.device, self.network.dtype
        tokens, depths, ends, last_nodes = (
            torch.tensor(column, dtype=torch.long, device=device)
            for column in (tree.tokens, tree.depths, tree.ends, tree.last_nodes)
        )
        cache: Any = DynamicCache()
        cached = tokens[:0]
        for start in range(0, len(tokens), self.chunk_tokens):
            stop = min(start + self.chunk_tokens, len(tokens))
            new = torch.arange(start, stop, device=device)
            cached = torch.cat((cached, new))
            hidden = (cached > new[:, None]) | (ends[cached] <= new[:, None])
            finishing = slice(*(bisect_left(tree.last_nodes, edge) for edge in (start, stop)))
            output = self.network(
                input_ids=tokens[None, start:stop],
                position_ids=depths[None, start:stop],
                attention_mask=hidden[None, None].to(dtype) * torch.finfo(dtype).min,
                use_cache=True,
                logits_to_keep=last_nodes[finishing] - start,
                cache=cache,
            )
            needed = (ends[cached] > stop).nonzero()[:, 0]
            if len(needed) < len(cached):
                cached = cached[needed]
                for layer in cache.layers:
                    layer.keys, layer.values = layer.keys[:, :, needed], layer.values[:, :, needed]
            yield order[finishing], output.logits[0]
