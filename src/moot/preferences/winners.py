"""Reading which response of each pair was preferred, as people and tools write it."""

from collections.abc import Sequence

from moot.datasets.rows import Row, column_key
from moot.errors import InputError
from moot.preferences.columns import SIDES, PairColumns

TIE = 2
_BLANK = ("", "?", "_", "na", "n/a", "#n/a", "nan", "null", "unsure", "skip")
_WORDS = (
    ("a", "model_a", "response_a", "first", "left"),
    ("b", "model_b", "response_b", "second", "right"),
    ("tie", "tie_(bothbad)", "both_bad", "bothbad", "both_good", "draw", "equal", "neither"),
)
_NUMBERS = {"1": 0, "2": 1, "1.5": TIE}
# Chatbot Arena's tables on Kaggle put a 1 in one of these columns.
_ONE_HOT = ("winner_model_a", "winner_model_b", "winner_tie")


def winners(rows: Sequence[Row], layout: PairColumns) -> list[int | None]:
    """Returns 0, 1, `TIE` or None for each row. The first response in the log is 0."""
    column, sides = layout.column("winner"), [layout.column(role) for role in SIDES]
    labels = [_label(row, column) for row in rows]
    # A 1 could mean the second response, as it does where labels are counted from 0.
    numbers = _NUMBERS if "2" in labels or sides[0].endswith("1") else {}

    def winner(row: Row, label: str) -> int | None:
        if label in _BLANK:
            return None
        models = [column_key(row.text(layout.column(role))) for role in ("model_a", "model_b")]
        names = [*zip(sides, models, strict=True), ()]
        found = {n for n, words in enumerate(_WORDS) if label in (*words, *names[n])}
        found |= {numbers[label]} if label in numbers else set()
        if len(found) != 1:
            raise InputError(
                f"{row.where}: the preference {(row.text(column) or label)[:40]!r} does not say "
                "which response won. Write a, b or tie, or leave the preferences out with "
                "`columns` winner=''."
            )
        return found.pop()

    return list(map(winner, rows, labels, strict=True))


def _label(row: Row, column: str) -> str:
    if column and column not in row.cells:
        marked = (name for name in _ONE_HOT if row.text(name).casefold() in ("1", "1.0", "true"))
        return " and ".join(name.removeprefix("winner_") for name in marked)
    return column_key(row.text(column)).removesuffix(".0")
