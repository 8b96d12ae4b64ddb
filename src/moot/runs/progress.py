"""A progress bar on standard error, or a line now and then where that is not a terminal."""

import time
from importlib.util import find_spec
from typing import Self

from rich import progress as bars
from rich.console import Console

SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown)
        # Rich draws a live bar in a notebook through ipywidgets.
        widgets = self._console.is_jupyter and find_spec("ipywidgets") is not None
        self._live = shown and (self._console.is_terminal or widgets)
        self._bar = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[calls]}"),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=self._console,
            transient=True,
            speed_estimate_period=600,
            refresh_per_second=2,
        )
        self._calls = self._done = self._total = 0
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def say(self, message: str) -> None:
        self._console.print(message, style="dim", highlight=False, markup=False)

    def begin(self, remaining: int, total: int, counting: str | None = "calls") -> None:
        """Starts a bar in place of any earlier one. `counting` names what `call_made` counts."""
        self._counting = counting
        for earlier in self._bar.task_ids:
            self._bar.remove_task(earlier)
        self._done, self._total = total - remaining, total
        if self._done:
            self.say(f"{self._done / total:.0%} is already done.")
        self._task = self._bar.add_task("Running", total=total, completed=self._done, calls="")
        if self._live:
            self._bar.start()

    def call_made(self) -> None:
        self._calls += 1
        self._show()

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        self._show()

    def _show(self) -> None:
        calls = f"{self._calls:,} {self._counting}" if self._counting else ""
        if self._live:
            self._bar.update(self._task, completed=self._done, calls=calls)
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._console.print(f"{self._done / self._total:.0%} done, {calls}".rstrip(", "))
