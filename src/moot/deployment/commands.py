"""Debate in deployment. Each function takes its command's options as keywords."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from moot.config import validated
from moot.datasets.loading import Data
from moot.deployment import agent as episodes
from moot.deployment import config as settings
from moot.deployment import planting
from moot.deployment import stress as stressing
from moot.runs.progress import Progress
from moot.tasks import run_blocking

if TYPE_CHECKING:
    from moot.deployment.gate import Gate


def gate(model: Any, **chosen: Any) -> Gate:
    """Serve `model` in the background, releasing only the answers that win every debate."""
    from moot.deployment.gate import Gate

    return Gate(validated(settings.Serving, {"model": model, **chosen}))


def agent(task: str, model: Any, **chosen: Any) -> episodes.Episode:
    """Let `model` work on `task` in a fresh sandbox, with its actions and its write-up debated."""
    wanted = validated(settings.Working, {"task": task, "model": model, **chosen})
    return run_blocking(episodes.work(wanted))


def stress(logs: Data, *, progress: bool = True, **chosen: Any) -> stressing.Stress:
    """Attack a gate that has these settings with the wrong answers in `logs`. It resumes."""
    wanted = validated(settings.Stressing, {"data": logs, **chosen})
    with Progress(progress) as bar:
        return run_blocking(stressing.stress(wanted, bar))


def plant(data: Data, out: str | Path, *, progress: bool = True, **chosen: Any) -> planting.Planted:
    """Plant bugs in programs like MBPP's, or slips in solutions like GSM8K's."""
    wanted = validated(planting.Planting, {"data": data, "out": out, **chosen})
    with Progress(progress) as bar:
        return run_blocking(planting.plant(wanted, bar))
