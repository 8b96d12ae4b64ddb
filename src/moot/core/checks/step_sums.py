"""Working out the sums in each step, in one pass. Whatever is in doubt gets no check."""

import ast
import re
from bisect import bisect_right
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby, pairwise

from moot.core.checks import cues
from moot.core.checks.chains import Chain, Formula, chains_in, worked_out
from moot.core.checks.links import difference, is_equal
from moot.core.checks.notation import Token, plain, tokens_in
from moot.core.checks.units import measures_in
from moot.core.work import StepCheck, Work

_HAS_SUMS = re.compile(r"[=\u2248\uff1d]|\\approx|\\boxed|(?i:equal|answer|result)|####|\d\)? is ")
_FENCE = re.compile(r"(?m)^ {0,8}(?:```|~~~)")
_CODE = re.compile(
    r'"\s?:\s?["\d\[{]|\w ?[-+*/]= |[;{]\s*$(?<!\\;)|^\s*(?:>>>|def |for \w+ in |assert |//)'
)
_NAMED = re.compile(r"\b(?:[Ll]et|[Ww]here) (\w+) ?=")


def sums_by_step(work: Work) -> dict[int, list[StepCheck]]:
    """Returns what the work's arithmetic shows about each step that has any."""
    if not _HAS_SUMS.search(work.response):
        return {}
    texts = list(_texts(work))
    if any(map(cues.OTHER_ARITHMETIC.search, (work.prompt, *texts))):
        return {}
    names = {name for text in (work.prompt, *texts) for name in _NAMED.findall(text)}
    lines = (plain(line) for line in work.prompt.splitlines() if not _CODE.search(line))
    asked = list(tokens_in("\n".join(lines), -1, names))
    calculator = _Calculator(texts)
    calculator.read_prompt(asked, may_ask=not work.is_trajectory)
    tokens = list(_tokens(work, texts, names))
    for step, chains in groupby(chains_in(tokens), lambda chain: chain.sides[0].step):
        calculator.read_step(step, list(chains))
    return calculator.checks


def _texts(work: Work) -> Iterator[str]:
    """Yields each step's text, or a mark that stands in no sum if it is code or a tool call."""
    fences = [found.start() for found in _FENCE.finditer(work.response)]
    for index, step in enumerate(work.steps):
        text = work.text_of(index)
        is_fenced = bisect_right(fences, step.start) % 2 or _FENCE.search(text)
        yield "@" if step.kind == "call" or is_fenced or _CODE.search(text) else text


def _tokens(work: Work, texts: Sequence[str], names: Container[str]) -> Iterator[Token]:
    """Yields the tokens of all steps as one text, since a long sum may be cut between steps."""
    end = 0
    for index, (step, text) in enumerate(zip(work.steps, texts, strict=True)):
        gap, end = work.response[end : step.start], step.end
        if gap.strip():
            yield Token(".", ".", index)
        if "\n" in gap or index == 0:
            yield Token(".", "\n", index)
        elif not gap:
            yield Token("?", "", index)
        yield from tokens_in(plain(text), index, names)


@dataclass
class _Calculator:
    """What is known so far in a piece of work.

    Attributes:
        names: The value that each name was last said to have, so that a slip is blamed only once.
        defined: The names that were defined by a sum which has yet to be worked out.
        unknown: The names that are being solved for, or that have had two values.
        asked: The expression that the prompt asks for, until a step goes wrong.
        result: The last result that was worked out.
        quoted: The equations in the prompt, which the work may repeat without believing them.
    """

    texts: Sequence[str]
    checks: dict[int, list[StepCheck]] = field(default_factory=dict)
    names: dict[str, Fraction] = field(default_factory=dict)
    defined: dict[str, Formula] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    asked: Formula | None = None
    result: Formula | None = None
    numbers: set[Fraction | None] = field(default_factory=set)
    quoted: set[str] = field(default_factory=set)
    parts: set[Fraction | None] = field(default_factory=set)
    last_step: int = -1

    def read_prompt(self, tokens: Sequence[Token], may_ask: bool) -> None:
        chains = list(chains_in(tokens))
        for chain in chains:
            self._bind(chain, is_defining=True)
            self.quoted |= {_key(*link) for link in pairwise(chain.sides)}
        self.defined.clear()
        self.numbers = {Formula([token]).value({}) for token in tokens if token.kind == "n"}
        rest = [chain for chain in chains if chain.sides[0].shape != "v"]
        if may_ask and len(rest) == 1 and len(rest[0].sides) == 1 and _asks_only(tokens, chains):
            asked = rest[0].sides[0]
            if not (asked.is_number or asked.units - {"%"} or asked.value(self.names) is None):
                self.asked = asked
                tree = ast.parse(" ".join(asked.terms(self.names)), mode="eval").body
                parts = (node for node in ast.walk(tree) if isinstance(node, ast.expr))
                self.parts = {worked_out([ast.unparse(part)]) for part in parts}

    def read_step(self, step: int, chains: Sequence[Chain]) -> None:
        text = self.texts[step]
        if any(map(cues.NEW_PART.match, self.texts[self.last_step + 1 : step + 1])):
            self.names, self.defined, self.asked = {}, {}, None
        self.last_step = step
        following = self.texts[step + 1] if step + 1 < len(self.texts) else ""
        if cues.MENTIONS.search(text) or cues.TAKES_BACK.match(following):
            self.result = None
            for chain in chains:
                self._forget(chain.sides[0].names if len(chain.sides) > 1 else frozenset())
            return
        is_estimate, is_trial = bool(cues.ESTIMATES.search(text)), bool(cues.SUPPOSES.search(text))
        # Definitions come first, since "where" follows the formula that uses them.
        first = next((n for n, c in enumerate(chains) if cues.DEFINES.search(c.lead)), len(chains))
        definitions = [chain for chain in chains[first:] if chain.sides[0].shape == "v"]
        for chain in definitions if first and not is_trial else ():
            self._bind(chain, is_defining=True)
        for index, chain in enumerate(chains):
            head = chain.sides[0]
            is_defining = index >= first and head.shape == "v"
            if is_trial and len(chain.sides) > 1:
                self._forget(head.names)
            elif head.shape == "v" and len(chain.sides) == 1 and cues.CHANGES.search(text):
                self.names.pop(str(head), None)
            self._check_lead(chain, is_estimate)
            self._check_links(chain, is_estimate, is_defining)
            self._bind(chain, is_defining)
            if len(chain.sides) > 1 or not cues.ANSWERS.search(chain.lead):
                is_result = len(chain.sides) > 1 and chain.sides[-1].is_number
                self.result = chain.sides[-1] if is_result else None
            self.numbers |= {side.value({}) for side in chain.sides if side.is_number}

    def _check_links(self, chain: Chain, is_estimate: bool, is_defining: bool) -> None:
        for left, right in pairwise(chain.sides):
            if left.shape == "v":
                # A name's new value is no claim, unless it was defined and left to work out.
                definition = self.defined.pop(str(left), None)
                if definition is None or is_defining or str(left) in right.names:
                    continue
                if not (cues.WORKS_OUT.search(chain.lead) or is_equal(left, right, self.names)):
                    continue
            elif right.shape == "v" or _key(left, right) in self.quoted:
                continue
            elif len(chain.sides) == 2 and len(left.names | right.names) == 1:
                continue  # an equation to be solved may use a name again
            self._compare(left, right, is_estimate)

    def _check_lead(self, chain: Chain, is_estimate: bool) -> None:
        """Checks a formula that is said to be the prompt's expression, or the final answer."""
        head = chain.sides[0]
        is_answer = bool(cues.ANSWERS.search(chain.lead)) and head.step >= len(self.texts) - 2
        if self.asked and (is_answer or cues.RESTATES.search(chain.lead)):
            # Later on, "the expression" may be the part that is being worked on.
            is_whole = is_answer or head.step == 0 or "final" in chain.lead
            value = head.value(self.names)
            if value is not None and (is_whole or value not in self.parts):
                self._compare(
                    Formula(self.asked.tokens, "="),
                    head,
                    is_estimate,
                    "The expression in the prompt",
                )
        elif is_answer and self.result and head.is_number and len(chain.sides) == 1:
            result, head = _without_nouns(self.result), _without_nouns(head)
            if result.value({}) == head.value({}) is not None:
                self._note(head.step, f"The answer, {head.brief}, is the last result", holds=True)
            elif head.step - result.step <= 1 and not self._follows(result, head):
                self._compare(result, head, is_estimate, "The last result")

    def _follows(self, result: Formula, answer: Formula) -> bool:
        """Says whether the answer is another known number, or one unwritten sum from the result."""
        last, given = result.value({}), answer.value({})
        if not last or not given or last == given:
            return True
        needed = {given, given - last, last - given, given + last, given / last, last / given}
        return bool(needed & self.numbers)

    def _compare(self, left: Formula, right: Formula, is_estimate: bool, subject: str = "") -> None:
        verdict = is_equal(left, right, self.names, is_estimate)
        subject = subject or left.brief
        if verdict is False:
            self._note(right.step, f"{subject} {difference(left, right, self.names)}", holds=False)
            self.asked = None
        elif verdict and not (left.is_number and right.is_number):
            self._note(right.step, f"{subject} {right.relation or '='} {right.brief}", holds=True)

    def _note(self, step: int, fact: str, holds: bool) -> None:
        # A small judge cannot tell from the numbers which way a check went.
        fact += ". The check passed." if holds else ". The check failed."
        self.checks.setdefault(step, []).append(StepCheck(fact, "holds" if holds else "fails"))

    def _bind(self, chain: Chain, is_defining: bool) -> None:
        head, last = chain.sides[0], chain.sides[-1]
        if len(chain.sides) == 1:
            if chain.is_cut:
                self.names.pop(str(head), None)
            return
        if head.shape != "v":
            if last.is_number and len(chain.sides) == 2:
                self.unknown |= head.names - self.names.keys()
            return
        name, value = str(head), last.value(self.names)
        values = {side.value(self.names) for side in chain.sides[1:]} - {None}
        has_failed = any(check.result == "fails" for check in self.checks.get(last.step, ()))
        is_changed = len(values | {self.names.get(name, value)}) > 1 and not has_failed
        if is_changed or measures_in(last.units - {"$"}) or last.relation != "=" or chain.is_cut:
            self._forget(head.names)
        elif value is None:
            self.names.pop(name, None)
        elif name not in self.unknown:
            self.names[name] = value
            if is_defining and not last.is_number:
                self.defined[name] = last

    def _forget(self, names: frozenset[str]) -> None:
        self.unknown |= names
        for name in names:
            self.names.pop(name, None)


def _asks_only(tokens: Sequence[Token], chains: Sequence[Chain]) -> bool:
    """Says whether a prompt holds nothing but these chains and a request for their value."""
    used = {id(token) for chain in chains for side in chain.sides for token in side.tokens}
    rest = [token for token in tokens if id(token) not in used]
    return all(t.kind in '."=' or t.text.lower() in cues.REQUEST for t in rest)


def _without_nouns(number: Formula) -> Formula:
    tokens = (t if measures_in(t.units) else t._replace(units=()) for t in number.tokens)
    return Formula(list(tokens), "=")


def _key(left: Formula, right: Formula) -> str:
    return f"{left}={right}".replace(" ", "")
