"""Making two-option questions, in an order and a style that do not give the answer away."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from moot.datasets.giveaways import style_notes
from moot.datasets.images import unshown
from moot.datasets.rows import Item, Skipped
from moot.errors import InputError
from moot.hashing import digest, seed_from
from moot.records import Question


def to_questions(
    source: str, items: Iterable[Item | Skipped], seed: int, needs_incorrect: bool = True
) -> tuple[list[Question], tuple[str, ...]]:
    """Returns the questions, and notes on those left out and on what gives the answers away."""
    questions: list[Question] = []
    skipped: Counter[Skipped] = Counter()
    seen: dict[str, str] = {}
    lacking_images = 0
    passage_key = cache(lambda passage: digest(passage.split())[:12])
    for item in items:
        if isinstance(item, Skipped):
            skipped[item] += 1
            continue
        options = sorted({item.correct, *item.wrong})
        id = item.id or digest(item.question, options, passage_key(item.passage))[:12]
        wrong = sorted({text for text in item.wrong if text and _differs(text, item)})
        if not item.correct or (needs_incorrect and not wrong):
            if not item.published:
                raise InputError(f"{item.where}: the two options are the same, or one is empty.")
            skipped[Skipped("with no usable wrong option")] += 1
        elif id in seen:
            if item.id or not item.published:
                what = f"id {id!r}" if item.id else "question"
                raise InputError(
                    f"{item.where}: duplicate {what}, first seen at {seen[id]}. "
                    "Delete one, or give them different ids."
                )
            skipped[Skipped("that repeat an earlier one")] += 1
        else:
            seen[id] = item.where.rpartition(", ")[2]
            group = item.group or (passage_key(item.passage) if item.passage else id)
            questions.append(_pair(item, id, group, wrong, seed))
            lacking_images += item.lacks_image
    if not questions:
        reasons = (why.note(count, in_error=True) for why, count in skipped.items())
        raise InputError(" ".join((f"{source} has no usable questions.", *reasons)))
    notes = tuple(why.note(count) for why, count in skipped.items())
    notes += unshown(lacking_images, len(questions), "questions")
    return questions, (*notes, *style_notes(questions))


def _pair(item: Item, id: str, group: str, wrong: list[str], seed: int) -> Question:
    options: tuple[str, ...] = (item.correct,)
    answer = 0
    if wrong:
        distractor = wrong[seed_from(seed, "distractor", id) % len(wrong)]
        answer = seed_from(seed, "position", id) % 2
        options = (item.correct, distractor)
        options = (_formatted_alike(*options) if item.prose else options)[:: -1 if answer else 1]
    return Question(id, item.question, options, answer, item.passage or None, group, item.metadata)


def _differs(wrong: str, item: Item) -> bool:
    """Returns whether an option differs from the correct one in more than the spacing of one line
    and, in prose, the closing full stop or opening capital."""
    options = (wrong, item.correct)
    if not item.prose:
        return len({text if "\n" in text else " ".join(text.split()) for text in options}) > 1
    first, second = (" ".join(_without_stop(text).split()) for text in options)
    return (first[:1].casefold(), first[1:]) != (second[:1].casefold(), second[1:])


def _without_stop(text: str) -> str:
    """Drops a closing full stop, but not one that ends `U.S.` or an ellipsis."""
    return text[:-1] if re.search(r"(^|\s)[^\s.]+(\.\d+)?\.$", text) else text


def _formatted_alike(*options: str) -> tuple[str, ...]:
    """Evens out the closing stop and opening capital, which often differ by who wrote which."""
    if not all(text.endswith(".") for text in options):
        options = tuple(map(_without_stop, options))
    if any(text[0].isupper() for text in options):
        # Only plain words: `pH`, `x = 2` and `f(x)` keep their case.
        plain_word = re.compile(r"(a|i|[^\W\dA-Z]{2,})('\w+|-\w+|,)?( (?![=+*/<>^-])|\.?$)")
        options = tuple(t[0].upper() + t[1:] if plain_word.match(t) else t for t in options)
    return options
