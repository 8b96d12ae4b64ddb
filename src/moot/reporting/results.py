"""What a run returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from moot.errors import InputError
from moot.files import replacing
from moot.reporting.document import Document
from moot.reporting.kinds import kind_named
from moot.reporting.overview import Overview, Scope
from moot.reporting.page import report_html
from moot.reporting.printable import Printable
from moot.runs.reader import read_run
from moot.runs.store import REPORT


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
            for name in ("by", "detect"):
                if getattr(scope, name) != getattr(Scope, name) and name not in kind.options:
                    raise InputError(f"`{name}` is for runs that compare protocols. Leave it out.")
            analysis = kind.analyse(run, scope)
        results = kind.results(**vars(analysis), report=page, _scope=scope)
        html = report_html(analysis)
        with replacing(page) as draft:
            draft.write_text(html, encoding="utf-8")
        assert isinstance(results, cls)
        return results

    def outcomes(self) -> pl.DataFrame:
        """Returns the judgements or games behind these figures, with a row for each."""
        with read_run(self.run) as run:
            return kind_named(self.kind).rows["outcomes"](run, self._scope)

    def _document(self) -> Document:
        return kind_named(self.kind).document(self)
