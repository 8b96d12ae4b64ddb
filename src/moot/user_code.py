"""Loading what a user has defined in a Python file of their own."""

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from moot.errors import InputError, unknown


def defined_in(name: str, kind: str, is_of_kind: Callable[[object], bool]) -> Any:
    """Returns what `FILE.py:NAME` names. Without a name, the file's own name is used."""
    file, _, wanted = name.rpartition(".py")
    path = Path(f"{file}.py")
    try:
        namespace = runpy.run_path(str(path), run_name="moot_user_code")
    except Exception as error:  # the user's own code
        raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
    wanted = wanted.removeprefix(":") or path.stem
    if wanted not in namespace:
        defined = (key for key, value in namespace.items() if is_of_kind(value))
        raise unknown(f"{kind} in {path}:", wanted, defined)
    return namespace[wanted]
