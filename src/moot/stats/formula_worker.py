"""The program that `formulas.py` starts. It answers each line of JSON with another."""

import faulthandler
import json
import sys
from typing import Any

import sympy
from latex2sympy2_extended import NormalizationConfig, latex2sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig
from math_verify import verify

# Two formulas are compared only if the first of these that they belong to is the same.
KINDS = (sympy.MatrixBase, sympy.Expr, sympy.Tuple, sympy.Interval, sympy.Set, sympy.Eq, sympy.Rel)


def parse(latex: str) -> Any:
    """Reads all of the text with math-verify's own parser."""
    if "," in latex and not latex.startswith(("(", "[", r"\{")):
        latex = f"({latex})"  # the order of a bare list may be what was asked
    return latex2sympy(
        latex,
        normalization_config=NormalizationConfig(malformed_operators=True, boxed="none"),
        conversion_config=ConversionConfig(lowercase_symbols=False),
    )


def exact(formula: Any) -> Any:
    """Turns decimals into fractions, since math-verify would round them to six places."""
    fractions = {decimal: sympy.Rational(str(decimal)) for decimal in formula.atoms(sympy.Float)}
    return formula.xreplace(fractions)


def is_assignment(formula: Any) -> bool:
    return isinstance(formula, sympy.Eq) and formula.lhs.is_Symbol


def kind(formula: Any) -> type | None:
    return next((each for each in KINDS if isinstance(formula, each)), None)


def compare(first: Any, second: Any, rounding: float) -> bool | None:
    """Returns whether two formulas are equal, or None if that is in doubt.

    math-verify alone lets a set match a tuple, `x = y = 2` match 2, and any two tiny numbers match.
    """
    if is_assignment(first) and is_assignment(second) and first.lhs == second.lhs:
        first, second = first.rhs, second.rhs
    elif is_assignment(first) != is_assignment(second):
        first, second = (f.rhs if is_assignment(f) else f for f in (first, second))
    # A letter may be a unit, so `0 K` is not `0 C`, and `1 m` may be `100 cm`.
    if kind(first) != kind(second) or first.free_symbols != second.free_symbols:
        return None
    first, second = exact(first), exact(second)
    if isinstance(first, sympy.Rel):
        # Any two true sums, or any two equations with no solution, would otherwise be equal.
        alike = (each for each in (second, second.reversed) if type(each) is type(first))
        gaps = (each.lhs - each.rhs for each in alike if each.free_symbols)
        return any(compare(first.lhs - first.rhs, gap, 0) for gap in gaps) or None
    if kind(first) is None and not first.free_symbols:
        return None
    if kind(first) is sympy.Expr:
        first, second = first.doit(), second.doit()
        if first != second and (gap := first - second).equals(0) is False:
            return None if gap.is_number and abs(gap) <= rounding else False
    same = verify(first, second, numeric_precision=100, timeout_seconds=None, raise_on_error=True)
    return same or None


def main(seconds: float) -> None:
    parse("1 + x")  # the parser's first use is slow, and should not count against an answer
    print("ready", flush=True)
    for line in sys.stdin:
        first, second, rounding = json.loads(line)
        # Unlike a signal's handler, this ends the process even in the middle of one long operation.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            same = compare(parse(first), parse(second), rounding)
        except Exception:  # the parser raises this very class for what it cannot read
            same = None
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(same), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]))
