"""The columns of a log of pairs, under the names that published logs give them or the user's."""

from collections.abc import Collection
from dataclasses import dataclass, field
from os import PathLike

from moot.config import listed
from moot.datasets.chats.columns import CHAT_COLUMNS
from moot.datasets.columns import Columns
from moot.datasets.loading import Data, named_rows
from moot.datasets.rows import Row, column_key, keys_of
from moot.errors import InputError

SIDES, RANKED = ("response_a", "response_b"), ("chosen", "rejected")
_RESPONSES = [
    (stem + first, stem + second)
    for stem in ("response", "output", "answer", "completion", "conversation")
    for first, second in (("_a", "_b"), ("_1", "_2"), ("1", "2"))
]
_MODELS = [("model_a", "model_b"), ("model_1", "model_2"), ("generator_1", "generator_2")]
_RANKED_MODELS = [("chosen_model", "rejected_model"), ("model_chosen", "model_rejected")]
_USUAL = {
    "prompt": ("input", "instruction", "question", "messages", "conversations"),
    "winner": ("label", "preference", "preferred"),
}


@dataclass(frozen=True)
class PairColumns(Columns):
    """The layout of a log of pairs. `headers` collects the headers that it was seen to fit."""

    roles = (
        *(*SIDES, *RANKED, "prompt", "system", "context"),
        *("winner", "model_a", "model_b", "id", "group"),
    )
    mapped_roles = ("image",)
    holds = "pairs"
    headers: list[Collection[str]] = field(default_factory=list)

    def fits(self, keys: Collection[str]) -> bool:
        if found := any(all(self.has(name, keys) for name in pair) for pair in self._pairs()):
            self.headers.append(keys)
        return found

    def required(self) -> tuple[str, str]:
        return RANKED if self.columns.keys() & {*RANKED} else SIDES

    def _pairs(self) -> list[tuple[str, str]]:
        first, second = map(self.column, self.required())
        is_mapped = self.columns.keys() & {*SIDES, *RANKED}
        return [(first, second)] if is_mapped else [*_RESPONSES, RANKED]

    def resolved(self, rows: list[Row]) -> PairColumns:
        """Returns the layout in which each role that these rows have is mapped to its column."""
        keys, where = keys_of(rows), rows[0].where
        for role, name in self.columns.items():
            if name and column_key(name) not in keys:
                raise InputError(
                    f"{where}: no {name!r} column; found {', '.join(keys[:20])}. "
                    f"Correct `columns` {role}."
                )
        pairs = [pair for pair in self._pairs() if {*pair} <= {*keys}]
        if not pairs:
            raise self.missing_columns(where, keys)
        if pairs[1:]:
            raise InputError(
                f"{where}: the responses could be {pairs[0]} or {pairs[1]}. Name them with "
                "`columns` response_a=NAME and response_b=NAME, or chosen=NAME and rejected=NAME."
            )
        is_ranked = self.required() == RANKED or (pairs[0] == RANKED and not self._names_sides)
        if is_ranked and (self._names_sides or self.columns.get("winner")):
            raise InputError(
                "The chosen response is the winner, so `columns` takes no response_a, response_b "
                "or winner beside it."
            )
        found = dict(zip(RANKED if is_ranked else SIDES, pairs[0], strict=True))
        models = (pair for pair in (_RANKED_MODELS if is_ranked else _MODELS) if {*pair} <= {*keys})
        found |= dict(zip(("model_a", "model_b"), next(models, ("", "")), strict=True))
        found |= {"winner": ""} if is_ranked else {}
        for role, usual in _USUAL.items():
            names = [name for name in usual if name in keys]
            if role in keys or role in found or role in self.columns or not names:
                continue
            if names[1:]:
                raise InputError(
                    f"{where}: the {role} could be {names[0]!r} or {names[1]!r}. Name it with "
                    f"`columns` {role}=NAME."
                )
            found[role] = names[0]
        return PairColumns({**found, **self.columns})

    @property
    def _names_sides(self) -> bool:
        return bool(self.columns.keys() & {*SIDES})


@dataclass(frozen=True)
class PairTable:
    """The rows of a log of pairs, with the column that plays each role."""

    name: str
    rows: list[Row]
    layout: PairColumns


def pair_table(logs: Data, columns: dict[str, str], split: str | None) -> PairTable | None:
    """Returns the table, or None if `logs` has one response a row and so is no log of pairs."""
    if "response" in columns:
        return None
    is_listed = isinstance(logs, list | tuple) and all(isinstance(e, str | PathLike) for e in logs)
    first, *others = dict.fromkeys(listed(logs)) if is_listed and logs else [logs]
    is_mapped = bool(columns.keys() & {*SIDES, *RANKED})
    layout = PairColumns({role: columns[role] for role in PairColumns.roles if role in columns})
    try:
        name, rows = named_rows(first, layout, split)
    except InputError:
        if is_mapped or not all(map(_has_one_response, layout.headers)):
            raise
        return None  # the reader of single answers knows more formats, and has its own message
    keys = keys_of(rows)
    if not is_mapped and (_has_one_response(keys) or not layout.fits(keys)):
        return None
    found = PairColumns(columns).resolved(rows)
    for source in others:
        more = named_rows(source, layout, split)[1]
        if PairColumns(columns).resolved(more) != found:
            raise InputError(f"{source} has other columns than {name}. Grade each by itself.")
        rows += more
    return PairTable(f"{len(others) + 1} files" if others else name, rows, found)


def _has_one_response(keys: Collection[str]) -> bool:
    """Beside a chat, columns such as answer_a and answer_b may be the options of a question."""
    is_plainly_paired = {*SIDES} <= {*keys} or {*RANKED} <= {*keys}
    return "response" in keys or not (is_plainly_paired or {*keys}.isdisjoint(CHAT_COLUMNS))
