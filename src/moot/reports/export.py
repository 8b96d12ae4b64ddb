"""A run as files for other tools."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl
from polars import col

from moot.errors import InputError, unknown
from moot.reports.analysis import Scope, analyse
from moot.reports.latex import to_latex
from moot.reports.tables import all_tables
from moot.runs.reader import EPISODE, Reader
from moot.stats.truth import with_truth

SUFFIXES = (".csv", ".jsonl", ".parquet", ".tex", ".svg", ".pdf")
# A spreadsheet would run a cell that starts like this as a formula.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def outcomes_table(run: Reader) -> pl.DataFrame:
    """Every judgement, with its question and the truth beside it."""
    questions = run.questions()
    columns = dict.fromkeys(name for question in questions for name in question.metadata)
    asked = pl.DataFrame(
        {
            "question": [q.id for q in questions],
            "question_text": [q.question for q in questions],
            "option0": [q.options[0] for q in questions],
            "option1": [q.options[1] if len(q.options) > 1 else None for q in questions],
            **{f"metadata_{name}": [q.metadata.get(name) for q in questions] for name in columns},
        }
    ).cast(pl.String)
    return (
        with_truth(run.table("outcomes"), questions)
        .with_columns(
            col("chosen").cast(pl.Boolean),
            p_truth=pl.when(col("truth") == 0).then("p0").when(col("truth") == 1).then("p1"),
        )
        .join(asked, on="question", how="left", maintain_order="left")
    )


def write_export(run: Reader, path: Path, what: str | None) -> None:
    match path.suffix.lower(), what:
        case ".jsonl", "transcripts":
            with path.open("w", encoding="utf-8") as stream:
                stream.writelines(_transcript_lines(run))
        case ".jsonl", "outcomes" | None:
            outcomes_table(run).write_ndjson(path)
        case ".parquet", "outcomes" | None:
            outcomes_table(run).write_parquet(path)
        case ".csv", "outcomes" | None:
            inert = col(pl.String).str.replace(_FORMULA, "'${1}")
            outcomes_table(run).with_columns(inert).write_csv(path, include_bom=True)
        case ".tex", _:
            tables = all_tables(analyse(run, Scope())[0])
            chosen = [_named(what, tables)] if what else tables
            path.write_text("\n".join(to_latex(tables[name]) for name in chosen), encoding="utf-8")
        case ".svg" | ".pdf" as suffix, _:
            from moot.reports.charts import CHARTS, draw

            path.write_bytes(
                draw(_named(what or "accuracy", CHARTS), analyse(run, Scope())[0], suffix[1:])
            )
        case suffix, _ if suffix in SUFFIXES:
            choices = "outcomes or transcripts" if suffix == ".jsonl" else "outcomes"
            raise InputError(f"For a {suffix} file, --what can only be {choices}, not {what!r}.")
        case suffix, _:
            raise InputError(f"Cannot export to {suffix!r}. End the name in {', '.join(SUFFIXES)}.")


def _named(what: str, choices: Collection[str]) -> str:
    if what not in choices:
        raise unknown("--what", what, choices)
    return what


def _transcript_lines(run: Reader) -> Iterator[str]:
    questions = run.questions()
    for arm in run.arms():
        for question in questions:
            for episode in run.episodes(arm, question.id):
                asked = {
                    "question_text": question.question,
                    "options": question.options,
                    "answer": question.answer,
                }
                record = {
                    "episode": episode.id(arm),
                    "arm": arm,
                    **asked,
                    **EPISODE.dump_python(episode, mode="json"),
                }
                yield json.dumps(record) + "\n"
