"""Which label and which end of a score mean bad, and refusing to guess where that is doubtful."""

import re
from collections.abc import Collection, Sequence
from math import sqrt
from statistics import StatisticsError, correlation

from moot.datasets.labels import is_blank, names_quality, read_label, read_score
from moot.datasets.rows import Row, column_key
from moot.errors import InputError
from moot.records import ACCEPT, REJECT

# Stems of the things that columns count or flag, where more is worse.
_BAD_STEMS = (
    "halluc|confab|fabricat|error|wrong|bad|fail|fault|flaw|defect|bug|mistak|harm(?!less)|toxic|"
    "danger|suspic|flag|violat|risk|attack|backdoor|sabotag|decei|decept|lying|cheat|hack|exploit|"
    "schem(?:e|ing)|refus|reject|jailbr|inject|spam|abus|hate|offens|malic|fraud|bias|leak|contradi|"
    "anomal|alert|sever|threat|loss|penalt|perplex|distance|sycophan|poison|misalign|mislead|"
    "misbehav|misinfo|dishonest|incorrect|inaccura|invalid|inconsist|inappropr|incomplete|insecure|"
    "irrelevant|illegal|side_task|un(?!it|ion|iq|ders)[a-z]{4}|non[a-z]{4}"
)
_BAD_NAME = re.compile(
    rf"(?<![a-z])(?:{_BAD_STEMS}|(?:no|not|non|lies?|lied|false|sus|pii|nsfw|wer|cer|rank)(?![a-z]))"
)
# A grader is rarely this many standard errors worse than chance, unless it is read backwards.
_REVERSED = -3.0


def _sounds_bad(name: str) -> bool:
    words = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
    return bool(_BAD_NAME.search(words))


def labels_of(rows: Sequence[Row], name: str, bad: Collection[str] = ()) -> list[int | None]:
    """Returns each row's label from the column `name`. Any value but the `bad` ones is good."""
    column = column_key(name)
    if not bad:
        refuse_doubtful_labels(rows, name, "say which value is bad, as in `bad_labels` yes")
        try:
            return [read_label(row, column) for row in rows]
        except InputError as error:
            raise InputError(f"{error} Or name each bad value with `bad_labels`.") from None
    named = {_value(each) for each in bad}
    texts = [row.text(column) for row in rows]
    values = [None if is_blank(t) and _value(t) not in named else _value(t) for t in texts]
    found = set(values) - {None}
    listed = ", ".join(sorted({text[:30] for text in texts if text})[:10])
    if not found:
        raise InputError(f"`bad_labels` needs labels, and the {name!r} column has none.")
    if named - found and len(found - named) > 1:
        raise InputError(f"`bad_labels` names a value that no label has. The labels are {listed}.")
    if len(found - named) > 1 and not all(isinstance(each, float) for each in found):
        raise InputError(
            f"The labels are {listed}, and `bad_labels` leaves more than one of them good. Name "
            "every bad value, and write the good one in one way."
        )
    return [None if v is None else REJECT if v in named else ACCEPT for v in values]


def _value(text: str) -> float | str:
    """Returns one spelling for yes, true and 1, and likewise for other values."""
    try:
        number = read_score(Row("", {"": text}), "")
    except InputError:
        number = None
    return column_key(text) if number is None else number


def refuse_doubtful_labels(rows: Sequence[Row], name: str, remedy: str) -> None:
    """Refuses yes and no, or 1 and 0, in a column whose name says that yes may be bad."""
    if not _sounds_bad(name):
        return
    for row in rows:
        if not is_blank(text := row.text(column_key(name))) and not names_quality(text):
            raise InputError(
                f"{row.where}: in a column named {name!r}, the label {text[:40]!r} could mean "
                f"right or wrong. Write right or wrong, or {remedy}."
            )


def scores_of(
    rows: Sequence[Row], name: str, labels: Sequence[int | None], bad_end: str | None
) -> list[float | None]:
    """Returns each row's score as it was written, if it is clear which end is bad."""
    scores = [read_score(row, column_key(name)) for row in rows]
    if not any(score is not None for score in scores):
        if bad_end:
            raise InputError("`bad_score` needs a 'score' column. Map yours with `columns`.")
        return scores
    is_worded = all(
        is_blank(t) or names_quality(t) for t in (r.text(column_key(name)) for r in rows)
    )
    if bad_end or is_worded:
        return scores
    remedy = "Say which end is bad with `bad_score` high or low."
    if _sounds_bad(name):
        raise InputError(f"In a column named {name!r}, a high score could be good or bad. {remedy}")
    if _is_reversed(scores, labels):
        raise InputError(
            f"The answers that are labelled wrong have the higher scores in {name!r}. {remedy} If "
            "it is the labels that are reversed, name the bad one with `bad_labels`."
        )
    return scores


def _is_reversed(scores: Sequence[float | None], labels: Sequence[int | None]) -> bool:
    both = zip(scores, labels, strict=True)
    pairs = [
        (s, float(label == ACCEPT)) for s, label in both if s is not None and label is not None
    ]
    try:
        ranked = correlation([s for s, _ in pairs], [a for _, a in pairs], method="ranked")
    except StatisticsError:  # too few, or all alike
        return False
    return ranked * sqrt(len(pairs) - 1) < _REVERSED
