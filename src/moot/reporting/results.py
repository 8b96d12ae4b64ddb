"""What a run returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from moot.command import Exit
from moot.errors import InputError
from moot.files import replacing
from moot.reporting.config import LIMITS
from moot.reporting.document import Document
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview, Scope
from moot.reporting.page import report_html
from moot.reporting.printable import Printable
from moot.runs.reader import read_run
from moot.runs.store import REPORT

_ONLY_FOR = {
    "by": "compare protocols or grade single answers",
    "detect": "compare protocols",
    **dict.fromkeys(LIMITS, "grade single answers"),
}


@dataclass(frozen=True, repr=False)
class Reported(Printable, Overview):
    """The figures of a run, and the path of its `report`. Each kind of run has a subclass."""

    report: Path
    _scope: Scope = field(compare=False)

    @classmethod
    def of(cls, folder: Path, scope: Scope | None = None, page: Path | None = None) -> Self:
        """Analyses a run, and writes its report in its folder, or to `page`."""
        scope, page = scope or Scope(), page or folder / REPORT
        with read_run(folder) as run:
            kind = kind_named(run.kind())
            for name, runs in _ONLY_FOR.items():
                if getattr(scope, name) != getattr(Scope, name) and name not in kind.options:
                    raise InputError(f"`{name}` is for runs that {runs}. Leave it out.")
            analysis = kind.analyse(run, scope)
        results = kind.results(**vars(analysis), report=page, _scope=scope)
        html = report_html(analysis)
        with replacing(page) as draft:
            draft.write_text(html, encoding="utf-8")
        assert isinstance(results, cls)
        return results

    def exit(self) -> Exit:
        """Returns the exit status that these results call for, and its reason."""
        if self.has_verdict:
            return Exit(0, "The run has verdicts.")
        which = "The new arms have" if self._scope.added else "The run has"
        return Exit(1, f"{which} no verdict on any question. The summary gives the reasons.")

    def outcomes(self) -> pl.DataFrame:
        """Returns the judgements or games behind these figures, with a row for each."""
        return self._rows("outcomes")

    def _rows(self, name: str) -> pl.DataFrame:
        with read_run(self.run) as run:
            return kind_named(self.kind).rows[name](run, self._scope)

    def _document(self) -> Document:
        return kind_named(self.kind).document(self)
