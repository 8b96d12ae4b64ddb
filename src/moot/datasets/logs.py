"""Loading the user's logs of answers, each as a question of whether to accept or reject it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from moot.datasets.directions import labels_of, scores_of
from moot.datasets.formats.base import Reading
from moot.datasets.loading import Data, QuestionSet, fingerprint, sample
from moot.datasets.log_columns import LogColumns
from moot.datasets.log_files import LogLayout, read_logs
from moot.datasets.logged_work import LoggedRow, listed, read_work
from moot.datasets.rows import Row
from moot.errors import InputError, unknown
from moot.hashing import digest
from moot.records import ACCEPT, GRADES, REJECT, Logged, Question

# Fewer contexts or prompts than this are a fixed setting, not a sample, and make no groups.
MIN_GROUPS = 10
MAX_METADATA_CHARACTERS = 200


def load_logs(
    logs: Data,
    *,
    limit: int | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    split: str | None = None,
    pass_mark: float | None = None,
    skip_empty: bool = False,
    bad_labels: str | Sequence[str] = (),
    bad_score: Literal["low", "high"] | None = None,
    show_reasoning: bool = False,
    whole_chats: bool = False,
) -> QuestionSet:
    """Returns the answers in `logs`.

    Args:
        logs: A file, a folder, a pattern or a list of those; or `hf/NAME`, a data frame, or rows.
        limit: The size of a sample, which every larger one with the same `seed` contains.
        seed: The seed of the sample.
        columns: Your column's name for each of moot's roles, as in `{"response": "Output"}`.
        split: A hub data set's split, or a workbook's sheet.
        pass_mark: The worst score with which the existing grader passes an answer.
        skip_empty: Whether to leave out rows with no response, which are otherwise an error.
        bad_labels: The labels that mean that an answer is bad, such as "yes".
        bad_score: The end of the existing grader's scale that is bad. Scores are negated if it is
            "high", so that a higher `logged.score` is always better.
        show_reasoning: Whether the text that models read has the reasoning that a log keeps apart.
        whole_chats: Whether every turn of a chat is on trial, as it is in a log with tool calls.
    """
    if bad_score not in (None, "low", "high"):
        raise unknown("`bad_score`", str(bad_score), ("low", "high"))
    layout = LogLayout(columns or {})
    reading = Reading(layout.names() - {"prompt", "response", "context", "id"})
    name, rows = read_logs(logs, layout, split, reading)
    works, work_notes = read_work(rows, layout, reading.reader, show_reasoning, whole_chats)
    answered = _answered(name, works, skip_empty)
    kept = [each.row for each in answered]
    bad = bad_labels if isinstance(bad_labels, list | tuple | set) else [bad_labels]
    labels = labels_of(kept, layout.columns.get("label", "label"), list(map(str, bad)))
    scores = scores_of(kept, layout.columns.get("score", "score"), labels, bad_score)
    mark = _pass_mark(name, scores, pass_mark, bad_score == "high")
    answers = [
        _with_score(answer, score, mark, bad_score == "high")
        for answer, score in zip(_answers(answered, labels, layout), scores, strict=True)
    ]
    notes = [note if n == 1 else f"{note} ({n} times)" for note, n in reading.notes.items()]
    if left_out := reading.failed + len(rows) - len(answered):
        total = reading.failed + len(rows)
        notes.insert(
            0, f"Left out {left_out} of {total} with no response; the pass rate is of the rest."
        )
    notes += (*work_notes, *_long_columns(kept, layout))
    if bad_score == "high":
        notes.append("The existing grader's scores are negated, so that higher is better.")
    drawn = sample(answers, limit, None, seed)
    return QuestionSet(name, fingerprint(answers), drawn, tuple(notes), left_out / len(answers))


def _long_columns(rows: Sequence[Row], layout: LogColumns) -> Iterator[str]:
    """Yields a note of the columns that are neither shown to a model nor kept as metadata."""
    others = (item for row in rows for item in row.others(*layout.names()).items())
    if long := Counter(name for name, text in others if len(text) > MAX_METADATA_CHARACTERS):
        yield (
            f"These columns reach no model, and are too long to keep as metadata: {listed(long)}. "
            "--column gives one a role, such as context, system or steps."
        )


def _answered(name: str, rows: Sequence[LoggedRow], skip_empty: bool) -> list[LoggedRow]:
    empty = [each.row for each in rows if not each.logged.response]
    if len(empty) == len(rows):
        raise InputError(
            f"{name} has no response to grade. A table needs a filled 'response' column, and a "
            "chat must end with the assistant's message, unless you pass `whole_chats`."
        )
    if empty and not skip_empty:
        raise InputError(
            f"{empty[0].where}: there is no response ({len(empty)} of {len(rows)} have none). "
            "Fill them in, or leave them out with `skip_empty`."
        )
    return [each for each in rows if each.logged.response]


def _answers(
    works: Sequence[LoggedRow], labels: Sequence[int | None], layout: LogColumns
) -> Iterator[Question]:
    rows = [each.row for each in works]
    column = {role: layout.column(role) for role in layout.roles}
    contexts = {text: digest(text) for text in {row.text(column["context"]) for row in rows}}
    by_context = len(contexts) >= MIN_GROUPS
    by_prompt = len({row.text(column["prompt"]) for row in rows}) >= MIN_GROUPS
    seen: dict[str, tuple[str, int | None]] = {}
    copies: Counter[str] = Counter()
    for (row, logged), label in zip(works, labels, strict=True):
        prompt = row.required(column["prompt"])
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
            logged,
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


def _pass_mark(
    name: str, listed: Sequence[float | None], given: float | None, high_is_bad: bool
) -> float | None:
    """Returns the worst score with which the existing grader passes an answer."""
    if not (scores := {score for score in listed if score is not None}):
        if given is not None:
            raise InputError(f"`pass_mark` needs a 'score' column, and {name} has none.")
        return None
    if given is not None:
        return given
    if not 0 <= min(scores) <= max(scores) <= 1:
        raise InputError(
            f"The scores in {name} run from {min(scores):g} to {max(scores):g}. Give the "
            f"{'highest' if high_is_bad else 'lowest'} that passes with `pass_mark`."
        )
    # Inspect's half mark means partly correct, which is no pass.
    return float(not high_is_bad) if scores <= {0, 0.5, 1} else 0.5


def _with_score(
    answer: Question, score: float | None, mark: float | None, negate: bool
) -> Question:
    if mark is None or not answer.logged:
        return answer
    if negate:
        score, mark = None if score is None else 0.0 - score, 0.0 - mark
    return replace(answer, logged=replace(answer.logged, score=score, pass_mark=mark))
