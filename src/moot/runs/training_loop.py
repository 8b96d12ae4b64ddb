"""The one training loop. A loop that is stopped and resumed ends exactly as it would have."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic_core import from_json, to_json
from torch import Tensor, nn

from moot import checkpoints
from moot.stats.intervals import Estimate

StepLosses = Callable[[int, np.random.Generator], Iterable[Tensor]]


@dataclass(frozen=True)
class TrainingLoop:
    """A network, and how it is trained with Adam.

    Attributes:
        name: The name of its checkpoint and of its curve.
        seed: With a step's number, this seeds that step's generator.
        network: The network, which is trained in place.
        step_losses: Given a step's number, from 1, and its generator, yields a loss per update.
        steps: The number of steps.
        rate: The highest learning rate.
        measure: Returns the figures after a number of steps.
        evaluations: How often, after the start, the loop measures and saves a checkpoint.
        steady: Whether the rate stays constant. Otherwise it warms up, then falls to zero.
        least_warm_up: The fewest steps over which the rate warms up.
        clip: The largest norm of a gradient.
        memory: Tensors and plain values that are saved and restored with the weights.
        warm_up: The share of the steps over which the rate warms up.
        betas: The decay rates of Adam's moments.
    """

    name: str
    seed: int
    network: nn.Module
    step_losses: StepLosses
    steps: int
    rate: float
    measure: Callable[[int], Mapping[str, Estimate]] | None = None
    evaluations: int = 1
    steady: bool = False
    least_warm_up: int = 1
    clip: float | None = None
    memory: dict[str, Any] = field(default_factory=dict)
    warm_up: float = 0.05
    betas: tuple[float, float] = (0.9, 0.99)

    def run(
        self,
        checkpoint: Path,
        advance: Callable[[int], None],
        record: Callable[[list[Any]], None] = lambda _: None,
    ) -> None:
        """Trains the network, from `checkpoint` if that exists.

        `advance` is told of the steps that are done, and `record` is given the curve so far.
        """
        trained = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        optimiser = torch.optim.Adam(trained.values(), betas=self.betas, fused=True)
        done, curve = -1, []
        if checkpoint.exists():
            saved = checkpoints.load(checkpoint)
            self.network.load_state_dict(saved["weights"], strict=False)
            optimiser.load_state_dict(saved["optimiser"])
            self.memory.update(saved.get("memory", {}))
            done, curve = saved["step"], from_json(saved.get("curve", "[]"))
            advance(done)
        stops = {self.steps * n // self.evaluations for n in range(self.evaluations + 1)}
        for step in range(done + 1, self.steps + 1):
            if step:
                self._take_step(optimiser, step)
                advance(1)
            if step in stops:
                if self.measure:
                    curve.append({"step": step, "figures": self.measure(step)})
                    record(curve)
                state = {
                    "step": step,
                    "curve": to_json(curve, inf_nan_mode="null").decode(),
                    "weights": {name: weight.data for name, weight in trained.items()},
                    "optimiser": optimiser.state_dict(),
                    "memory": self.memory,
                }
                checkpoints.save(state, checkpoint)

    def _take_step(self, optimiser: torch.optim.Optimizer, step: int) -> None:
        done, group = (step - 1) / self.steps, optimiser.param_groups[0]
        rising = min(0.05 + 1 / self.warm_up * done, step / self.least_warm_up)
        falling = (1 - done) / (1 - self.warm_up)
        group["lr"] = self.rate * (1 if self.steady else min(rising, falling))
        for loss in self.step_losses(step, np.random.default_rng([self.seed, step])):
            optimiser.zero_grad()
            loss.backward()
            if self.clip:
                nn.utils.clip_grad_norm_(group["params"], self.clip)
            optimiser.step()
