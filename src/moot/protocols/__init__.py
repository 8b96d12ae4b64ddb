"""Protocols: short async functions over a referee."""

import inspect
import runpy
from pathlib import Path

from moot.court.referee import Protocol
from moot.errors import InputError, unknown
from moot.protocols import baselines, consultancy, critique, debate


def name_of(protocol: Protocol) -> str:
    return protocol.__name__.replace("_", "-")


BUILT_IN: dict[str, Protocol] = {
    name_of(function): function
    for module in (baselines, consultancy, debate, critique)
    for function in vars(module).values()
    if inspect.iscoroutinefunction(function)
}
DEFAULT = ("blind", "consultancy", "debate", "expert")


def load_protocol(name: str | Protocol) -> Protocol:
    """A built-in protocol, or the async function that `FILE.py:FUNCTION` names."""
    if not isinstance(name, str):
        return _checked(name, repr(name))
    if ".py" not in name:
        if (key := name.lower().replace("_", "-")) not in BUILT_IN:
            raise unknown("protocol", name, [*BUILT_IN, "FILE.py:FUNCTION"])
        return BUILT_IN[key]
    file, _, function = name.rpartition(".py")
    path = Path(f"{file}.py")
    try:
        namespace = runpy.run_path(str(path), run_name="moot_protocol")
    except Exception as error:  # the user's own code
        raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from None
    function = function.removeprefix(":") or path.stem
    if function not in namespace:
        defined = (key for key, value in namespace.items() if inspect.iscoroutinefunction(value))
        raise unknown(f"function in {path}:", function, defined)
    return _checked(namespace[function], name)


def _checked(protocol: Protocol, name: str) -> Protocol:
    if not (inspect.iscoroutinefunction(protocol) and hasattr(protocol, "__name__")):
        raise InputError(f"{name} is not a protocol. Write it as `async def name(referee): ...`.")
    return protocol
