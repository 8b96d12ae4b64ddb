"""Random trees in which each claim is the majority of its parts."""

from collections.abc import Hashable

from moot.hashing import rng_from
from moot.trees.claims import Claim, Split, Tree
from moot.trees.combiners import assignments_giving, independent, majority_of

# At each height there are this many different subtrees of each value.
VARIANTS = 3


class Majority(Tree):
    """A tree of majorities, in which a claim is named by its path from the root.

    Each part agrees with its claim with probability `agreement`, given that most do.
    """

    def __init__(
        self, depth: int, value: bool, seed: int, width: int = 3, agreement: float = 0.8
    ) -> None:
        self.root, self.depth, self._width = (), depth, width
        self._seed, self._agreement, self._combiner = seed, agreement, majority_of(width)
        self._root_kind = (value, 0)
        self._parts: dict[Hashable, list[tuple[bool, int]]] = {}

    def text(self, claim: Claim) -> str:
        return f"Claim {'.'.join(str(part + 1) for part in claim)}" if claim else "The main claim"

    def is_leaf(self, claim: Claim) -> bool:
        return len(claim) == self.depth

    def split(self, claim: Claim) -> Split | None:
        parts = tuple((*claim, part) for part in range(self._width))
        return None if self.is_leaf(claim) else Split(self._combiner, parts)

    def check(self, leaf: Claim) -> bool:
        return self.value(leaf)

    def value(self, claim: Claim) -> bool:
        return self._kind(claim)[0]

    def size(self, claim: Claim) -> int:
        return int(self._width ** (self.depth - len(claim)))

    def shape(self, claim: Claim) -> Hashable:
        return len(claim), self._kind(claim)

    def _kind(self, claim: Claim) -> tuple[bool, int]:
        kind = self._root_kind
        for level, part in enumerate(claim):
            if (level, kind) not in self._parts:
                self._parts[level, kind] = self._draw(level, *kind)
            kind = self._parts[level, kind][part]
        return kind

    def _draw(self, level: int, value: bool, variant: int) -> list[tuple[bool, int]]:
        rng = rng_from(self._seed, level, value, variant)
        chances = independent([self._agreement if value else 1 - self._agreement] * self._width)
        ways = assignments_giving(self._combiner, self._width, value)
        (values,) = rng.choices(ways, [chances.get(way, 0) for way in ways])
        return [(part, rng.randrange(VARIANTS)) for part in values]
