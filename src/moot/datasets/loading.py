"""Loading questions and other tables from any source, and drawing a seeded sample."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, overload

from moot.datasets import dossiers
from moot.datasets.columns import Columns
from moot.datasets.files import read_table
from moot.datasets.hub import is_hub_name, read_hub
from moot.datasets.pairing import to_questions
from moot.datasets.paths import with_paths
from moot.datasets.published import PUBLISHED_SETS
from moot.datasets.question_tables import QuestionColumns, to_items, with_second_file
from moot.datasets.rows import Item, Row, Skipped, number_records
from moot.errors import InputError
from moot.hashing import digest
from moot.records import Question

# A path or a name, a Polars or pandas data frame, or rows that are mappings or questions.
Data = str | PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class QuestionSet(Sequence[Question]):
    """Questions from one source. Samples of any size share the source's `fingerprint`.

    `unanswered` is the number of rows with no response that a log had, for each answer.
    """

    name: str
    fingerprint: str
    questions: tuple[Question, ...]
    notes: tuple[str, ...] = ()
    unanswered: float = 0.0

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
    """Returns the questions in `data`.

    Args:
        data: A file, `hf/NAME`, `dossiers`, a data frame, or a list of rows.
        limit: The size of a sample, which every larger one with the same `seed` contains.
        per_group: The most questions to take from one group.
        seed: The seed of the sample, the distractors and the options' order.
        columns: Your column's name for each of moot's roles, as in `{"correct": "Gold"}`.
        split: A hub data set's split, or a workbook's sheet.
        subset: A hub data set's configuration, or a published data set's filter.
        needs_incorrect: Whether a question must have an incorrect answer. It need not in
            free-form protocols, where the agent writes its own answer.
    """
    if limit is not None and limit < 1:
        raise InputError(f"`limit` must be at least 1, not {limit}.")
    if isinstance(data, str) and data == "dossiers":
        return _generated(limit or dossiers.DEFAULT_COUNT, per_group, seed)
    if isinstance(data, QuestionSet):
        return replace(data, questions=sample(data.questions, limit, per_group, seed))
    name, items = read_items(data, QuestionColumns(columns or {}, needs_incorrect), split, subset)
    questions, notes = to_questions(name, items, seed, needs_incorrect)
    return QuestionSet(
        name, fingerprint(questions), sample(questions, limit, per_group, seed), notes
    )


def read_items(
    data: Data, layout: QuestionColumns, split: str | None = None, subset: str | None = None
) -> tuple[str, Iterable[Item | Skipped]]:
    """Returns the name of `data`, and its questions with all their wrong options."""
    path = local_path(data)
    for each in PUBLISHED_SETS:
        if path and (found := each.read_folder(path)):
            return found
    name, rows = named_rows(data, layout, split, subset)
    return name, to_items(with_second_file(rows, path, layout) if path else rows, layout, subset)


def local_path(data: Data) -> Path | None:
    """Returns the path that `data` names, or None if it is on the hub or in memory."""
    if isinstance(data, str | PathLike) and not is_hub_name(data):
        return Path(data).expanduser()
    return None


def named_rows(
    data: Data, layout: Columns, split: str | None, subset: str | None = None
) -> tuple[str, list[Row]]:
    """Returns the name and the rows of a table, which may lack some of the columns of `layout`."""
    if path := local_path(data):
        name, rows = path.name, read_table(path, layout, split)
    elif isinstance(data, str | PathLike):
        name, rows = str(data), read_hub(str(data), subset, split)
    else:
        records = enumerate(map(layout.as_record, _records(data)), 1)
        name, rows = "rows", number_records("The data", "row", records)
    return name, with_paths(rows, layout.columns.values())


def table_rows(data: Data, layout: Columns, split: str | None = None) -> tuple[str, list[Row]]:
    """Returns the name and the rows of a table, which must have the columns of `layout`."""
    name, rows = named_rows(data, layout, split)
    layout.check(rows)
    return name, rows


def _records(data: Any) -> Iterable[Any]:
    if hasattr(data, "to_dicts"):  # Polars
        return list(data.to_dicts())
    if hasattr(data, "iterrows"):  # pandas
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
    """Returns a hash of what models are asked. It omits a log's labels, which may come later."""
    passages = {passage: digest(passage) for passage in {q.passage for q in questions}}

    def identity(q: Question) -> str:
        work = q.logged
        given = work and (work.response, work.reference, work.rubric, *work.pictures)
        return digest(q.id, q.question, q.options, given or q.answer, passages[q.passage], q.group)

    return digest(sorted(map(identity, questions)))


def sample(
    questions: Sequence[Question], limit: int | None, per_group: int | None, seed: int
) -> tuple[Question, ...]:
    """Returns a seeded sample, in the source's order. Any larger sample contains it."""
    drawn: set[str] = set()
    taken: Counter[str] = Counter()
    for question in sorted(questions, key=lambda q: digest(seed, "sample", q.id)):
        if len(drawn) != limit and taken[question.group] != per_group:
            drawn.add(question.id)
            taken[question.group] += 1
    return tuple(question for question in questions if question.id in drawn)
