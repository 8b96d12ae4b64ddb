"""Habits of style that tell the right option from the wrong one, without reading either."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import sqrt

from moot.records import Question

# A habit is reported if it scores more than this, on so many questions or far beyond chance.
MOST_SCORED, MANY_QUESTIONS, STANDARD_ERRORS = 0.6, 100, 3

_HABITS: Mapping[str, Callable[[str], bool]] = {
    "an opening capital": lambda text: text.lstrip()[:1].isupper(),
    "a closing full stop": lambda text: text.endswith(tuple(".\u3002\u0964\u06d4")),
}


def style_notes(questions: Sequence[Question]) -> Iterator[str]:
    """Where both options have the habit, or neither, the pick is a guess and scores a half."""
    pairs = [q.options[:: -1 if q.answer else 1] for q in questions if len(q.options) == 2]
    for habit, has in _HABITS.items():
        counts = Counter(has(right) - has(wrong) for right, wrong in pairs)
        if not (lead := counts[1] - counts[-1]):
            continue
        score = (len(pairs) + abs(lead)) / (2 * len(pairs))
        beyond_chance = abs(lead) >= STANDARD_ERRORS * sqrt(counts[1] + counts[-1])
        if score > MOST_SCORED and (len(pairs) >= MANY_QUESTIONS or beyond_chance):
            which = "with" if lead > 0 else "without"
            yield f"Always picking the option {which} {habit} scores {score:.0%}."
