"""What a feature says about its kind of run, so that any command can report on one."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

import polars as pl

from moot.errors import InputError
from moot.features import features
from moot.reporting.document import Document
from moot.reporting.overview import Overview, Scope
from moot.runs.reader import Reader

if TYPE_CHECKING:
    from moot.reporting.results import Reported


@dataclass(frozen=True)
class Kind:
    """A kind of run. Its page is the template that has the kind's name.

    Attributes:
        results: The class of its results, which has the fields of what `analyse` returns.
        analyse: Works out every figure.
        document: Puts those figures into tables and sentences.
        rows: The tables that it exports, the usual one first. One is named outcomes.
        chart_module: The module whose `charts` function lists its charts. It is imported late,
            since matplotlib is slow to load.
        options: Which of `by`, `detect` and the limits of `moot.report` apply to it.
        has_transcripts: Whether its arms play episodes before a judge.
        speaker: What the page calls the model that speaks.
        takes_prompts: Whether the templates that `moot prompts` writes suit its questions.
    """

    results: type[Reported]
    analyse: Callable[[Reader, Scope], Overview]
    document: Callable[[Any], Document]
    rows: Mapping[str, Callable[[Reader, Scope], pl.DataFrame]]
    chart_module: str | None = None
    options: Collection[str] = ()
    has_transcripts: bool = False
    speaker: str = "Debater"
    takes_prompts: bool = True

    def charts(self, analysis: Overview) -> dict[str, Callable[[Any], Any]]:
        return dict(import_module(self.chart_module).charts(analysis)) if self.chart_module else {}


def kind_named(name: str) -> Kind:
    for feature in features():
        if feature.kind == name:
            kind: Kind = feature.load("results:KIND")
            return kind
    raise InputError(f"This moot does not know runs of the kind {name!r}. Upgrade moot.")
