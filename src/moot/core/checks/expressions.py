"""Parsing the expression that a speaker wants checked, without running it as code."""

import ast
import warnings

MAX_CHARACTERS = 400


class Uncheckable(Exception):
    """A claim cannot be checked, because it is malformed or past a limit."""


def parsed(text: str, most: int = MAX_CHARACTERS) -> ast.expr:
    if len(text) > most:
        raise Uncheckable
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.strip(), mode="eval").body
    except SyntaxError, ValueError, RecursionError, MemoryError:
        raise Uncheckable from None
