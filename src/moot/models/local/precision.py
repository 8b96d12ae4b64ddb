"""Number formats for matrix products, and the timing that ranks them on this processor."""

import platform
import timeit
from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor

Projection = Callable[[Tensor], Tensor]

# A coarser format must be this much faster than float32 to be worth its rounding.
MIN_SPEEDUP = 1.3


def int8_available() -> bool:
    return platform.machine() in ("x86_64", "AMD64") and bool(torch.backends.mkldnn.is_available())


def projection(weight: Tensor, precision: str) -> Projection:
    """Returns `x -> x @ weight.T` in the given format. Input and output are float32."""
    if precision == "int8":
        return _Int8Projection(weight)
    cast = weight.to(getattr(torch, precision))
    return lambda x: torch.nn.functional.linear(x.to(cast.dtype), cast).float()


class _Int8Projection:
    """An int8 product that scales each token alone, so that the batch cannot change its result."""

    # Seven-bit weights: without VNNI, x86 adds pairs of products in 16 bits and would saturate.
    WEIGHT_RANGE = 63

    def __init__(self, weight: Tensor) -> None:
        self.scales = weight.abs().amax(dim=1).clamp_min(1e-12) / self.WEIGHT_RANGE
        rounded = (weight / self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        peak = torch.maximum(x.amax(dim=-1, keepdim=True), -x.amin(dim=-1, keepdim=True))
        step = peak.clamp_min_(1e-12).div_(127)
        unsigned = (x * step.reciprocal()).add_(128.5).to(torch.uint8)  # the half makes it round
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 128, self.packed, self.scales, self.zero_points,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return product.mul_(step)


def faster_than_float32(formats: tuple[str, ...]) -> list[str]:
    """Returns those of `formats` that clearly beat float32 on this CPU, fastest first."""
    worthwhile = _seconds("float32") / MIN_SPEEDUP
    return sorted((name for name in formats if _seconds(name) < worthwhile), key=_seconds)


@cache
def _seconds(precision: str) -> float:
    multiply = partial(projection(torch.ones(2048, 768), precision), torch.ones(256, 768))
    return min(timeit.repeat(multiply, number=1, repeat=8))
