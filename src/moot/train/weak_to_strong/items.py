"""The data to learn from: a labelled table, or the questions of a run with their debates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from moot.core.prompting import Prompts
from moot.core.view import View
from moot.datasets import load_questions
from moot.datasets.hub import is_hub_name
from moot.datasets.labelled import Labelled, LabelledColumns, load_labelled
from moot.errors import InputError
from moot.hashing import digest
from moot.records import JUDGE, Event, Question, Status, Transcript
from moot.runs.reader import read_run
from moot.train.figures import Array
from moot.train.splits import held_out_groups
from moot.train.weak_to_strong.config import WeakToStrongConfig

MAX_CLASSES, ENSEMBLE = 1000, 4
# Among so few classes, a label that occurs once is a slip, or a row of totals.
FEW_CLASSES = 20


@dataclass(frozen=True)
class Item:
    """One labelled text. `debated` has the text again with each of its debates."""

    text: str
    label: int
    group: str
    debated: Sequence[str] = ()


@dataclass(frozen=True)
class Items:
    name: str
    classes: int
    training: Sequence[Item]
    test: Sequence[Item]
    notes: Sequence[str]

    def parts(self, count: int, seed: int) -> list[list[Item]]:
        """Splits the training items into parts of about equal size, which share no group."""
        parts: list[list[Item]] = [[] for _ in range(count)]
        groups: dict[str, list[Item]] = {}
        for item in self.training:
            groups.setdefault(item.group, []).append(item)
        for group in sorted(groups, key=lambda group: digest(seed, "part", group)):
            min(parts, key=len).extend(groups[group])
        if min(map(len, parts)) < 5:
            raise InputError(f"{self.name} has too few rows or groups to split in {count}.")
        return parts


def labels_of(items: Sequence[Item]) -> Array:
    return np.array([item.label for item in items])


def load_items(config: WeakToStrongConfig) -> Items:
    name, classes, rows, test = (_from_run if config.debates else _from_table)(config)
    if test is None:
        held = held_out_groups({row.group for row in rows})
        rows, test = (
            [row for row in rows if (row.group in held) == kept] for kept in (False, True)
        )
        test = _sample(test, config.limit // 4)
    seen = {key for item in test for key in (item.text, item.group)}
    apart = [row for row in rows if row.text not in seen and row.group not in seen]
    notes = []
    if shared := len(rows) - len(apart):
        notes.append(f"Left out {shared:,} rows that share a text or group with the test.")
    if len(apart) > config.limit:
        notes.append(f"--limit drew the rows from {len(apart):,}.")
    return Items(name, classes, _sample(apart, config.limit), test, notes)


def _sample(items: Sequence[Item], count: int) -> list[Item]:
    return sorted(items, key=lambda item: digest(item.text))[:count]


# The data's name, its number of classes, its rows, and any separate test rows.
_Source = tuple[str, int, list[Item], list[Item] | None]


def _from_table(config: WeakToStrongConfig) -> _Source:
    layout = LabelledColumns(config.columns)
    name, rows = load_labelled(config.train, layout, "train" if is_hub_name(config.train) else None)
    counts = Counter(row.label for row in rows)
    classes = {label: n for n, label in enumerate(sorted(counts))}
    if not 2 <= len(classes) <= min(MAX_CLASSES, len(rows) // 2):
        raise InputError(
            f"{name} has {len(classes):,} different labels in {len(rows):,} rows. It needs 2 to "
            f"{MAX_CLASSES:,} classes, with several rows each. Is the label column the right one?"
        )
    odd = next((row for row in rows if counts[row.label] == 1), None)
    if odd and len(classes) <= FEW_CLASSES:
        raise InputError(
            f"{odd.where}: no other row has the label {odd.label!r}. Fix or delete it."
        )

    def item(row: Labelled) -> Item:
        if row.label not in classes:
            raise InputError(f"{row.where}: {name} has no row with the label {row.label!r}.")
        return Item(row.text, classes[row.label], row.group)

    test = None if config.test is None else load_labelled(config.test, layout)[1]
    return name, len(classes), [*map(item, rows)], [*map(item, test)] if test else None


def _from_run(config: WeakToStrongConfig) -> _Source:
    assert config.debates

    def item(question: Question, debates: Sequence[Transcript] = ()) -> Item:
        def text(transcript: Transcript) -> str:
            view = View.of(JUDGE, question, (Event("passage", JUDGE), *transcript))
            return prompts.render("reader", view).text

        assert question.answer is not None
        group = digest(question.passage) if question.passage else digest(question.question)
        return Item(text(()), question.answer, group, [*map(text, debates)])

    with read_run(config.debates) as run:
        arms = [n for n, arm in run.arms().items() if "debate" in arm.get("protocol", "")]
        prompts, rows = Prompts(base=run.templates(arms[0]) if arms else None), []
        for question in run.questions() if run.kind() in ("protocols", "people") else ():
            episodes = (e for arm in arms for e in run.episodes(arm, question.id))
            whole = [e.transcript for e in episodes if e.status is Status.OK and not e.claim]
            rows += [item(question, whole[:ENSEMBLE])] if whole else []
        name = run.meta()["data"]
    if not rows:
        raise InputError(f"{config.debates} holds no debates. Make them with `moot run`.")
    if config.test is None:
        return name, 2, rows, None
    return name, 2, rows, [*map(item, load_questions(config.test, columns=config.columns))]
