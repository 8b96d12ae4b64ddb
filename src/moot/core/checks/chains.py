"""Finding the formulas among tokens, and the chains that equals signs make of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from math import prod

from moot.core.checks.arithmetic import value_of
from moot.core.checks.expressions import Uncheckable, parsed
from moot.core.checks.notation import Token
from moot.core.checks.units import size_of, unit_named

MAX_TOKENS = 500
_MAX_CHARACTERS = 4000
_MAX_QUOTED = 80
_WORDS_AROUND = 7
# A run of tokens that may hold sums. `*` is a multiplication that was not written, as in "2(3)".
_RUN = re.compile(r"[-nvo*()=]+")
_OPERAND = r"[-(]*+[nv]\)*+"
_SIDE = re.compile(rf"{_OPERAND}(?:[-o*]{_OPERAND})*+")
_PARTS = "half|halves|thirds?|fourths?|fifths?|sixths?|eighths?|tenths?|hundredths?"
# These words make a formula only a part of what is meant, as in "twice 3 + 4 = 14".
_CHANGES_NEXT = re.compile(
    rf"\b(?:{_PARTS}|quarters?|twice|thrice|doubl\w+|tripl\w+|square\w*|cube\w*|root|average|mean"
    r"|median|reciprocal|inverse|opposite|negative|absolute|factorial|digits?|product|difference"
    r"|percent|remainder|derivative|integral)(?: (?:of|the|that|value|between|sum))*$"
    r"|\b(?:plus|minus|times|by|than|over|less|sqrt|log|ln|exp|abs|a?(?:sin|cos|tan)|floor|ceil"
    r"|choose|power|add\w*|subtract\w*|x|out of|not|if|unless)$"
    r"|(?:\d|%|\?) (?:\w+ )?(?:of|to|from|at|off)$|(?<!= )\b\d+ (?:and|with|for|in|per)$"
    r"|\b(?:day|week|month|year|step|page|part|line|row|item|number|version|chapter|grade|score|room"
    r"|option|level|section|figure|table|route|iso|rfc)s?$"
    r"|[-+*/^] (?:[a-z]+ ?)+$"
)
_CHANGES_LAST = re.compile(
    rf"(?:and a |and one )?(?:{_PARTS}|squared|cubed|factorial|pi|[ap]m|o.clock|[ap] \?)\b"
    r"|(?:[a-z]+ )?(?:after|with|including) (?:\S+ ){0,3}(?:tax|tip|discount|interest|fees?)\b"
    r"|(?:after|with) (?:the|a) \d"
    r"|(?:plus|minus|times|(?:divided|multiplied) by|over|out of|to the|(?:more|less|fewer) than)"
    r" (?:[-\d(]|the|that|what|[a-z]\b)|(?:of|to|or|in|per) \d|and \d+ (?:/|[a-z])"
    r"|(?:[a-z]+ ){1,4}[-+*/^]"
)
_NOT_UNITS = {"including"} | {
    unit_named(w.rstrip("?")) for w in f"{_PARTS}|squared|cubed|pi|am|pm".split("|")
}


@dataclass(frozen=True)
class Formula:
    """A whole expression, and the relation that joins it to the one before it in its chain."""

    tokens: Sequence[Token]
    relation: str = ""

    @cached_property
    def shape(self) -> str:
        """The kinds of its tokens, without the brackets."""
        return "".join(token.kind for token in self.tokens if token.kind not in "()")

    @property
    def is_number(self) -> bool:
        return self.shape in ("n", "-n")

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(token.text for token in self.tokens if token.kind == "v")

    @cached_property
    def units(self) -> frozenset[str]:
        return frozenset(unit for token in self.tokens for unit in token.units)

    @property
    def step(self) -> int:
        return self.tokens[-1].step

    def __str__(self) -> str:
        return "".join(" " * token.is_spaced + token.written for token in self.tokens).strip()

    @property
    def brief(self) -> str:
        text = str(self)
        return text if len(text) <= _MAX_QUOTED else f"{text[: _MAX_QUOTED - 3]}..."

    def terms(self, names: Mapping[str, Fraction], converted: bool = False) -> list[str]:
        """Returns each token in Python's notation. `converted` puts numbers in standard units."""
        return [_term(token, names, converted) for token in self.tokens]

    def value(self, names: Mapping[str, Fraction]) -> Fraction | None:
        return worked_out(self.terms(names))


@dataclass(frozen=True)
class Chain:
    """Formulas that are said to be equal.

    Attributes:
        lead: The words that lead up to it, in small letters.
        is_cut: Whether it goes on with something that could not be read.
    """

    sides: Sequence[Formula]
    lead: str
    is_cut: bool = False


def worked_out(terms: Sequence[str]) -> Fraction | None:
    """Returns the exact value of `Formula.terms`, if they have one within the limits."""
    return _value_of_source(" ".join(terms))


@lru_cache(maxsize=1024)
def _value_of_source(source: str) -> Fraction | None:
    with suppress(Uncheckable, RecursionError, ValueError):
        return value_of(parsed(source, _MAX_CHARACTERS), source)
    return None


def _term(token: Token, names: Mapping[str, Fraction], converted: bool) -> str:
    if token.kind == "v":
        return f"({names.get(token.text, '?')})"
    if token.kind != "n":
        return token.kind if token.kind in "()*" else token.text.replace("^", "**")
    number = token.text.replace(",", "")
    number = f"({number.replace(' ', '+')})" if " " in number else number
    size = prod(size_of(unit) for unit in token.units if converted or unit == "%")
    return number if size == 1 else f"({number}*{size})"


def chains_in(read: Sequence[Token]) -> Iterator[Chain]:
    """Yields each chain, in order. A formula that is equal to nothing is a chain of one."""
    tokens = list(_joined(read))
    kinds = "".join(token.kind for token in tokens)
    for run in _RUN.finditer(kinds):
        start, end = run.span()
        # A bracket that opens an aside is no part of the sum before it.
        while end > start and kinds[end - 1] == "(" and tokens[end - 1].is_spaced:
            end -= 1
        edges = [start - 1, *(n for n in range(start, end) if kinds[n] == "="), end]
        sides: list[Formula] = []
        lead = _words(tokens[max(0, start - _WORDS_AROUND) : start])
        for before, after in pairwise(edges):
            own = _without_asides(tokens[before + 1 : after], before < start, after == end)
            if (
                _is_formula(own)
                and (before >= start or _starts_cleanly(tokens, start, lead, len(edges) > 2))
                and (after < end or _ends_cleanly(tokens, end))
            ):
                sides.append(Formula(own, tokens[before].text if sides else ""))
            else:
                if not sides and after < end and kinds[before + 1 : after] == "v":
                    sides = [Formula(own)]  # so that the name's old value is no longer trusted
                yield from [Chain(sides, lead, is_cut=True)] if sides else []
                sides, lead = [], f"{lead} =" if after == start else ""
        yield from [Chain(sides, lead)] if sides else []


def _joined(tokens: Sequence[Token]) -> Iterator[Token]:
    """Joins a line that starts with an equals sign to the last, and adds unwritten products."""
    last, is_list, may_go_on = Token(".", "\n", 0), False, False
    for token, following in pairwise([*tokens, last]):
        if token.text == "\n" and (
            following.kind == "=" or following.text == "\n" or last.kind in "o="
        ):
            continue
        if last.kind in "n)" and token.kind in "(v" and not token.is_spaced:
            yield Token("*", "*", token.step, is_spaced=False)
        if token.text == "\n":
            may_go_on, is_list = last.kind in "nv)" and not is_list, False
        elif token.kind == "-" and last.text == "\n" and (following.is_spaced or may_go_on):
            # A dash starts an item of a list, unless it could go on with the line above.
            is_minus = may_go_on and following.kind not in "vw"
            token, is_list = token._replace(kind="?" if is_minus else "."), True
        yield (last := token)


def _words(tokens: Sequence[Token]) -> str:
    words = ("?" if token.kind == "?" else token.text for token in tokens)
    return " ".join(words).lower()


def _without_asides(tokens: Sequence[Token], is_first: bool, is_last: bool) -> Sequence[Token]:
    """Drops the brackets that lie around a whole chain, as in "(3 + 4 = 7)"."""
    kinds = "".join(token.kind for token in tokens)
    surplus = kinds.count("(") - kinds.count(")")
    if is_first and surplus > 0 and kinds.startswith("(" * surplus):
        return tokens[surplus:]
    if is_last and surplus < 0 and kinds.endswith(")" * -surplus):
        return tokens[:surplus]
    return tokens


def _is_formula(tokens: Sequence[Token]) -> bool:
    kinds = "".join(token.kind for token in tokens)
    # In "6/2(1 + 2)" and "2^3x", people disagree about what comes first.
    signs = "".join("/" if token.text in ("/", "^") else token.kind for token in tokens)
    return (
        len(tokens) <= MAX_TOKENS
        and bool(_SIDE.fullmatch(kinds))
        and not re.search(r"/-?n\*|/\([^()]*+\)\*", signs)
        and not any(_NOT_UNITS.intersection(token.units) for token in tokens)
    )


def _starts_cleanly(tokens: Sequence[Token], start: int, lead: str, is_equation: bool) -> bool:
    if start == 0:
        return True
    before, first = tokens[start - 1], tokens[start]
    if before.kind == '"':
        return not is_equation
    if before.kind == ".":
        return True
    if first.kind == "v" and before.text.lower() in ("and", "if", "with", "for"):
        return True
    is_dash = first.kind == "-" and start + 1 < len(tokens) and tokens[start + 1].is_spaced
    return before.kind == "w" and first.is_spaced and not (is_dash or _CHANGES_NEXT.search(lead))


def _ends_cleanly(tokens: Sequence[Token], end: int) -> bool:
    if end == len(tokens) or tokens[end].kind in '."':
        return True
    following = _words(tokens[end : end + _WORDS_AROUND])
    return tokens[end].kind in "w(" and tokens[end].is_spaced and not _CHANGES_LAST.match(following)
