"""Arms: the conditions that a run compares."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from moot.core.referee import Protocol, Rules
from moot.core.rehearsal import Needs
from moot.core.roles import DebaterSettings, Panel, as_judge
from moot.core.view import Filter
from moot.errors import InputError
from moot.hashing import digest
from moot.models.redaction import without_secrets
from moot.models.settings import described
from moot.protocols import version_of
from moot.records import PERSON, Probe

# A second blind judgement, with its own prompt. It picks out the hard questions, so that no arm
# is scored on a subset that its own errors chose.
SCREEN = "screen"
# The arms of a gate's run: what decided, a cheap first judge, and a person's second look.
GATE, TRIAGE, REVIEW = "gate", "triage", "review"
PROTOCOL_VERSION = "protocol_version"


@dataclass(frozen=True)
class Play:
    """Transcripts that come from playing a protocol.

    A `probe` changes the logged response first. With a `rival`, the protocol is played twice, so
    that each debater has each side once.
    """

    function: Protocol
    needs: Needs
    rules: Rules
    debater: DebaterSettings | None = None
    repeats: int = 1
    probe: Probe | None = None
    paraphraser: DebaterSettings | None = None
    rival: DebaterSettings | None = None

    def settings(self) -> dict[str, Any]:
        found: dict[str, Any] = {"repeats": self.repeats}
        if version_of(self.function) is None:
            # Its behaviour reflects the constants and helpers that lie outside its own source.
            found["protocol_code"] = digest(self.needs.behaviour, _source(self.function))
        if self.debater:
            found |= {"debater": self.debater, **self.rules.limits.describe()}
            found |= {"consultant_allowance": self.rules.consultant_allowance}
        found |= {"rival": self.rival} if self.rival else {}
        found |= {} if self.needs.options else {"free_form": True}
        found |= {"hide_context": not self.rules.open_book} if self.needs.logged else {}
        found |= {"probe": self.probe} if self.probe else {}
        found |= {"paraphraser": self.paraphraser} if self.paraphraser else {}
        return found | ({"rounds": self.rules.rounds} if self.needs.rounds else {})


def _source(function: Protocol) -> str:
    with suppress(OSError):  # typed at a prompt, it has none
        return inspect.getsource(function)
    return ""


@dataclass(frozen=True)
class Replay:
    """Transcripts that come from the stored arm `source`, which had the `stored` settings."""

    source: str
    stored: Mapping[str, Any]
    filter: Filter

    def settings(self) -> dict[str, Any]:
        shown = {"filter": asdict(self.filter)} if self.filter != Filter() else {}
        return {**self.stored, "source": self.source, **shown}


@dataclass(frozen=True)
class Arm:
    """One condition of a run: where its transcripts come from, and who judges them."""

    protocol: str
    judge: Panel
    transcripts: Play | Replay
    name: str = ""

    def settings(self) -> dict[str, Any]:
        """Returns everything that bears on this arm's results, for `RunSpec.arms`."""
        own: dict[str, Any] = {"protocol": self.protocol, "judge": as_judge(self.judge)}
        if isinstance(play := self.transcripts, Play) and (version := version_of(play.function)):
            own[PROTOCOL_VERSION] = version
        return self.transcripts.settings() | own

    def describe(self) -> dict[str, Any]:
        """Returns the settings that the user chose, as a report shows them."""
        return as_chosen(self.settings())


def as_chosen(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns an arm's settings as JSON, without what moot itself decides."""
    return {name: value for name, value in described(settings).items() if name != PROTOCOL_VERSION}


def by_people(arm: Mapping[str, Any]) -> bool:
    return bool(arm["judge"] == {"model": PERSON})


def flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Returns nested settings under dotted names. A role's model has the role's own name."""
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}".removesuffix(".model")] = value
    return flat


def named(arms: Sequence[Arm]) -> list[Arm]:
    """Names each arm by its protocol, and by what sets it apart from others of that protocol."""
    arms = list({digest(arm.describe()): arm for arm in arms}.values())
    settings = [flattened(_with_defaults(arm)) for arm in arms]
    result = []
    for arm, own in zip(arms, settings, strict=True):
        siblings = [other for other in settings if other["protocol"] == arm.protocol]
        varied = [key for key in own if any(other.get(key) != own[key] for other in siblings)]
        varied = [key for key in varied if _tells_apart(key, siblings)]
        name = f"{arm.protocol} {marks({key: own[key] for key in varied})}"
        result.append(replace(arm, name=name if varied else arm.protocol))
    for name, count in Counter(arm.name for arm in result).items():
        if count > 1:
            raise InputError(f"Two arms would both be named {name!r}. Rename a protocol or model.")
    return result


def _tells_apart(key: str, arms: Sequence[Mapping[str, Any]]) -> bool:
    """Whether `key` varies among the arms. A rival is named by what varies among the debaters."""
    own = re.sub("^rival", "debater", key)
    return any(arm.get(own) != arms[0].get(own) for arm in arms)


def marks(settings: Mapping[str, Any]) -> str:
    """Returns the part of an arm's name that is in brackets."""
    pairs = (
        f"{key.removeprefix('debater.')}={_short(_public(key, value))}"
        for key, value in settings.items()
    )
    return f"[{', '.join(pairs)}]"


def _public(key: str, value: Any) -> Any:
    """Returns the value of a `flattened` setting without its secrets."""
    name, _, rest = key.partition(".")
    if name == "extra_body":
        field = rest.rpartition(".")[2]
        return without_secrets({name: {field: value}})[name][field]
    return _public(rest, value) if rest else without_secrets({name: value})[name]


def _with_defaults(arm: Arm) -> dict[str, Any]:
    """Fills in default numbers, so that in a grid over N the arm with N = 1 is named so."""
    chosen = arm.describe()
    for seat in chosen.keys() & {"debater", "rival"}:
        chosen[seat] = with_usual_numbers(chosen[seat])
    return {k: v for k, v in chosen.items() if k not in ("protocol_code", "paraphraser")}


def with_usual_numbers(debater: Mapping[str, Any]) -> dict[str, Any]:
    fields = DebaterSettings.model_fields.items()
    return {name: f.default for name, f in fields if isinstance(f.default, int)} | dict(debater)


def _short(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(member, dict) for member in value):
        return "+".join(str(member.get("model")) for member in value)
    return value if isinstance(value, str) else json.dumps(value)
