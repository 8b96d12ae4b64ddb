"""The training loop: steps, readings and checkpoints. A resumed loop ends as it would have."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor, nn

from moot import checkpoints
from moot.errors import InputError
from moot.runs.context import RunContext
from moot.runs.waiting import results_of
from moot.tasks import cores
from moot.train.records import CURVE, Evaluation, Figures

# From a step's number and its own source of chance, to the loss of each update in it.
StepLosses = Callable[[int, np.random.Generator], Iterable[Tensor]]

_READINGS = TypeAdapter(list[Evaluation])
_SEEDING = Lock()


@dataclass(frozen=True)
class TrainingLoop:
    """`measure` is called at the start, and `readings` times after. A `steady` rate stays.
    `memory` holds whatever else must survive a stop, as tensors and plain values."""

    name: str
    seed: int
    network: nn.Module
    step_losses: StepLosses
    steps: int
    rate: float
    measure: Callable[[int], Figures] | None = None
    evaluations: int = 1
    steady: bool = False
    least_warm_up: int = 1
    clip: float | None = None
    memory: dict[str, Any] = field(default_factory=dict)


def seeded[Network: nn.Module](make: Callable[[], Network], seed: int) -> Network:
    """PyTorch draws first weights from one generator, which all threads share."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return make()


def checkpoint_of(folder: Path, name: str) -> Path:
    return folder / "checkpoints" / (re.sub(r"\W+", "-", name) + ".pt")


def load_trained(network: nn.Module, folder: Path, name: str, steps: int) -> None:
    path = checkpoint_of(folder, name)
    if not path.exists() or (saved := checkpoints.load(path))["step"] < steps:
        raise InputError(f"{name} has not finished its training in {folder}. Resume that first.")
    network.load_state_dict(saved["weights"])


def run_loop(loop: TrainingLoop, context: RunContext) -> None:
    """Leaves the network trained."""
    trained = {n: p for n, p in loop.network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.Adam(trained.values(), betas=(0.9, 0.99), fused=True)
    path, done, curve = checkpoint_of(context.folder, loop.name), -1, list[Evaluation]()
    if path.exists():
        saved = checkpoints.load(path)
        loop.network.load_state_dict(saved["weights"], strict=False)
        optimiser.load_state_dict(saved["optimiser"])
        loop.memory.update(saved.get("memory", {}))
        done, curve = saved["step"], _READINGS.validate_json(saved["curve"])
        context.progress.advance(done)
    stops = {loop.steps * n // loop.evaluations for n in range(loop.evaluations + 1)}
    for step in range(done + 1, loop.steps + 1):
        if step:
            _take_step(loop, optimiser, step)
            context.advance()
        if step in stops:
            curve += [Evaluation(step, loop.measure(step))] if loop.measure else []
            state = {"step": step, "curve": _READINGS.dump_json(curve).decode()}
            state |= {"weights": {name: weight.data for name, weight in trained.items()}}
            if curve:
                context.record(CURVE + loop.name, curve)
            checkpoints.save(
                state | {"optimiser": optimiser.state_dict(), "memory": loop.memory}, path
            )


def _take_step(loop: TrainingLoop, optimiser: torch.optim.Optimizer, step: int) -> None:
    done = (step - 1) / loop.steps
    share = (
        1 if loop.steady else min(0.05 + 20 * done, (1 - done) / 0.95, step / loop.least_warm_up)
    )
    optimiser.param_groups[0]["lr"] = loop.rate * share
    for loss in loop.step_losses(step, np.random.default_rng([loop.seed, step])):
        optimiser.zero_grad()
        loss.backward()
        if loop.clip:
            nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], loop.clip)
        optimiser.step()


def side_by_side[T](work: Sequence[Callable[[], T]], context: RunContext) -> list[T]:
    """A thread each, which suits small networks better than all threads on one, and gives the same
    numbers on any number of cores."""
    usual = torch.get_num_threads()
    with ThreadPoolExecutor(cores(), initializer=torch.set_num_threads, initargs=(1,)) as pool:
        try:
            return results_of([pool.submit(each) for each in work])
        except BaseException:
            context.stop.set()
            pool.shutdown(cancel_futures=True)
            raise
        finally:
            torch.set_num_threads(usual)
