"""MMLU (Hendrycks et al. 2021), and other tables of options with the answer's letter or index."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from moot.datasets.published.base import PublishedSet
from moot.datasets.rows import Item, Row
from moot.errors import InputError

_MMLU_HEADER = ("question", "a", "b", "c", "d", "answer")
# These make no sense once the other options are gone.
_REFERS_TO_OTHERS = re.compile(
    r"\b(?i:(all|none|both|neither|either|any) of (the above|these)|all the above)\b"
    r"|^((?i:both|neither) )?[A-D],? (and|or|nor) [A-D]\b"
)


class MMLU(PublishedSet):
    columns = (_MMLU_HEADER,)

    def implied_header(self, cells: Sequence[str]) -> Sequence[str]:
        fits = len(cells) == len(_MMLU_HEADER) and cells[-1].strip().upper() in tuple("ABCD")
        return _MMLU_HEADER if fits else ()

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        options = [row.text(option) for option in "abcd"]
        correct, wrong = split_options(row, options, letter_index(row, row.text("answer")))
        yield item_with_metadata(row, correct, wrong, _MMLU_HEADER)


class ListedOptions(PublishedSet):
    """A table with its options in a list, such as MMLU on the hub or moot's own output."""

    columns = (("question", "choices", "answer"), ("question", "options", "answer"))

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        name = "choices" if "choices" in row.cells else "options"
        options, answer = row.cells[name], row.cells["answer"]
        if not isinstance(options, list | tuple):
            raise InputError(f"{row.where}: {name!r} must be a list, as JSON and Parquet can hold.")
        index = answer if type(answer) is int else letter_index(row, str(answer), "ABCDEFGHIJ")
        yield item_with_metadata(row, *split_options(row, options, index), (name, "answer"))


def split_options(row: Row, options: Sequence[Any], answer: int) -> tuple[str, tuple[str, ...]]:
    """Returns the correct option, and the wrong ones that make sense beside it alone."""
    if not 0 <= answer < len(options):
        raise InputError(f"{row.where}: answer {answer} is not one of the {len(options)} options.")
    texts = [row.as_text(option) for option in options]
    correct = texts.pop(answer)
    if _REFERS_TO_OTHERS.search(correct):
        return correct, ()
    return correct, tuple(text for text in texts if not _REFERS_TO_OTHERS.search(text))


def letter_index(row: Row, letter: str, letters: str = "ABCD") -> int:
    if letter.upper() not in tuple(letters):
        raise InputError(
            f"{row.where}: the answer {letter!r} is not a letter from A to {letters[-1]}."
        )
    return letters.index(letter.upper())


def item_with_metadata(
    row: Row, correct: str, wrong: tuple[str, ...], used: Sequence[str], prose: bool = False
) -> Item:
    """Returns the row's question, with every column that is not `used` as its metadata.

    Users' own tables have these layouts too, so by default the options may be code or formulas.
    """
    passage = row.text("passage") or row.text("article")
    metadata = row.others("question", "passage", "article", "id", "group", "metadata", *used)
    if isinstance(nested := row.cells.get("metadata"), dict):
        metadata |= Row(row.where, nested).others()
    question, id, group = row.required("question"), row.text("id"), row.text("group")
    return Item(row.where, question, correct, wrong, passage, id, group, metadata, prose=prose)
