"""Finding sums in a text, and working them out exactly."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

from moot.core.checks.expressions import Uncheckable, parsed

MAX_BITS = 1000
SPELLINGS = {
    r"\\times|\\cdot|[\u00d7\u00b7]": "*",
    r"\\div|\u00f7": "/",
    r"[\u2212\u2013]": "-",
    r"<<[^<>]*>>": "",
}
_OPERATIONS: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_NUMBER = r"(?:\d++(?:,\d{3}){0,100}+(?:\.\d++)?|\.\d++)"
_TERM = rf"\(*+{_NUMBER}%?\)*+"
# No match starts inside a run of brackets or digits, which would be read again from each of them.
_EQUATION = re.compile(rf"(?<![\d(])({_TERM}(?: ?[-+*/x^] ?{_TERM}){{1,30}}) ?= ?(-?{_NUMBER})")
# A sum stands by itself only between _BEFORE and _AFTER. Other text may change its meaning.
_WORD = r"(?!(?:of|by|plus|minus|times)\b)[A-Za-z']{2,}"
_SCALE = r"per ?cent|remainder|and \d|hundred|thousand|[mb]illion|dozen"
# These end a clause in Chinese, Japanese, Arabic and Hindi. Between digits, a comma groups them.
_STOP, _COMMA = "[\u3002\uff1b\u061b\u0964]", "[\uff0c\uff1a\u060c]"
_BEFORE = re.compile(
    rf"(?:^|\n|=|\\[(\[]|[A-Za-z][:,.;] |\b{_WORD} |\ba |{_STOP}|(?<!\d){_COMMA}) *$"
)
_AFTER = re.compile(
    rf"[.,;!]? *(?:\n|$)|[.,;!] |\.?\s?\\[)\]]| (?!{_SCALE}){_WORD}|{_STOP}|{_COMMA}(?!\d)"
)


def _plain(text: str) -> str:
    for spelling, sign in SPELLINGS.items():
        text = re.sub(spelling, sign, text)
    return re.sub(r"\\?[$\u00a3\u20ac]", "", text)


def equations_in(text: str) -> Iterator[str]:
    """Yields each equation that stands by itself in `text`."""
    for found in _EQUATION.finditer(text := _plain(text)):
        start = found.start()
        if _BEFORE.search(text, max(0, start - 30), start) and _AFTER.match(text, found.end()):
            yield f"{found[1]} = {found[2]}"


def is_wrong(equation: str) -> bool:
    with suppress(Uncheckable, RecursionError):
        return ", not " in calculate(equation)
    return False


def calculate(claim: str) -> str:
    """Returns the sum with its true value, and any wrong value that was claimed for it.

    A claimed value with decimals is right if the true value rounds to it.
    """
    plain = re.sub(r"(?<=[\d)%]) ?x ?(?=[\d(.])", " * ", _plain(claim).replace("^", "**"))
    plain = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", plain)
    if not (plain.isascii() and plain.isprintable()):
        raise Uncheckable
    left, *right = re.split("==?", re.sub(r"(?<![\d.])([\d.]++)%", r"(\1/100)", plain), maxsplit=1)
    value = value_of(tree := parsed(left), left.strip())
    fact = f"{ast.unparse(tree)} = {shown(value)}"
    if not right:
        return fact
    claimed = value_of(other := parsed(right[0]), right[0].strip())
    decimals = re.fullmatch(r"-?\d*\.(\d+)", right[0].strip())
    tolerance = Fraction(1, 2 * 10 ** len(decimals[1])) if decimals else 0
    return fact if abs(claimed - value) <= tolerance else f"{fact}, not {ast.unparse(other)}"


def value_of(node: ast.expr, source: str) -> Fraction:
    """Returns the exact value of a part of `source`, or raises `Uncheckable`."""
    match node:
        case ast.Constant(int() | float()) if re.fullmatch(
            r"\d+|[\d.]{1,16}", digits := source[node.col_offset : node.end_col_offset]
        ):
            return Fraction(digits)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATIONS:
            return Fraction(_OPERATIONS[type(sign)](value_of(operand, source)))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATIONS:
            first, second = value_of(left, source), value_of(right, source)
            is_too_large = second.denominator > 1 or _bits(first) * abs(second) > MAX_BITS
            if not (isinstance(sign, ast.Pow) and is_too_large):
                with suppress(ZeroDivisionError):
                    if _bits(found := Fraction(_OPERATIONS[type(sign)](first, second))) <= MAX_BITS:
                        return found
    raise Uncheckable


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def shown(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value)
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if decimal == value else f"about {decimal:.10g}"
