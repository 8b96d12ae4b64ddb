"""What a run returns."""

import io
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python
from rich.console import Console, RenderableType

from moot.files import replacing
from moot.reports import terminal
from moot.reports.analysis import Analysis, Scope, analyse
from moot.reports.examples import choose_examples
from moot.reports.export import outcomes_table
from moot.reports.page import report_html, summary_html
from moot.runs.reader import read_run


@dataclass(frozen=True, repr=False)
class Results(Analysis):
    """Every figure of a run. It shows itself as a table in a terminal or a notebook."""

    report: Path | None
    _scope: Scope = field(compare=False)

    def outcomes(self) -> pl.DataFrame:
        """The judgements behind these figures, a row each."""
        with read_run(self.run) as run:
            return self._scope.select(outcomes_table(run))

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        public = (each.name for each in fields(self) if not each.name.startswith("_"))
        return {name: to_jsonable_python(getattr(self, name)) for name in public}

    def __rich__(self) -> RenderableType:
        return terminal.render(self, slices=bool(self._scope.by))

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, force_jupyter=False, color_system=None).print(self)
        return text.getvalue()

    def _repr_html_(self) -> str:
        return summary_html(self)


def summarise(folder: Path, scope: Scope, page: Path | None) -> Results:
    """Analyse a run, and write its report to `page`."""
    with read_run(folder) as run:
        analysis, scored, questions = analyse(run, scope)
        if page:
            with replacing(page) as draft:
                examples = choose_examples(run, analysis, scored, questions)
                draft.write_text(report_html(analysis, examples), encoding="utf-8")
    return Results(**vars(analysis), report=page, _scope=scope)
