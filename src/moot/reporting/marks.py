"""What marked a run's free-form answers, in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from moot.records import Question
from moot.stats.truth import free_form_answers, mark_of

_MARKED = {
    "equality": "marked by equality",
    "expert": "marked by an expert",
    "function": "marked by the function {}",
    "model": "model-labelled by {}",
}


def mark_notes(outcomes: pl.DataFrame, questions: Sequence[Question]) -> Iterator[str]:
    """Yields the count of each kind of mark, unless equality marked every answer."""
    marks = [mark_of(*answer) for answer in free_form_answers(outcomes, questions)]
    counts = Counter(_MARKED[m.by].format(m.name) if m else "unlabelled" for m in marks)
    if counts.keys() - {_MARKED["equality"]}:
        parts = ", ".join(f"{count:,} {how}" for how, count in counts.most_common())
        yield f"Free-form answers: {parts}."
    if "unlabelled" in counts:
        yield (
            "To mark the unlabelled answers, run `moot label RUN` for an expert's sheet, or "
            "`moot mark RUN MARKER` with a model or a function."
        )
