"""moot: can this weak judge supervise that stronger model, under which protocol, and how surely?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moot import case, pixel, train, trees
    from moot.api import (
        dry_run,
        export,
        grade,
        import_nyu,
        join_labels,
        label,
        rejudge,
        report,
        run,
        run_async,
        serve,
        study,
        summarise,
        write_prompts,
    )
    from moot.assurance import elo, nest, risk
    from moot.court.referee import Referee
    from moot.deploy import agent, gate, plant, stress
    from moot.errors import InputError, MootError, RunError
    from moot.models import CallFailed, Completion, Model, SampleRequest, ScoreRequest, Scores
    from moot.questions import load_logs, load_questions
    from moot.records import Question, Status
    from moot.reports.results import Grades, Results

__all__ = [
    "CallFailed",
    "Completion",
    "Grades",
    "InputError",
    "Model",
    "MootError",
    "Question",
    "Referee",
    "Results",
    "RunError",
    "SampleRequest",
    "ScoreRequest",
    "Scores",
    "Status",
    "agent",
    "case",
    "dry_run",
    "elo",
    "export",
    "gate",
    "grade",
    "import_nyu",
    "join_labels",
    "label",
    "load_logs",
    "load_questions",
    "nest",
    "pixel",
    "plant",
    "rejudge",
    "report",
    "risk",
    "run",
    "run_async",
    "serve",
    "stress",
    "study",
    "summarise",
    "train",
    "trees",
    "write_prompts",
]

# Searched in order, lightest first, so that `moot --help` imports nothing that it does not need.
_HOMES = ("errors", "records", "questions", "models", "court.referee", "api", "assurance", "deploy")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'moot' has no attribute {name!r}")
    if name in ("case", "pixel", "train", "trees"):
        return import_module(f"moot.{name}")
    modules = (import_module(f"moot.{home}") for home in _HOMES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return __all__
