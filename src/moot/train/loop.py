"""Training loops within a run, which keeps their checkpoints and curves."""

import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Lock

import torch
from torch import nn

from moot import checkpoints
from moot.errors import InputError
from moot.runs.context import RunContext
from moot.runs.training_loop import TrainingLoop as TrainingLoop
from moot.runs.waiting import results_of
from moot.tasks import cores
from moot.train.records import CURVE

_SEEDING = Lock()


def seeded[Network: nn.Module](make: Callable[[], Network], seed: int) -> Network:
    """Makes a network from a seed, under a lock, since all threads share PyTorch's generator."""
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return make()


def checkpoint_of(folder: Path, name: str) -> Path:
    return folder / "checkpoints" / (re.sub(r"\W+", "-", name) + ".pt")


def load_trained(network: nn.Module, folder: Path, name: str, steps: int) -> None:
    """Gives `network` the weights of a loop in `folder`, which must have taken all its `steps`."""
    path = checkpoint_of(folder, name)
    if not path.exists() or (saved := checkpoints.load(path))["step"] < steps:
        raise InputError(f"{name} has not finished its training in {folder}. Resume that first.")
    network.load_state_dict(saved["weights"])


def run_loop(loop: TrainingLoop, context: RunContext) -> None:
    """Trains the loop's network, or resumes its training, and stores its curve in the run."""
    record = partial(context.record, CURVE + loop.name)
    loop.run(checkpoint_of(context.folder, loop.name), context.advance, record)


def run_loops(loops: Iterable[TrainingLoop], context: RunContext) -> None:
    side_by_side([partial(run_loop, loop, context) for loop in loops], context)


def side_by_side[T](work: Sequence[Callable[[], T]], context: RunContext) -> list[T]:
    """Calls each function in a thread of its own, and returns their results.

    For small networks that is faster than giving each all the threads in turn, and the numbers
    are the same on any number of cores.
    """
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
