"""Each protocol as an Inspect task, such as `moot/debate`, with `judge` and `debater` as roles.

Inspect imports this module whenever it starts, so the rest of moot is imported only on use.
"""

from typing import Any

from inspect_ai import Task, task

from moot.protocols import BUILT_IN


@task
def protocol(name: str, data: str = "dossiers", **settings: Any) -> Task:
    """Any protocol, a `FILE.py:FUNCTION` of your own included. `settings` are `moot.run`'s."""
    from moot.inspection.tasks import build_task

    return build_task(name, data, settings)


def _register(name: str) -> None:
    @task(name=name)
    def built_in(data: str = "dossiers", **settings: Any) -> Task:
        from moot.inspection.tasks import build_task

        return build_task(name, data, settings)


for _name in BUILT_IN:
    _register(_name)
