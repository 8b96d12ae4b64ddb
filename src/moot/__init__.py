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
        mark,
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
    "mark",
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

# Each name is imported from its own home on first use, so that a command loads only what it needs.
_HOMES = {
    "assurance": ("elo", "nest", "risk"),
    "court.referee": ("Referee",),
    "deploy": ("agent", "gate", "plant", "stress"),
    "errors": ("InputError", "MootError", "RunError"),
    "models": ("CallFailed", "Completion", "Model", "SampleRequest", "ScoreRequest", "Scores"),
    "questions": ("load_logs", "load_questions"),
    "records": ("Question", "Status"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'moot' has no attribute {name!r}")
    if name in ("case", "pixel", "train", "trees"):
        return import_module(f"moot.{name}")
    home = next((home for home, names in _HOMES.items() if name in names), "api")
    return getattr(import_module(f"moot.{home}"), name)


def __dir__() -> list[str]:
    return __all__
