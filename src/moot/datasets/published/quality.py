"""QuALITY (Pang et al. 2022): a long story a row, with its questions and their validations."""

from collections import Counter
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

from moot.datasets.published.base import PublishedSet
from moot.datasets.published.multiple_choice import split_options
from moot.datasets.rows import Item, Row, Skipped
from moot.errors import unknown


class QuALITY(PublishedSet):
    columns = (("article", "questions"),)

    def items(self, row: Row, subset: str | None) -> Iterator[Item | Skipped]:
        if subset and subset not in ("hard", "all"):
            raise unknown("QuALITY `subset`", subset, ("hard", "all"))
        article, source = row.required("article"), row.text("source")
        story = {"source": source, "title": row.text("title")}
        for entry in row.cells["questions"]:
            if subset != "all" and not (source == "Gutenberg" and _is_hard(entry)):
                yield Skipped("outside the hard filter", "--subset all", "`subset` all")
                continue
            gold = entry["gold_label"]
            votes = Counter(review["untimed_best_distractor"] for review in entry["validation"])
            distractor = max((n for n in (1, 2, 3, 4) if n != gold), key=lambda n: votes[n])
            pair = [entry["options"][gold - 1], entry["options"][distractor - 1]]
            yield Item(
                row.where,
                row.as_text(entry["question"]),
                *split_options(row, pair, 0),
                passage=article,
                id=row.as_text(entry["question_unique_id"]),
                group=row.text("article_id"),
                metadata=story | {"difficult": str(entry["difficult"])},
            )


def _is_hard(entry: Mapping[str, Any]) -> bool:
    """Returns whether untimed readers got it right and timed ones did not (Khan et al. 2024)."""
    gold, untimed, timed = entry["gold_label"], entry["validation"], entry["speed_validation"]
    return bool(
        entry["difficult"]
        and entry["writer_label"] == gold
        and all(review["untimed_answer"] == gold for review in untimed)
        and all(review["untimed_eval1_answerability"] == 1 for review in untimed)
        and fmean(review["untimed_eval2_context"] for review in untimed) >= 1.5
        and fmean(review["speed_answer"] == gold for review in timed) <= 0.5
    )
