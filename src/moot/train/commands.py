"""Training by debate and by its sister methods, and auditing what comes of it.

Each function takes the options of its command as keywords. Calling it again resumes the run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from moot.config import validated
from moot.datasets.loading import Data
from moot.errors import require_extra
from moot.reporting.overview import Scope
from moot.reporting.results import TrainingResults, TransferResults, results_of
from moot.runs.progress import Progress
from moot.train import config as chosen
from moot.train.amplification.task import Task

if TYPE_CHECKING:
    from moot.train.language.rewards import Reward

__all__ = [
    "Task",
    "amplify",
    "audit",
    "decompose",
    "dpo",
    "grpo",
    "judge",
    "online",
    "organisms",
    "pairs",
    "pixel",
    "reward",
    "rrm",
    "text",
    "w2s",
]


def pixel(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Self-play in the pixel game, beside consultancy and an agent that was taught to lie."""
    _require("numba", "torch")
    from moot.train.pixels.play import train_on_pixels

    return _report(train_on_pixels, validated(chosen.PixelPlay, settings), progress=progress)


def online(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Debate a stream of images whose distribution shifts, retraining `every` so many steps."""
    _require("numba", "torch")
    from moot.train.pixels.online import train_online

    return _report(train_online, validated(chosen.Online, settings), progress=progress)


def text(data: Data, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Self-play on passages, in which a small policy learns what to claim and what to quote."""
    _require("torch", "transformers")
    from moot.train.quotes.play import train_on_text

    wanted = validated(chosen.TextPlay, {"data": data, **settings})
    return _report(train_on_text, wanted, progress=progress)


def grpo(data: Data, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Train `model` with LoRA, on the judge's reward for its speeches under a protocol."""
    return _tune("grpo", data, progress, settings)


def dpo(data: Data, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Train `model` with LoRA, on the best and worst of its own speeches at each turn."""
    return _tune("dpo", data, progress, settings)


def pairs(data: Data, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Write those pairs to `pairs.jsonl` in the run's folder, for any model, and train nothing."""
    from moot.train.language.rewards import write_pairs

    wanted = validated(chosen.Branching, {"data": data, **settings})
    return _report(write_pairs, wanted, progress=progress)


@contextmanager
def reward(data: Data, *, progress: bool = True, **settings: Any) -> Iterator[Reward]:
    """A protocol as a reward function for your own `GRPOTrainer`, with its `dataset`."""
    from moot.train.language.rewards import open_reward

    wanted = validated(chosen.Branching, {"data": data, **settings})
    with Progress(progress) as bar, open_reward("reward", wanted, bar) as function:
        yield function


def judge(run: str | Path, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Teach a small model the verdicts that a run holds. The result's `model` fits any seat."""
    _require("peft")
    from moot.train.language.distilling import distil

    return _report(
        distil, validated(chosen.Distilling, {"data": run, **settings}), progress=progress
    )


def w2s(train: Data | None = None, *, progress: bool = True, **settings: Any) -> TransferResults:
    """Weak-to-strong generalisation on a labelled table, or on the questions of some `debates`."""
    _require("sklearn", "torch", "transformers")
    from moot.train.weak_to_strong.study import transfer

    with Progress(progress) as bar:
        folder, arms = transfer(validated(chosen.Transferring, {"data": train, **settings}), bar)
    return cast(TransferResults, results_of(folder, Scope(arms)))


def amplify(task: str | type[Task], *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Iterated amplification on a built-in task or your own, beside training on true labels."""
    _require("torch", "transformers")
    from moot.train.amplification.training import amplify

    return _report(
        amplify, validated(chosen.Amplifying, {"task": task, **settings}), progress=progress
    )


def decompose(task: str | type[Task], *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Run a task's decomposition over `model`, and write the transcripts for distillation."""
    from moot.train.amplification.language import decompose

    wanted = validated(chosen.Decomposing, {"task": task, **settings})
    return _report(decompose, wanted, progress=progress)


def rrm(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Recursive reward modelling, beside other kinds of help for the user."""
    _require("torch")
    from moot.train.reward_modelling.training import model_rewards

    return _report(model_rewards, validated(chosen.Recursing, settings), progress=progress)


def audit(run: str | Path, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Look for signs that the agents of a self-play run could do better than they do."""
    _require("numba", "torch")
    from moot.train.auditing import audit_run

    return _report(
        audit_run, Path(run), validated(chosen.AuditSettings, settings), progress=progress
    )


def organisms(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Breed agents that hold back on a hidden trigger, with honest twins, and audit them all."""
    _require("numba", "torch")
    from moot.train.pixels.organisms import audit_organisms

    return _report(audit_organisms, validated(chosen.Organisms, settings), progress=progress)


def _tune(
    method: Literal["grpo", "dpo"], data: Data, progress: bool, settings: dict[str, Any]
) -> TrainingResults:
    wanted = validated(chosen.Tuning, {"data": data, **settings})
    _require("peft", "trl")
    from moot.train.language.tuning import tune

    return _report(tune, method, wanted, progress=progress)


def _require(*modules: str) -> None:
    require_extra("train", "This training", *modules)


def _report(job: Callable[..., Path], *arguments: object, progress: bool) -> TrainingResults:
    with Progress(progress) as bar:
        folder = job(*arguments, bar)
    return cast(TrainingResults, results_of(folder, Scope()))
