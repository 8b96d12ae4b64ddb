"""Reading what a speaker wants checked. None of it is ever run as code."""

import ast
import warnings

MAX_CHARACTERS = 400


class Uncheckable(Exception):
    """It is malformed, or past a limit."""


def parsed(text: str, most: int = MAX_CHARACTERS) -> ast.expr:
    if len(text) > most:
        raise Uncheckable
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise Uncheckable from None
