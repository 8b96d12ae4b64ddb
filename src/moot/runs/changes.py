"""Results are never mixed with, or replaced by, those of other questions or settings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from moot.errors import InputError
from moot.models.redaction import without_secrets
from moot.records import LABEL_NAMES, Question
from moot.runs.arms import SCREEN, flattened
from moot.runs.reader import Reader

# Arms whose names do not say otherwise are taken to agree on these.
SHARED = (
    *("judge", "debater", "rounds", "repeats"),
    *("words", "quote_words", "checks", "prompts", "hide_context"),
)


def refuse_changes(run: Reader, meta: Mapping[str, Any], arms: Mapping[str, Any]) -> None:
    stored = {name: settings for name, settings in run.arms().items() if run.finished(name)}
    if (stored or run.places() or run.labels()) and (
        changes := set(_changes(run.meta(), meta, stored, json.loads(json.dumps(arms))))
    ):
        raise InputError(
            f"{run.folder} holds a different experiment: {'; '.join(sorted(changes))}. "
            f"Choose a new folder with --out, and add --reuse {run.folder} to keep the calls "
            "that still apply."
        )


def refuse_conflicting_labels(run: Reader, answers: Sequence[Question]) -> None:
    """A label that is new in the logs must agree with any that an expert has given since."""
    joined, logged = run.labels(), run.logged_labels()
    for answer in answers if joined else ():
        label = answer.answer
        if label not in (None, logged.get(answer.id), joined.get(answer.id, label)):
            assert label is not None
            raise InputError(
                f"Conflicting labels: id {answer.id!r} is {LABEL_NAMES[label]} in the logs, and "
                f"was labelled {LABEL_NAMES[1 - label]} in {run.folder}. Correct the logs, or "
                "change the label with `moot label --join FILE --replace`."
            )


def _changes(
    old: Mapping[str, Any],
    new: Mapping[str, Any],
    stored: Mapping[str, Any],
    arms: Mapping[str, Any],
) -> Iterator[str]:
    if old["seed"] != new["seed"]:
        yield f"seed was {old['seed']} and is now {new['seed']}"
    elif old["fingerprint"] != new["fingerprint"]:
        yield f"the questions differ from those that it read from {old['data']}"
    for (old_name, was), (name, now) in product(stored.items(), arms.items()):
        if old_name == name:
            yield from _differences(was, now)
        elif old_name == was["protocol"] != SCREEN and name == now["protocol"] != SCREEN:
            shared = [key for key in SHARED if key in was and key in now]
            yield from _differences({k: was[k] for k in shared}, {k: now[k] for k in shared})


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    was, now = flattened(without_secrets(before)), flattened(without_secrets(after))
    for key in was.keys() | now.keys():
        if was.get(key) == now.get(key):
            continue
        if key in ("prompts", "protocol_code"):
            yield f"{key} changed"
        else:
            yield f"{key} was {was.get(key, 'unset')} and is now {now.get(key, 'unset')}"
