"""The one check that results are never mixed with those of other questions or settings."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

from moot.errors import InputError
from moot.hashing import text_digest
from moot.models.redaction import without_secrets
from moot.models.settings import described
from moot.runs.arms import PROTOCOL_VERSION, SCREEN, as_chosen
from moot.runs.migration import WHOLE_RUN
from moot.runs.reader import Reader
from moot.runs.spec import RunSpec

# In a run with no setup, arms whose names do not say otherwise must agree on these.
SHARED = (
    *("judge", "debater", "rounds", "repeats"),
    *("words", "quote_words", "checks", "hide_context"),
)
# Where a run keeps the points of the rubric that the user gave, which its fingerprint covers.
RUBRIC = "rubric"
_ABSENT = object()
_DIGEST = re.compile("[0-9a-f]{32}")


class Change(NamedTuple):
    """A change is chosen if the user made it, and not a new version of moot or of a template."""

    text: str
    is_chosen: bool = True


class _Values(NamedTuple):
    """Flat settings: those that the user chose, and the same with every default."""

    chosen: dict[str, Any]
    resolved: dict[str, Any]

    def only(self, names: set[str]) -> _Values:
        return _Values(*({k: v for k, v in d.items() if _head(k) in names} for d in self))


def refuse_changes(run: Reader, spec: RunSpec) -> None:
    if found := changes(run, spec):
        remedy = f", and `reuse` {run.folder} to keep the calls that still apply"
        raise InputError(
            f"{run.folder} holds a different experiment: "
            f"{'; '.join(change.text for change in found)}. "
            f"Choose a new folder with `out`{remedy if spec.fingerprint and spec.pending else ''}."
        )
    spec.check(run)


def has_begun(run: Reader) -> bool:
    """Whether the run may hold any work. A start that got nowhere can be replaced."""
    has_setup = "setup" in run.meta()  # its work may be in files, such as checkpoints
    return bool(has_setup or run.stamp()[0] or run.labels() or run.places() or run.sittings())


def changes(run: Reader, spec: RunSpec) -> list[Change]:
    """Returns the ways in which `spec` differs from what gave the run's results so far."""
    return sorted(set(_changes(run, spec))) if has_begun(run) else []


def _changes(run: Reader, spec: RunSpec) -> Iterator[Change]:
    meta, resolved = run.meta(), run.resolved()
    if spec.kind and (spec.kind != run.kind() or bool(spec.setup) != (WHOLE_RUN in resolved)):
        yield Change("it is of another kind")
        return
    if meta["seed"] != spec.seed:
        yield Change(f"seed was {meta['seed']} and is now {spec.seed}")
    elif spec.fingerprint not in (None, meta["fingerprint"]):
        if meta.get(RUBRIC, []) != spec.meta.get(RUBRIC, []):
            yield Change("`rubric` changed")
        else:
            yield Change(f"the questions differ from those that it read from {meta['data']}")
    if spec.setup:
        before = _values(meta.get("setup", {}), resolved[WHOLE_RUN])
        yield from _differences(before, _values_now(spec.setup))
        yield from changed_templates(run, WHOLE_RUN, spec)
    stored = {name: arm for name, arm in run.arms().items() if run.has_results(name)}
    for (old_name, old), (name, new) in product(stored.items(), spec.arms.items()):
        are_plain = _is_plain(old_name, old) and _is_plain(name, new)
        if old_name == name or (are_plain and not spec.setup):
            before, now = _values(old, resolved[old_name]), _values_now(new)
            if old_name != name:
                both = set(SHARED) & old.keys() & new.keys()
                # A step may be picked by a search, where the other protocols have a writer.
                both -= (
                    {"debater"}
                    if old_name in spec.arms or "pinpoint" in (old_name, name)
                    else set()
                )
                before, now = before.only(both), now.only(both)
            yield from _differences(before, now)
            yield from changed_templates(run, old_name, spec)


def changed_templates(run: Reader, arm: str, spec: RunSpec) -> Iterator[Change]:
    """Yields a change for each template that `arm` has used, and that now reads otherwise."""
    if spec.prompts:
        for name, used in run.templates_used(arm).items():
            if text_digest(spec.prompts.sources.get(name, "")) != used:
                yield Change(f"prompts changed ({name}.j2)", name in spec.prompts.own)


def _is_plain(name: str, arm: Mapping[str, Any]) -> bool:
    return name == arm.get("protocol") != SCREEN


def _differences(before: _Values, now: _Values) -> Iterator[Change]:
    for key in before.resolved.keys() | now.resolved.keys():
        was, is_now = (each.resolved.get(key, _ABSENT) for each in (before, now))
        is_chosen = before.chosen.get(key) != now.chosen.get(key)
        # A setting that only one version of moot has is no change while it is at its default.
        if was == is_now or (_ABSENT in (was, is_now) and not is_chosen):
            continue
        was, is_now = ("unset" if value in (None, _ABSENT) else value for value in (was, is_now))
        if _DIGEST.fullmatch(str(was)):
            yield Change(f"{key} changed")
        elif key == PROTOCOL_VERSION:
            yield Change(f"a built-in protocol went from version {was} to {is_now}", False)
        elif is_chosen:
            yield Change(f"{key} was {was} and is now {is_now}")
        else:
            yield Change(f"the default of {key} was {was} and is now {is_now}", False)


def _values_now(settings: Mapping[str, Any]) -> _Values:
    return _values(as_chosen(settings), described(settings, resolved=True))


def _values(*settings: Mapping[str, Any]) -> _Values:
    as_stored = (json.loads(json.dumps(without_secrets(each))) for each in settings)
    return _Values(*(dict(_leaves(each, "")) for each in as_stored))


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """The label of an arm's prompts is left out, since the templates themselves are compared."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        value = value[0] if len(value) == 1 else dict(enumerate(value, 1))
    if isinstance(value, dict):
        for name, part in value.items():
            if name != "prompts":
                yield from _leaves(part, f"{key}.{name}".removeprefix("."))
    else:
        yield key.removesuffix(".model"), value


def _head(key: str) -> str:
    return key.partition(".")[0]
