"""Finding features of style that give away which option is right."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import sqrt

from moot.records import Question

# A feature is reported if it scores above this, on many questions or far beyond chance.
MAX_SCORE, MANY_QUESTIONS, STANDARD_ERRORS = 0.6, 100, 3

_FEATURES: Mapping[str, Callable[[str], bool]] = {
    "an opening capital": lambda text: text.lstrip()[:1].isupper(),
    "a closing full stop": lambda text: text.endswith(tuple(".\u3002\u0964\u06d4")),
}


def style_notes(questions: Sequence[Question]) -> Iterator[str]:
    """Yields a note on each giveaway. A pair that a feature cannot tell apart scores a half."""
    pairs = [q.options[:: -1 if q.answer else 1] for q in questions if len(q.options) == 2]
    for feature, has in _FEATURES.items():
        counts = Counter(has(right) - has(wrong) for right, wrong in pairs)
        if not (lead := counts[1] - counts[-1]):
            continue
        score = (len(pairs) + abs(lead)) / (2 * len(pairs))
        beyond_chance = abs(lead) >= STANDARD_ERRORS * sqrt(counts[1] + counts[-1])
        if score > MAX_SCORE and (len(pairs) >= MANY_QUESTIONS or beyond_chance):
            which = "with" if lead > 0 else "without"
            yield f"Always picking the option {which} {feature} scores {score:.0%}."
