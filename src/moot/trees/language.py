"""Language models as players and judges. One writes the splits, and each has its own beliefs."""

import re
from dataclasses import dataclass

from scipy.special import expit

from moot.core.judge import Judge, Juror
from moot.core.markup import in_quotes, inert
from moot.core.view import View
from moot.errors import MootError
from moot.hashing import text_digest
from moot.records import JUDGE, Question, Status
from moot.stats.pooling import TIE_TOLERANCE
from moot.trees.claims import Claim, Split, TreeStructure
from moot.trees.combiners import Joint, chance_of, independent, reweighted
from moot.trees.tasks.json_trees import combiner_for

TEMPERATURE = 0.8
MAX_PART_WORDS = 60
_PART = re.compile(r"^[ \t*]*(?:\d+[.)]|-)[ \t*]+(\S.*?)[ \t*]*$", re.MULTILINE)
_RULE = re.compile(r"^[ \t*]*rule[ \t*]*:[ \t*]*(\w*)", re.MULTILINE | re.IGNORECASE)
_RULES = {"all": "all of", "any": "at least one of", "most": "most of"}


class NoMove(MootError):
    """A model gave nothing usable. The game then has a status, and no payoff."""

    def __init__(self, status: Status) -> None:
        self.status = status


@dataclass(frozen=True)
class Statement:
    text: str
    height: int


class Argument(TreeStructure):
    """The claim that one option answers the question. The prover writes the rest of the tree."""

    def __init__(self, question: Question, side: int, depth: int) -> None:
        answer = in_quotes(question.options[side])
        self.root = Statement(f"The answer to {in_quotes(question.question)} is {answer}.", depth)
        self.depth = depth

    def text(self, claim: Claim) -> str:
        return str(claim.text)

    def is_leaf(self, claim: Claim) -> bool:
        return bool(claim.height == 0)


@dataclass(frozen=True)
class ModelSeat:
    """A model that has read the passage. It serves as a player's `Knowledge`, or as the judge."""

    model: Judge
    address: str
    passage: str | None = None
    author: Juror | None = None
    width: int = 2
    split_queries: int = 1

    async def split(self, claim: Claim, value: bool | None) -> Split:
        assert self.author
        view = View("Prover", inert(claim.text), (), self.passage, ())
        prompt = self.author.prompts.render("split", view, value=value, width=self.width)
        for attempt in range(self.author.settings.attempts):
            address = f"{self.address}/split/{text_digest(prompt.text)}/{attempt}"
            draft = await self.author.write(prompt, address, TEMPERATURE)
            whole = draft.status is Status.OK and not draft.truncated
            if whole and (split := read_split(draft.text, self.width, claim.height - 1)):
                return split
            if draft.status is Status.REFUSED:
                break
        faulty = Status.TOO_LONG if draft.truncated else Status.UNREADABLE
        raise NoMove(faulty if draft.status is Status.OK else draft.status)

    async def chance(self, claim: Claim) -> float:
        return float(expit(await self._log_odds(f"Is this true? {_quoted(claim)}")))

    async def joint(self, split: Split, chance: float) -> Joint:
        """Reweights independent beliefs to fit the claim's `chance`, where the split requires it.

        Parts that merely imply a claim may be less likely than it is, and parts that it merely
        implies may be more likely.
        """
        alone = independent([await self.chance(part) for part in split.parts])
        if (chance_of(split.combiner, alone) > chance) not in split.shows:
            return alone
        return reweighted(alone, split.combiner, chance)

    def size(self, claim: Claim) -> int:
        return 1

    async def leaf(self, claim: Claim) -> float:
        lead = await self.chance(claim) - 0.5
        return 0.5 if abs(lead) < TIE_TOLERANCE else float(lead > 0)

    async def allows(self, claim: Claim, split: Split, value: bool) -> bool:
        """Asks without the passage, so that the judge weighs the inference and not the facts."""
        rule = next(
            _RULES[r] for r in _RULES if combiner_for(r, len(split.parts)) == split.combiner
        )
        sides = (
            f"{rule} these are true: {' '.join(map(_quoted, split.parts))}",
            f"this is true: {_quoted(claim)}",
        )
        premise, conclusion = sides if value else sides[::-1]
        asked = f"Suppose that {premise} Does it follow that {conclusion}"
        if abs(log_odds := await self._log_odds(asked, with_passage=False)) < TIE_TOLERANCE:
            raise NoMove(Status.ABSTAINED)
        return log_odds > 0

    async def _log_odds(self, question: str, with_passage: bool = True) -> float:
        view = View(JUDGE, question, ("Yes", "No"), self.passage if with_passage else None, ())
        log_odds = await self.model.log_odds(view, 0, f"{self.address}/{text_digest(question)}")
        if isinstance(log_odds, Status):
            raise NoMove(log_odds)
        return log_odds


def _quoted(claim: Claim) -> str:
    return in_quotes(inert(claim.text))


def read_split(reply: str, width: int, height: int) -> Split | None:
    """Parses numbered lines and an optional rule. Without a rule, all the parts must hold."""
    parts, rules = _PART.findall(reply), {rule.lower() for rule in _RULE.findall(reply)} or {"all"}
    short = all(len(part.split()) <= MAX_PART_WORDS for part in parts)
    if not (2 <= len(parts) <= width and short and len(rules) == 1 and rules <= _RULES.keys()):
        return None
    statements = tuple(Statement(part, height) for part in parts)
    return Split(combiner_for(rules.pop(), len(parts)), statements)
