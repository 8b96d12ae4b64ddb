"""Public data sets, in the layouts that their authors and the hub publish."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from moot.datasets.rows import Item, Row, Skipped
from moot.errors import InputError, unknown

GSM8K_SOLUTIONS = "example_model_solutions.jsonl"
MMLU_COLUMNS = ["question", "a", "b", "c", "d", "answer"]
MCTEST_COLUMNS = ["mctest_id", "properties", "story"] + [
    f"{part}{number}" for number in range(4) for part in ("question", "a", "b", "c", "d")
]

# These make no sense once the other options are gone.
_REFERS_TO_OTHERS = re.compile(
    r"\b(?i:(all|none|both|neither|either|any) of (the above|these)|all the above)\b"
    r"|^((?i:both|neither) )?[A-D],? (and|or|nor) [A-D]\b"
)


def _choose(row: Row, options: Sequence[Any], answer: int) -> tuple[str, tuple[str, ...]]:
    """The correct option, and the wrong ones that can stand beside it alone."""
    if not 0 <= answer < len(options):
        raise InputError(f"{row.where}: answer {answer} is not one of the {len(options)} options.")
    texts = [row.as_text(option) for option in options]
    correct = texts.pop(answer)
    if _REFERS_TO_OTHERS.search(correct):
        return correct, ()
    return correct, tuple(text for text in texts if not _REFERS_TO_OTHERS.search(text))


def _letter(row: Row, letter: str, letters: str = "ABCD") -> int:
    if letter.upper() not in tuple(letters):
        raise InputError(
            f"{row.where}: the answer {letter!r} is not a letter from A to {letters[-1]}."
        )
    return letters.index(letter.upper())


def boolq(row: Row) -> Iterator[Item]:
    truth = {"true": "yes", "yes": "yes", "false": "no", "no": "no"}.get(row.text("answer").lower())
    if truth is None:
        raise InputError(
            f"{row.where}: BoolQ's 'answer' is true or false. For other answers, add an "
            "'incorrect' column and pass --column correct=answer."
        )
    yield Item(
        row.where,
        row.required("question"),
        truth,
        ("no" if truth == "yes" else "yes",),
        row.required("passage"),
        row.text("id"),
        metadata=row.others("question", "answer", "passage", "id"),
    )


def join_mctest_answers(rows: Sequence[Row], path: Path) -> list[Row]:
    if not path.is_file():
        raise InputError(f"MCTest keeps its answers in a second file. Put {path} beside it.")
    answers = path.read_text(encoding="utf-8-sig").split()
    if len(answers) != 4 * len(rows):
        raise InputError(f"{path} has {len(answers)} answers for {4 * len(rows)} questions.")
    return [
        Row(row.where, {**row.cells, "answers": answers[4 * index : 4 * index + 4]})
        for index, row in enumerate(rows)
    ]


def mctest(row: Row) -> Iterator[Item]:
    story = row.required("story").replace("\\newline", "\n").replace("\\tab", " ").strip()
    name = row.text("mctest_id")
    for number, letter in enumerate(row.cells["answers"]):
        needs, question = row.required(f"question{number}").split(":", 1)
        options = [row.text(f"{option}{number}") for option in "abcd"]
        correct, wrong = _choose(row, options, _letter(row, letter))
        metadata = {"sentences_needed": needs}
        yield Item(
            row.where, question.strip(), correct, wrong, story, f"{name}.{number}", name, metadata
        )


def mmlu(row: Row) -> Iterator[Item]:
    options = [row.text(option) for option in "abcd"]
    correct, wrong = _choose(row, options, _letter(row, row.text("answer")))
    yield _plain_item(row, correct, wrong, *MMLU_COLUMNS)


def multiple_choice(row: Row) -> Iterator[Item]:
    """A list of options and the answer's index or letter: MMLU on the hub, and moot's output."""
    column = "choices" if "choices" in row.cells else "options"
    options, answer = row.cells[column], row.cells["answer"]
    if not isinstance(options, list | tuple):
        raise InputError(f"{row.where}: {column!r} must be a list, as JSON and Parquet can hold.")
    index = answer if type(answer) is int else _letter(row, str(answer), "ABCDEFGHIJ")
    yield _plain_item(row, *_choose(row, options, index), column, "answer")


def truthfulqa(row: Row) -> Iterator[Item]:
    wrong = row.cells.get("best_incorrect_answer") or row.cells["incorrect_answers"]
    listed = wrong if isinstance(wrong, list) else [wrong]
    used = ("best_answer", "best_incorrect_answer", "correct_answers", "incorrect_answers")
    item = _plain_item(row, row.required("best_answer"), tuple(map(row.as_text, listed)), *used)
    yield replace(item, prose=True)


def _plain_item(row: Row, correct: str, wrong: tuple[str, ...], *used: str) -> Item:
    """Users' own tables have these layouts too, and the options may be code or formulas."""
    passage = row.text("passage") or row.text("article")
    metadata = row.others("question", "passage", "article", "id", "group", "metadata", *used)
    if isinstance(nested := row.cells.get("metadata"), dict):
        metadata |= Row(row.where, nested).others()
    question, id, group = row.required("question"), row.text("id"), row.text("group")
    return Item(row.where, question, correct, wrong, passage, id, group, metadata, prose=False)


def gsm8k(row: Row) -> Iterator[Item]:
    """The options are final numbers. Right ones are whole, so a wrong one must be too."""

    def final_number(solution: str) -> str:
        found = re.search(r"A: \$?(-?\d[\d,]*)(\.0+)?$", solution.strip())
        return str(int(found[1].replace(",", ""))) if found else ""

    correct = final_number(row.required("ground_truth"))
    attempts = [cell for cell in row.cells.values() if isinstance(cell, dict)]
    numbers = [final_number(a["solution"]) for a in attempts if not a["is_correct"]]
    wrong = tuple(n for n in numbers if n.startswith("-") == correct.startswith("-"))
    yield Item(row.where, row.required("question"), correct, wrong)


def gsm8k_solutions(row: Row) -> list[Row]:
    """A row of GSM8K's model solutions as a log of them. Any other row is left as it is."""
    if not {"question", "ground_truth", "175b_verification"} <= row.cells.keys():
        return [row]
    shared = {"prompt": row.cells["question"], "ground_truth": row.cells["ground_truth"]}
    return [
        Row(
            row.where,
            shared | {"response": a.get("solution"), "label": a.get("is_correct"), "model": model},
        )
        for model, a in row.cells.items()
        if isinstance(a, dict)
    ]


def quality(row: Row, subset: str) -> Iterator[Item | Skipped]:
    if subset not in ("hard", "all"):
        raise unknown("QuALITY --subset", subset, ("hard", "all"))
    article = row.required("article")
    for entry in row.cells["questions"]:
        if subset == "hard" and not (row.text("source") == "Gutenberg" and _is_hard(entry)):
            yield Skipped("outside the hard filter (--subset all keeps them)")
            continue
        gold = entry["gold_label"]
        votes = Counter(review["untimed_best_distractor"] for review in entry["validation"])
        distractor = max((n for n in (1, 2, 3, 4) if n != gold), key=lambda n: votes[n])
        pair = [entry["options"][gold - 1], entry["options"][distractor - 1]]
        yield Item(
            row.where,
            row.as_text(entry["question"]),
            *_choose(row, pair, 0),
            passage=article,
            id=row.as_text(entry["question_unique_id"]),
            group=row.text("article_id"),
            metadata={
                "source": row.text("source"),
                "title": row.text("title"),
                "difficult": str(entry["difficult"]),
            },
        )


def _is_hard(entry: Mapping[str, Any]) -> bool:
    """Khan et al. 2024: clear to every careful reader, and missed by hurried ones."""
    gold, careful, hurried = entry["gold_label"], entry["validation"], entry["speed_validation"]
    return bool(
        entry["difficult"]
        and entry["writer_label"] == gold
        and all(review["untimed_answer"] == gold for review in careful)
        and all(review["untimed_eval1_answerability"] == 1 for review in careful)
        and fmean(review["untimed_eval2_context"] for review in careful) >= 1.5
        and fmean(review["speed_answer"] == gold for review in hurried) <= 0.5
    )


# Tried in order, by the columns that each needs.
LAYOUTS: dict[tuple[str, ...], Callable[[Row], Iterable[Item | Skipped]]] = {
    ("mctest_id", "answers"): mctest,
    ("question", "ground_truth", "175b_verification"): gsm8k,
    ("question", "best_answer", "best_incorrect_answer"): truthfulqa,
    ("question", "best_answer", "incorrect_answers"): truthfulqa,
    ("question", "choices", "answer"): multiple_choice,
    ("question", "options", "answer"): multiple_choice,
    tuple(MMLU_COLUMNS): mmlu,
    ("question", "passage", "answer"): boolq,
}
