"""A tree that the user wrote out in JSON."""

from pathlib import Path
from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    field_validator,
    model_validator,
)

from moot.errors import InputError
from moot.trees.claims import MAX_DEPTH, Claim, Split, Tree
from moot.trees.combiners import MAX_WIDTH, AtLeast, Combiner, Parity


class Node(BaseModel):
    """A leaf says whether it is `true`. Any other claim holds if its `parts` meet its `rule`."""

    model_config = ConfigDict(extra="forbid")

    claim: str
    true: StrictBool | None = None
    rule: Literal["all", "any", "most", "odd", "even", "not"] | int = "all"
    parts: list[Node] = Field(default=[], max_length=MAX_WIDTH)

    @field_validator("rule", mode="before")
    @classmethod
    def _in_any_case(cls, rule: object) -> object:
        return rule.strip().lower() if isinstance(rule, str) else rule

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.parts) == (self.true is not None):
            raise ValueError(f"{self.claim!r} needs either `true` or `parts`")
        most = 1 if self.rule == "not" else MAX_WIDTH
        if len(self.parts) > most or (
            isinstance(self.rule, int) and not 0 < self.rule <= len(self.parts)
        ):
            raise ValueError(f"the rule of {self.claim!r} does not suit its number of parts")
        return self

    @property
    def height(self) -> int:
        return max((part.height + 1 for part in self.parts), default=0)


def combiner_for(rule: str | int, width: int) -> Combiner:
    if rule in ("odd", "even", "not"):
        return Parity(odd=rule == "odd")
    needed = {"all": width, "any": 1, "most": width // 2 + 1}
    return AtLeast(rule if isinstance(rule, int) else needed[rule], width)


class JsonTree(Tree):
    """A tree of `Node`s, in which a claim is named by its path from the root."""

    def __init__(self, top: Node) -> None:
        self._top, self.root, self.depth = top, (), top.height

    def text(self, claim: Claim) -> str:
        return self._node(claim).claim

    def split(self, claim: Claim) -> Split | None:
        node = self._node(claim)
        parts = tuple((*claim, part) for part in range(len(node.parts)))
        return Split(combiner_for(node.rule, len(parts)), parts) if parts else None

    def check(self, leaf: Claim) -> bool:
        return bool(self._node(leaf).true)

    def _node(self, claim: Claim) -> Node:
        node = self._top
        for part in claim:
            node = node.parts[part]
        return node


def read_json_tree(text: str, path: Path) -> JsonTree:
    try:
        tree = JsonTree(Node.model_validate_json(text))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))
        reason = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}{f', at {place}' * bool(place)}: {reason}.") from None
    if tree.depth > MAX_DEPTH:
        raise InputError(f"{path} is over the limit of {MAX_DEPTH} levels.")
    return tree
