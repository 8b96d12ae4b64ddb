"""A run as files for other tools."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import polars as pl

from moot.errors import InputError, unknown
from moot.features import features
from moot.files import write_csv
from moot.reporting.kinds import kind_named
from moot.reporting.latex import to_latex
from moot.reporting.overview import Scope
from moot.runs.reader import EPISODE, Reader

SUFFIXES = (".csv", ".jsonl", ".parquet", ".tex", ".svg", ".pdf")
_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": write_csv,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".parquet": pl.DataFrame.write_parquet,
}


def write_export(run: Reader, path: Path, what: str | None) -> None:
    kind = kind_named(run.kind())
    registered = {suffix: feature for feature in features() for suffix in feature.exports}
    match path.suffix.lower(), what:
        case ".jsonl", "transcripts" if kind.has_transcripts:
            with path.open("w", encoding="utf-8") as stream:
                stream.writelines(_transcript_lines(run))
        case suffix, _ if suffix in _WRITERS:
            choices = [
                *kind.rows,
                *["transcripts"] * (suffix == ".jsonl" and kind.has_transcripts),
            ]
            _WRITERS[suffix](kind.rows[_named(what or choices[0], choices)](run, Scope()), path)
        case ".tex", _:
            tables = kind.document(kind.analyse(run, Scope())).tables
            chosen = [_named(what, tables)] if what else tables
            path.write_text("\n".join(to_latex(tables[name]) for name in chosen), encoding="utf-8")
        case ".svg" | ".pdf" as suffix, _:
            from moot.reporting.charts import draw

            if not (drawn := kind.charts(analysis := kind.analyse(run, Scope()))):
                need = "labels, from `moot label`" if run.grades_logs() else "more to show"
                raise InputError(f"This run has no charts yet. They need {need}.")
            chart = drawn[_named(what or next(iter(drawn)), drawn)]
            path.write_bytes(draw(chart, analysis, suffix[1:]))
        case suffix, _ if suffix in registered:
            feature = registered[suffix]
            feature.load(feature.exports[suffix])(run, path, what)
        case suffix, _:
            known = ", ".join((*SUFFIXES, *registered))
            raise InputError(f"Cannot export to {suffix!r}. End the name in {known}.")


def _named(what: str, choices: Collection[str]) -> str:
    if what not in choices:
        raise unknown("`what`", what, choices)
    return what


def _transcript_lines(run: Reader) -> Iterator[str]:
    questions = run.questions(with_passages=False)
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
