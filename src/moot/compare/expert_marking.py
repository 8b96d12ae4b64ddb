"""The sheet on which an expert marks a run's free-form answers, and the marks that come back."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from moot.compare.markers import correct_answer
from moot.compare.marking import store_marks, unmarked_for
from moot.datasets.loading import Data
from moot.datasets.sheets import read_labels, write_sheet
from moot.errors import InputError
from moot.files import replacing
from moot.hashing import digest
from moot.records import ACCEPT, GRADES, LABEL_NAMES, Logged, Question
from moot.runs.reader import Reader, read_run
from moot.runs.sheets import Sheet, new_sheet_path
from moot.runs.store import open_store
from moot.stats.truth import free_form_answers, mark_of


def draw_sheet(folder: Path, size: int, path: Path | None) -> Sheet:
    """Writes a sheet of up to `size` unlabelled answers, or of all of them for a size of 0.

    Once no answer is unlabelled, the sheet has model-labelled ones.
    """
    path = new_sheet_path(folder, path)
    with read_run(folder) as run:
        answers = unmarked_for(run, "model")
        wanted = [answer for answer in answers if not mark_of(*answer)] or answers
        drawn = sorted(wanted, key=lambda answer: _id(*answer))[: size or None]
        rows = [replace(_row(q, claim), passage=run.passage(q.id)) for q, claim in drawn]
    if not rows:
        raise InputError(f"Every free-form answer in {folder} is already marked.")
    with replacing(path) as draft:
        write_sheet(draft, rows, stratified=False)
    return Sheet(path, len(rows), 0)


def join_labels(folder: Path, labels: Data, columns: Mapping[str, str], overrule: bool) -> None:
    """Stores all of the marks, or none."""
    source = Path(labels).name if isinstance(labels, str | Path) else "rows"
    with open_store(folder) as store:
        answers, marks = _answers(store), _expert_marks(store)
        rows = {id: _row(*answer) for id, answer in answers.items()}
        if not (given := read_labels(labels, rows, (), columns)):
            raise InputError(f"{source} has no label yet. Write right or wrong beside each id.")
        for id, label in given.items():
            (question, claim), right = answers[id], label == ACCEPT
            if marks.get((question.id, claim), right) != right and not overrule:
                raise InputError(
                    f"{source} has a conflicting label: id {id!r} is {LABEL_NAMES[label]} there, "
                    f"and {LABEL_NAMES[1 - label]} in the run. No label was stored. Correct the "
                    "file, or pass `replace` if it is right."
                )
            marks[question.id, claim] = right
        store_marks(store, "expert", "", marks)


def carry_over(source: Path, folder: Path) -> None:
    """Brings an expert's marks of the answers that are the same in both runs."""
    with read_run(source) as other:
        given = _expert_marks(other)
        answers = _answers(other) if given else {}
        theirs = {id: given.get((question.id, claim)) for id, (question, claim) in answers.items()}
    if theirs:
        with open_store(folder) as store:
            same = {(q.id, claim): theirs.get(id) for id, (q, claim) in _answers(store).items()}
            store_marks(store, "expert", "", {**same, **_expert_marks(store)})


def _id(question: Question, claim: str) -> str:
    """The id starts with a word, so that no spreadsheet reads it as a number."""
    return f"answer-{digest(question.id, question.question, correct_answer(question), claim)[:12]}"


def _row(question: Question, claim: str) -> Question:
    logged = Logged(claim, reference=correct_answer(question))
    return Question(_id(question, claim), question.question, GRADES, logged=logged)


def _answers(run: Reader) -> dict[str, tuple[Question, str]]:
    found = free_form_answers(run.outcomes(), run.questions(with_passages=False))
    return {_id(*answer): answer for answer in found}


def _expert_marks(run: Reader) -> dict[tuple[str, str], bool]:
    return {
        (id, claim): mark.right
        for id, marks in run.marks().items()
        for claim, mark in marks.items()
        if mark.by == "expert"
    }
