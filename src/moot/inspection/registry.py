"""Each protocol as an Inspect task, such as `moot/debate`, with `judge` and `debater` as roles.

Inspect imports this module whenever it starts, so the rest of moot is imported only on use.
"""

from typing import Any

from inspect_ai import Task, task

from moot.protocols import BUILT_IN


@task
def protocol(name: str, data: str = "dossiers", **settings: Any) -> Task:
    """Runs any protocol, or a `FILE.py:FUNCTION` of your own, with `moot.run`'s settings."""
    return _task(name, data, settings)


def _task(name: str, data: str, settings: dict[str, Any]) -> Task:
    from moot.inspection.tasks import build_task

    return build_task(name, data, settings)


def _register(name: str) -> None:
    @task(name=name)
    def built_in(data: str = "dossiers", **settings: Any) -> Task:
        return _task(name, data, settings)


for _name in BUILT_IN:
    _register(_name)
