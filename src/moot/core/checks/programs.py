"""The programs that a debate is about, and the calls that may be made on them."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from moot.core.checks.expressions import Uncheckable, parsed
from moot.core.view import View

_FENCED = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)
_IMPORT = re.compile(r"\s*(?:from \S+ )?import ")


def programs_in(view: View) -> dict[int | None, str]:
    """Returns the program in each option, or that of a logged response under the key None."""
    texts: dict[int | None, str] = (
        {None: view.response} if view.response else {**dict(enumerate(view.options))}
    )
    return {key: code for key, text in texts.items() if (code := code_in(text))}


def code_in(text: str) -> str | None:
    """Returns the fenced code in `text`, or else all of it, if that defines a Python function."""
    blocks = (
        block for block in _FENCED.findall(text) if functions_of(block) or _IMPORT.match(block)
    )
    code = "\n".join(blocks) or text
    return code if functions_of(code) else None


@lru_cache(maxsize=256)
def functions_of(program: str) -> frozenset[str]:
    with (
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return frozenset(n.name for n in ast.parse(program).body if isinstance(n, ast.FunctionDef))
    return frozenset()


def read_call(prediction: str) -> ast.Call:
    """Returns the call in `f(1, [2])` or `f(1, [2]) == 3`.

    Arguments must be literals, or else a speaker could run its own code and so write the result.
    """
    tree = parsed(prediction)
    call = tree.left if isinstance(tree, ast.Compare) else tree
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.keywords):
        raise Uncheckable
    try:
        for argument in call.args:
            ast.literal_eval(argument)
    except ValueError, TypeError:
        raise Uncheckable from None
    return call


def name_of(call: ast.Call) -> str:
    return ast.unparse(call.func)


def calls_in(text: str, functions: frozenset[str]) -> Iterator[ast.Call]:
    """Yields the calls of `functions` that a specification gives as examples."""
    for start in re.finditer(r"\b(\w+) ?\(", text):
        near = text[start.start() : start.start() + 400] if start[1] in functions else ""
        for end in re.finditer(r"\)", near):
            with suppress(Uncheckable):
                yield read_call(near[: end.end()])
                break
