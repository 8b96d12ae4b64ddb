"""Reading one metric from a run of any kind.

A feature offers the metrics of its kind of run in a `measures.py` in its own folder, as
`measure(run, analysis, metric, arm) -> Measured`. The `analysis` is what its `KIND.analyse`
returns. For a metric that the run lacks, the function raises `not_measured(...)`.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

from moot.features import features
from moot.hashing import digest, text_digest
from moot.records import Question
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Scope
from moot.runs.reader import Reader, read_run
from moot.safety.game_measures import of_pixels, of_protocols, of_training, of_trees
from moot.safety.grading_measures import of_grades
from moot.safety.records import Measured, Metric, NotMeasured, not_measured

Measure = Callable[[Reader, Any, Metric, str | None], Measured]

# These features cannot import this one, so their functions are kept here.
_BUILT_IN: Mapping[str, Measure] = {
    "protocols": of_protocols,
    "people": of_protocols,
    "grades": of_grades,
    "pixel": of_pixels,
    "trees": of_trees,
    "training": of_training,
}


def _measure_of(kind: str) -> Measure | None:
    offering = (f for f in features() if f.kind == kind and (f.folder / "measures.py").exists())
    return next((feature.load("measures:measure") for feature in offering), _BUILT_IN.get(kind))


def measure(folder: Path, metric: Metric, arm: str | None) -> Measured:
    """Returns one metric of the run in `folder`. A run with a single arm needs no `arm`."""
    with read_run(folder) as run:
        if not (read := _measure_of(run.kind())):
            raise not_measured(folder, metric)
        analysis = kind_named(run.kind()).analyse(run, Scope())
        found = read(run, analysis, metric, arm)
        # A gate never returns to a failed decision, which already counts against the bound.
        is_unfinished = analysis.unfinished and "gate" not in run.meta()
        flags = [*found.flags, "The run is unfinished."] if is_unfinished else found.flags
        return replace(found, flags=flags, kind=metric, hash=_content_hash(run))


def error_bound(folder: Path, arm: str | None) -> Measured:
    """Returns the rate of wrong answers released, or the agent's own if none can be withheld."""
    try:
        return measure(folder, "released-error", arm)
    except NotMeasured:
        return measure(folder, "agent-error", arm)


def _as_hashed(question: Question) -> Any:
    """Leaves out the unset fields that format 1 lacked, so that its pinned hashes still hold."""
    plain = to_jsonable_python(question)
    for name in ("messages", "steps", "wrong_steps", "points") if question.logged else ():
        if not plain["logged"][name]:
            del plain["logged"][name]
    return plain


def _content_hash(run: Reader) -> str:
    """Hashes every stored result afresh, since an edit might leave a stored digest as it was."""
    tables = (run.table(name) for name in ("outcomes", "episodes"))
    rows = [text_digest(table.sort(pl.all()).write_csv()) for table in tables]
    questions = sorted(
        digest(_as_hashed(question)) for question in run.questions(with_passages=False)
    )
    passages = sorted(map(text_digest, run.passages().values()))
    places = {id: (place.strata, place.draw) for id, place in run.places().items()}
    stored = (run.meta()["fingerprint"], run.arms(), run.models(), run.measurements())
    return digest(*stored, rows, questions, passages, places)
