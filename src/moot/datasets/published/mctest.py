"""MCTest (Richardson et al. 2013): a story and four questions a row, with the answers apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from moot.datasets.columns import Columns
from moot.datasets.published.base import PublishedSet
from moot.datasets.published.multiple_choice import letter_index, split_options
from moot.datasets.rows import MAX_FILE_BYTES, Item, Row
from moot.errors import InputError
from moot.files import read_text

_HEADER = ["mctest_id", "properties", "story"] + [
    f"{part}{number}" for number in range(4) for part in ("question", "a", "b", "c", "d")
]


class MCTest(PublishedSet):
    columns = (("mctest_id", "answers"),)

    def implied_header(self, cells: Sequence[str]) -> Sequence[str]:
        return _HEADER if len(cells) == len(_HEADER) and re.match(r"mc\d+\.", cells[0]) else ()

    def with_second_file(self, rows: list[Row], path: Path, layout: Columns) -> list[Row]:
        if "mctest_id" not in rows[0].cells:
            return rows
        if not (key := path.with_suffix(".ans")).is_file():
            raise InputError(f"MCTest keeps its answers in a second file. Put {key} beside it.")
        answers = read_text(key, MAX_FILE_BYTES).split()
        if len(answers) != 4 * len(rows):
            raise InputError(f"{key} has {len(answers)} answers for {4 * len(rows)} questions.")
        return [
            Row(row.where, {**row.cells, "answers": answers[4 * index : 4 * index + 4]})
            for index, row in enumerate(rows)
        ]

    def items(self, row: Row, subset: str | None) -> Iterator[Item]:
        story = row.required("story").replace("\\newline", "\n").replace("\\tab", " ").strip()
        name = row.text("mctest_id")
        for number, letter in enumerate(row.cells["answers"]):
            needs, question = row.required(f"question{number}").split(":", 1)
            options = [row.text(f"{option}{number}") for option in "abcd"]
            correct, wrong = split_options(row, options, letter_index(row, letter))
            id, metadata = f"{name}.{number}", {"sentences_needed": needs}
            yield Item(row.where, question.strip(), correct, wrong, story, id, name, metadata)
