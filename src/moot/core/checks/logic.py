"""Claims about whole numbers, which Z3 proves or refutes."""

import ast
import operator
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import z3

from moot.core.checks.expressions import Uncheckable, parsed

# EFFORT limits Z3's own count of its work, so that the result is the same on any machine.
EFFORT, MILLISECONDS, MAX_POWER = 2_000_000, 5000, 8
_OPERATIONS: Mapping[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: Mapping[tuple[str, int], Callable[..., Any]] = {
    ("implies", 2): z3.Implies,
    ("abs", 1): z3.Abs,
    ("min", 2): lambda a, b: z3.If(a < b, a, b),
    ("max", 2): lambda a, b: z3.If(a > b, a, b),
}


def prove(claim: str) -> str:
    """Returns a sentence that says that the claim always holds, or gives a counterexample."""
    tree, context, names = parsed(claim), z3.Context(), dict[str, Any]()
    solver = z3.Solver(ctx=context)
    solver.set(rlimit=EFFORT, timeout=MILLISECONDS)
    try:
        solver.add(z3.Not(_formula(tree, context, names)))
    except z3.Z3Exception, TypeError:
        raise Uncheckable from None
    if (result := solver.check()) == z3.unknown:
        raise Uncheckable
    if result == z3.unsat:
        return f"{ast.unparse(tree)} is true" + " for all integers" * bool(names)
    values = (f"{name} = {solver.model().eval(names[name], True)}" for name in sorted(names))
    return f"{ast.unparse(tree)} is false" + f" where {', '.join(values)}" * bool(names)


def _formula(tree: ast.expr, context: Any, names: dict[str, Any]) -> Any:
    def of(node: ast.expr) -> Any:
        match node:
            case ast.Constant(bool(truth)):
                return z3.BoolVal(truth, context)
            case ast.Constant(int(number)):
                return z3.IntVal(number, context)
            case ast.Name(name):
                return names.setdefault(name, z3.Int(name, context))
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                return -of(operand) if isinstance(sign, ast.USub) else z3.Not(of(operand))
            case ast.BoolOp(joiner, parts):
                return (z3.And if isinstance(joiner, ast.And) else z3.Or)([*map(of, parts)])
            # Python and Z3 round alike only where the divisor is positive.
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as sign, ast.Constant(int(n))) if n > 0:
                return of(left) % n if isinstance(sign, ast.Mod) else of(left) / n
            case ast.BinOp(ast.Name() as left, ast.Pow(), ast.Constant(int(n))) if (
                0 < n <= MAX_POWER
            ):
                return z3.Product([of(left)] * n)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATIONS:
                return _OPERATIONS[type(sign)](of(left), of(right))
            case ast.Compare(left, signs, others) if all(type(s) in _OPERATIONS for s in signs):
                pairs = zip(signs, pairwise(map(of, (left, *others))), strict=True)
                return z3.And([_OPERATIONS[type(sign)](*pair) for sign, pair in pairs])
            case ast.Call(ast.Name(name), given, []) if (name, len(given)) in _FUNCTIONS:
                return _FUNCTIONS[name, len(given)](*map(of, given))
        raise Uncheckable

    return of(tree)
