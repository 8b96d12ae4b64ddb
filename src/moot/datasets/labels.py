"""Reading labels and scores, as people and graders write them."""

import re
from math import isfinite

from moot.datasets.rows import Row
from moot.errors import InputError
from moot.records import ACCEPT, REJECT

_RIGHT = "right correct true yes y pass passed good accept accepted ok c"
_WRONG = "wrong incorrect false no n fail failed bad reject rejected i"
_WORDS = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)
_BLANK = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unsure", "skip")


def is_blank(text: str) -> bool:
    return text.casefold() in _BLANK


def names_quality(text: str) -> bool:
    """Returns whether a word says good or bad whatever its column is called, as yes does not."""
    return text.casefold() in _WORDS.keys() - {"true", "false", "yes", "no", "y", "n"}


def read_score(row: Row, column: str) -> float | None:
    """Returns the cell's number, 1 or 0 for a word such as pass or fail, or None if it is blank."""
    text = row.text(column).casefold()
    if text in _BLANK:
        return None
    if (score := _number(text)) is None:
        raise InputError(
            f"{row.where}: the score {row.text(column)[:40]!r} is no plain number, pass or fail. "
            "Fix it, or leave the scores out with `columns` score=''."
        )
    return score


def read_label(row: Row, column: str) -> int | None:
    text = row.text(column).casefold()
    if text in _BLANK:
        return None
    if (number := _number(text)) not in (0, 1):
        raise InputError(
            f"{row.where}: the label {row.text(column)[:40]!r} is neither right nor wrong. "
            "Write right or wrong (or 1 or 0), or leave it empty."
        )
    return ACCEPT if number else REJECT


def _number(text: str) -> float | None:
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):  # the comma may mark thousands or decimals
        return None
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    return number if isfinite(number) else None
