"""The export that ends in .eval. It stands apart from the writer, which needs Inspect."""

from pathlib import Path

from moot.errors import InputError, require_extra
from moot.runs.reader import Reader


def write_eval(run: Reader, path: Path, what: str | None) -> None:
    if what or run.kind() not in ("protocols", "grades"):
        raise InputError(
            "An .eval log holds a whole run of `moot run`, or of `moot grade` on single answers, "
            "with no `what`."
        )
    require_extra("inspect", "Writing an .eval log", "inspect_ai")
    from moot.inspection.logs import write_log

    write_log(run, path)
