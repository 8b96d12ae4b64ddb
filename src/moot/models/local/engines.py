"""Choosing the fastest way to get next-token logits from a network."""

from functools import partial
from typing import Any

import torch

from moot.models.local.batches import Engine, Tokens, padded_batches
from moot.models.local.encoding import PromptEncoder
from moot.models.local.precision import faster_than_float32, int8_available
from moot.models.local.prefix_tree import PrefixTree
from moot.models.local.t5 import PackedT5

CPU_BATCH_TOKENS = 2048
GPU_BATCH_TOKENS = 16384

# The most that a coarser format may move the likeliest tokens' log-odds, on average.
MAX_MEAN_SHIFT = 0.25
_PROBES = [
    f"{evidence}\nQuestion: {question}\nA: {first}\nB: {second}\nAnswer:"
    for evidence, question, options in (
        ("Mara sold 40 jars at the fair, and Tom sold none.", "Who sold more?", ("Tom", "Mara")),
        ("The ferry left late, after the fog had lifted.", "What held it up?", ("fog", "a strike")),
        ("", "Which of these is a metal?", ("tin", "chalk")),
    )
    for first, second in (options, options[::-1])
]


@torch.inference_mode()
def choose_engine(network: Any, encoder: PromptEncoder, precision: str) -> tuple[Engine, str]:
    """Returns the engine, and the name of the number format that it computes in."""
    on_cpu = network.device.type == "cpu"
    padded = partial(padded_batches, network, CPU_BATCH_TOKENS if on_cpu else GPU_BATCH_TOKENS)
    if on_cpu and PackedT5.fits(network.config):
        if precision == "auto":
            return _fastest_faithful_t5(network, padded, encoder.encode(_PROBES, answering=True))
        return PackedT5(network, precision, CPU_BATCH_TOKENS), precision
    loaded = str(network.dtype).removeprefix("torch.")
    if PrefixTree.fits(network):
        return PrefixTree(network, 512 if on_cpu else 4096, padded), loaded
    return padded, loaded


def _fastest_faithful_t5(network: Any, exact: Engine, probes: list[Tokens]) -> tuple[Engine, str]:
    def logits(engine: Engine) -> torch.Tensor:
        return torch.cat([batch for _, batch in engine(probes)])

    expected, likeliest = logits(exact).topk(4)
    for name in faster_than_float32(("int8", "bfloat16") if int8_available() else ("bfloat16",)):
        engine = PackedT5(network, name, CPU_BATCH_TOKENS)
        shift = logits(engine).gather(1, likeliest) - expected
        if (shift[:, 1:] - shift[:, :1]).abs().mean() <= MAX_MEAN_SHIFT:
            return engine, name
    return PackedT5(network, "float32", CPU_BATCH_TOKENS), "float32"
