"""A run as files for other tools."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import polars as pl
from polars import col

from moot.errors import InputError, unknown
from moot.files import write_csv
from moot.reports.analysis import analyse
from moot.reports.document import AnyAnalysis, charts, document
from moot.reports.grades.analysis import analyse_grades
from moot.reports.grades.answers import answers_table
from moot.reports.latex import to_latex
from moot.reports.overview import Scope
from moot.reports.pixel.analysis import analyse_pixels, games_table
from moot.runs.reader import EPISODE, Reader
from moot.stats.truth import with_truth

SUFFIXES = (".csv", ".jsonl", ".parquet", ".tex", ".svg", ".pdf", ".eval")
_WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    ".csv": write_csv,
    ".jsonl": pl.DataFrame.write_ndjson,
    ".parquet": pl.DataFrame.write_parquet,
}


def outcomes_table(run: Reader) -> pl.DataFrame:
    """Every judgement, with its question and the truth beside it."""
    questions = run.questions(with_passages=False)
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
        case ".jsonl", "transcripts" if not run.game():
            with path.open("w", encoding="utf-8") as stream:
                stream.writelines(_transcript_lines(run))
        case suffix, _ if suffix in _WRITERS:
            choices = ["answers"] * run.grades_logs() + ["outcomes"]
            what = _named(
                what or choices[0],
                choices + ["transcripts"] * (suffix == ".jsonl" and not run.game()),
            )
            if run.game():
                table = games_table(run, Scope())
            else:
                table = answers_table(run, Scope()) if what == "answers" else outcomes_table(run)
            _WRITERS[suffix](table, path)
        case ".tex", _:
            tables = document(_analysis(run)).tables
            chosen = [_named(what, tables)] if what else tables
            path.write_text("\n".join(to_latex(tables[name]) for name in chosen), encoding="utf-8")
        case ".svg" | ".pdf" as suffix, _:
            from moot.reports.drawing import draw

            if not (drawn := charts(analysis := _analysis(run))):
                raise InputError("The charts need labels. Draw a sample with `moot label`.")
            chart = drawn[_named(what or next(iter(drawn)), drawn)]
            path.write_bytes(draw(chart, analysis, suffix[1:]))
        case ".eval", _:
            raise InputError("An .eval log holds a whole run of language models, with no --what.")
        case suffix, _:
            raise InputError(f"Cannot export to {suffix!r}. End the name in {', '.join(SUFFIXES)}.")


def _analysis(run: Reader) -> AnyAnalysis:
    if run.game():
        return analyse_pixels(run, Scope())
    return analyse_grades(run, Scope()) if run.grades_logs() else analyse(run, Scope())[0]


def _named(what: str, choices: Collection[str]) -> str:
    if what not in choices:
        raise unknown("--what", what, choices)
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
