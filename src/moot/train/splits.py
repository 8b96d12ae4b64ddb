"""Questions to train on, and others to measure on that share no group with them."""

from dataclasses import dataclass

from moot.datasets import load_questions
from moot.datasets.loading import sample
from moot.errors import InputError
from moot.hashing import digest
from moot.records import Question
from moot.train.config import OnQuestionsConfig

HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    name: str
    fingerprint: str
    training: tuple[Question, ...]
    test: tuple[Question, ...]


def held_out_groups(groups: set[str]) -> set[str]:
    if len(groups) < 2:
        raise InputError("Some questions must be held out, so two groups or more are needed.")
    return set(sorted(groups, key=digest)[: max(1, round(HELD_OUT_SHARE * len(groups)))])


def split_questions(config: OnQuestionsConfig, most: int | None = None) -> Split:
    """`most` bounds the test questions if the config has no `limit`."""
    first = load_questions(config.data, columns=config.columns)
    if config.test is None:
        held, second = held_out_groups({question.group for question in first}), first
        training, test = ([q for q in first if (q.group in held) == kept] for kept in (False, True))
    else:
        second = load_questions(config.test, columns=config.columns)
        training, test = list(first), list(second)
        seen = {(question.question, question.passage) for question in training}
        if shared := next((q for q in test if (q.question, q.passage) in seen), None):
            raise InputError(f"The test question {shared.id} is also among those to train on.")
    # They are shuffled, since an evaluation may take only the first few.
    shuffled = sorted(sample(test, config.limit or most, None, 0), key=lambda q: digest(q.id))
    identity = digest(first.fingerprint, second.fingerprint)
    return Split(first.name, identity, tuple(training), tuple(shuffled))
