"""Loading the user's logs of answers, each as a question of whether to accept or reject it."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.columns import Columns
from moot.datasets.eval_logs import read_eval_log
from moot.datasets.labels import read_label, read_score
from moot.datasets.loading import Data, QuestionSet, fingerprint, local_path, named_rows, sample
from moot.datasets.logged_work import LoggedRow, read_work
from moot.datasets.published import PUBLISHED_SETS
from moot.datasets.rows import Row
from moot.datasets.step_columns import STEP_ROLES
from moot.errors import InputError
from moot.hashing import digest
from moot.records import ACCEPT, GRADES, REJECT, Logged, Question

# Fewer contexts or prompts than this are a fixed setting, not a sample, and make no groups.
MIN_GROUPS = 10
MAX_METADATA_CHARACTERS = 200


@dataclass(frozen=True)
class LogColumns(Columns):
    roles = (
        *("prompt", "response", "label", "reference", "rubric"),
        *("context", "score", "id", "group"),
    )
    mapped_roles = ("messages", "system", "tools", *STEP_ROLES, "image")
    holds = "logs"

    def missing(self, keys: Collection[str]) -> list[str]:
        chats = [self.column("messages")] if "messages" in self.columns else CHAT_COLUMNS
        given = {"prompt", "response"} if any(name in keys for name in chats) else set()
        given |= {"response"} if self.column("steps") in keys else set()
        return [role for role in super().missing(keys) if role not in given - self.columns.keys()]

    def records_in(self, document: Any) -> list[Any] | None:
        found = (each.logged_records(document) for each in PUBLISHED_SETS)
        return next((records for records in found if records is not None), None)


def load_logs(
    logs: Data,
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    pass_mark: float | None = None,
    skip_empty: bool = False,
) -> QuestionSet:
    """Returns the answers in `logs`.

    Args:
        logs: A table, chats in JSON Lines, an Inspect log, `hf/NAME`, a data frame, or rows.
        limit: The size of a sample, which every larger one with the same `seed` contains.
        seed: The seed of the sample.
        columns: Your column's name for each of moot's roles, as in `{"response": "Output"}`.
        split: A hub data set's split, or a workbook's sheet.
        pass_mark: The lowest score with which the existing grader passes an answer.
        skip_empty: Whether to leave out rows with no response, which are otherwise an error.
    """
    layout = LogColumns(columns or {})
    name, rows, failed = _rows(logs, layout, split)
    layout.check(rows)
    works, work_notes = read_work(rows, layout)
    answered = _answered(name, works, skip_empty)
    answers = _with_pass_mark(list(_answers(answered, layout)), name, pass_mark)
    notes: tuple[str, ...] = ()
    if left_out := failed + len(rows) - len(answered):
        total = failed + len(rows)
        notes = (f"Left out {left_out} of {total} with no response; the pass rate is of the rest.",)
    notes += work_notes
    return QuestionSet(name, fingerprint(answers), sample(answers, limit, None, seed), notes)


def _rows(logs: Data, layout: LogColumns, split: str | None) -> tuple[str, list[Row], int]:
    """Returns the name, a row for each answer, and how many samples Inspect recorded as failed."""
    if (path := local_path(logs)) and path.suffix.lower() == ".eval" and path.is_file():
        return path.name, *read_eval_log(path, layout.roles)
    name, rows = named_rows(logs, layout, split)
    for each in PUBLISHED_SETS:
        rows = each.logged_answers(rows)
    return name, rows, 0


def _answered(name: str, rows: Sequence[LoggedRow], skip_empty: bool) -> list[LoggedRow]:
    empty = [each.row for each in rows if not each.logged.response]
    if len(empty) == len(rows):
        raise InputError(
            f"{name} has no response to grade. A table needs a filled 'response' column, and a "
            "chat must end with the assistant's message."
        )
    if empty and not skip_empty:
        raise InputError(
            f"{empty[0].where}: there is no response ({len(empty)} of {len(rows)} have none). "
            "Fill them in, or leave them out with `skip_empty`."
        )
    return [each for each in rows if each.logged.response]


def _answers(works: Sequence[LoggedRow], layout: LogColumns) -> Iterator[Question]:
    rows = [each.row for each in works]
    column = {role: layout.column(role) for role in layout.roles}
    contexts = {text: digest(text) for text in {row.text(column["context"]) for row in rows}}
    by_context = len(contexts) >= MIN_GROUPS
    by_prompt = len({row.text(column["prompt"]) for row in rows}) >= MIN_GROUPS
    seen: dict[str, tuple[str, int | None]] = {}
    copies: Counter[str] = Counter()
    for row, logged in works:
        prompt, label = row.required(column["prompt"]), read_label(row, column["label"])
        if label is None and logged.wrong_steps is not None:
            label = REJECT if logged.wrong_steps else ACCEPT
        context_key = contexts[context := row.text(column["context"])]
        reference, rubric = (row.text(column[role]) or None for role in ("reference", "rubric"))
        logged = replace(logged, reference=reference, rubric=rubric)
        # The letter keeps a spreadsheet from taking the id for a number.
        whole = prompt, context_key, _identity(logged), *logged.pictures
        id = row.text(column["id"]) or f"r{digest(*whole)[:12]}"
        _check_repeat(row, id, label, seen, named=bool(row.text(column["id"])))
        copies[id] += 1
        id = id if copies[id] == 1 else f"{id}-{copies[id]}"
        group = context_key if context and by_context else digest(prompt, context_key)
        group = group if by_prompt or (context and by_context) else digest(id)
        yield Question(
            id,
            prompt,
            GRADES,
            label,
            context or None,
            row.text(column["group"]) or group[:12],
            {
                name: text
                for name, text in row.others(*layout.names()).items()
                if len(text) <= MAX_METADATA_CHARACTERS
            },
            replace(logged, score=read_score(row, column["score"])),
        )


def _identity(logged: Logged) -> str:
    """Returns the text from which an id is made. Stored runs depend on it never changing."""
    given = (
        f"response={logged.response!r}, reference={logged.reference!r}, rubric={logged.rubric!r}"
    )
    return f"Logged({given}, score=None, pass_mark=None)"


def _check_repeat(
    row: Row, id: str, label: int | None, seen: dict[str, tuple[str, int | None]], named: bool
) -> None:
    """Refuses a repeat of an id that the user `named`, and a repeated answer with another label."""
    if id in seen:
        first, earlier = seen[id]
        if {label, earlier} == {0, 1}:
            what = f"id {id!r}" if named else "answer"
            raise InputError(
                f"{row.where}: conflicting labels. The same {what} has the other label at "
                f"{first}. Correct one of them."
            )
        if named:
            raise InputError(
                f"{row.where}: duplicate id {id!r}, first seen at {first}. Give each answer its "
                "own id, or have moot make them with `columns` id=''."
            )
    if id not in seen or seen[id][1] is None:
        seen[id] = row.where.rpartition(", ")[2], label


def _with_pass_mark(answers: list[Question], name: str, pass_mark: float | None) -> list[Question]:
    """Returns the answers, each with the score at which the existing grader passes it."""
    scores = {a.logged.score for a in answers if a.logged and a.logged.score is not None}
    if not scores:
        if pass_mark is not None:
            raise InputError(f"`pass_mark` needs a 'score' column, and {name} has none.")
        return answers
    if pass_mark is None and not 0 <= min(scores) <= max(scores) <= 1:
        raise InputError(
            f"The scores in {name} run from {min(scores):g} to {max(scores):g}. "
            "Give the lowest that passes with `pass_mark`."
        )
    # Inspect's half mark means partly correct, which is no pass.
    usual = 1.0 if scores <= {0, 0.5, 1} else 0.5
    mark = usual if pass_mark is None else pass_mark
    return [replace(a, logged=a.logged and replace(a.logged, pass_mark=mark)) for a in answers]
