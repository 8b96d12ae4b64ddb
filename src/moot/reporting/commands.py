"""The commands that read a run of any kind."""

from pathlib import Path
from typing import Any

from moot.command import Output, command, concluded
from moot.errors import InputError
from moot.files import replacing
from moot.reporting.config import ExportConfig, ReportConfig


@command(ReportConfig, show=concluded)
def report(config: ReportConfig) -> Any:
    """Analyse everything in a run's folder, and write its report.

    The results are of the same class as those of the command that made the run.
    """
    from moot.reporting.overview import Scope
    from moot.reporting.results import Reported

    if config.html and config.html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"`html` {config.html} should end in .html.")
    scope = Scope(by=tuple(config.by), detect=config.detect, **config.limits())
    return Reported.of(config.run, scope, config.html)


@command(ExportConfig, show=lambda path, _: Output(f"Wrote {path}", {"file": path}))
def export(config: ExportConfig) -> Path:
    """Write a run's rows, transcripts, tables or chart, or an Inspect log, for other tools.

    The file's suffix decides which. A run of `moot grade` writes its ranked answers, unless `what`
    is findings or outcomes.
    """
    from moot.reporting.export import write_export
    from moot.runs.reader import read_run

    path = config.path
    with read_run(config.run) as run, replacing(path) as draft:
        if path.exists() and path.name == run.meta().get("data"):
            raise InputError(f"{path} may be this run's questions. Export to another name.")
        if path.exists() and path.suffix.lower() == ".csv" and run.grades_logs():
            raise InputError(f"{path} exists, and may hold labels. Delete it, or use another name.")
        write_export(run, draft, config.what)
    return path
