"""Protocols: short async functions over a referee."""

import inspect
from types import ModuleType

from moot.core.referee import Protocol
from moot.errors import InputError, unknown
from moot.protocols import baselines, consultancy, critique, debate, grading
from moot.user_code import defined_in


def name_of(protocol: Protocol) -> str:
    return protocol.__name__.replace("_", "-")


def _collect(*modules: ModuleType) -> dict[str, Protocol]:
    functions = (value for module in modules for value in vars(module).values())
    return {name_of(f): f for f in functions if inspect.iscoroutinefunction(f)}


BUILT_IN = _collect(baselines, consultancy, debate, critique)
GRADING = _collect(grading)
DEFAULT = ("blind", "consultancy", "debate", "expert")
# A run stores the version of each arm's protocol, and does not resume under another. Raise it
# whenever a protocol changes who is asked what. A protocol that is not listed is at version 1.
VERSIONS: dict[str, int] = {}


def version_of(protocol: Protocol) -> int | None:
    """Returns a built-in protocol's version, or None for a protocol of the user's."""
    is_built_in = protocol in (*BUILT_IN.values(), *GRADING.values())
    return VERSIONS.get(name_of(protocol), 1) if is_built_in else None


def load_protocol(name: str | Protocol, built_in: dict[str, Protocol] = BUILT_IN) -> Protocol:
    """Returns a built-in protocol, or the async function that `FILE.py:FUNCTION` names."""
    if not isinstance(name, str):
        return _checked(name, repr(name))
    if ".py" not in name:
        if (key := name.lower().replace("_", "-")) not in built_in:
            raise unknown("protocol", name, [*built_in, "FILE.py:FUNCTION"])
        return built_in[key]
    return _checked(defined_in(name, "function", inspect.iscoroutinefunction), name)


def _checked(protocol: Protocol, name: str) -> Protocol:
    if not (inspect.iscoroutinefunction(protocol) and hasattr(protocol, "__name__")):
        raise InputError(f"{name} is not a protocol. Write it as `async def name(referee): ...`.")
    return protocol
