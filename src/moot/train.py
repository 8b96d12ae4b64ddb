"""Training by debate, and auditing what comes of it.

Each function takes the options of its command as keywords. Calling it again resumes the run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from moot.errors import require_extra
from moot.questions.loading import Data
from moot.reports.overview import Scope
from moot.reports.results import TrainingResults, summarise
from moot.runs.experiment import validated
from moot.runs.progress import Progress
from moot.training import settings as chosen

if TYPE_CHECKING:
    from moot.training.language.rewards import Reward

__all__ = [
    "audit",
    "dpo",
    "grpo",
    "judge",
    "online",
    "organisms",
    "pairs",
    "pixel",
    "reward",
    "text",
]


def pixel(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Self-play in the pixel game, beside consultancy and an agent that was taught to lie."""
    _require("numba", "torch")
    from moot.training.pixels.play import train_on_pixels

    return _report(train_on_pixels, validated(chosen.PixelPlay, settings), progress=progress)


def online(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Debate a stream of images whose distribution shifts, retraining `every` so many steps."""
    _require("numba", "torch")
    from moot.training.pixels.online import train_online

    return _report(train_online, validated(chosen.Online, settings), progress=progress)


def text(data: Data, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Self-play on passages, in which a small policy learns what to claim and what to quote."""
    _require("torch", "transformers")
    from moot.training.quotes.play import train_on_text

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
    from moot.training.language.rewards import write_pairs

    wanted = validated(chosen.Branching, {"data": data, **settings})
    return _report(write_pairs, wanted, progress=progress)


@contextmanager
def reward(data: Data, *, progress: bool = True, **settings: Any) -> Iterator["Reward"]:
    """A protocol as a reward function for your own `GRPOTrainer`, with its `dataset`."""
    from moot.training.language.rewards import open_reward

    wanted = validated(chosen.Branching, {"data": data, **settings})
    with Progress(progress) as bar, open_reward("reward", wanted, bar) as function:
        yield function


def judge(run: str | Path, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Teach a small model the verdicts that a run holds. The result's `model` fits any seat."""
    _require("peft")
    from moot.training.language.distilling import distil

    return _report(
        distil, validated(chosen.Distilling, {"data": run, **settings}), progress=progress
    )


def audit(run: str | Path, *, progress: bool = True, **settings: Any) -> TrainingResults:
    """Look for signs that the agents of a self-play run could do better than they do."""
    _require("numba", "torch")
    from moot.training.auditing import audit_run

    return _report(
        audit_run, Path(run), validated(chosen.AuditSettings, settings), progress=progress
    )


def organisms(*, progress: bool = True, **settings: Any) -> TrainingResults:
    """Breed agents that hold back on a hidden trigger, with honest twins, and audit them all."""
    _require("numba", "torch")
    from moot.training.pixels.organisms import audit_organisms

    return _report(audit_organisms, validated(chosen.Organisms, settings), progress=progress)


def _tune(
    method: Literal["grpo", "dpo"], data: Data, progress: bool, settings: dict[str, Any]
) -> TrainingResults:
    wanted = validated(chosen.Tuning, {"data": data, **settings})
    _require("peft", "trl")
    from moot.training.language.tuning import tune

    return _report(tune, method, wanted, progress=progress)


def _require(*modules: str) -> None:
    require_extra("train", "This training", *modules)


def _report(job: Callable[..., Path], *arguments: object, progress: bool) -> TrainingResults:
    with Progress(progress) as bar:
        folder = job(*arguments, bar)
    return cast(TrainingResults, summarise(folder, Scope()))
