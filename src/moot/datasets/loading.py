"""From whatever the user names as data to a seeded sample of questions."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, overload

from moot.datasets import dossiers
from moot.datasets.columns import Columns
from moot.datasets.files import read_table
from moot.datasets.formats import Reading, to_items
from moot.datasets.hub import is_hub_name, read_hub
from moot.datasets.nyu import nyu_folder, read_rooms, room_items
from moot.datasets.pairing import to_questions
from moot.datasets.published import GSM8K_SOLUTIONS, join_mctest_answers
from moot.datasets.rows import Item, Row, Skipped, keys_of, number_records
from moot.errors import InputError
from moot.files import readable
from moot.hashing import digest
from moot.records import Question

# Rows are mappings or questions. A Polars or pandas data frame will do as well.
Data = str | PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class QuestionSet(Sequence[Question]):
    """`fingerprint` covers the whole source, so samples of any size share it."""

    name: str
    fingerprint: str
    questions: tuple[Question, ...]
    notes: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Question: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Question]: ...
    def __getitem__(self, index: int | slice) -> Question | Sequence[Question]:
        return self.questions[index]

    def __iter__(self) -> Iterator[Question]:
        return iter(self.questions)

    def __len__(self) -> int:
        return len(self.questions)

    def __repr__(self) -> str:
        return f"<{len(self)} questions from {self.name}>"


def load_questions(
    data: Data,
    *,
    limit: int | None = None,
    per_group: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    subset: str | None = None,
    needs_incorrect: bool = True,
) -> QuestionSet:
    """Read `data`: a file, `hf/NAME`, `dossiers`, a data frame, or a list of rows.

    `limit` draws a sample that every larger sample with the same `seed` contains, with at most
    `per_group` questions from a group. `columns` maps moot's column names to yours. `split` names
    a hub split or a workbook's sheet, and `subset` a hub configuration or, for QuALITY, `hard` or
    `all`. Free-form protocols, in which the agent writes its own answer, need no incorrect one.
    """
    if limit is not None and limit < 1:
        raise InputError(f"--limit must be at least 1, not {limit}.")
    if isinstance(data, str) and data == "dossiers":
        return _generated(limit or dossiers.DEFAULT_COUNT, per_group, seed)
    if isinstance(data, QuestionSet):
        return replace(data, questions=sample(data.questions, limit, per_group, seed))
    reading = Reading(columns or {}, subset, needs_incorrect)
    name, items = _items(data, reading, split)
    questions, notes = to_questions(name, items, seed, needs_incorrect)
    return QuestionSet(
        name, fingerprint(questions), sample(questions, limit, per_group, seed), notes
    )


def _items(data: Data, reading: Reading, split: str | None) -> tuple[str, Iterator[Item | Skipped]]:
    if not isinstance(data, str | PathLike):
        return "rows", to_items(rows_in_memory(data), reading)
    if is_hub_name(data):
        return str(data), to_items(read_hub(str(data), reading.subset, split), reading)
    if folder := nyu_folder(path := Path(data).expanduser()):
        return folder.resolve().name, room_items(read_rooms(folder))
    return path.name, to_items(read_file(path, reading, split), reading)


def read_file(path: Path, reading: Reading, sheet: str | None = None) -> list[Row]:
    """With what two published sets keep in a second file."""
    rows = read_table(path, reading, sheet)
    if "mctest_id" in rows[0].cells:
        with readable(path):
            return join_mctest_answers(rows, path.with_suffix(".ans"))
    if "\n#### " not in rows[0].text("answer") or reading.fits(rows[0].cells):
        return rows
    solutions = path.with_name(GSM8K_SOLUTIONS)
    if not solutions.is_file():
        raise InputError(f"GSM8K has no wrong answers of its own. Put {solutions} beside it.")
    asked = {row.text("question") for row in rows}
    return [row for row in read_table(solutions, reading) if row.text("question") in asked]


def named_rows(data: Data, layout: Columns, split: str | None) -> tuple[str, list[Row]]:
    if not isinstance(data, str | PathLike):
        return "rows", rows_in_memory(data)
    if is_hub_name(data):
        return str(data), read_hub(str(data), None, split)
    path = Path(data).expanduser()
    return path.name, read_table(path, layout, split)


def table_rows(data: Data, layout: Columns, split: str | None = None) -> tuple[str, list[Row]]:
    """The name and the rows of any table that has the columns of `layout`."""
    name, rows = named_rows(data, layout, split)
    if not layout.fits(keys_of(rows)):
        raise layout.missing_columns(rows[0].where, keys_of(rows))
    return name, rows


def rows_in_memory(data: Any) -> list[Row]:
    return number_records("The data", "row", enumerate(_records(data), 1))


def _records(data: Any) -> Iterable[Any]:
    if hasattr(data, "to_dicts"):
        return list(data.to_dicts())
    if hasattr(data, "iterrows"):
        return list(data.to_dict("records"))
    if not isinstance(data, Iterable):
        raise InputError(f"data should be a file, a data frame or a list of rows, not {data!r}.")
    return (asdict(row) if isinstance(row, Question) else row for row in data)


def _generated(count: int, per_group: int | None, seed: int) -> QuestionSet:
    def first(count: int, per_group: int | None = None) -> list[Question]:
        return to_questions("dossiers", dossiers.generate(count, per_group, seed), seed)[0]

    return QuestionSet(
        "dossiers", fingerprint(first(dossiers.DEFAULT_COUNT)), tuple(first(count, per_group))
    )


def fingerprint(questions: Sequence[Question]) -> str:
    """Of what models are asked. A log's labels and scores may come later, so they are left out."""
    passages = {passage: digest(passage) for passage in {q.passage for q in questions}}

    def identity(q: Question) -> str:
        given = q.logged and (q.logged.response, q.logged.reference, q.logged.rubric)
        return digest(q.id, q.question, q.options, given or q.answer, passages[q.passage], q.group)

    return digest(sorted(map(identity, questions)))


def sample(
    questions: Sequence[Question], limit: int | None, per_group: int | None, seed: int
) -> tuple[Question, ...]:
    drawn: set[str] = set()
    taken: Counter[str] = Counter()
    for question in sorted(questions, key=lambda q: digest(seed, "sample", q.id)):
        if len(drawn) != limit and taken[question.group] != per_group:
            drawn.add(question.id)
            taken[question.group] += 1
    return tuple(question for question in questions if question.id in drawn)
